"""The tests of one directory, each with the files that implement it."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from scenario.core.findings import Finding
from scenario.languages import NAME_BY_SUFFIX, RUNNABLE
from scenario.spec.model import Spec
from scenario.steps.suites import is_ambiguous
from scenario.suite.cache import Cache
from scenario.suite.folders import Folder


class Test(NamedTuple):
    reference: str
    directory: Path
    spec: Spec | None  # a case file may stand alone
    files: tuple[Path, ...]
    group: str = ""

    @property
    def name(self) -> str:
        return self.reference.rpartition("/")[2]


class Catalog(NamedTuple):
    tests: list[Test]  # in document order, then the case files that stand alone
    findings: list[Finding]


def catalog_of(folder: Folder, cache: Cache | None = None) -> Catalog:
    """Read a directory's tests. They are cached alone, so an edit of code parses no markdown."""
    if cache and folder.markdown_files():
        return cache.remembered(folder, Catalog, lambda _: catalog_of(folder))
    tests, findings = _described(folder)
    described = {test.name for test in tests}
    alone: dict[str, list[Path]] = {}
    for name in folder.case_files():
        if (stem := name.rpartition(".")[0]) not in described:
            alone.setdefault(stem, []).append(folder.path / name)
    for stem, files in alone.items():
        tests.append(Test(folder.reference_of(stem), folder.path, None, tuple(files)))
    for test in tests:
        runnable = [path for path in test.files if path.suffix in RUNNABLE]
        if len(runnable) > 1:
            message = f"{runnable[0].name} implements {test.name} as well; keep one of the two"
            rule = "implementation-conflict"
            findings.append(Finding(rule, message, runnable[1], test=test.reference))
        if runnable and test.spec:
            findings += _ambiguous_suites(test.spec, test.reference)
    return Catalog(tests, findings)


def _ambiguous_suites(spec: Spec, reference: str) -> Iterator[Finding]:
    for name, items, line in spec.labels:
        if name == "suites" and is_ambiguous(",".join(items)):
            message = "put commas between suites, or `backticks` around one name with spaces"
            yield Finding("case-file", message, spec.path, line, test=reference)


def _described(folder: Folder) -> tuple[list[Test], list[Finding]]:
    if not folder.markdown_files():
        return [], []
    from scenario.suite.package import Package  # a suite of case files needs no markdown parser

    package = Package(folder)
    tests = []
    for name, spec in package.specs.items():
        names = (name + suffix for suffix in NAME_BY_SUFFIX)
        files = tuple(folder.path / name for name in names if name in folder.names)
        group = spec.group or package.group
        tests.append(Test(folder.reference_of(name), folder.path, spec, files, group))
    findings = [f._replace(test=f.test and folder.reference_of(f.test)) for f in package.findings]
    return tests, findings
