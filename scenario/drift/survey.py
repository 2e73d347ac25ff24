"""The verdicts on a suite's directories, from the cache where it has them."""

from collections.abc import Sequence
from functools import partial

from scenario.cases.sniff import SHARED_STEPS
from scenario.drift.verdict import Verdict, verdict_from_json
from scenario.suite.cache import Cache
from scenario.suite.catalog import catalog_of
from scenario.suite.folders import Folder, for_each_folder
from scenario.suite.root import Suite
from scenario.suite.selection import Pick


def survey(suite: Suite, chosen: Sequence[Pick], cache: Cache | None) -> Verdict:
    """One verdict on all that was picked."""
    chosen = [pick for pick in chosen if pick.folder.markdown_files() or pick.folder.yaml_files()]
    work = partial(_verdict, suite, cache)
    verdicts = for_each_folder(work, [pick.folder for pick in chosen])
    whole = Verdict([], [], [], [])
    for pick, (tests, faults, findings, shared) in zip(chosen, verdicts, strict=True):
        whole.tests.extend(test for test in tests if pick.wants(test.reference))
        whole.faults.extend(fault for fault in faults if pick.wants(fault.test))
        whole.findings.extend(finding for finding in findings if pick.wants(finding.test))
        whole.shared.extend(shared)
    return whole


def _verdict(suite: Suite, cache: Cache | None, folder: Folder) -> Verdict:
    folder = folder.afresh()
    yaml_files = folder.yaml_files()
    descriptions = [*folder.markdown_files(), *yaml_files]

    def work() -> Verdict:
        from scenario.drift.examine import examine  # not loaded when the cache has every verdict

        return examine(suite, folder, catalog_of(folder, cache))

    if cache is None:
        return work()
    depth = len(folder.path.parts) - len(suite.root.parts) if yaml_files else 0
    shared = (folder.path.parents[up] / SHARED_STEPS for up in range(depth))
    inputs = [*descriptions, *folder.ending(".c", ".py", ".xml", "meson.build"), *map(str, shared)]
    return cache.recall(folder, inputs, work, verdict_from_json)
