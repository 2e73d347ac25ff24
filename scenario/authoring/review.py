"""Marking a step as reviewed, which deletes the mark that `sync` left beside it."""

from collections.abc import Iterable
from pathlib import Path

from scenario.authoring.changes import Change
from scenario.core.files import read_bytes
from scenario.core.findings import MARK_RULES, Finding
from scenario.languages import language_of
from scenario.languages.marks import reviewed
from scenario.spec.model import Row


def mark_at(path: Path, line: int, rows: Iterable[Row], findings: Iterable[Finding]) -> int | None:
    """Find the line of the mark on a line, or of the mark of the step that is on it."""
    marks = {one.line: one.rule for one in findings if one.rule in MARK_RULES and one.path == path}
    if line in marks or not marks:
        return line if marks else None
    is_below = language_of(path.suffix).marks_follow
    for step in (row.position(path) for row in rows):
        last = max(step.line, step.end_line)
        beside = last + 1 if is_below else step.line - 1
        if step.line <= line <= last and marks.get(beside, "step-dropped") != "step-dropped":
            return beside
    return None


def review(path: Path, mark: int) -> list[Change]:
    return [Change(path, before := read_bytes(path), reviewed(before, mark))]
