"""The verdicts on a suite's directories, from the cache where it has them."""

from collections.abc import Mapping, Sequence
from functools import partial
from hashlib import sha256
from typing import NamedTuple

from scenario.checking.verdict import Examined, Verdict
from scenario.core.findings import Finding
from scenario.languages import NAME_BY_SUFFIX
from scenario.spec.model import CheckedTest
from scenario.suite.cache import Cache, Entry, Inputs
from scenario.suite.catalog import catalog_of
from scenario.suite.folders import Folder, content, for_each_folder, shared_steps_for
from scenario.suite.root import Suite
from scenario.suite.selection import Pick


class Survey(NamedTuple):
    tests: list[CheckedTest]
    faults: list[Finding]  # of the descriptions
    findings: list[Finding]  # of the implementations
    shared: list[Finding]  # of projects and shared steps


def survey(suite: Suite, chosen: Sequence[Pick], cache: Cache | None) -> Survey:
    chosen = [pick for pick in chosen if pick.folder.markdown_files() or pick.folder.yaml_files()]
    verdicts = for_each_folder(partial(_verdict, suite, cache), [pick.folder for pick in chosen])
    whole = Survey([], [], [], [])
    for pick, verdict in zip(chosen, verdicts, strict=True):
        for status, findings in verdict.tests:
            if pick.wants(status.reference):
                whole.tests.append(status)
                whole.findings.extend(findings)
        whole.faults.extend(fault for fault in verdict.faults if pick.wants(fault.test))
        whole.findings.extend(hint for hint in verdict.hints if pick.wants(hint.test))
        whole.shared.extend(verdict.shared)
    return whole


def _verdict(suite: Suite, cache: Cache | None, folder: Folder) -> Verdict:
    """An edit of the descriptions voids all that is kept, and one of the code only its own test."""
    folder = folder.afresh()

    def examined(known: Mapping[str, Examined]) -> Verdict:
        from scenario.checking.examine import examine  # not loaded when the cache has every verdict

        return examine(suite, folder, catalog_of(folder, cache), known)

    if cache is None:
        return examined({})
    entry = Entry[Verdict](cache, f"verdict {folder.reference}", _descriptions(suite, folder))
    code = folder.ending(*NAME_BY_SUFFIX, ".xml", "meson.build")
    digests = {name: sha256(content(name, folder.read)).digest() for name in code}
    kept = entry.load()
    if kept and kept.digests == digests:
        return kept
    verdict = examined(kept.still_true(digests) if kept else {})
    return verdict if folder.asked_outside else entry.keep(verdict._replace(digests=digests))


def _descriptions(suite: Suite, folder: Folder) -> Inputs:
    """The markdown, and the YAML that is no one test's: projects and shared steps."""
    cases = folder.case_files()
    data = {str(folder.path / name) for name in {*folder.yaml_files()} - {*cases}}
    if data or cases:
        data.update(shared_steps_for(folder.path, suite.root))
    return lambda: [
        ascii(cases).encode(),
        *folder.cache_inputs(folder.markdown_files()),
        *map(content, sorted(data)),
    ]
