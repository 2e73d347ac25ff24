"""Bringing implementations in line with their markdown, or the markdown with them."""

from collections import Counter
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from scenario.authoring.changes import Change
from scenario.authoring.rewording import means_the_same
from scenario.authoring.to_markdown import markdown_changes
from scenario.checking.check import nothing_described
from scenario.checking.compare import drift_of, drifted_pairs, wanted_rows
from scenario.checking.survey import survey
from scenario.core.findings import DRIFT_RULES, MARK_RULES, Finding, Refusal
from scenario.core.workers import for_each
from scenario.languages import language_of
from scenario.languages.edits import by_hand
from scenario.languages.interface import Implementation, Source, StepEdit
from scenario.languages.marks import marks_in
from scenario.spec.model import Pair, Row, Spec
from scenario.suite.cache import Cache
from scenario.suite.catalog import Test, catalog_of
from scenario.suite.folders import Folder, for_each_folder
from scenario.suite.implementations import source_of
from scenario.suite.root import Suite
from scenario.suite.selection import picks


class Synced(NamedTuple):
    changes: list[Change]
    findings: list[Finding]  # why a test was left as it is
    marks: int = 0  # how many the tests will have, old and new


def sync(
    suite: Suite,
    references: Sequence[str],
    to_markdown: bool = False,
    use_cache: bool = True,
    wording_only: bool = False,
) -> Synced:
    """Plan the changes that end the drift. A test that has another error is left as it is.

    With `wording_only`, a reworded step gets no mark.
    """
    cache = Cache(suite) if use_cache else None
    chosen = picks(suite, references, cache)
    tests, faults, findings, _ = survey(suite, chosen, cache)
    errors = [finding for finding in (*faults, *findings) if finding.severity == "error"]
    if not tests and not errors:
        raise nothing_described(suite, "sync", faults)
    left = [finding for finding in errors if finding.rule not in (*DRIFT_RULES, *MARK_RULES)]
    blocked = {finding.test for finding in left if finding.rule != "capability-drift"}
    drifted = {finding.test for finding in errors if finding.rule in DRIFT_RULES} - blocked
    packages = {reference.rpartition("/")[0] for reference in drifted}
    folders = [pick.folder for pick in chosen if pick.folder.reference in packages]
    work = partial(_sync_folder, suite, cache, drifted, to_markdown, wording_only)
    changes, findings, _ = _joined([Synced([], left), *for_each_folder(work, folders)])
    marks = Counter(finding.path for finding in errors if finding.rule in MARK_RULES)
    for change in () if to_markdown else changes:
        marks[change.path] = len(marks_in(change.after or b"", change.path))
    return Synced(changes, findings, marks.total())


def _joined(parts: list[Synced]) -> Synced:
    changes = [change for part in parts for change in part.changes]
    return Synced(changes, [finding for part in parts for finding in part.findings])


def _sync_folder(
    suite: Suite,
    cache: Cache | None,
    drifted: set[str],
    to_markdown: bool,
    wording_only: bool,
    folder: Folder,
) -> Synced:
    folder = folder.afresh()
    tests = [test for test in catalog_of(folder, cache).tests if test.reference in drifted]
    if to_markdown:
        return Synced(*markdown_changes(suite, folder, tests))
    return _joined(for_each(partial(_sync_test, suite, folder, wording_only), tests, len(tests)))


def _sync_test(suite: Suite, folder: Folder, wording_only: bool, test: Test) -> Synced:
    changes = []
    try:
        for path in test.files:
            before = folder.read(path.name)
            changes.append(Change(path, before, synced(suite, test, path, before, wording_only)))
    except Refusal as refusal:
        return Synced([], [_unchanged(test, finding) for finding in refusal.findings])
    return Synced([change for change in changes if change.after != change.before], [])


def synced(suite: Suite, test: Test, path: Path, data: bytes, wording_only: bool = False) -> bytes:
    """Bring one implementation in line with its markdown, or refuse."""
    assert test.spec is not None
    source = source_of(suite, path, data)
    implementation = language_of(path.suffix).read(source, test.spec)
    if faults := _faults(implementation):
        raise Refusal(*faults)
    wanted = wanted_rows(test.spec, path)
    if any(pair.moved for one in implementation.outlines for pair in drifted_pairs(wanted, one)):
        moved = (f for f in drift_of(test, path, implementation) if f.rule == "step-moved")
        raise Refusal(*(f._replace(message=f"{f.message}; move its code by hand") for f in moved))
    # One variant at a time, since mending one may mend others that share its steps.
    for _ in implementation.outlines:
        drifts = ((one, drifted_pairs(wanted, one)) for one in implementation.outlines)
        if not (drift := next(((one.variant, pairs) for one, pairs in drifts if pairs), None)):
            return source.data
        source, implementation = rewritten(source, test.spec, *drift, wording_only)
    if remaining := drift_of(test, path, implementation):
        raise by_hand(f"the variants share steps that must differ ({remaining[0].message})", path)
    return source.data


def rewritten(
    source: Source, spec: Spec, variant: str, pairs: Sequence[Pair], wording_only: bool = False
) -> tuple[Source, Implementation]:
    """Edit one variant's steps, and read the result to prove that they came out as wanted."""
    language = language_of(source.path.suffix)
    if not any(pair.moved for pair in pairs):
        edits = [
            StepEdit(new, old, not wording_only and _is_reworded(new, old)) for new, old, _ in pairs
        ]
        source = source._replace(data=language.rewrite(source, spec, variant, edits))
        after = language.read(source, spec)
        outlines = (one for one in after.outlines if one.variant == variant)
        orders = [rows for one in outlines for rows in one.readings]
        wanted = [pair.wanted[:2] for pair in pairs if pair.wanted]
        if wanted in ([row[:2] for row in rows] for rows in orders) and not _faults(after):
            return source, after
    raise by_hand(f"the steps of {variant or 'main()'} cannot be changed safely", source.path)


def _is_reworded(new: Row | None, old: Row | None) -> bool:
    return bool(new and old and new.text != old.text and not means_the_same(old.text, new.text))


def _faults(implementation: Implementation) -> list[Finding]:
    errors = (finding for finding in implementation.findings if finding.severity == "error")
    return [finding for finding in errors if finding.rule != "capability-drift"]


def _unchanged(test: Test, finding: Finding) -> Finding:
    message = f"{finding.message}; {test.name} is left unchanged"
    return finding._replace(message=message, test=test.reference)
