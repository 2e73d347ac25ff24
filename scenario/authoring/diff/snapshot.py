"""The tests of one revision, with all that is needed to compare them once its files are gone."""

from collections.abc import Collection, Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from scenario.checking.compare import wanted_rows
from scenario.checking.readings import align_as_read
from scenario.core.findings import Finding, Refusal
from scenario.languages import language_of
from scenario.languages.interface import Implementation, Outline, Source
from scenario.languages.step_code import OutlineCode
from scenario.spec.model import Label, Parameter, Spec, Value, nest
from scenario.suite.catalog import Test, catalog_of
from scenario.suite.folders import Folder, for_each_folder, walk
from scenario.suite.implementations import source_of
from scenario.suite.root import Suite

# After these, a test may be missing or its steps may not be the intended ones.
_HIDING = ("unreadable", "limit", "test-link", "test-lost", "test-incomplete", "steps-list")
_NO_LABELS = ("title", "description", "parameters", "matrix", "variants")


class Way(NamedTuple):
    """One way through an implementation. Its lists have an entry for each step of the spec."""

    path: Path
    codes: list[str | None]  # None where the file lacks the step
    lines: list[int]
    whole: str  # all of its code, if that is not divided into steps
    unfinished: bool


class Snapshot(NamedTuple):
    reference: str
    directory: Path
    spec: Spec
    suffixes: tuple[str, ...]  # of its implementations
    ways: dict[tuple[str, str], Way]  # by suffix and variant

    @property
    def broken(self) -> bool:
        return self.spec.broken


def snapshot(suite: Suite, changed: Collection[Path]) -> tuple[list[Snapshot], list[Finding]]:
    """Read the directories that the changed files can have a bearing on."""
    # A package may keep its markdown in folders below it, and shared steps serve those below.
    above = {directory for path in changed for directory in path.parents}
    sharing = {path.parent for path in changed if path.stem == "steps"}
    folders = [f for f in walk(suite.root) if f.path in above or sharing & {*f.path.parents}]
    parts = for_each_folder(partial(_read_folder, suite), folders)
    return [test for tests, _ in parts for test in tests], [
        f for _, faults in parts for f in faults
    ]


def _read_folder(suite: Suite, folder: Folder) -> tuple[list[Snapshot], list[Finding]]:
    catalog = catalog_of(folder)
    faults = [f for f in catalog.findings if f.severity == "error" and f.rule in _HIDING]
    return [_read_test(suite, test, faults) for test in catalog.tests], faults


def _read_test(suite: Suite, test: Test, faults: list[Finding]) -> Snapshot:
    spec, ways = test.spec, dict[tuple[str, str], Way]()
    for path in test.files:
        try:
            source, language = source_of(suite, path), language_of(path.suffix)
            implementation = language.read(source, test.spec)
            spec = spec or _own_spec(source, implementation)
            codes = language.code_of(source, test.spec, implementation.outlines)
        except Refusal as refusal:
            faults += (finding._replace(test=test.reference) for finding in refusal.findings)
            continue
        for outline, code in zip(implementation.outlines, codes, strict=True):
            way = _way(spec, path, outline, code, implementation.unfinished)
            ways[path.suffix, outline.variant] = way
    spec = spec or Spec(test.name, "", test.files[0], broken=True)
    suffixes = tuple(path.suffix for path in test.files)
    return Snapshot(test.reference, test.directory, spec, suffixes, ways)


def _way(spec: Spec, path: Path, outline: Outline, code: OutlineCode, unfinished: bool) -> Way:
    by_row = {id(row): text for row, text in zip(outline.rows, code.steps, strict=True)}
    pairs = align_as_read(wanted_rows(spec, path), outline.rows, outline.unspell)
    rows = [pair.found for pair in pairs if pair.wanted]
    return Way(
        path,
        [by_row[id(row)] if row else None for row in rows],
        [row.line if row else outline.line for row in rows],
        "" if any(code.steps) else code.whole,
        unfinished,
    )


def _own_spec(source: Source, implementation: Implementation) -> Spec:
    """What a case file that stands alone says of itself, as if markdown had said it."""
    keys = language_of(source.path.suffix).details(source, None, "")
    values = {**keys["parameters"], **keys["matrix"]}
    return Spec(
        source.path.stem,
        keys.get("title", ""),
        source.path,
        objective=keys.get("description", ""),
        labels=tuple(Label(k, (*_texts(v),), 0) for k, v in keys.items() if k not in _NO_LABELS),
        parameters=tuple(Parameter(k, "", (*map(Value, _texts(v)),)) for k, v in values.items()),
        steps=nest(implementation.outlines[0].rows) if implementation.outlines else (),
    )


def _texts(value: Any) -> Iterator[str]:
    return map(str, value if isinstance(value, list) else [value])
