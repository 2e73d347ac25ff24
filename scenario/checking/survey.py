"""The verdicts on a suite's directories, from the cache where it has them."""

from collections.abc import Iterable, Sequence
from functools import partial
from typing import NamedTuple

from scenario.checking.verdict import Verdict
from scenario.core.findings import Finding
from scenario.suite.cache import Cache
from scenario.suite.folders import Folder, for_each_folder
from scenario.suite.root import Suite
from scenario.suite.selection import Pick
from scenario.suite.test import TestSummary


class Surveyed(NamedTuple):
    """The tests of several directories and their findings, before the settings are applied."""

    tests: list[TestSummary]
    faults: list[Finding]  # of the descriptions
    findings: list[Finding]  # of the implementations
    shared: list[Finding]  # of projects and shared steps


def survey(suite: Suite, chosen: Sequence[Pick], cache: Cache | None) -> Surveyed:
    """Check the chosen directories, each on its own."""
    verdicts = for_each_folder(partial(verdict_on, suite, cache), [pick.folder for pick in chosen])
    return joined(zip(chosen, verdicts, strict=True))


def joined(verdicts: Iterable[tuple[Pick, Verdict]]) -> Surveyed:
    """Put together what each pick wants of its directory's verdict."""
    whole = Surveyed([], [], [], [])
    for pick, verdict in verdicts:
        tests = verdict.tests
        if not pick.whole:
            tests = [examined for examined in tests if pick.wants(examined.status.reference)]
        whole.tests.extend([examined.status for examined in tests])
        whole.findings.extend([finding for examined in tests for finding in examined.findings])
        whole.faults.extend(fault for fault in verdict.faults if pick.wants(fault.test))
        whole.findings.extend(hint for hint in verdict.hints if pick.wants(hint.test))
        whole.shared.extend(verdict.shared)
    return whole


def verdict_on(suite: Suite, cache: Cache | None, folder: Folder) -> Verdict:
    def examined(earlier: Verdict | None) -> Verdict:
        from scenario.checking.examine import examine  # not loaded when the cache has every verdict

        return examine(suite, folder, cache, earlier)

    if not (folder.markdown_files() or folder.yaml_files()):
        return Verdict([], [], [], [])
    return cache.remembered(folder, Verdict, examined) if cache else examined(None)
