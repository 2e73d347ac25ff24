"""The code actions at a place, and renaming a test. Each plans changes, and writes nothing."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

from scenario.authoring.changes import Change
from scenario.authoring.generate import GenerateOptions, generate
from scenario.authoring.move import Move, plan_move
from scenario.authoring.sync import is_mended, sync
from scenario.core.files import read_bytes
from scenario.core.findings import MARK_RULES, Finding, Refusal, has_errors
from scenario.languages import SUFFIX_BY_NAME, language_of
from scenario.languages.marks import reviewed
from scenario.lsp.cursor import Cursor
from scenario.spec.model import Row
from scenario.suite.root import Suite


class Offer(NamedTuple):
    title: str
    plan: Callable[[], list[Change]]  # raises a Refusal if it cannot be done


def offers(cursor: Cursor, findings: Iterable[Finding]) -> Iterator[Offer]:
    """Yield the code actions at the cursor, given the findings shown in its file."""
    test, suite, path = cursor.test, cursor.suite, cursor.file.path
    if test is None or test.spec is None:
        return
    spec, reference = test.spec, str(test.directory / test.name)
    own = [finding for finding in findings if finding.test == test.reference]
    rows = (row for one in cursor.counterparts_here for row in one.outline.rows)
    if mark := _mark_at(path, cursor.position.line, rows, own):
        yield Offer("Mark this step as reviewed", partial(_without_mark, path, mark))
    rules = {finding.rule for finding in own if is_mended(finding, to_markdown=False)}
    synced = partial(_synced, suite, reference)
    if rules - {"step-moved"}:
        yield Offer(f"Sync the code of {spec.name} with its markdown", synced)
    if "step-changed" in rules:
        title = f"Sync the code of {spec.name}: only the wording changed"
        yield Offer(title, partial(synced, wording_only=True))
    if rules:
        title = f"Sync the markdown of {spec.name} with its code"
        yield Offer(title, partial(synced, to_markdown=True))
    if not test.files:
        usual = spec.language or suite.settings.language
        for name in sorted(SUFFIX_BY_NAME, key=lambda name: name != usual):
            stub = partial(_stub, suite, reference, name)
            yield Offer(f"Generate the stub {spec.name}{SUFFIX_BY_NAME[name]}", stub)


def renaming(cursor: Cursor, typed: str) -> Move | None:
    """Plan the move to a typed name: in the same package, or with a slash from the root."""
    if not (cursor.test and cursor.name_match):
        return None
    suite, test = cursor.suite, cursor.test
    start = suite.root if "/" in typed else test.directory
    return plan_move(suite, str(test.directory / test.name), f"{start}/{typed.strip()}")


def _mark_at(path: Path, line: int, rows: Iterable[Row], findings: Iterable[Finding]) -> int | None:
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


def _without_mark(path: Path, mark: int) -> list[Change]:
    """Plan the deletion of the mark on a line."""
    before = read_bytes(path)
    return [Change(path, before, reviewed(before, mark))]


def _synced(suite: Suite, reference: str, **how: bool) -> list[Change]:
    synced = sync(suite, [reference], **how)
    return _refuse_if_none(synced.changes, synced.findings)


def _stub(suite: Suite, reference: str, language: str) -> list[Change]:
    generated = generate(suite, [reference], GenerateOptions(language))
    return _refuse_if_none([change for _, change in generated.stubs], generated.findings)


def _refuse_if_none(changes: list[Change], findings: list[Finding]) -> list[Change]:
    if not changes and has_errors(findings):
        raise Refusal(*findings)
    return changes
