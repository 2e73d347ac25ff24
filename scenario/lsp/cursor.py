"""The test and the step that a place in a file belongs to."""

import os
import re
from functools import cached_property
from pathlib import Path

from lsprotocol import types

from scenario.checking.counterparts import Counterpart, counterparts
from scenario.checking.watch import Watch
from scenario.core.position import Position
from scenario.lsp.texts import Texts
from scenario.spec.model import Row, flatten
from scenario.suite.test import Test


class OpenFile:
    """A file of a suite, with the tests that it describes and the one that it implements."""

    def __init__(self, watch: Watch, real: str) -> None:
        self.suite, self.near = watch.suite, watch.tests_near(real)
        paths = {path for test in self.near for path in (*test.files, test.spec and test.spec.path)}
        same = (path for path in paths if path and os.path.realpath(path) == real)
        self.path = min(same, default=Path(real))  # as the suite names it
        self.described = [test for test in self.near if test.spec and test.spec.path == self.path]
        self.implemented = next((test for test in self.near if self.path in test.files), None)


class Cursor:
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
        linked = (test for test in self.file.near if test.name in links)
        above = (
            test for test in self.file.described if test.spec and self._is_past(test.spec.line)
        )
        return next(linked, None) or next(reversed([*above]), None)

    @cached_property
    def counterparts(self) -> list[Counterpart]:
        return [*counterparts(self.suite, self.test)] if self.test else []

    @cached_property
    def steps(self) -> list[Row]:
        """The markdown's steps that the cursor is on, on either side."""
        if self.in_code:
            pairs = (
                p for one in self.counterparts if one.path == self.file.path for p in one.pairs
            )
            lines = {p.wanted.line for p in pairs if p.wanted and p.found and self._is_on(p.found)}
            return [row for row in self._rows if row.line in lines]
        return [row for row in self._rows if self.test in self.file.described and self._is_on(row)]

    @cached_property
    def naming(self) -> re.Match[str] | None:
        """The test's name in the line, as the group `name`. A mere word that is spelt so is not."""
        if not (test := self.test):
            return None
        if not self.in_code:
            before = r"^ {0,3}#+\W+|\[`?(?=\w+`?\]\()"  # in a heading or a link
        elif "/" in test.reference:
            before = rf"{re.escape(test.directory.name)}[/-]"  # as in pkg/name or pkg-name
        else:
            before = r'''(?:TE_TEST_NAME\W+|[@\\](?:page|defgroup) +|^"""|^id: *)'''
        return re.search(rf"(?:{before})(?P<name>{re.escape(test.name)})\b", self.line)

    @property
    def on_heading(self) -> bool:
        """Whether the line stands for the test as a whole. Other servers have the rest of code."""
        starts = (one.outline.line for one in self.counterparts if one.path == self.file.path)
        # In C, the name of main() stands above its brace.
        opens_it = (0 <= start - self.position.line <= 1 for start in starts)
        return bool(self.naming) or (self.in_code and (self.position.line == 1 or any(opens_it)))

    def range(self, start: int, end: int) -> types.Range:
        """Give a slice of the cursor's line as the editor counts it."""
        return self.texts.range(self.position._replace(column=start + 1, end_column=end + 1))

    @property
    def _rows(self) -> list[Row]:
        return [*flatten(self.test.spec.steps)] if self.test and self.test.spec else []

    def _is_past(self, line: int) -> bool:
        return line <= self.position.line

    def _is_on(self, row: Row) -> bool:
        return row.line <= self.position.line <= (row.range.end_line if row.range else row.line)
