"""Renaming a test in a document, and taking its section or its link to another document."""

import posixpath
import re
from collections.abc import Collection
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

from scenario.core.findings import Finding, Refusal
from scenario.spec.markdown.document import page_of
from scenario.spec.markdown.editing import DocumentEditor
from scenario.spec.markdown.syntax import PageLink
from scenario.spec.model import Spec

_DEFINITION = re.compile(r" {0,3}(\[[^\[\]]+\]):")  # of a footnote, or of a link's target


class Excerpt(NamedTuple):
    """A test's section or its link, out of its document. The lines have no ends."""

    name: str
    is_link: bool
    lines: list[str]


class PageEditor(DocumentEditor):
    """A package.md or a per-test file. Each method gives the whole new text."""

    def __init__(self, text: str, path: Path) -> None:
        super().__init__(text, path)
        self.level = 2 if path.name == "package.md" else 1
        self.page = page_of(self.document, self.level)
        self.tests = {test.name: test for test in reversed(self.page.tests)}

    def renamed(self, old: str, new: str, target: str = "") -> str:
        """Change the name in a test's heading, or in its link, which then leads to `target`."""
        test = self.tests[old]
        line = re.sub(old.replace("_", r"\\?_"), new, self.lines[test.line - 1], count=1)
        if isinstance(test, PageLink) and target != posixpath.normpath(test.target):
            before, _, after = line.partition("](")
            start = "./" * test.target.startswith("./")
            line = f"{before}]({after.replace(test.target, start + target, 1)}"
        return self.applied([(test.line - 1, test.line, [line])])

    def cut(self, name: str) -> tuple[str, Excerpt]:
        """Take a test out, with the footnotes and link targets that it uses."""
        test = self.tests[name]
        own = set(self._extent(test))
        rest = set(range(len(self.lines))) - own
        definitions = self._definitions()
        defining = {n for span in definitions.values() for n in span}
        inside, outside = (self._text(part - defining).lower() for part in (own, rest))
        borrowed: list[str] = []
        for label, span in definitions.items():
            if label in inside and span[0] not in own:
                borrowed += ["", *self._bare(span)]
            if label in outside:
                rest.update(span)
                own -= set() if label in inside else {*span}
            elif label in inside:
                rest.difference_update(span)
        excerpt = Excerpt(
            name, isinstance(test, PageLink), self._bare(self._trimmed(own)) + borrowed
        )
        return self._without(set(range(len(self.lines))) - rest), excerpt

    def pasted(self, excerpt: Excerpt) -> str:
        """Add a test after the last of its kind, or by its name if those are in that order."""
        lines = [line + self.newline for line in self._less_known_definitions(excerpt.lines)]
        kin = [test for test in self.page.tests if isinstance(test, PageLink) == excerpt.is_link]
        gap = [] if excerpt.is_link and kin else [self.newline]
        in_order = [test.name for test in kin] == sorted(test.name for test in kin)
        later = [test for test in kin if in_order and test.name > excerpt.name]
        if excerpt.is_link and not kin:  # above the tests, or it would look like a step of the last
            later = self.page.tests
        if later:
            at = self._extent(later[0])[0]
            return self.applied([(at, at, lines + gap)])
        last = self._extent(kin[-1]) if kin else self._trimmed(range(len(self.lines)))
        return self.applied([(last[-1] + 1, last[-1] + 1, gap + lines)])

    def _extent(self, test: Spec | PageLink) -> list[int]:
        """A test's lines, from 0. A section has any comment right above it, but no test's link."""
        if isinstance(test, PageLink):
            return list(range(test.line - 1, self.end_of(self.items[test.line])))
        headings = (b.line for b in self.document.blocks if 0 < b.level <= self.level)
        following = next((line for line in headings if line > test.line), None)
        end = self._with_comments(following) if following else len(self.lines)
        links = (other for other in self.page.tests if isinstance(other, PageLink))
        foreign = {n for link in links for n in self._extent(link)}
        return self._trimmed(set(range(self._with_comments(test.line), end)) - foreign)

    def _with_comments(self, heading: int) -> int:
        """The line, from 0, of a heading or of the comments that touch it from above."""
        starts = {block.last_line: block.line for block in self.document.blocks if block.is_comment}
        while heading - 1 in starts:
            heading = starts[heading - 1]
        return heading - 1

    def _trimmed(self, numbers: Collection[int]) -> list[int]:
        last = max(n for n in numbers if self.lines[n].strip())
        return sorted(n for n in numbers if n <= last)

    def _without(self, gone: set[int]) -> str:
        """The text less those lines, and less the blank lines that parted them from the rest."""
        blank = {n for n, line in enumerate(self.lines) if not line.strip()}
        empty, dropped = gone | blank, set(gone)
        for first in (n for n in gone if n - 1 not in gone):
            run = [*takewhile(empty.__contains__, range(first, len(self.lines)))]
            above = [*takewhile(blank.__contains__, reversed(range(first)))]
            if run[-1] == len(self.lines) - 1:
                dropped.update(above, run)
            elif above:
                dropped.update(run)
        return self.applied((n, n + 1, []) for n in dropped)

    def _definitions(self) -> dict[str, range]:
        """The lines of each footnote and link target, which are those that no block has."""
        taken = {
            n for block in self.document.blocks for n in range(block.line - 1, block.last_line)
        }
        spans: dict[str, range] = {}
        label = ""
        for number, line in enumerate(self.lines):
            if number in taken:
                label = ""
            elif found := _DEFINITION.match(line):
                label = found[1].lower()
                spans[label] = range(number, number + 1)
            elif label and line.strip():
                spans[label] = range(spans[label].start, number + 1)
        return spans

    def _less_known_definitions(self, lines: list[str]) -> list[str]:
        known = self._definitions()
        other = PageEditor("\n".join(lines), self.document.path)
        repeated: set[int] = set()
        for label, span in other._definitions().items():
            if label in known and self._bare(known[label]) != other._bare(span):
                message = f"{label} means something else here; rename one of the two"
                raise Refusal(Finding("move", message, self.document.path, known[label][0] + 1))
            repeated.update(span if label in known else ())
        return other._without(repeated).split("\n")

    def _bare(self, numbers: Collection[int]) -> list[str]:
        return [self.lines[number].rstrip("\r\n") for number in numbers]

    def _text(self, numbers: Collection[int]) -> str:
        return "".join(self.lines[number] for number in sorted(numbers))
