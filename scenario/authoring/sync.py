"""Bringing implementations in line with their markdown, or the markdown with them."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from functools import partial
from typing import NamedTuple

from msgspec.structs import replace

from scenario.authoring.changes import Change
from scenario.authoring.to_markdown import markdown_changes
from scenario.checking.check import gather, nothing_described, tests_run_from_elsewhere
from scenario.core.findings import DRIFT_RULES, MARK_RULES, Finding, Refusal, has_errors
from scenario.core.workers import for_each
from scenario.languages import language_of
from scenario.languages.interface import Implementation, Outline, Source, StepEdit, by_hand
from scenario.languages.marks import marks_in
from scenario.spec.model import Pair, Row, Spec
from scenario.spec.wording import means_the_same
from scenario.suite.cache import Cache
from scenario.suite.catalog import catalog_of
from scenario.suite.drift import drift_of, drifted_pairs, wanted_rows, written
from scenario.suite.folders import Folder, for_each_folder
from scenario.suite.root import Suite
from scenario.suite.selection import picks
from scenario.suite.test import Test
from scenario.te.manifests import ScriptRuns, runs_in
from scenario.te.values import with_values_of

_OF_HEADERS = ("header-drift", "parameter-doc")
_OF_MARKDOWN = ("steps-left-out", "parameter-unlisted", "condition-note")


class Synced(NamedTuple):
    """What `sync` has planned."""

    changes: list[Change]
    findings: list[Finding]  # what is left for a person; an error where a test stays as it was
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
    found = gather(suite, chosen, cache)
    faults = suite.settings.without_ignored(found.faults)
    if not found.tests and not has_errors(faults):
        raise nothing_described(suite, "sync", faults)
    findings = [*faults, *found.findings]
    drifted, blocked, left = _sorted_out(findings, to_markdown, suite.settings.ignore)
    takes_values = to_markdown and "parameter-values" not in suite.settings.ignore
    run_from_elsewhere = tests_run_from_elsewhere(suite, cache) if takes_values else set()
    wanted = {test.reference for test in found.tests} - blocked
    packages = {one.rpartition("/")[0] for one in (wanted if takes_values else drifted)}
    folders = [pick.folder for pick in chosen if pick.folder.reference in packages]

    def in_folder(folder: Folder) -> Synced:
        tests = [t for t in catalog_of(suite, folder, cache).tests if t.reference in wanted]
        if not to_markdown:
            own = [test for test in tests if test.reference in drifted]
            return _joined(
                for_each(partial(_sync_test, suite, folder, wording_only), own, len(own))
            )
        runs = runs_in(folder) if takes_values else {}
        # Another package may give such a test further values.
        runs = {
            n: one for n, one in runs.items() if folder.reference_of(n) not in run_from_elsewhere
        }
        own = [test for test in tests if test.reference in drifted or _lacks_values(test, runs)]
        return Synced(*markdown_changes(suite, folder, own, runs))

    done = _joined([Synced([], left), *for_each_folder(in_folder, folders)])
    marks = Counter(finding.path for finding in findings if finding.rule in MARK_RULES)
    if not to_markdown:
        for change in done.changes:
            marks[change.path] = len(marks_in(change.after or b"", change.path))
    return done._replace(marks=marks.total())


def is_mended(finding: Finding, to_markdown: bool) -> bool:
    """Whether a finding is one that a sync sets out to end."""
    if finding.rule in _OF_HEADERS:
        # One that points to no line of the markdown, as a wrong TE_TEST_NAME, is for a person.
        return finding.related is not None
    return finding.rule in DRIFT_RULES or (to_markdown and finding.rule in _OF_MARKDOWN)


def _lacks_values(test: Test, runs: Mapping[str, ScriptRuns]) -> bool:
    """Whether package.xml would change the values that a test's markdown lists."""
    spec = test.spec
    return spec is not None and with_values_of(runs.get(test.name, []), spec, settles=True) != spec


def _sorted_out(
    findings: list[Finding], to_markdown: bool, ignored: Collection[str]
) -> tuple[set[str], set[str], list[Finding]]:
    """Give the tests that have drifted, those that cannot be synced, and the other findings."""
    drifted, blocked, left = set(), set(), []
    for finding in findings:
        if finding.severity == "warning" and finding.rule in ignored:
            continue
        if is_mended(finding, to_markdown):
            drifted.add(finding.test)
        elif finding.rule in _OF_HEADERS:
            left.append(finding)
        elif finding.severity == "error" and finding.rule not in MARK_RULES:
            if _stops_sync(finding):  # even if it is ignored, since an edit would not be safe
                blocked.add(finding.test)
                left.append(finding)
            elif finding.rule not in ignored:
                left.append(finding)
    return drifted, blocked, left


def _joined(parts: list[Synced]) -> Synced:
    changes = [change for part in parts for change in part.changes]
    return Synced(changes, [finding for part in parts for finding in part.findings])


def _sync_test(suite: Suite, folder: Folder, wording_only: bool, test: Test) -> Synced:
    assert test.spec is not None
    changes, headers = [], "header-drift" not in suite.settings.ignore
    try:
        for path in test.files:
            source = test.source(path, folder.read(path.name))
            data = _synced_file(test.spec, source, wording_only, headers)
            if data != source.data:
                changes.append(Change(path, source.data, data))
    except Refusal as refusal:
        return Synced([], [_unchanged(test, finding) for finding in refusal.findings])
    return Synced(changes, [])


def _unchanged(test: Test, finding: Finding) -> Finding:
    message = f"{finding.message}; {test.name} is left unchanged"
    return finding._replace(message=message, test=test.reference)


def _synced_file(spec: Spec, source: Source, wording_only: bool, headers: bool) -> bytes:
    """Give a file with the markdown's steps, and its header too if asked. Or else refuse."""
    language = language_of(source.path.suffix)
    first = implementation = language.read(source, spec)
    wanted = wanted_rows(spec, source.path)
    rounds_left = len(first.outlines)
    # One variant at a time, since mending one may mend others that share its steps.
    while drift := _first_drift(wanted, implementation):
        outline, pairs = drift
        if not rounds_left or any(pair.moved for pair in pairs):
            raise _why_not(drift_of(spec, source.path, first))
        source, implementation = rewritten(source, spec, outline, pairs, wording_only)
        rounds_left -= 1
    return language.rewrite_header(source, spec) if headers else source.data


def _first_drift(
    wanted: list[Row], implementation: Implementation
) -> tuple[Outline, list[Pair]] | None:
    """Find the first variant whose steps differ from the markdown's, and align the two."""
    for outline in implementation.outlines:
        if pairs := drifted_pairs(wanted, outline):
            return outline, pairs
    return None


def rewritten(
    source: Source, spec: Spec, outline: Outline, pairs: Sequence[Pair], wording_only: bool = False
) -> tuple[Source, Implementation]:
    """Edit one variant's steps, and read the result to prove that they came out as wanted."""
    language = language_of(source.path.suffix)
    edits = [
        StepEdit(pair.wanted, pair.found, not wording_only and _is_reworded(pair, outline))
        for pair in pairs
    ]
    source = replace(source, data=language.rewrite(source, spec, outline.variant, edits))
    after = language.read(source, spec)
    wanted = [pair.wanted for pair in pairs if pair.wanted]
    new = next((one for one in after.outlines if one.variant == outline.variant), None)
    if new is None or drifted_pairs(wanted, new) or any(map(_stops_sync, after.findings)):
        why = f"the steps of {outline.variant or 'this test'} cannot be changed safely"
        raise by_hand(why, source.path, outline.line)
    return source, after


def _stops_sync(finding: Finding) -> bool:
    """Whether a finding of a language is an error after which the steps cannot be trusted."""
    return finding.severity == "error" and finding.rule != "capability-drift"


def _is_reworded(pair: Pair, outline: Outline) -> bool:
    """Whether a step's new words may mean something else than its old ones."""
    new, old = pair.wanted, pair.found
    if not (new and old) or new.text == old.text:
        return False
    same_in_markdown = means_the_same(outline.unspell(old.text), written(new).markdown)
    return not (same_in_markdown or means_the_same(old.text, new.text))


def _why_not(drift: list[Finding]) -> Refusal:
    moved = [finding for finding in drift if finding.rule == "step-moved"]
    if moved:
        return Refusal(*(f._replace(message=f"{f.message}; move its code by hand") for f in moved))
    why = f"its variants share steps that need different edits ({drift[0].message})"
    return by_hand(why, drift[0].path, drift[0].line)
