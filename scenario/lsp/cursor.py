"""The test and the step that a place in a file belongs to."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from lsprotocol import types
from msgspec.structs import replace

from scenario.checking.watch import Watch
from scenario.core.findings import Refusal
from scenario.core.position import Position
from scenario.languages.interface import Outline
from scenario.lsp.texts import Texts
from scenario.spec.model import Pair, Row, flatten
from scenario.suite.drift import paired_rows, wanted_rows
from scenario.suite.test import Test


class Counterpart(NamedTuple):
    """One way through an implementation, with its steps paired with the markdown's."""

    path: Path
    outline: Outline
    pairs: list[Pair]


def _counterparts_of(test: Test) -> Iterator[Counterpart]:
    """Pair the steps of each variant. A file that cannot be read counts as having none."""
    for path in test.files:
        outlines: tuple[Outline, ...] = ()
        with suppress(Refusal):
            outlines = test.implementation(path).outlines
        wanted = wanted_rows(test.spec, path) if test.spec else []
        for outline in outlines or [Outline(rows=())]:
            yield Counterpart(path, outline, paired_rows(wanted, outline))


class OpenFile:
    """A file of a suite, with the tests that it describes and the one that it implements."""

    def __init__(self, watch: Watch, real: str) -> None:
        self.suite = watch.suite
        self.near = watch.tests_near(real)
        paths = {path for test in self.near for path in test.files}
        paths |= {test.spec.path for test in self.near if test.spec}
        same = (path for path in paths if os.path.realpath(path) == real)
        self.path = min(same, default=Path(real))  # as the suite names it
        self.described = [test for test in self.near if test.spec and test.spec.path == self.path]
        self.implemented = next((test for test in self.near if self.path in test.files), None)


class Cursor:
    """A place in an open file, and what stands there."""

    def __init__(self, file: OpenFile, position: Position, texts: Texts) -> None:
        self.file, self.position, self.texts = file, position, texts
        self.suite, self.line = file.suite, texts.line(position)
        self.in_code = file.implemented is not None

    @cached_property
    def test(self) -> Test | None:
        """In markdown, the test that the line links to, or else the one whose section it is in."""
        if self.file.implemented:
            return self.file.implemented
        links = re.findall(r"\[`?(\w+)`?\]\(", self.line)
        for test in self.file.near:
            if test.name in links:
                return test
        for test in reversed(self.file.described):
            if test.spec and test.spec.line <= self.position.line:
                return test
        return None

    @cached_property
    def counterparts(self) -> list[Counterpart]:
        """Each variant of the test's code, with its steps paired with the markdown's."""
        return list(_counterparts_of(self.test)) if self.test else []

    @property
    def counterparts_here(self) -> list[Counterpart]:
        return [one for one in self.counterparts if one.path == self.file.path]

    @cached_property
    def steps(self) -> list[Row]:
        """The markdown's steps that the cursor is on, on either side."""
        rows = list(flatten(self.test.spec.steps)) if self.test and self.test.spec else []
        if not self.in_code:
            is_described_here = self.test in self.file.described
            return list(filter(self._is_on, rows)) if is_described_here else []
        lines = {
            pair.wanted.line
            for counterpart in self.counterparts_here
            for pair in counterpart.pairs
            if pair.wanted and pair.found and self._is_on(pair.found)
        }
        return [row for row in rows if row.line in lines]

    @cached_property
    def name_match(self) -> re.Match[str] | None:
        """The test's name in the line, as the group `name`. A mere word that is spelt so is not."""
        test = self.test
        if test is None:
            return None
        if not self.in_code:
            before = r"^ {0,3}#+\W+|\[`?(?=\w+`?\]\()"  # in a heading or a link
        elif test.package:
            before = rf"{re.escape(test.directory.name)}[/-]"  # as in pkg/name or pkg-name
        else:
            before = r'''(?:TE_TEST_NAME\W+|[@\\](?:page|defgroup) +|^"""|^id: *)'''
        return re.search(rf"(?:{before})(?P<name>{re.escape(test.name)})\b", self.line)

    @property
    def on_heading(self) -> bool:
        """Whether the line stands for the test as a whole. Other servers have the rest of code."""
        if self.name_match:
            return True
        if not self.in_code:
            return False
        line, starts = self.position.line, {one.outline.line for one in self.counterparts_here}
        return line == 1 or line in starts or line + 1 in starts  # main() stands above its brace

    def name_range(self) -> types.Range | None:
        """Where the line names its test, if it does."""
        return self.range(*self.name_match.span("name")) if self.name_match else None

    def range(self, start: int, end: int) -> types.Range:
        """Give a slice of the cursor's line as the editor counts it."""
        return self.texts.range(replace(self.position, column=start + 1, end_column=end + 1))

    def _is_on(self, row: Row) -> bool:
        return row.line <= self.position.line <= (row.range.end_line if row.range else row.line)
