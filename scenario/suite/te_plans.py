"""What TE's Tester would run of a suite's C tests."""

import re
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from scenario.core.files import exists, read_bytes
from scenario.suite.root import Suite
from scenario.suite.test import Test
from scenario.te.factors import PlannedTest
from scenario.te.manifests import top_package
from scenario.te.meson import MESON_BUILD
from scenario.te.tester import TesterPlan, plan_of


class TesterPlans:
    """Reads each top package once, when a test below it is first asked about."""

    def __init__(self, suite: Suite) -> None:
        self._root = suite.root
        self._top_of = cache(lambda directory: top_package(directory, suite.root))
        self.of_top = cache(self._read)

    def of(self, test: Test) -> PlannedTest | None:
        """Give a C test's iterations, or None if no package.xml tells them."""
        return self.at(test.directory / test.name) if test.c_file else None

    def at(self, stem: Path) -> PlannedTest | None:
        """The same, for the path of a C file less its suffix."""
        top = self._top_of(stem.parent)
        return self.of_top(top).of(stem) if top else None

    def tops(self, directories: Iterable[Path]) -> list[Path]:
        """List the top packages that some directories are in."""
        return sorted({top for top in map(self._top_of, directories) if top})

    def _read(self, top: Path) -> TesterPlan:
        # Any other may be a part of a suite that is kept elsewhere.
        build = read_bytes(top / MESON_BUILD) if exists(top / MESON_BUILD) else b""
        is_whole = self._root.is_relative_to(top) or re.search(rb"(?m)^project *\(", build)
        return plan_of(top, bool(is_whole))
