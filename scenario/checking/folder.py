"""Checking one directory: the unit of work that is cached, and spread over processes.

What only the checking needs is imported in its functions, since the cache often has every answer.
"""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct

from scenario.checking.registration import registration_warnings, tests_run_by
from scenario.core.files import Inputs, note_all
from scenario.core.findings import Finding, Refusal
from scenario.core.patterns import regex
from scenario.core.position import Position
from scenario.core.workers import for_each
from scenario.languages import NAME_BY_SUFFIX, RUNNABLE, language_of
from scenario.languages.file_kinds import PROJECTS, SHARED_STEPS, project_files, setups_of
from scenario.languages.interface import ADVICE_MARK, Implementation
from scenario.suite.cache import Cache, fingerprint, is_current, traced
from scenario.suite.catalog import catalog_of
from scenario.suite.folders import Folder
from scenario.suite.root import Suite
from scenario.suite.test import Test, TestSummary

_ADVICE = regex(rb"(?:^\s*\*|/\*|//|#)\s*" + re.escape(ADVICE_MARK.encode()))


class TestFindings(Struct, frozen=True, array_like=True):
    """What is wrong in the implementations of one test, and what that was worked out from."""

    summary: TestSummary
    findings: list[Finding]
    fingerprint: bytes = b""  # of its description
    inputs: Inputs = {}


class SharedFault(NamedTuple):
    """What is wrong in a project, shared steps or a setup, or in a file that one of them uses."""

    shared_file: Path
    finding: Finding


class FolderFindings(NamedTuple):
    """What checking one directory gives, as the cache keeps it."""

    tests: list[TestFindings]
    faults: list[Finding]  # of the descriptions
    warnings: list[Finding]  # those that take the whole directory to see
    shared: list[SharedFault]


def findings_in(suite: Suite, cache: Cache | None, folder: Folder) -> FolderFindings:
    """Recall a directory's findings from the cache, or else check it."""
    if not (folder.markdown_files() or folder.yaml_files()):
        return FolderFindings([], [], [], [])
    if cache is None:
        return check_folder(suite, None, folder, None)
    return cache.remembered(folder, FolderFindings, partial(check_folder, suite, cache, folder))


def check_folder(
    suite: Suite, cache: Cache | None, folder: Folder, outdated: FolderFindings | None
) -> FolderFindings:
    """Check a directory. A test is not read again if its part of the `outdated` findings holds."""
    catalog = catalog_of(suite, folder, cache)
    tests = catalog.tests
    if cache:
        found = _updated(tests, outdated.tests if outdated else [])
    else:
        found = for_each(check_test, tests, len(tests))
    warnings = [*registration_warnings(folder, tests), *_likely_renames(folder, tests)]
    if cache:
        tests_run_by(folder, cache)  # cached now, while its XML is parsed and the work shared out
    return FolderFindings(found, catalog.findings, warnings, list(_shared_faults(suite, folder)))


def check_test(test: Test) -> TestFindings:
    """Read each implementation of a test, and compare it with the markdown."""
    from scenario.languages.marks import marks_in

    findings: list[Finding] = []
    title, id_ = (test.spec.summary, test.spec.label("id")) if test.spec else ("", "")
    is_stub = from_comment = False
    for path in test.files:
        try:
            source = test.source(path)
            implementation = language_of(path.suffix).read(source, test.spec)
        except Refusal as refusal:
            findings += refusal.findings
            continue
        marks = marks_in(source.data, path)
        findings += findings_of(test, path, implementation)
        if not implementation.unfinished:
            findings += _leftover_advice(source.data, path)
        findings += marks
        why = _why_a_stub(implementation, marks)
        if why and "stub" in test.suite.settings.errors:
            line = implementation.outlines[0].line if implementation.outlines else 1
            findings.append(
                Finding("stub", f"the test is not finished: {why}", path, line, "warning")
            )
        is_stub |= bool(why)
        from_comment |= any(outline.from_comment for outline in implementation.outlines)
        title, id_ = title or implementation.title, id_ or implementation.id
    names = [path.name for path in test.files]
    if test.spec:
        file = str(test.spec.path).removeprefix(f"{test.directory}{os.sep}")
        described_at = Position(file, test.spec.line)
    else:
        described_at = Position(names[0], 1)
    summary = TestSummary(test.reference, title, names, is_stub, from_comment, id_, described_at)
    return TestFindings(summary, [finding._replace(test=test.reference) for finding in findings])


def _why_a_stub(implementation: Implementation, marks: Sequence[Finding]) -> str:
    """Say what shows that an implementation is unfinished, if anything does."""
    if any(mark.rule == "step-added" for mark in marks):
        return "a step that sync added has no code yet"
    if implementation.unfinished:
        return "it still has the marker of a stub"
    return "it has no code under any step" if implementation.is_empty else ""


def findings_of(test: Test, path: Path, implementation: Implementation) -> list[Finding]:
    """Give an implementation's own findings, and then how its steps differ from the markdown."""
    from scenario.suite.drift import drift_of, left_out

    findings = list(implementation.findings)
    if test.spec:
        drift = drift_of(test.spec, path, implementation)
        findings += drift or left_out(test.spec, path, implementation)
    return [finding._replace(test=test.reference) for finding in findings]


def _updated(tests: list[Test], earlier: list[TestFindings]) -> list[TestFindings]:
    """Keep the earlier findings of each test whose description and files are the same."""
    by_key = {fingerprint((t.reference, t.spec, t.files, t.group)): t for t in tests}
    done = {
        found.fingerprint: found
        for found in earlier
        if found.fingerprint in by_key and is_current(found.inputs)
    }
    changed = [key for key in by_key if key not in done]
    checked = for_each(lambda key: traced(partial(check_test, by_key[key])), changed, len(changed))
    for key, (found, inputs) in zip(changed, checked, strict=True):
        note_all(inputs)  # a helper process may have read them
        done[key] = TestFindings(found.summary, found.findings, key, inputs)
    return [done[key] for key in by_key]


def _leftover_advice(data: bytes, path: Path) -> Iterator[Finding]:
    """Warn of each comment with advice that a stub gave."""
    if ADVICE_MARK.encode() not in data:
        return
    message = f"{ADVICE_MARK} advice is left in a finished test; delete it once it is followed"
    for number, line in enumerate(data.splitlines(), 1):
        if _ADVICE.search(line):
            yield Finding("leftover", message, path, number, "warning")


def _likely_renames(folder: Folder, tests: list[Test]) -> Iterator[Finding]:
    """Warn of a pending test whose steps are all in a file that nothing describes."""
    from scenario.suite.drift import wanted_rows

    pending = [test for test in tests if not test.files]
    if not pending:
        return
    described = {test.name for test in tests if test.spec}
    for suffix in NAME_BY_SUFFIX:
        by_steps: dict[tuple[str, ...], Path] = {}
        for name in folder.ending(suffix):
            if name.removesuffix(suffix) not in described:
                with suppress(Refusal):
                    for outline in pending[0].implementation(folder.path / name).outlines:
                        by_steps[tuple(row.text for row in outline.rows)] = folder.path / name
        if not by_steps:
            continue
        for test in pending:
            assert test.spec is not None
            steps = tuple(row.text for row in wanted_rows(test.spec, Path(test.name + suffix)))
            if steps and steps in by_steps:
                message = (
                    f"{test.name} is pending, but {by_steps[steps].name}, which nothing "
                    "describes, has its steps; rename one of the two"
                )
                heading, file = (
                    Position(test.spec.path, test.spec.line),
                    Position(by_steps[steps], 1),
                )
                yield Finding.at(heading, "renamed", message, "warning", test.reference, file)


def _shared_faults(suite: Suite, folder: Folder) -> Iterator[SharedFault]:
    """Check the projects or shared steps of a directory, and the setups that its tests need."""
    paths = setups_of(folder.path, suite.root) if folder.ending(*RUNNABLE) else []
    if folder.reference == PROJECTS and "package.md" not in folder.names:
        paths += project_files(suite.root).values()
    elif SHARED_STEPS in folder.names:
        paths.append(folder.path / SHARED_STEPS)
    for path in paths:
        try:
            findings = language_of(path.suffix).shared_faults(suite.source(path))
        except Refusal as refusal:
            findings = refusal.findings
        yield from (SharedFault(path, finding) for finding in findings)
