"""A case file's bytes to its capability and its variants, with every fault that it has."""

from collections.abc import Mapping, Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple

from scenario.core.findings import Finding, Refusal, suggestion
from scenario.languages.yaml.loading.actions import ActionReader
from scenario.languages.yaml.loading.document import Table, read_table
from scenario.languages.yaml.loading.merging import Layers, Merger
from scenario.languages.yaml.loading.parameters import read_matrix, read_parameters
from scenario.languages.yaml.loading.pruning import prune
from scenario.languages.yaml.loading.setups import surroundings_of
from scenario.languages.yaml.model import CaseFile, Variant
from scenario.spec.requirements import requirement_ids
from scenario.steps.model import STATUSES
from scenario.steps.suites import is_ambiguous, suite_names
from scenario.steps.targets import Target, identity

MAX_STEPS = 1_000_000  # in all the variants of a file, after inheritance

_LISTS = ("preconditions", "suite", "requirements")
_TEXTS = ("id", "title", "description", "category", "priority", "status", "acceptance")


def load_case(
    data: bytes, path: Path, root: Path, protocols: Sequence[str] = (), described: bool = False
) -> CaseFile:
    """Read a case file, with its faults as findings. A `described` one needs no id or title."""
    findings: list[Finding] = []
    try:
        table = read_table(data, path, findings)
        findings += prune(table, "case")
        case = CaseFile(
            path,
            _capability(table, described, findings),
            read_parameters(table, findings),
            read_matrix(table, findings),
            _Variants(path.parent, root, protocols, findings).read(table),
            legible=not table.faulty,
            origin=table.origin,
        )
    except Refusal as refusal:
        case = CaseFile(path)
        findings += refusal.findings
    in_order = sorted(dict.fromkeys(findings), key=lambda f: (f.path != path, f.path, f.line))
    return case._replace(findings=tuple(in_order))


def check_shared_steps(folder: Path, root: Path) -> list[Finding]:
    """The faults of a folder's shared steps, whether or not any case uses them."""
    findings: list[Finding] = []
    merger = Merger(root, findings)
    for table in merger.shared_in(folder).values():
        for layers in merger.steps([table], None).values():
            # What a shared step leaves out, its users may give. What it gives must be right.
            ActionReader(root, merger, findings).actions({0: layers._replace(faulty=True)})
    return list(dict.fromkeys(findings))


def _capability(table: Table, described: bool, findings: list[Finding]) -> dict[str, Any]:
    given: dict[str, Any] = {}
    for key in filter(table.__contains__, (*_TEXTS, *_LISTS)):
        items = [table[key]] if isinstance(table[key], str) else table[key]
        if texts := tuple(item.strip() for item in items if item.strip()):
            given[key] = texts if key in _LISTS else "\n".join(texts)
    for key in ("id", "title"):
        if not (key in given or described or table.faulty):
            findings.append(table.finding(f"{key} is missing, and no markdown gives it", key))
    if "requirements" in given:
        given["requirements"] = requirement_ids(given["requirements"])
    if "suite" in given:
        given["suite"] = suite_names(given["suite"])
        if isinstance(table["suite"], str) and is_ambiguous(table["suite"]):
            message = "put commas between suites, or [brackets] around one name with spaces"
            findings.append(table.finding(message, "suite"))
            table.faulty = True
            del given["suite"]
    if "status" in given:
        given["status"] = status = given["status"].lower()
        if status not in STATUSES:
            message = f"status must be one of {', '.join(STATUSES)}{suggestion(status, STATUSES)}"
            findings.append(table.finding(message, "status"))
    return given


class _Resolved(NamedTuple):
    variant: Variant
    merged: Mapping[int, Layers]
    sound: bool  # its target is the intended one


class _Variants:
    def __init__(
        self, folder: Path, root: Path, protocols: Sequence[str], findings: list[Finding]
    ) -> None:
        self._protocols, self._findings = protocols, findings
        self._merger = Merger(root, findings)
        context = surroundings_of(folder, root).context
        self._reader = ActionReader(root, self._merger, findings, context)
        self._by_id: dict[str, Table] = {}
        self._resolved: dict[int, _Resolved | None] = {}  # by the id() of the table
        self._hint = cache(partial(suggestion, known=self._by_id))
        self._step_count = 0

    def read(self, case: Table) -> tuple[Variant, ...]:
        tables: list[Table] = case.get("variants", [])
        if not (tables or case.faulty):
            self._report(case, "there must be at least one variant", "variants")
        for table in tables:
            if "id" in table and (first := self._by_id.setdefault(table["id"], table)) is not table:
                line = first.origin.line
                self._report(table, f"the id {table['id']} is also on line {line}", "id")
        resolved = [(table, self._resolve(table)) for table in tables]
        by_target: dict[Target, Variant] = {}
        for table, result in resolved:
            if result and result.sound:
                other = by_target.setdefault(result.variant.target, result.variant)
                if other is not result.variant:
                    where = f"the variant on line {other.origin.line}"
                    self._report(table, f"{where} serves the same target, {other.target}")
        return tuple(result.variant for _, result in resolved if result)

    def _resolve(self, table: Table) -> _Resolved | None:
        """Resolve a variant, or give None if a parent is broken. Long chains rule out recursion."""
        chain: dict[int, Table] = {}
        current: Table | None = table
        while current is not None and id(current) not in self._resolved:
            if id(current) in chain:
                names = " > ".join(link.get("id", "") for link in (*chain.values(), current))
                self._report(current, f"variants extend each other in a cycle: {names}", "extends")
                break
            chain[id(current)] = current
            current = self._by_id.get(current.get("extends"))  # type: ignore[arg-type]
        for link in reversed(chain.values()):
            self._resolved[id(link)] = self._variant(link)
        return self._resolved[id(table)]

    def _variant(self, table: Table) -> _Resolved | None:
        parent, name = None, table.get("extends")
        if name is not None:
            if name not in self._by_id:
                hint = self._hint(name)
                self._report(table, f"there is no variant {name} in this file{hint}", "extends")
            if (parent := self._resolved.get(id(self._by_id.get(name)))) is None:
                return None
        target, sound = self._target(table, parent)
        merged = self._merger.steps(table.get("steps", []), parent.merged if parent else None)
        self._step_count += len(merged)
        if self._step_count > MAX_STEPS:
            message = f"the variants have more than {MAX_STEPS:,} steps between them"
            raise Refusal(Finding.at(table.origin.place(), "limit", message))
        if sound and not merged and not any(step.faulty for step in table.get("steps", [])):
            self._report(table, "the variant has no steps", "steps")
        if not table.get("known_failure", "key").strip():
            self._report(table, "known_failure needs a key, such as a ticket's", "known_failure")
        parameters = read_parameters(table, self._findings)
        variant = Variant(
            table.get("id") or str(target),
            target,
            {**parent.variant.parameters, **parameters} if parent else parameters,
            self._reader.actions(merged),
            name or "",
            table.origin,
            any(map(self._reader.is_todo, merged.values())),
            table.get("known_failure", "").strip(),
        )
        return _Resolved(variant, merged, sound)

    def _target(self, table: Table, parent: _Resolved | None) -> tuple[Target, bool]:
        target = parent.variant.target if parent else Target()
        sound = not table.faulty and (parent is None or parent.sound)
        for key in filter(table.__contains__, Target._fields):
            try:
                target = identity(*target._replace(**{key: table[key]}), self._protocols)
            except ValueError as error:
                self._report(table, str(error), key)
                sound = False
        return target, sound

    def _report(self, table: Table, message: str, key: str = "") -> None:
        self._findings.append(table.finding(message, key))
