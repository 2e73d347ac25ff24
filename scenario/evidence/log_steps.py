"""Telling which step of the markdown, or of the suite's C libraries, a line of TE's log is."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from scenario.core.findings import Refusal
from scenario.languages import language_of
from scenario.languages.interface import LoggedStep, Routine
from scenario.spec.model import Row, collapse
from scenario.spec.wording import Spell
from scenario.suite.align import align
from scenario.suite.drift import align_as_read
from scenario.suite.folders import walk
from scenario.suite.root import Suite
from scenario.te.iteration import unescaped

_FLAGS = r"%[-+#0-9.*]*(?:hh?|ll?|[jztL])?"
_CONVERSIONS = re.compile(rf"((?:{_FLAGS}(?:T[fm]|[cdefgiopsruxEGX]))+)")
_NUMBERS = {"[diou]": r"[-+]?\d+", "[xX]": r"(?:0[xX])?[\da-fA-F]+"}


class StepTexts:
    """The texts of some steps, as they are written in C."""

    def __init__(self, texts: Iterable[str]) -> None:
        self._texts = set(texts)
        with_values = filter(_CONVERSIONS.search, self._texts)
        longest_first = sorted(with_values, key=lambda text: (-len(text), text))
        self._formats = [(_pattern(text), text) for text in longest_first]

    def as_written(self, logged: str) -> str | None:
        """Find the one that was logged so, whatever values filled its `%` conversions."""
        text = logged if logged in self._texts else collapse(unescaped(logged))
        if text in self._texts:
            return text
        return next((written for pattern, written in self._formats if pattern.match(text)), None)


def _pattern(text: str) -> re.Pattern[str]:
    """Match a number where one is converted, and any text for the other conversions."""
    first, *rest = _CONVERSIONS.split(text)
    stretches = [re.escape(first.strip())]  # of the pattern, between those that match any text
    for conversion, words in zip(rest[::2], rest[1::2], strict=True):
        if number := _number_pattern(conversion):
            # It may be no conversion at all, as in "100%done".
            stretches[-1] += f" ?(?:{number}|{re.escape(conversion)}) ?"
        else:
            stretches.append("")
        stretches[-1] += re.escape(words.strip())
    stretches[-1] += r"\Z"
    # The first place that fits a stretch is as good as any, so nothing is tried twice.
    return re.compile(stretches[0] + "".join(f"(?>.*?{one})" for one in stretches[1:]))


def _number_pattern(conversion: str) -> str | None:
    for letters, pattern in _NUMBERS.items():
        if re.fullmatch(_FLAGS + letters, conversion):
            return pattern
    return None


class StepsLogged(NamedTuple):
    """The steps that one iteration logged, held against the markdown's."""

    reached: set[int]  # by index
    difference: str  # the first way in which they are not those of a pass, if there is any


class StepMap:
    """The markdown's steps of one C test, by their index, as its log would have them."""

    def __init__(
        self,
        wanted: Sequence[Row],
        in_code: Sequence[LoggedStep],
        unspell: Spell = str,
        written: Sequence[str] = (),
    ) -> None:
        """`wanted` are the steps as C would spell them, and `written` as the markdown has them."""
        self._written = written
        pairs = align_as_read(wanted, [step.row for step in in_code], unspell)
        self._rows = [pair.wanted for pair in pairs if pair.wanted]
        partners = [pair.found for pair in pairs if pair.wanted]
        certain = {id(step.row) for step in in_code if step.certain}
        # Those that the C can log, and those that it logs in every run that passes.
        self.loggable = {
            at for at, row in enumerate(partners) if row and row.text == self._rows[at].text
        }
        self.certain = {at for at in self.loggable if id(partners[at]) in certain}
        by_row = {id(step.row): step for step in in_code}
        own = {at: by_row[id(partners[at])] for at in self.loggable}
        in_order = (at for at, step in own.items() if step.in_order)
        self._with_values = {at for at in in_order if _CONVERSIONS.search(self._rows[at].text)}
        self._once = {at for at, step in own.items() if step.once}
        self._first = {row.text: at for at, row in reversed(list(enumerate(self._rows)))}
        self._texts = StepTexts(self._first)

    def compared_with(
        self, logged: Sequence[str], is_of_a_library: Callable[[str], bool]
    ) -> StepsLogged:
        indices = self.indices_of(logged)
        difference = self._first_difference(logged, indices, is_of_a_library)
        if difference:  # a step with a conversion may have taken a library's text for its own
            own = [text for text in logged if not is_of_a_library(text)]
            if not self._first_difference(own, self.indices_of(own), is_of_a_library):
                difference = ""
        return StepsLogged({index for index in indices if index is not None}, difference)

    def _first_difference(
        self,
        logged: Sequence[str],
        indices: Sequence[int | None],
        is_of_a_library: Callable[[str], bool],
    ) -> str:
        texts = self._written
        for text, index in zip(logged, indices, strict=True):
            if index is None and not is_of_a_library(text):
                return f'it logged the step "{text}", which the markdown lacks'
        if missed := self.certain.difference(indices):
            return f'it did not log the step "{texts[min(missed)]}", which the C always reaches'
        for one, other in pairwise(at for at in dict.fromkeys(indices) if at in self.certain):
            if one > other:
                return f'it logged the step "{texts[one]}" before "{texts[other]}"'
        return ""

    def indices_of(self, logged: Sequence[str]) -> list[int | None]:
        """Give for each logged text the index of its step, or None if the markdown lacks it.

        A step with a `%` conversion takes only a text that comes where the C could log that step.
        """
        indices = self._matches(logged)
        filled = [
            (place, index)
            for place, index in enumerate(indices)
            if index is not None and index in self._with_values
        ]
        filled_places = {place for place, _ in filled}
        fixed = [
            (place, index)
            for place, index in enumerate(indices)
            if index is not None and index in self._once and place not in filled_places
        ]
        for place, index in filled:
            if not all((at < place) == (other < index) and other != index for at, other in fixed):
                indices[place] = None
            elif index in self._once:
                fixed.append((place, index))
        return indices

    def _matches(self, logged: Sequence[str]) -> list[int | None]:
        texts = [self._texts.as_written(text) or "" for text in logged]
        if len(self._first) == len(self._rows):  # each text says by itself which step it is
            return [self._first.get(text) for text in texts]
        # A row's line stands for its index here.
        wanted = [Row(row.text, 1, at) for at, row in enumerate(self._rows)]
        pairs = align(wanted, [Row(text, 1, at) for at, text in enumerate(texts)])
        paired = {
            pair.found.line: pair.wanted.line
            for pair in pairs
            if pair.wanted and pair.found and pair.wanted.text == pair.found.text and not pair.moved
        }
        latest, indices = dict(self._first), []
        for at, text in enumerate(texts):  # one that is left over came round again in a loop
            if at in paired:
                latest[text] = paired[at]
            indices.append(latest.get(text))
        return indices


class Libraries:
    """The C files with no `main()` under the root, or in `lib*` beside a `ts`. Read on demand.

    Their steps appear in the logs of the tests that call them.
    """

    def __init__(self, suite: Suite) -> None:
        self._suite = suite
        self._steps: dict[Path, StepTexts] = {}

    def has_step(self, test: Path, logged: str) -> bool:
        """Whether a routine that a C file names has a step, or one that such a routine names."""
        if test not in self._steps:
            texts = (text for routine in self._reached_from(test) for text in routine.steps)
            self._steps[test] = StepTexts(filter(_has_words, texts))
        return self._steps[test].as_written(logged) is not None

    def _reached_from(self, test: Path) -> list[Routine]:
        unreached = dict(self._routines)
        reached: list[Routine] = []
        pending = self._read(test, in_library=False)
        while pending:
            for name in pending.pop().mentions & unreached.keys():
                routines = unreached.pop(name)
                pending += routines
                reached += routines
        return reached

    @cached_property
    def _routines(self) -> dict[str, list[Routine]]:
        root = self._suite.root
        tops = [root]
        if root.name == "ts":
            tops += filter(Path.is_dir, root.parent.glob("lib*"))
        by_name = defaultdict(list)
        for folder in (folder for top in tops for folder in walk(top)):
            for name in folder.ending(".c", ".h"):
                for routine in self._read(folder.path / name, in_library=True):
                    by_name[routine.name].append(routine)
        return by_name

    def _read(self, path: Path, in_library: bool) -> list[Routine]:
        with suppress(Refusal):
            return language_of(".c").routines(self._suite.source(path), in_library)
        return []


def _has_words(text: str) -> bool:
    """Whether a text is more than conversions. A bare "%s" would match any step at all."""
    return re.search(r"\w", re.sub(r"%\S+", "", text)) is not None
