"""The tests that no markdown describes, which `check --strict` reports."""

from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase

from scenario.core.findings import Finding, Refusal
from scenario.languages import NAME_BY_SUFFIX, language_of
from scenario.languages.file_kinds import YAML_SUFFIXES
from scenario.suite.folders import Folder, walk
from scenario.suite.root import Suite
from scenario.suite.selection import Pick
from scenario.suite.test import TestSummary
from scenario.te.manifests import services


def undescribed(
    suite: Suite, chosen: Sequence[Pick], tests: list[TestSummary], faults: list[Finding]
) -> Iterator[Finding]:
    """Report each chosen file that is a test, and that is neither described nor exempt."""
    known = {test.reference for test in tests} | {fault.test for fault in faults}
    known.update(services(walk(suite.root)))
    for pick in chosen:
        folder = pick.folder
        # A case file needs no markdown.
        for name in folder.ending(*NAME_BY_SUFFIX.keys() - YAML_SUFFIXES):
            reference = folder.reference_of(name.rpartition(".")[0])
            if reference in known or not pick.wants(reference) or _is_exempt(suite, folder, name):
                continue
            path = folder.path / name
            try:
                line = language_of(path.suffix).entry_line(suite.source(path))
            except Refusal as refusal:
                yield from refusal.findings
                continue
            if line:
                message = f"no markdown describes {name}; describe it, or list it in `exempt`"
                yield Finding("undescribed", message, path, line, test=reference)


def _is_exempt(suite: Suite, folder: Folder, name: str) -> bool:
    path = folder.reference_of(name)
    spellings = (name, path, path.rpartition(".")[0])
    return any(
        fnmatchcase(spelling, pattern) or path.startswith(pattern.rstrip("/") + "/")
        for pattern in suite.settings.exempt
        for spelling in spellings
    )
