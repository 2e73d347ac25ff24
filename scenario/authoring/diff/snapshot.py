"""What one revision says of its tests."""

from collections.abc import Collection, Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from scenario.core.findings import Finding, Refusal
from scenario.languages import language_of
from scenario.languages.interface import Source
from scenario.spec.model import Label, Parameter, Spec, Value, nest
from scenario.suite.catalog import catalog_of
from scenario.suite.folders import Folder, for_each_folder, walk
from scenario.suite.root import Suite
from scenario.suite.test import Test

# After these, a test may be missing or its steps may not be the intended ones.
_HIDING = ("unreadable", "limit", "test-link", "test-lost", "test-incomplete", "steps-list")
_NO_LABELS = ("title", "description", "parameters", "matrix", "variants")


class Snapshot(NamedTuple):
    reference: str
    directory: Path
    spec: Spec
    files: tuple[Path, ...]  # its implementations


def snapshot(suite: Suite, changed: Collection[Path]) -> tuple[list[Snapshot], list[Finding]]:
    """Read the directories that the changed files can have a bearing on."""
    # A package may keep its markdown in folders below it, and shared steps serve those below.
    above = {directory for path in changed for directory in path.parents}
    sharing = {path.parent for path in changed if path.stem == "steps"}
    folders = [f for f in walk(suite.root) if f.path in above or sharing & {*f.path.parents}]
    parts = for_each_folder(partial(_read_folder, suite), folders)
    tests = [test for own, _ in parts for test in own]
    return tests, [fault for _, faults in parts for fault in faults]


def _read_folder(suite: Suite, folder: Folder) -> tuple[list[Snapshot], list[Finding]]:
    catalog = catalog_of(suite, folder)
    faults = [f for f in catalog.findings if f.severity == "error" and f.rule in _HIDING]
    return [_read_test(suite, test, faults) for test in catalog.tests], faults


def _read_test(suite: Suite, test: Test, faults: list[Finding]) -> Snapshot:
    try:
        spec = test.spec or _own_spec(suite.source(test.files[0]))
    except Refusal as refusal:
        faults += (finding._replace(test=test.reference) for finding in refusal.findings)
        spec = Spec(test.name, "", test.files[0], broken=True)
    return Snapshot(test.reference, test.directory, spec, tuple(test.files))


def _own_spec(source: Source) -> Spec:
    """What a case file that stands alone says of itself, as if markdown had said it."""
    language = language_of(source.path.suffix)
    implementation = language.read(source, None)
    keys = language.details(source, None, "")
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
