"""YAML as plain data in which every scalar is the text that was written, with its position."""

import re
from pathlib import Path
from sys import intern
from typing import Any, NamedTuple

import yaml
from yaml import MappingNode, Node, ScalarNode, SequenceNode

from scenario.core.characters import ODD_SPACE, blame_odd_space
from scenario.core.files import decode
from scenario.core.findings import Finding, Refusal
from scenario.core.position import Position
from scenario.core.yaml_nodes import compose, line_of

_BEFORE_A_SPACE = r"^[ -]*+|[:,{\[] *+|^[ -]*+\w++"  # where YAML needs a plain one
_SUSPECT_LINES = 10  # YAML may notice a wrong indent only some lines later


class KeyAndValue(NamedTuple):
    key: Node
    value: Node


class WrittenMapping(NamedTuple):
    """A mapping in a file. Its marks index the file's text less the byte order mark."""

    path: Path
    node: MappingNode

    @property
    def line(self) -> int:
        return line_of(self.node)

    def entry(self, name: str) -> KeyAndValue | None:
        """Find a key that is written here, and does not only come in through `<<`."""
        for key, value in self.node.value:
            if key.value == name:
                return KeyAndValue(key, value)
        return None

    def place(self, name: str | None = None) -> Position:
        """Give the range of a key with its value, or failing that the mapping's first line."""
        entry = None if name is None else self.entry(name)
        if entry is None:
            return Position(self.path, self.line)
        start = entry.key.start_mark
        # An alias stands for a value that is written elsewhere, and a block may be long.
        is_near = type(entry.value) is ScalarNode and entry.value.start_mark.index > start.index
        end = entry.value.end_mark if is_near else entry.key.end_mark
        return Position(self.path, start.line + 1, start.column + 1, end.line + 1, end.column + 1)


class Table(dict[str, Any]):
    """A mapping's content: texts, lists and more tables."""

    __slots__ = ("faulty", "origin")
    origin: WrittenMapping
    faulty: bool  # a key was refused, so one that seems to be missing is not reported as well

    def scalars(self, key: str) -> list[ScalarNode]:
        """Give a key's value as it is written, or the items of its list."""
        entry = self.origin.entry(key)
        if entry is None:
            return []
        nodes = entry.value.value if isinstance(entry.value, SequenceNode) else [entry.value]
        return [node for node in nodes if isinstance(node, ScalarNode)]

    def blanks(self, key: str) -> list[Finding]:
        """Report empty text that is not written "": a value forgotten, or taken for a comment."""
        message = f'{key} is blank; write "" for empty text, and quote a value with #'
        blank = (node for node in self.scalars(key) if not (node.value or node.style))
        return [Finding("case-file", message, self.origin.path, line_of(node)) for node in blank]

    def finding(self, message: str, key: str | None = None) -> Finding:
        return Finding.at(self.origin.place(key), "case-file", message)


def read_table(data: bytes, path: Path, findings: list[Finding]) -> Table:
    """Read the mapping that a file holds. A fault that ends the reading is a Refusal."""
    text = decode(data, path)
    try:
        node = compose(text, path)
    except yaml.YAMLError as error:
        fault = _syntax_finding(error, text, path)
        suspects = range(fault.line, fault.line - _SUSPECT_LINES, -1)
        fault = blame_odd_space(fault, text.split("\n"), suspects, _BEFORE_A_SPACE)
        raise Refusal(fault) from error
    if node and (" #" in text or "\t#" in text or not text.isascii()):  # or nothing is misread
        from scenario.languages.yaml.misreadings import cut_values, refuse_odd_spaces

        if re.search(ODD_SPACE, text):
            refuse_odd_spaces(text, path)
        findings += cut_values(node, text, path)
    if not isinstance(node, MappingNode):
        message = "the file must hold keys and their values"
        if isinstance(node, SequenceNode):
            message += ", not a list"
        raise Refusal(Finding("case-file", message, path, line_of(node) if node else 1))
    return _TableReader(text, path, findings).table(node)


class _TableReader:
    """Turns nodes into tables. Texts are interned, as a large suite repeats most of its words."""

    def __init__(self, text: str, path: Path, findings: list[Finding]) -> None:
        self._text, self._path, self._findings = text, path, findings
        self._may_have_tags = "!" in text

    def table(self, node: MappingNode) -> Table:
        table = Table()
        table.origin, table.faulty = WrittenMapping(self._path, node), False
        for key, value in node.value:
            name = key.value
            if type(name) is not str:
                self._report("a key must be text; quote a value that starts with {", key)
            elif name in table:
                first = table.origin.place(name).line
                self._report(f"the key {name} is repeated; it is first on line {first}", key)
            elif type(value) is ScalarNode and not self._may_have_tags:
                table[intern(name)] = intern(value.value)
            else:
                table[intern(name)] = self._value(value)
        if "script" in table:
            self._report_folding(table.origin.entry("script"))
        if "<<" in table:
            self._merge(table, table.pop("<<"))
        return table

    def _value(self, node: Node) -> Any:
        if type(node) is MappingNode:
            return self.table(node)
        if type(node) is SequenceNode:
            return [self._value(item) for item in node.value]
        # YAML drops the ! of `script: ! grep x`, which would turn the test upside down.
        start = node.start_mark.index
        if self._text.startswith("!", start) and not self._text.startswith("!!str ", start):
            self._report("a value that starts with ! must be in quotes", node)
        return intern(node.value)

    def _report_folding(self, entry: KeyAndValue | None) -> None:
        script = entry and entry.value
        if type(script) is ScalarNode and script.end_mark.line > script.start_mark.line:
            from scenario.languages.yaml.misreadings import folded_lines

            self._findings += folded_lines(script, self._text, self._path)

    def _merge(self, table: Table, merged: object) -> None:
        for other in merged if isinstance(merged, list) else [merged]:
            if isinstance(other, Table):
                table.update(other | table)
            else:
                self._findings.append(table.finding("<< must name a mapping", "<<"))

    def _report(self, message: str, node: Node) -> None:
        self._findings.append(Finding("case-file", message, self._path, line_of(node)))


def _syntax_finding(error: yaml.YAMLError, text: str, path: Path) -> Finding:
    if isinstance(error, yaml.reader.ReaderError):
        line = text.encode().count(b"\n", 0, error.position) + 1
        return Finding("case-file", f"this is not YAML: {error.reason}", path, line)
    assert isinstance(error, yaml.MarkedYAMLError)
    assert error.problem_mark is not None
    mark, context = error.problem_mark, error.context or ""
    if error.context_mark and "scanning" in context:
        mark = error.context_mark
    message = f"{error.problem} {context}".strip()
    culprit = text[mark.index : mark.index + 1]
    if "single document" in context:
        message = "a second YAML document starts here; give it a file of its own"
    elif culprit == "*":
        message = 'a bare * starts a YAML alias; put the value in quotes, as in "*"'
    elif culprit == "\t" or "tab character" in message:
        message = "YAML is indented with spaces, and this line has a tab"
    elif "escape" in message:
        message += "; put text with backslashes in single quotes"
    elif culprit and culprit in ":@`%&{[":
        message += f"; put a value that holds {culprit} in quotes"
    return Finding("case-file", message, path, mark.line + 1)
