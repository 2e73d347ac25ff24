"""Checking a move in memory, before any of it is written."""

from collections import Counter
from pathlib import Path

from scenario.authoring.move.draft import Draft
from scenario.checking.check import Report, check
from scenario.core.files import in_memory
from scenario.core.findings import Finding, Refusal
from scenario.suite.folders import walk
from scenario.suite.root import Suite


def verify(suite: Suite, draft: Draft, old: str, new: str) -> None:
    """Refuse a move that loses a test or gives `check` a new error. New warnings are passed on."""
    directories = {path.parent for path in draft.files}
    before = _checked(suite, directories)
    with in_memory(draft.files):
        after = _checked(suite, directories)
    known = Counter((f.rule, new if f.test == old else f.test) for f in before.findings)
    fresh = []
    for finding in after.findings:
        known[finding.rule, finding.test] -= 1
        if known[finding.rule, finding.test] < 0:
            fresh.append(finding)
    if errors := [finding for finding in fresh if finding.severity == "error"]:
        raise Refusal(*map(_refused, errors), *draft.left_behind)
    expected = {new if test.reference == old else test.reference for test in before.tests}
    if lost := expected - {test.reference for test in after.tests}:
        message = f"check would not find {min(lost)}"
        raise Refusal(_refused(Finding("move", message, draft.changes[0].source)))
    draft.left_behind += fresh


def _checked(suite: Suite, directories: set[Path]) -> Report:
    touched = (folder for folder in walk(suite.root) if folder.path in directories)
    packages = [f"{folder.path}/" for folder in touched if folder.describes_tests()]
    return check(suite, packages, use_cache=False) if packages else Report([], [])


def _refused(finding: Finding) -> Finding:
    return finding._replace(message=f"after the move, {finding.message}; nothing was moved")
