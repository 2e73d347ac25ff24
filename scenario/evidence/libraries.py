"""The suite's own C libraries, whose steps appear in the logs of the tests that call them."""

import re
from collections import defaultdict
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from scenario.core.findings import Refusal
from scenario.evidence.laying import StepTexts
from scenario.languages import language_of
from scenario.languages.interface import Routine
from scenario.suite.folders import walk
from scenario.suite.root import Suite


class Libraries:
    """The C files with no `main()` under the root, or in `lib*` beside a `ts`. Read on demand."""

    def __init__(self, suite: Suite) -> None:
        self._suite = suite
        self._steps: dict[Path, StepTexts] = {}

    def steps_of(self, test: Path) -> StepTexts:
        """Give the steps of the routines that a C file names, and of those that they name."""
        if test not in self._steps:
            texts, unreached = list[str](), dict(self._routines)
            pending = self._read(test, in_library=False)
            while pending:
                for name in pending.pop().mentions & unreached.keys():
                    pending += (reached := unreached.pop(name))
                    texts += (text for routine in reached for text in routine.steps)
            # A bare "%s" would excuse any step at all.
            worded = (text for text in texts if re.search(r"\w", re.sub(r"%\S+", "", text)))
            self._steps[test] = StepTexts(worded)
        return self._steps[test]

    @cached_property
    def _routines(self) -> dict[str, list[Routine]]:
        root, by_name = self._suite.root, defaultdict(list)
        beside = root.parent.glob("lib*") if root.name == "ts" else ()
        for folder in (one for top in (root, *filter(Path.is_dir, beside)) for one in walk(top)):
            for name in folder.ending(".c", ".h"):
                for routine in self._read(folder.path / name, in_library=True):
                    by_name[routine.name].append(routine)
        return by_name

    def _read(self, path: Path, in_library: bool) -> list[Routine]:
        with suppress(Refusal):
            return language_of(".c").routines(self._suite.source(path), in_library)
        return []
