"""Describing existing C tests in markdown: `scenario import` and `scenario steps`."""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from scenario.authoring.changes import Change
from scenario.checking.check import is_exempt
from scenario.core.findings import Finding, Refusal, has_errors
from scenario.core.text import TextBuffer
from scenario.core.workers import for_each
from scenario.languages import NAME_BY_SUFFIX, language_of
from scenario.languages.interface import NO_TEST, Outline
from scenario.spec.markdown.page import parse_page
from scenario.spec.markdown.writer import package_heading, test_section
from scenario.spec.model import TEST_NAME, Note, Spec, flatten, nest
from scenario.suite.catalog import catalog_of
from scenario.suite.drift import drifted_pairs, wanted_rows
from scenario.suite.folders import Folder, folder_at, for_each_folder, walk
from scenario.suite.package import Package
from scenario.suite.root import Suite
from scenario.suite.selection import picks
from scenario.te import manifests
from scenario.te.grammar import HANDLERS
from scenario.te.manifests import ScriptRuns
from scenario.te.values import with_values_of


class ImportedTest(NamedTuple):
    """One test's section of package.md."""

    path: Path
    text: str
    group: str  # the test's doxygen group


class ImportedFolder(NamedTuple):
    """What becomes of one directory."""

    change: Change | None
    tests: int  # how many are imported
    left_out: list[Finding]
    no_tests: int = 0  # how many more files are left out, as libraries and prologues are


def plan_import(suite: Suite, references: Sequence[str]) -> list[ImportedFolder]:
    """Plan the import of the C tests that no markdown describes. Nothing is written yet."""
    chosen = [
        pick for pick in picks(suite, references, undescribed=True) if pick.folder.ending(".c")
    ]
    named = {pick.folder.reference: pick.named for pick in chosen if not pick.whole}
    folders = [pick.folder for pick in chosen]
    planned = for_each_folder(partial(_import_folder, suite, named), folders)
    services = manifests.services(walk(suite.root)) if any(one.left_out for one in planned) else ()
    return [
        one if folder.reference in named else _without_non_tests(suite, folder, services, one)
        for folder, one in zip(folders, planned, strict=True)
    ]


def _without_non_tests(
    suite: Suite, folder: Folder, services: Collection[str], planned: ImportedFolder
) -> ImportedFolder:
    """Only count the libraries, prologues and epilogues that are left out, and what is exempt."""
    omissions = [
        finding
        for finding in planned.left_out
        if finding.message != NO_TEST
        and folder.reference_of(finding.path.stem) not in services
        and not finding.path.stem.endswith(("prologue", "epilogue"))
        and not is_exempt(suite, folder, finding.path.name)
    ]
    return planned._replace(left_out=omissions, no_tests=len(planned.left_out) - len(omissions))


def markdown_of(suite: Suite, path: Path, values: Mapping[str, str]) -> str:
    """Write the markdown of one C file, which need not be in the suite."""
    runs = manifests.runs_in(folder_at(path.parent, path.parent))
    return _imported(suite, path, runs, values=values).text


def _imported(
    suite: Suite,
    path: Path,
    runs: Mapping[str, ScriptRuns],
    own_group: bool = False,
    values: Mapping[str, str] = {},
) -> ImportedTest:
    """Write a C test's markdown, and prove that it reads back as it was meant and passes `check`.

    `runs` are those of its package.
    With `own_group` the markdown names the test's doxygen group, which is not the package's.
    """
    described, outline = language_of(path.suffix).describe(suite.source(path), values)
    described = with_values_of(runs.get(path.stem, []), described)
    if not re.fullmatch(TEST_NAME, path.stem):
        raise _left_out("a test's name may hold only a-z, 0-9 and _", path)
    for spec in _ways_to_write(described if own_group else described._replace(group="")):
        text = test_section(spec, suite.settings.templates)
        if _reads_back(text, spec, outline):
            return ImportedTest(path, text, described.group)
    raise _left_out("its steps cannot be written as markdown that reads back the same", path)


def _ways_to_write(spec: Spec) -> Iterator[Spec]:
    """Give the spec, and then forms of it that quote what markdown might take for structure."""
    yield spec
    steps = nest(replace(row, notes=_quoted(row.notes)) for row in flatten(spec.steps))
    spec = spec._replace(notes=_quoted(spec.notes), steps=steps)
    yield spec
    notes = _quoted((Note(spec.objective), *spec.notes))
    yield spec._replace(objective=f"Run {spec.name}.", notes=notes)


def _quoted(notes: tuple[Note, ...]) -> tuple[Note, ...]:
    return (Note("\n".join(note.text for note in notes), "verbatim"),) if notes else ()


def _reads_back(text: str, spec: Spec, outline: Outline) -> bool:
    page = parse_page(text, spec.path, 2)
    if has_errors(page.findings) or page.misplaced_tests or len(page.tests) != 1:
        return False
    test = page.tests[0]
    return (
        isinstance(test, Spec)
        # A suite's own template may leave these out, but no note may pass for one of them.
        and test.type in (spec.type, "")
        and test.group in (spec.group, "")
        and len(test.parameters) <= len(spec.parameters)
        and not drifted_pairs(wanted_rows(test, spec.path), outline)
    )


def _left_out(reason: str, path: Path) -> Refusal:
    return Refusal(Finding("undescribed", reason, path))


def _import_folder(
    suite: Suite, named: dict[str, frozenset[str]], folder: Folder
) -> ImportedFolder:
    described, faults = catalog_of(suite, folder)
    faults = suite.settings.without_ignored(faults)
    known = {test.reference for test in described if test.spec}
    references = {
        name: folder.reference_of(name.removesuffix(".c")) for name in folder.ending(".c")
    }
    runs = manifests.runs_in(folder)
    # A keep-alive is run between tests, and is none unless it is asked for.
    handlers = {
        folder.reference_of(script)
        for script, own in runs.items()
        if all(run.element.tag in HANDLERS for _, run in own)
    }
    wanted = named.get(folder.reference, set(references.values()) - handlers) - known
    names = [name for name, reference in references.items() if reference in wanted]
    outcomes = for_each(partial(_import_file, suite, folder, runs, faults), names, len(names))
    left_out = [outcome for outcome in outcomes if isinstance(outcome, Finding)]
    tests = [outcome for outcome in outcomes if isinstance(outcome, ImportedTest)]
    if not tests:
        return ImportedFolder(None, 0, left_out)

    before = folder.read("package.md") if "package.md" in folder.names else None
    groups = Counter(test.group for test in tests if test.group)
    usual = max(groups, key=groups.__getitem__, default=folder.path.name)
    group = Package(folder).group if before else usual
    start = before or _heading(suite, folder, group).encode(errors="replace")
    sections = (
        test.text
        if test.group in (group, "")
        else _imported(suite, test.path, runs, own_group=True).text
        for test in tests
    )
    text = "".join(f"\n{section}" for section in sections)
    if not start.endswith((b"\n", b"\r")):
        text = f"\n{text}"
    added = text.encode().replace(b"\n", TextBuffer(start).newline)
    return ImportedFolder(
        Change(folder.path / "package.md", before, start + added), len(tests), left_out
    )


def _heading(suite: Suite, folder: Folder, group: str) -> str:
    name = folder.path.name
    summary = manifests.summary(folder) or name.replace("_", " ").capitalize()
    text = package_heading(name, summary, "" if group == name else group, suite.settings.templates)
    if not parse_page(text, folder.path, 2).title.startswith(f"{name}: "):
        message = f"package.md.j2 must open with # {name}: summary"
        raise Refusal(Finding("template", message, folder.path / "package.md"))
    return text


def _import_file(
    suite: Suite, folder: Folder, runs: Mapping[str, ScriptRuns], faults: list[Finding], name: str
) -> ImportedTest | Finding:
    path, reference = folder.path / name, folder.reference_of(name.removesuffix(".c"))
    try:
        own_faults = [fault for fault in faults if fault.test in ("", reference)]
        _refuse_if_claimed(folder, path, own_faults)
        return _imported(suite, path, runs)
    except Refusal as refusal:
        fault = refusal.findings[0]
        return fault._replace(position=replace(fault.position, path=path))


def _refuse_if_claimed(folder: Folder, path: Path, faults: list[Finding]) -> None:
    """Refuse a file that some faulty markdown may describe, or that another file would join."""
    for fault in faults:
        empty = fault.rule == "package-heading" and not folder.read("package.md")
        if fault.severity == "error" and not empty:
            raise _left_out(f"first mend {fault.path.name}:{fault.line}: {fault.message}", path)
    for suffix in NAME_BY_SUFFIX.keys() - {".c"}:
        if path.stem + suffix in folder.names:
            raise _left_out(f"{path.stem}{suffix} would count as its implementation too", path)
