"""Which rewordings call for a review of a step's code, and marking a step as reviewed."""

import re
from collections.abc import Iterable
from pathlib import Path

from scenario.authoring.changes import Change
from scenario.core.files import read_bytes
from scenario.core.findings import MARK_RULES, Finding
from scenario.languages import language_of
from scenario.languages.marks import reviewed
from scenario.spec.model import Row
from scenario.spec.wording import rendered

# White space may come and go between these pieces: a number with its sign, a word with the
# signs that make it a path or an option, an operator, and any other character.
_PIECE = re.compile(r"[-+]?\d+(?:[.,]\d+)*|[-/.*]*+[^\W\d]+|[-/.*<>=!&|+]+|\S")
# One letter alone is a symbol, whose case matters, unless it is the article.
_FIRST_CAPITAL = re.compile(r"[*_\[]*(?:[^\W\d_]{2,}(?![\w(])|A(?= [^\W\d_]))")
_FULL_STOP = re.compile(r"(?<=[^\s./\\])\.(?=[*_]*$)")


def means_the_same(old: str, new: str) -> bool:
    """Whether they differ only in white space, markup, a first capital or a final full stop."""
    return _pieces(old) == _pieces(new)


def _pieces(text: str) -> list[str]:
    first = _FIRST_CAPITAL.match(text)
    if first and first[0].istitle():
        text = first[0].lower() + text[first.end() :]
    return _PIECE.findall(rendered(_FULL_STOP.sub("", text)))


def mark_at(path: Path, line: int, rows: Iterable[Row], findings: Iterable[Finding]) -> int | None:
    """Find the line of the mark on a line, or of the mark of the step that is on it."""
    marks = {one.line: one.rule for one in findings if one.rule in MARK_RULES and one.path == path}
    if not marks:
        return None
    if line in marks:
        return line
    is_below = language_of(path.suffix).marks_follow
    for step in (row.position(path) for row in rows):
        last = max(step.line, step.end_line)
        beside = last + 1 if is_below else step.line - 1
        if step.line <= line <= last and beside in marks and marks[beside] != "step-dropped":
            return beside
    return None


def review(path: Path, mark: int) -> list[Change]:
    """Plan the deletion of the mark on a line."""
    before = read_bytes(path)
    return [Change(path, before, reviewed(before, mark))]
