"""Laying steps over those that they inherit or use."""

from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from scenario.core.files import exists, read_bytes
from scenario.core.findings import Finding, Refusal, suggestion
from scenario.languages.yaml.loading.document import Origin, Table, read_table
from scenario.languages.yaml.loading.pruning import prune
from scenario.languages.yaml.sniff import SHARED_STEPS, sharing_folders
from scenario.steps.keys import switch

MAX_USE_DEPTH = 20


class Layers(NamedTuple):
    """A step or an assertion: its fields after merging, and the tables that they came from."""

    fields: Mapping[str, Any] = {}
    tables: tuple[Table, ...] = ()  # the first one wins
    assertions: Mapping[int, "Layers"] = {}
    faulty: bool = False

    @property
    def origins(self) -> tuple[Origin, ...]:
        return tuple(table.origin for table in self.tables)

    def table_of(self, key: str) -> Table:
        return next((table for table in self.tables if key in table), self.tables[0])

    def finding(self, message: str, key: str = "") -> Finding:
        return self.table_of(key).finding(message, key)

    def under(self, table: Table) -> "Layers":
        fields = {**self.fields, **table}
        return Layers(fields, (table, *self.tables), self.assertions, self.faulty or table.faulty)


class Merger:
    def __init__(self, root: Path, findings: list[Finding]) -> None:
        self._root, self._findings = root, findings
        self._shared: dict[Path, Mapping[str, Table]] = {}

    def steps(
        self, tables: list[Table], inherited: Mapping[int, Layers] | None
    ) -> dict[int, Layers]:
        """A variant's steps by ordinal. `inherited` is None for one that extends no other."""
        steps = dict(inherited or {})
        extends = inherited is not None
        for ordinal, table in self._numbered(tables, "ordinal", None if extends else 1).items():
            if not self._dropped(table, ordinal, steps, extends):
                steps[ordinal] = self._step(steps.get(ordinal, Layers()), table, extends, ())
        return steps

    def switch(self, layers: Layers, key: str) -> bool:
        try:
            return key in layers.fields and switch(layers.fields[key])
        except ValueError as error:
            self._findings.append(layers.finding(f"{key} {error}", key))
            return False

    def _step(self, base: Layers, table: Table, extends: bool, using: tuple[str, ...]) -> Layers:
        first = 0
        if "use" in table:
            if shared := self._used(table, using):
                base = self._step(base, shared, False, (*using, table["use"]))
                # An assertion with no index must not silently replace a shared one.
                first = max(base.assertions, default=-1) + 1
            else:
                base = base._replace(faulty=True)
        step = base.under(table)
        if "assertions" not in table:
            return step
        assertions = dict(step.assertions)
        numbered = self._numbered(table["assertions"], "index", None if extends else first)
        for index, own in numbered.items():
            if not self._dropped(own, index, assertions, extends):
                assertions[index] = assertions.get(index, Layers()).under(own)
        return step._replace(assertions=assertions)

    def _numbered(self, tables: list[Table], key: str, first: int | None) -> dict[int, Table]:
        """Tables by their numbers. Without `first`, a number cannot be left out."""
        numbered: dict[int, Table] = {}
        for position, table in enumerate(tables):
            text = table.get(key, "" if first is None else str(first + position))
            if not (text.isascii() and text.isdigit() and len(text) < 10):
                problem = "must be a whole number" if key in table else "is needed under extends"
                if key in table or not table.faulty:
                    self._findings.append(table.finding(f"{key} {problem}", key))
            elif (other := numbered.setdefault(int(text), table)) is not table:
                message = f"{key} {text} is repeated; it is first on line {other.origin.line}"
                self._findings.append(table.finding(message, key))
        return numbered

    def _dropped(self, table: Table, number: int, merged: dict[int, Layers], extends: bool) -> bool:
        if "skip" not in table or not self.switch(Layers().under(table), "skip"):
            return False
        if merged.pop(number, None) is None and extends:
            message = f"nothing with the number {number} is inherited, so it cannot be skipped"
            self._findings.append(table.finding(message, "skip"))
        return True

    def _used(self, table: Table, using: tuple[str, ...]) -> Table | None:
        """The shared step of that name in the nearest steps.yaml that has one."""
        name, known = table["use"], list[str]()
        if name in using or len(using) > MAX_USE_DEPTH:
            message = f"shared steps use each other without end: {' > '.join((*using, name))}"
            self._findings.append(table.finding(message, "use"))
            return None
        for folder in sharing_folders(table.origin.path.parent, self._root):
            if name in (steps := self.shared_in(folder)):
                return steps[name]
            known += steps
        message = f"no {SHARED_STEPS} here or above has a step {name}{suggestion(name, known)}"
        self._findings.append(table.finding(message, "use"))
        return None

    def shared_in(self, folder: Path) -> Mapping[str, Table]:
        if folder not in self._shared:
            self._shared[folder] = {}
            try:
                if exists(path := folder / SHARED_STEPS):
                    self._shared[folder], findings = _shared_steps(read_bytes(path), path)
                    self._findings += findings
            except Refusal as refusal:
                self._findings += refusal.findings
        return self._shared[folder]


@lru_cache(maxsize=32)
def _shared_steps(data: bytes, path: Path) -> tuple[Table, list[Finding]]:
    findings: list[Finding] = []
    table = read_table(data, path, findings)
    findings += prune(table, "steps")
    for step in table.values():
        for key in step.keys() & {"ordinal", "skip"}:
            findings.append(step.finding(f"{key} belongs where the step is used", key))
    return table, findings
