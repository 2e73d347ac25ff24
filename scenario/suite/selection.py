"""From references, as people type or complete them, to tests."""

import os
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from scenario.core.findings import Finding, Refusal, WrongCall, suggestion
from scenario.core.workers import for_each
from scenario.languages import NAME_BY_SUFFIX, RUNNABLE
from scenario.suite.cache import Cache
from scenario.suite.catalog import Catalog, catalog_of, errors_by_test, package_targets
from scenario.suite.folders import Folder, walk
from scenario.suite.root import Suite, position_in
from scenario.suite.test import Test

if TYPE_CHECKING:
    from scenario.suite.loading import Compiler


class UnknownName(WrongCall):
    """A reference names no test and no package."""


class Pick(NamedTuple):
    """What the references ask for in one directory."""

    folder: Folder
    whole: bool
    named: frozenset[str] = frozenset()  # the references of tests asked for one by one
    catalog: Catalog | None = None  # if it was read to find them

    def wants(self, reference: str) -> bool:
        """Whether a test is asked for. No reference at all stands for the whole directory."""
        return self.whole or not reference or reference in self.named


def select(suite: Suite, references: Sequence[str] = (), cache: Cache | None = None) -> Catalog:
    """Give the tests that the references name, or all, and what is wrong in their descriptions."""
    return catalog_of_picks(suite, picks(suite, references, cache), cache)


def catalog_of_picks(suite: Suite, chosen: Iterable[Pick], cache: Cache | None = None) -> Catalog:
    """Read the tests that some picks ask for."""
    tests: list[Test] = []
    findings: list[Finding] = []
    for pick in chosen:
        catalog = pick.catalog or catalog_of(suite, pick.folder, cache)
        for test in catalog.tests:
            if pick.wants(test.reference):
                test.named = test.reference in pick.named
                tests.append(test)
        findings += (finding for finding in catalog.findings if pick.wants(finding.test))
    return Catalog(tests, findings)


def load_tests(
    suite: Suite,
    references: Sequence[str] = (),
    cache: Cache | None = None,
    with_c: bool = False,
    compiler: "Compiler | None" = None,
) -> list[Test]:
    """Select tests of any status, and load them all at once, in several processes if that pays.

    Those that are only in C are left out, unless `with_c` asks for them. Markdown that is too
    broken to give its tests counts as a test with an error, so that no run shrinks unnoticed.
    """
    from scenario.suite.loading import SetupLoader

    suffixes = {*RUNNABLE, ".c", ".md"} if with_c else RUNNABLE
    catalog = select(suite, references, cache)
    tests = [
        test
        for test in catalog.tests
        if not test.files or any(path.suffix in suffixes for path in test.files)
    ]
    runnable = [test for test in tests if test.runnable_path]
    files = for_each(lambda test: test.load(compiler), runnable, len(runnable))
    loader = SetupLoader(suite.root)
    for test, file in zip(runnable, files, strict=True):
        test.loaded = file  # a helper process may have done the loading
        test.setups = loader.setups_in(test.directory) if file.variants else ()
    targets = {
        one: package_targets(suite, one, cache) for one in {test.directory for test in tests}
    }
    for test in tests:
        test.package_targets = targets[test.directory]
    tests += _lost_tests(suite, catalog, suffixes)
    _note_id_clashes(tests)
    return tests


def _lost_tests(suite: Suite, catalog: Catalog, suffixes: Collection[str]) -> Iterator[Test]:
    """Yield a test for the errors that belong to none, where a file has one of the suffixes."""
    known = {key for test in catalog.tests for key in (test.reference, test.directory)}
    for key, errors in errors_by_test(suite, catalog.findings).items():
        markdown = errors[0].path
        if key not in known and any(path.suffix in suffixes for path in markdown.parent.iterdir()):
            reference = key if isinstance(key, str) else position_in(suite.root, markdown).path
            yield Test(suite, reference, markdown.parent, faults=errors)


def _note_id_clashes(tests: list[Test]) -> None:
    by_id: dict[str, list[Test]] = {}
    for test in tests:
        by_id.setdefault(test.capability.id, []).append(test)
    for shared, namesakes in by_id.items():
        if len(namesakes) > 1:
            places = " and ".join(str(test.capability.source) for test in namesakes[:3])
            for test in namesakes:
                test.id_clash = f"{places} have the same id, {shared}"


def references(suite: Suite) -> list[str]:
    """List every test, and every package that has one."""
    tests = [test.reference for test in select(suite, (), Cache(suite)).tests]
    return sorted({*tests, *(reference.rpartition("/")[0] for reference in tests)} - {""})


def picks(
    suite: Suite, typed: Sequence[str], cache: Cache | None = None, undescribed: bool = False
) -> list[Pick]:
    """Resolve references to what they ask for in each directory.

    With `undescribed`, a C file or a directory may be named though no markdown knows it.
    """
    folders = walk(suite.root)
    if not typed:
        return [Pick(folder, whole=True) for folder in folders]
    resolver = _Resolver(suite, folders, cache, undescribed)
    whole: set[str] = set()
    named: dict[str, set[str]] = {}
    for text in typed:
        packages, tests = resolver.resolve(text)
        whole.update(packages)
        for test in tests:
            named.setdefault(test.rpartition("/")[0], set()).add(test)
    return [
        Pick(
            folder,
            folder.reference in whole,
            frozenset(named.get(folder.reference, ())),
            resolver.catalogs.get(folder),
        )
        for folder in folders
        if folder.reference in whole or folder.reference in named
    ]


class _Resolver:
    """Finds what one typed reference means."""

    def __init__(
        self, suite: Suite, folders: list[Folder], cache: Cache | None, undescribed: bool
    ) -> None:
        self.suite = suite
        self.folders = {folder.reference: folder for folder in folders}
        self.undescribed = undescribed
        self.cache = cache
        self.catalogs: dict[Folder, Catalog] = {}

    def catalog(self, folder: Folder) -> Catalog:
        if folder not in self.catalogs:
            self.catalogs[folder] = catalog_of(self.suite, folder, self.cache)
        return self.catalogs[folder]

    def resolve(self, text: str) -> tuple[list[str], list[str]]:
        """Give the packages and the tests that a text names. One name may be both."""
        for path in self.paths_meant(text):
            packages = self.packages(path)
            tests = [] if text.endswith("/") else self.tests(path)
            if packages or tests:
                return packages, tests
        if text in self.by_id:
            return [], self.by_id[text]
        raise UnknownName(f"no test or package is named {text}{self.hint(text)}")

    def paths_meant(self, text: str) -> Iterator[str]:
        """Yield the references that a text may mean: as a path from here, then from the root."""
        root = self.suite.root
        for path in (os.path.abspath(text), os.path.realpath(text), os.path.abspath(root / text)):
            if root.is_relative_to(path):
                yield ""
            elif Path(path).is_relative_to(root):
                yield Path(path).relative_to(root).as_posix()

    def packages(self, path: str) -> list[str]:
        """List the directories at and under a path, unless none of them describes a test."""
        directory, _, name = path.rpartition("/")
        top = directory if name in ("package.md", "package.xml") else path
        if top not in self.folders:
            return []
        under = [f for ref, f in self.folders.items() if not top or f"{ref}/".startswith(f"{top}/")]
        if not top or self.undescribed or any(folder.describes_tests() for folder in under):
            return [folder.reference for folder in under]
        return []

    def tests(self, path: str) -> list[str]:
        """List the tests that a path names, as a reference or as one of their files."""
        directory, _, name = path.rpartition("/")
        folder = self.folders.get(directory)
        if not name or folder is None:
            return []
        stem, suffix = os.path.splitext(name)
        reference = folder.reference_of(stem if suffix in (*NAME_BY_SUFFIX, ".md") else name)
        if self.undescribed and f"{stem}.c" in folder.names:
            return [reference]
        tests, findings = self.catalog(folder)
        # Markdown that cannot be read may well describe the test, and its error is the answer.
        if any(f.test == reference or (not f.test and not tests) for f in findings):
            return [reference]
        return [
            test.reference
            for test in tests
            if test.reference == reference
            or (suffix == ".md" and test.spec and test.spec.path.name == name)
        ]

    @cached_property
    def all_tests(self) -> list[Test]:
        return [test for folder in self.folders.values() for test in self.catalog(folder).tests]

    @cached_property
    def by_id(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for test in self.all_tests:
            found.setdefault(self.id_of(test), []).append(test.reference)
        return found

    def id_of(self, test: Test) -> str:
        """Give the id that the markdown or a case file gives, if either does."""
        if test.spec and test.spec.label("id"):
            return test.spec.label("id")
        case = next((path for path in test.files if NAME_BY_SUFFIX[path.suffix] == "case"), None)
        try:
            return test.implementation(case).id if case else ""
        except Refusal:
            return ""

    def hint(self, text: str) -> str:
        """Say what may have been meant by a name that is unknown, as the end of a message."""
        paths = list(self.paths_meant(text))
        for path in paths:
            if path in self.folders or (self.suite.root / path).with_suffix(".c").exists():
                return "; no markdown describes it yet, which `scenario import` can mend"
            if path and (self.suite.root / path).with_suffix(".py").is_file():
                return "; a Python procedure is a test once the package.md beside it describes it"
        namesakes = [test.reference for test in self.all_tests if test.name == Path(text).stem]
        if namesakes:
            return f"; did you mean {' or '.join(namesakes[:3])}?"
        known = [*(test.reference for test in self.all_tests), *self.folders, *self.by_id]
        return next(filter(None, (suggestion(path, known) for path in paths)), "")
