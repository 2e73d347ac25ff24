"""Describing existing C tests in markdown: `scenario import` and `scenario steps`."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from scenario.authoring.changes import Change
from scenario.checking.compare import drifted_pairs, wanted_rows
from scenario.core.files import read_bytes
from scenario.core.findings import Finding, Refusal, has_errors
from scenario.core.workers import for_each
from scenario.languages import NAME_BY_SUFFIX
from scenario.languages.c import read_code
from scenario.languages.c.definitions import main_of
from scenario.languages.c.describe import described
from scenario.languages.c.lexer import lex
from scenario.languages.interface import Outline
from scenario.spec.markdown.document import parse_page
from scenario.spec.markdown.writer import package_heading, test_section
from scenario.spec.model import TEST_NAME, Note, Spec, flatten, nest
from scenario.suite.catalog import catalog_of
from scenario.suite.folders import Folder, for_each_folder
from scenario.suite.root import Suite
from scenario.suite.selection import picks
from scenario.te import manifests


class Section(NamedTuple):
    text: str
    group: str  # doxygen's


class Adoption(NamedTuple):
    """What becomes of one directory."""

    change: Change | None
    tests: int
    left_out: list[Finding]


def adopt(suite: Suite, references: Sequence[str]) -> list[Adoption]:
    """Nothing is written yet."""
    chosen = [
        pick for pick in picks(suite, references, undescribed=True) if pick.folder.ending(".c")
    ]
    named = {pick.folder.reference: pick.named for pick in chosen if not pick.whole}
    return for_each_folder(partial(_adopt_folder, suite, named), [pick.folder for pick in chosen])


def section_of(data: bytes, path: Path, templates: Path | None) -> Section:
    """A C test's markdown, which is proven to pass `check`."""
    code = lex(data, path)
    if main_of(code) is None:
        raise _left_out("it has no main(), so it is no test", path)
    (outline,), findings, *_ = read_code(code, None)
    if findings:
        raise Refusal(findings[0])
    if not outline.rows:
        raise _left_out("it has no steps, as macros or as a -# list", path)
    if not re.fullmatch(TEST_NAME, path.stem):
        raise _left_out("a test's name may hold only a-z, 0-9 and _", path)
    full, group = described(code, outline.rows)
    # Whatever in an odd header will not survive as markdown, the steps may.
    steps = nest(row._replace(notes=()) for row in flatten(full.steps))
    remark = Note("Part of the header could not be written as markdown; see the C file.")
    plain = full._replace(objective=f"Run {path.stem}.", type="", notes=(remark,), steps=steps)
    for spec in (full, plain._replace(objective=full.objective), plain):
        if _passes(text := test_section(spec, templates), outline, path):
            return Section(text, group)
    raise _left_out("its steps cannot be written as markdown that reads back the same", path)


def _passes(text: str, outline: Outline, path: Path) -> bool:
    page = parse_page(text, path, 2)
    if has_errors(page.findings) or page.strays or len(page.tests) != 1:
        return False
    test = page.tests[0]
    return isinstance(test, Spec) and not drifted_pairs(wanted_rows(test, path), outline)


def _left_out(reason: str, path: Path) -> Refusal:
    return Refusal(Finding("undescribed", reason, path))


def _adopt_folder(suite: Suite, named: dict[str, frozenset[str]], folder: Folder) -> Adoption:
    folder = folder.afresh()
    tests, faults = catalog_of(folder)
    known = {test.reference for test in tests if test.spec}
    references = {name: folder.reference_of(name[:-2]) for name in folder.ending(".c")}
    wanted = named.get(folder.reference, set(references.values())) - known
    names = [name for name, reference in references.items() if reference in wanted]
    outcomes = for_each(partial(_adopt_file, suite, folder, faults), names, len(names))
    left_out = [outcome for outcome in outcomes if isinstance(outcome, Finding)]
    sections = [outcome for outcome in outcomes if isinstance(outcome, Section)]
    if not sections:
        return Adoption(None, 0, left_out)

    name = folder.path.name
    before = folder.read("package.md") if "package.md" in folder.names else None
    group = Counter(section.group for section in sections).most_common(1)[0][0]
    summary = manifests.summary(folder) or name.replace("_", " ").capitalize()
    heading = package_heading(
        name, summary, "" if group == name else group, suite.settings.templates
    )
    if not parse_page(heading, folder.path, 2).title.startswith(f"{name}: "):
        message = f"package.md.j2 must open with # {name}: summary"
        raise Refusal(Finding("template", message, folder.path / "package.md"))
    start = before or heading.encode(errors="replace")
    text = "\n" * (not start.endswith(b"\n")) + "".join(f"\n{section.text}" for section in sections)
    added = text.replace("\n", "\r\n" if b"\r\n" in start else "\n").encode()
    return Adoption(
        Change(folder.path / "package.md", before, start + added), len(sections), left_out
    )


def _adopt_file(
    suite: Suite, folder: Folder, faults: list[Finding], name: str
) -> Section | Finding:
    path, reference = folder.path / name, folder.reference_of(name[:-2])
    try:
        _refuse_if_claimed(
            folder, path, [fault for fault in faults if fault.test in ("", reference)]
        )
        return section_of(read_bytes(path), path, suite.settings.templates)
    except Refusal as refusal:
        return refusal.findings[0]._replace(path=path)


def _refuse_if_claimed(folder: Folder, path: Path, faults: list[Finding]) -> None:
    for fault in faults:
        empty = fault.rule == "package-heading" and not folder.read("package.md")
        if fault.severity == "error" and not empty:
            raise _left_out(f"first mend {fault.path.name}:{fault.line}: {fault.message}", path)
    for suffix in NAME_BY_SUFFIX.keys() - {".c"}:
        if path.stem + suffix in folder.names:
            raise _left_out(f"{path.stem}{suffix} would count as its implementation too", path)
