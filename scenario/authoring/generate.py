"""Writing stubs: `scenario generate`."""

import getpass
import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache, cached_property
from pathlib import Path
from typing import NamedTuple

from scenario.authoring.changes import Change, write_all
from scenario.authoring.register import registrations
from scenario.checking.folder import findings_of
from scenario.core.files import read_bytes
from scenario.core.findings import Finding, Refusal, has_errors
from scenario.core.git import configured_user
from scenario.languages import NAME_BY_SUFFIX, RUNNABLE, SUFFIX_BY_NAME, language_of
from scenario.languages.file_kinds import SHARED_STEPS
from scenario.languages.interface import Stub, Style
from scenario.spec.model import Spec
from scenario.suite.folders import walk
from scenario.suite.root import Suite
from scenario.suite.selection import catalog_of_picks, picks
from scenario.suite.test import Test
from scenario.te import manifests


class GenerateOptions(NamedTuple):
    """What the command line asks of `generate`."""

    language: str = ""
    author: str = ""
    copyright: str = ""
    overwrite: bool = False
    register: bool = False


class Generated(NamedTuple):
    """What `generate` has planned."""

    stubs: list[tuple[Test, Change]]
    findings: list[Finding]
    to_register: list[Test]  # C tests, both new and existing
    author: str  # of a new package


def generate(suite: Suite, references: Sequence[str], options: GenerateOptions) -> Generated:
    """Plan the stubs of the named tests, and of the named packages' pending ones."""
    chosen = picks(suite, references)
    named = {reference for pick in chosen for reference in pick.named}
    tests, findings = catalog_of_picks(suite, chosen)
    findings = suite.settings.without_ignored(findings)
    errors = [finding for finding in findings if finding.severity == "error"]
    faulty_tests = {error.test for error in errors}
    faulty_directories = {error.path.parent for error in errors if not error.test}
    maker = _StubMaker(suite, options)
    generated = Generated([], findings, [], maker.author if options.register else "")
    for test in tests:
        if test.reference in faulty_tests or test.directory in faulty_directories:
            continue
        is_named = test.reference in named
        if maker.only_registers(test, is_named):
            generated.to_register.append(test)
        elif is_named or not test.files:
            try:
                change = maker.stub(test)
            except Refusal as refusal:
                findings += (finding._replace(test=test.reference) for finding in refusal.findings)
                continue
            generated.stubs.append((test, change))
            if options.register and change.path.suffix == ".c":
                generated.to_register.append(test)
    return generated


def write_stubs(suite: Suite, generated: Generated) -> Iterator[tuple[Path, Path | None]]:
    """Write the files, and give each path with that of its backup.

    What cannot be registered joins the findings.
    """
    for _, change in generated.stubs:
        backup = None if change.before is None else _keep_backup(change.path, change.before)
        write_all([change])
        yield change.path, backup
    by_directory: dict[Path, list[Spec]] = {}
    for test in generated.to_register:
        if test.spec:
            by_directory.setdefault(test.directory, []).append(test.spec)
    for directory, specs in by_directory.items():
        for outcome in registrations(suite, directory, specs, generated.author):
            if isinstance(outcome, Finding):
                generated.findings.append(outcome)
            else:
                write_all([outcome])
                yield outcome.path, None


def _keep_backup(path: Path, data: bytes) -> Path:
    """Keep a file's old contents under a name that no earlier backup has."""
    backup, number = path.with_name(f"{path.name}.orig"), 0
    while True:
        with suppress(FileExistsError), backup.open("xb") as file:
            file.write(data)
            return backup
        number += 1
        backup = path.with_name(f"{path.name}.orig.{number}")


class _StubMaker:
    """Makes the stubs of one run, and reads what they share only once."""

    def __init__(self, suite: Suite, options: GenerateOptions) -> None:
        self.suite = suite
        self.options = options
        self.switched_off = cache(manifests.switched_off)
        self.style = cache(self._style)

    def only_registers(self, test: Test, is_named: bool) -> bool:
        """Whether a test is to keep the C that it has, and only be added to TE's files.

        Of a whole package, the tests that were left out of those files on purpose are not added.
        """
        options = self.options
        if not (options.register and test.c_file and options.language in ("", "c")):
            return False
        if is_named:
            return not options.overwrite
        if test.reference in self.run_from_elsewhere:
            return False
        return test.name not in self.switched_off(test.directory)

    @cached_property
    def run_from_elsewhere(self) -> set[str]:
        return manifests.run_from_elsewhere(walk(self.suite.root))

    def stub(self, test: Test) -> Change:
        if test.spec is None:
            message = "this case file stands alone; no markdown describes it"
            raise Refusal(Finding("exists", message, test.files[0]))
        language = self.options.language or test.spec.language
        if language and language not in SUFFIX_BY_NAME:  # the settings ignore that finding
            message = f"language must be one of {', '.join(SUFFIX_BY_NAME)}"
            raise Refusal(Finding("front-matter", message, test.spec.path))
        path = self.path_of(test, language)
        style = self.style(test.directory, path.suffix)
        request = Stub(test.spec, test.reference, test.directory.name, test.group, style)
        data = language_of(path.suffix).stub(request).encode(errors="replace")
        # A suite's own template may be wrong, and then nothing is written.
        faults = findings_of(test, path, test.implementation(path, data))
        if has_errors(faults):
            message = f"the stub would not pass check: {faults[0].message}"
            raise Refusal(Finding("template", message, test.spec.path, test.spec.line))
        return Change(path, read_bytes(path) if path in test.files else None, data)

    def path_of(self, test: Test, language: str) -> Path:
        """Choose the stub's file. Unless a language is asked for, a test keeps the one it has."""
        suffix = SUFFIX_BY_NAME[language or self.suite.settings.language]
        same = (path for path in test.files if language in ("", NAME_BY_SUFFIX[path.suffix]))
        path = next(same, test.directory / (test.name + suffix))
        if path.name == SHARED_STEPS:
            message = f"{SHARED_STEPS} holds shared steps; give this test another name"
            raise Refusal(Finding("exists", message, path))
        if os.path.lexists(path) and not (self.options.overwrite and path in test.files):
            message = (
                "the file exists; `scenario sync` updates it and keeps its code, "
                "and --force replaces it and keeps a backup"
            )
            raise Refusal(Finding("exists", message, path))
        for other in test.files:
            if other != path and other.suffix in RUNNABLE and path.suffix in RUNNABLE:
                message = f"this implements {test.name} already; move it away first"
                raise Refusal(Finding("implementation-conflict", message, other))
        return path

    def _style(self, directory: Path, suffix: str) -> Style:
        settings = self.suite.settings
        return Style(
            author=self.author,
            licence=settings.licence,
            copyright=self.options.copyright or settings.copyright,
            includes=settings.includes,
            getters=settings.getters,
            param_doc=settings.param_doc,
            templates=settings.templates,
            neighbours=tuple(self.neighbours(directory)) if suffix == ".c" else (),
        )

    def neighbours(self, directory: Path) -> Iterator[bytes]:
        """Give the suite's C files, those nearest to a directory first."""

        def distance(other: Path) -> tuple[int, int]:
            shared = len(os.path.commonpath([directory, other]))
            return -shared, len(other.parts)

        for other in sorted(self.c_files, key=distance):
            yield from self.c_files[other]

    @cached_property
    def c_files(self) -> dict[Path, list[bytes]]:
        found: dict[Path, list[bytes]] = {}
        for folder in walk(self.suite.root):
            for name in folder.ending(".c"):
                with suppress(Refusal):
                    found.setdefault(folder.path, []).append(folder.read(name))
        return found

    @cached_property
    def author(self) -> str:
        if user := self.options.author or configured_user(self.suite.root):
            return user
        with suppress(OSError, KeyError):
            return getpass.getuser()
        return "Unknown"
