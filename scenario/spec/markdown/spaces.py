"""Naming the unusual space that keeps a line from being a heading or an item."""

from collections.abc import Sequence

from scenario.core.characters import blame_odd_space
from scenario.core.findings import Finding

_BEFORE_THE_SPACE = r"^[ \t>]*+(?:#++(?: \w++:?)?|[-*+]|\d++[.)])?"


def with_odd_space_named(finding: Finding, lines: Sequence[str]) -> Finding:
    """The finding, with any such space on its line. A test that lacks a part is searched whole."""
    end = finding.line + 1
    while finding.rule == "test-incomplete" and end <= len(lines) and lines[end - 1][:1] != "#":
        end += 1
    return blame_odd_space(finding, lines, range(finding.line, end), _BEFORE_THE_SPACE)
