"""The verdicts on a suite's directories, from the cache where it has them."""

from collections.abc import Sequence
from functools import partial

from scenario.drift.verdict import Verdict
from scenario.suite.cache import Cache
from scenario.suite.folders import Folder
from scenario.suite.root import Suite
from scenario.suite.selection import Pick
from scenario.suite.workers import for_each_folder


def survey(suite: Suite, chosen: Sequence[Pick], use_cache: bool = True) -> Verdict:
    """One verdict on all that was picked."""
    cache = Cache(suite) if use_cache else None
    chosen = [p for p in chosen if p.folder.markdown_files() or p.folder.ending(".yaml", ".yml")]
    verdicts: dict[Folder, Verdict] = {}
    for folder, _, _ in chosen:
        if (
            cache
            and cache.holds(folder)
            and (data := cache.get(folder, cache.key(folder.afresh())))
        ):
            verdicts[folder] = Verdict.from_json(data)
    missed = [pick.folder for pick in chosen if pick.folder not in verdicts]
    verdicts.update(zip(missed, for_each_folder(partial(_work, suite, cache), missed), strict=True))

    whole = Verdict([], [], [])
    for pick in chosen:
        tests, faults, findings = verdicts[pick.folder]
        whole.tests.extend(test for test in tests if pick.wants(test.reference))
        whole.faults.extend(fault for fault in faults if pick.wants(fault.test))
        whole.findings.extend(finding for finding in findings if pick.wants(finding.test))
    return whole


def _work(suite: Suite, cache: Cache | None, folder: Folder) -> Verdict:
    from scenario.drift.examine import examine  # not loaded when the cache has every verdict

    folder = folder.afresh()
    key = cache.key(folder) if cache else b""
    verdict = examine(suite, folder)
    if cache and folder.self_contained:
        cache.put(folder, key, verdict)
    return verdict
