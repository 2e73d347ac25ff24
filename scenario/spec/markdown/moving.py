"""Renaming a test in a document, and taking its section or its link to another document."""

import posixpath
import re
from collections.abc import Collection
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

from scenario.core.findings import Finding, Refusal
from scenario.core.text import Splice, without_line_end
from scenario.spec.markdown.editing import DocumentEditor
from scenario.spec.markdown.page import page_of
from scenario.spec.markdown.syntax import PageLink, heading_level_in
from scenario.spec.model import Spec

_DEFINITION = re.compile(r" {0,3}(?P<label>\[[^\[\]]+\]):")  # of a footnote or a link's target


class CutTest(NamedTuple):
    """A test's section or its link, out of its document. The lines have no ends."""

    name: str
    is_link: bool
    lines: list[str]


class PageEditor(DocumentEditor):
    """Edits a package.md or a per-test file. Each method gives the whole new text."""

    def __init__(self, text: str, path: Path) -> None:
        super().__init__(text, path)
        self._level = heading_level_in(path)
        self.page = page_of(self.document, self._level)
        self._tests = {test.name: test for test in reversed(self.page.tests)}  # the first one wins
        self._all_lines = range(1, len(self.buffer.lines) + 1)

    def renamed(self, old: str, new: str, target: str = "") -> str:
        """Change the name in a test's heading, or in its link, which then leads to `target`."""
        test = self._tests[old]
        line = re.sub(old.replace("_", r"\\?_"), new, self.line(test.line), count=1)
        if isinstance(test, PageLink) and target != posixpath.normpath(test.target):
            if test.target.startswith("./"):
                target = f"./{target}"
            before, _, after = line.partition("](")
            line = f"{before}]({after.replace(test.target, target, 1)}"
        return self.applied([self.replaced(test.line, test.line, [line])])

    def with_id(self, spec: Spec, new: str) -> str:
        """Change the id of one test. It stands behind its label, or in the block below that."""
        label = next(label for label in spec.labels if label.name == "id")
        old = re.escape(spec.label("id"))
        pattern = re.compile(rf"(?i:id).*?(?<![^\W_])(?P<id>{old})(?![\w/.-])", re.DOTALL)
        found = pattern.search(self.buffer.text, self.buffer.offset_of(label.line))
        if found is None:
            message = "this id cannot be changed as it is written; nothing was moved"
            raise Refusal(Finding("move", message, spec.path, label.line))
        return self.applied([Splice(*found.span("id"), new)])

    def cut(self, name: str) -> tuple[str, CutTest]:
        """Take a test out, with the footnotes and link targets that it uses."""
        test = self._tests[name]
        taken = set(self._lines_of(test))
        removed = set(taken)
        definitions = self._definitions()
        uses = set(self._all_lines).difference(*definitions.values())
        text_taken, text_left = self._text(uses & taken).lower(), self._text(uses - taken).lower()
        from_elsewhere: list[str] = []
        for label, numbers in definitions.items():
            if label in text_taken and numbers.start not in taken:
                from_elsewhere += ["", *self._without_ends(numbers)]
            if label in text_left:
                removed.difference_update(numbers)
                if label not in text_taken:
                    taken.difference_update(numbers)
            elif label in text_taken:
                removed.update(numbers)
        lines = self._without_ends(self._trimmed(taken)) + from_elsewhere
        return self._without(removed), CutTest(name, isinstance(test, PageLink), lines)

    def pasted(self, cut: CutTest) -> str:
        """Add a test after the last of its kind, or by its name if those are in that order."""
        lines = self._less_known_definitions(cut.lines)
        alike = [test for test in self.page.tests if isinstance(test, PageLink) == cut.is_link]
        names = [test.name for test in alike]
        gap = [] if cut.is_link and alike else [""]
        later: list[Spec | PageLink] = []
        if cut.is_link and not alike:  # above the tests, or it would look like a step of the last
            later = self.page.tests
        elif names == sorted(names):
            later = [test for test in alike if test.name > cut.name]
        if later:
            place, lines = self._lines_of(later[0])[0], lines + gap
        else:
            above = self._lines_of(alike[-1]) if alike else self._trimmed(self._all_lines)
            place, lines = above[-1] + 1, gap + lines
        return self.applied([self.inserted(place, [self.buffer.as_lines(lines)])])

    def _lines_of(self, test: Spec | PageLink) -> list[int]:
        """List a test's lines. A section has any comment right above it, but no test's link."""
        if isinstance(test, PageLink):
            return self._trimmed(self.items[test.line].line_numbers)
        headings = (block.line for block in self.document.blocks if 0 < block.level <= self._level)
        following = next((line for line in headings if line > test.line), None)
        stop = self._above_comments(following) if following else self._all_lines.stop
        numbers = set(range(self._above_comments(test.line), stop))
        for other in self.page.tests:
            if isinstance(other, PageLink):
                numbers.difference_update(self._lines_of(other))
        return self._trimmed(numbers)

    def _above_comments(self, line: int) -> int:
        """Find the first line of the comments that touch a line from above, or else that line."""
        starts = {block.last_line: block.line for block in self.document.blocks if block.is_comment}
        while line - 1 in starts:
            line = starts[line - 1]
        return line

    def _trimmed(self, numbers: Collection[int]) -> list[int]:
        """Sort some lines, and drop the blank ones at their end."""
        last = max(number for number in numbers if self.line(number).strip())
        return sorted(number for number in numbers if number <= last)

    def _without(self, removed: set[int]) -> str:
        """Give the text less some lines, and less the blank lines that set them apart."""
        blank = {number for number in self._all_lines if not self.line(number).strip()}
        empty, dropped = removed | blank, set(removed)
        for first in removed:
            if first - 1 in removed:
                continue
            below = list(takewhile(lambda n: n in empty, range(first, self._all_lines.stop)))
            above = list(takewhile(lambda n: n in blank, range(first - 1, 0, -1)))
            if below[-1] == self._all_lines[-1]:
                dropped.update(above, below)
            elif above:
                dropped.update(below)
        return self.applied(self.replaced(number, number, []) for number in dropped)

    def _definitions(self) -> dict[str, range]:
        """Find the lines of each footnote and link target, which are those that no block has."""
        in_blocks = {number for block in self.document.blocks for number in block.line_numbers}
        definitions: dict[str, range] = {}
        label = ""
        for number, line in enumerate(self.buffer.lines, 1):
            if number in in_blocks:
                label = ""
            elif found := _DEFINITION.match(line):
                label = found["label"].lower()
                definitions[label] = range(number, number + 1)
            elif label and line.strip():
                definitions[label] = range(definitions[label].start, number + 1)
        return definitions

    def _less_known_definitions(self, lines: list[str]) -> list[str]:
        """Drop the definitions that this document has already. One that differs is refused."""
        known = self._definitions()
        other = PageEditor("\n".join(lines), self.document.path)
        repeated: set[int] = set()
        for label, numbers in other._definitions().items():
            if label not in known:
                continue
            if self._without_ends(known[label]) != other._without_ends(numbers):
                message = f"{label} means something else here; rename one of the two"
                raise Refusal(Finding("move", message, self.document.path, known[label].start))
            repeated.update(numbers)
        return other._without(repeated).split("\n")

    def _without_ends(self, numbers: Collection[int]) -> list[str]:
        return [without_line_end(self.line(number)) for number in numbers]

    def _text(self, numbers: Collection[int]) -> str:
        return "".join(map(self.line, sorted(numbers)))
