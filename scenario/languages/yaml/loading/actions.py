"""From merged steps to actions, with the validator's faults as findings at their lines."""

import os
import re
import sys
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

from scenario.core.findings import Finding
from scenario.core.position import Position
from scenario.languages.yaml.loading.document import Table
from scenario.languages.yaml.loading.merging import Layers, Merger
from scenario.spec.model import collapse
from scenario.steps.actions import keys_of
from scenario.steps.command import Context
from scenario.steps.model import Action, Assertion
from scenario.steps.serial_keys import payload
from scenario.steps.validation import faults_of, unknowing

_STRUCTURE = frozenset(("ordinal", "step", "use", "skip", "todo", "assertions"))
_ESCAPE = re.compile(r"\\[rn]$|\\r\\n|^\\x[0-9a-fA-F]{2}")  # as hardly any Windows path has one


class ActionReader:
    """Reads each step once, however many variants inherit it."""

    def __init__(
        self,
        root: Path,
        merger: Merger,
        findings: list[Finding],
        context: Callable[[Mapping[str, str]], Context] = unknowing,
    ) -> None:
        self._context = context
        self._root, self._merger, self._findings = os.path.join(root, ""), merger, findings
        self._read: dict[int, Action] = {}  # by the id() of the layers

    def actions(self, merged: Mapping[int, Layers]) -> tuple[Action, ...]:
        """Give a variant's actions in order, and report their faults."""
        ordered = sorted(merged.items())
        for ordinal, layers in ordered:
            if id(layers) not in self._read:
                self._read[id(layers)] = self._action(ordinal, layers)
        actions = tuple(self._read[id(layers)] for _, layers in ordered)
        partial = {at for at, (_, one) in enumerate(ordered) if one.faulty or self.is_todo(one)}
        for at, error, number in faults_of(actions, {}, self._context({}), partial):
            layers = ordered[at][1]
            holder = layers if number is None else layers.assertions[number]
            self._findings.append(holder.finding(str(error), error.key))
        return actions

    def is_todo(self, layers: Layers) -> bool:
        return self._merger.switch(layers, "todo")

    def _action(self, ordinal: int, layers: Layers) -> Action:
        fields = {key: value for key, value in layers.fields.items() if key not in _STRUCTURE}
        named = layers.fields.get("step", [])
        path = tuple(map(collapse, [named] if isinstance(named, str) else named))
        if not all(path) or ("step" in layers.fields and not path):
            self._findings.append(layers.finding("step needs the markdown step's text", "step"))
        assertions = tuple(
            assertion
            for index, own in sorted(layers.assertions.items())
            if (assertion := self._assertion(index, own, layers.faulty))
        )
        literal = "$" not in str(fields) and not any("$" in "".join(a.texts) for a in assertions)
        source = self._source(layers.tables[0])
        action = Action(ordinal, _plain(fields), assertions, source, path, literal, layers.origins)
        for name, key in keys_of(action).items():
            if key.read is payload and "\\" in fields.get(name, ""):
                self._findings += _unread_escapes(layers, name)
        return action

    def _assertion(self, index: int, own: Layers, faulty: bool) -> Assertion | None:
        fields = own.fields
        if absent := [key for key in ("extractor", "matcher", "expected") if key not in fields]:
            if not (faulty or own.faulty):
                self._findings.append(own.finding(f"the assertion needs {' and '.join(absent)}"))
            return None
        matcher, expected = fields["matcher"], fields["expected"]
        if expected == "" and (blanks := own.table_of("expected").blanks("expected")):
            self._findings += blanks
            return None
        if "\\" in "".join(expected) and matcher != "matches" and "$" not in matcher:
            self._findings += _unread_escapes(own, "expected")
        expected = expected if isinstance(expected, str) else tuple(expected)
        pattern, source = fields.get("pattern", ""), self._source(own.tables[0])
        return Assertion(index, fields["extractor"], matcher, expected, pattern, source)

    def _source(self, table: Table) -> Position[str]:
        path = str(table.origin.path).removeprefix(self._root).replace(os.sep, "/")
        return Position(sys.intern(path), table.origin.line)


def _plain(table: Mapping[str, object]) -> dict[str, object]:
    """Copy a mapping without the YAML nodes of those inside it."""
    return {key: _plain(item) if type(item) is Table else item for key, item in table.items()}


def _unread_escapes(layers: Layers, key: str) -> Iterator[Finding]:
    """Report an escape that YAML does not read: in bare text or in single quotes."""
    for node in layers.table_of(key).scalars(key):
        if node.style in ("", "'") and _ESCAPE.search(node.value):
            message = f'{key} needs double quotes for a line end or other escape, as in "\\r\\n"'
            yield layers.finding(f'{message}; a backslash itself is "\\\\"', key)
