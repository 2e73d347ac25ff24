"""From a file's steps to actions. Each is laid over what it inherits or uses, and validated."""

import os
from collections.abc import Iterator, Mapping
from functools import lru_cache
from pathlib import Path
from sys import intern
from typing import Any

from scenario.core.files import exists, read_bytes
from scenario.core.findings import Finding, Refusal, suggestion
from scenario.core.patterns import regex
from scenario.core.position import Position
from scenario.languages.file_kinds import SHARED_STEPS, sharing_folders
from scenario.languages.yaml.document import Table, WrittenMapping, read_table
from scenario.languages.yaml.schema import prune
from scenario.spec.model import StepPath, collapse
from scenario.steps.actions import keys_of
from scenario.steps.command import CommandState
from scenario.steps.keys import switch
from scenario.steps.model import Action, Assertion
from scenario.steps.serial_keys import payload
from scenario.steps.validation import context_before_a_run, validate

MAX_USE_DEPTH = 20

_STRUCTURE_KEYS = frozenset(("ordinal", "step", "use", "skip", "todo", "assertions"))
_ASSERTION_KEYS = ("extractor", "matcher", "expected")
# Only what is surely meant as an escape, so that a path such as C:\new is not reported.
_ESCAPE = regex(r"\\[rn]$|\\r\\n|^\\x[0-9a-fA-F]{2}")


class Layers:
    """A step or an assertion: its fields after merging, and the tables that they came from."""

    __slots__ = ("assertions", "faulty", "fields", "tables")

    def __init__(self, table: Table, below: "Layers | None" = None) -> None:
        """Lay a table over what it inherits or uses."""
        self.fields: Mapping[str, Any] = table
        self.tables: tuple[Table, ...] = (table,)  # the first one wins
        self.assertions: dict[int, Layers] = {}
        self.faulty = table.faulty  # so a key that seems to be missing is not reported
        if below is not None:
            self.fields = {**below.fields, **table}
            self.tables += below.tables
            self.assertions.update(below.assertions)
            self.faulty |= below.faulty

    def table_of(self, key: str) -> Table:
        return next((table for table in self.tables if key in table), self.tables[0])

    def finding(self, message: str, key: str = "") -> Finding:
        return self.table_of(key).finding(message, key)


def origin_of(action: Action, key: str) -> WrittenMapping:
    """Find the mapping in which one of an action's keys is written."""
    origins: tuple[WrittenMapping, ...] = action.origins
    return next((origin for origin in origins if origin.entry(key)), origins[0])


class StepMerger:
    """Resolves `extends`, `use` and `skip` in the steps of one file."""

    def __init__(self, root: Path, findings: list[Finding]) -> None:
        self._root, self._findings = root, findings
        self._shared: dict[Path, Mapping[str, Table]] = {}

    def steps(
        self, tables: list[Table], inherited: Mapping[int, Layers] | None = None
    ) -> dict[int, Layers]:
        """Give a variant's steps by ordinal. `inherited` is None for one that extends no other."""
        steps = dict(inherited or {})
        extends = inherited is not None
        for ordinal, table in self._numbered(tables, "ordinal", None if extends else 1).items():
            if "skip" in table and _is_on(Layers(table), "skip", self._findings):
                self._skip(table, ordinal, steps, extends)
            else:
                steps[ordinal] = self._step(table, steps.get(ordinal), extends, ())
        return steps

    def shared_in(self, folder: Path) -> Mapping[str, Table]:
        """Give the shared steps of one folder, by their names."""
        if folder not in self._shared:
            self._shared[folder], path = {}, folder / SHARED_STEPS
            try:
                if exists(path):
                    self._shared[folder], findings = _shared_steps(read_bytes(path), path)
                    self._findings += findings
            except Refusal as refusal:
                self._findings += refusal.findings
        return self._shared[folder]

    def _step(
        self, table: Table, below: Layers | None, extends: bool, using: tuple[str, ...]
    ) -> Layers:
        """Merge one step. `using` names the shared steps that led to it."""
        first_index = 0
        shared = self._used_by(table, using) if "use" in table else None
        if shared:
            below = self._step(shared, below, False, (*using, table["use"]))
            # An assertion with no index must not silently replace a shared one.
            first_index = max(below.assertions, default=-1) + 1
        step = Layers(table, below)
        if "use" in table and not shared:
            step.faulty = True
        if "assertions" in table:
            first = None if extends else first_index
            for index, own in self._numbered(table["assertions"], "index", first).items():
                if "skip" in own and _is_on(Layers(own), "skip", self._findings):
                    self._skip(own, index, step.assertions, extends)
                else:
                    step.assertions[index] = Layers(own, step.assertions.get(index))
        return step

    def _numbered(self, tables: list[Table], key: str, first: int | None) -> dict[int, Table]:
        """Give tables by their numbers. Without `first`, a number cannot be left out."""
        numbered: dict[int, Table] = {}
        for position, table in enumerate(tables):
            if key in table:
                text = table[key]
                if not (text.isascii() and text.isdigit() and len(text) < 10):
                    self._report(table, f"{key} must be a whole number", key)
                    continue
                number = int(text)
            elif first is not None:
                number = first + position
            else:
                if not table.faulty:
                    self._report(table, f"{key} is needed under extends", key)
                continue
            other = numbered.setdefault(number, table)
            if other is not table:
                written, line = table.get(key, number), other.origin.line
                self._report(table, f"{key} {written} is repeated; it is first on line {line}", key)
        return numbered

    def _skip(self, table: Table, number: int, merged: dict[int, Layers], extends: bool) -> None:
        if merged.pop(number, None) is None and extends:
            message = f"nothing with the number {number} is inherited, so it cannot be skipped"
            self._report(table, message, "skip")

    def _used_by(self, table: Table, using: tuple[str, ...]) -> Table | None:
        """Find the shared step that a step uses, in the nearest steps.yaml that has one."""
        name, known = table["use"], list[str]()
        if name in using or len(using) > MAX_USE_DEPTH:
            message = f"shared steps use each other without end: {' > '.join((*using, name))}"
            self._report(table, message, "use")
            return None
        for folder in sharing_folders(table.origin.path.parent, self._root):
            steps = self.shared_in(folder)
            if name in steps:
                return steps[name]
            known += steps
        message = f"no {SHARED_STEPS} here or above has a step {name}{suggestion(name, known)}"
        self._report(table, message, "use")
        return None

    def _report(self, table: Table, message: str, key: str) -> None:
        self._findings.append(table.finding(message, key))


@lru_cache(maxsize=32)
def _shared_steps(data: bytes, path: Path) -> tuple[Table, list[Finding]]:
    findings: list[Finding] = []
    table = read_table(data, path, findings)
    findings += prune(table, "steps")
    for step in table.values():
        for key in ("ordinal", "skip"):
            if key in step:
                findings.append(step.finding(f"{key} belongs where the step is used", key))
    return table, findings


def _is_on(layers: Layers, key: str, findings: list[Finding]) -> bool:
    """Read a key that is true or false. Any other value is reported."""
    try:
        return key in layers.fields and switch(layers.fields[key])
    except ValueError as error:
        findings.append(layers.finding(f"{key} {error}", key))
        return False


class ActionReader:
    """Turns merged steps into actions. Each is read once, however many variants inherit it."""

    def __init__(
        self,
        root: Path,
        findings: list[Finding],
        state: CommandState,
    ) -> None:
        """`state` is what the setups above leave, as far as that is known ahead of a run."""
        self._root, self._findings, self._state = root, findings, state
        self._actions: dict[Layers, Action] = {}
        self._paths_from_root: dict[Path, str] = {}

    def actions(self, merged: Mapping[int, Layers]) -> tuple[Action, ...]:
        """Give a variant's actions in order, and report their faults."""
        steps = []
        for ordinal in sorted(merged):
            step = merged[ordinal]
            if step not in self._actions:
                self._actions[step] = self._action(ordinal, step)
            steps.append(step)
        actions = tuple(self._actions[step] for step in steps)
        partial = {at for at, step in enumerate(steps) if step.faulty or self.is_todo(step)}
        context = context_before_a_run({}, self._state)
        for fault in validate(actions, {}, context, partial).faults:
            step = steps[fault.at]
            holder = step if fault.assertion is None else step.assertions[fault.assertion]
            self._findings.append(holder.finding(str(fault.error), fault.error.key))
        return actions

    def is_todo(self, step: Layers) -> bool:
        return _is_on(step, "todo", self._findings)

    def _action(self, ordinal: int, step: Layers) -> Action:
        fields: dict[str, Any] = {}
        written = ""  # all its texts, to be searched at once
        for key, value in step.fields.items():
            if key in _STRUCTURE_KEYS:
                continue
            if type(value) is str:
                fields[key] = value
                written += value
            else:
                fields[key] = _without_nodes(value)
                written += str(value)
        path = self._step_path(step) if "step" in step.fields else ()
        assertions = []
        is_literal = "$" not in written
        for index in sorted(step.assertions):
            if assertion := self._assertion(index, step.assertions[index], step.faulty):
                assertions.append(assertion)
                is_literal = is_literal and "$" not in "".join(assertion.texts)
        origins = tuple([table.origin for table in step.tables])
        source = self._source(origins[0])
        action = Action(ordinal, fields, tuple(assertions), source, path, is_literal, origins)
        if "\\" in written:
            for name, meaning in keys_of(action).items():
                if meaning.read is payload and name in fields:
                    self._findings += _unread_escapes(step, name)
        return action

    def _step_path(self, step: Layers) -> StepPath:
        named = step.fields["step"]
        path = tuple(map(collapse, [named] if isinstance(named, str) else named))
        if not (path and all(path)):
            self._findings.append(step.finding("step needs the markdown step's text", "step"))
        return path

    def _assertion(self, index: int, own: Layers, step_is_faulty: bool) -> Assertion | None:
        fields = own.fields
        try:
            extractor, matcher = fields["extractor"], fields["matcher"]
            expected = fields["expected"]
        except KeyError:
            if not (step_is_faulty or own.faulty):
                absent = " and ".join(key for key in _ASSERTION_KEYS if key not in fields)
                self._findings.append(own.finding(f"the assertion needs {absent}"))
            return None
        if expected == "" and (blanks := own.table_of("expected").blanks("expected")):
            self._findings += blanks
            return None
        written = expected
        if isinstance(expected, list):
            expected, written = tuple(expected), "".join(expected)
        if "\\" in written and matcher != "matches" and "$" not in matcher:
            self._findings += _unread_escapes(own, "expected")
        source = self._source(own.tables[0].origin)
        return Assertion(index, extractor, matcher, expected, fields.get("pattern", ""), source)

    def _source(self, origin: WrittenMapping) -> Position[str]:
        path = self._paths_from_root.get(origin.path)
        if path is None:
            path = str(origin.path).removeprefix(os.path.join(self._root, ""))
            path = self._paths_from_root[origin.path] = intern(path.replace(os.sep, "/"))
        return Position(path, origin.line)


def _without_nodes(value: Any) -> Any:
    """Copy a value, with plain mappings in place of its tables."""
    if isinstance(value, Table):
        return {key: _without_nodes(item) for key, item in value.items()}
    return [_without_nodes(item) for item in value] if isinstance(value, list) else value


def _unread_escapes(layers: Layers, key: str) -> Iterator[Finding]:
    """Report an escape that YAML does not read: in bare text or in single quotes."""
    for node in layers.table_of(key).scalars(key):
        if node.style in ("", "'") and _ESCAPE.search(node.value):
            message = f'{key} needs double quotes for a line end or other escape, as in "\\r\\n"'
            yield layers.finding(f'{message}; a backslash itself is "\\\\"', key)
