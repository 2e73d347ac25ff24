"""YAML as plain data in which every scalar is the text that was written, with its position."""

import re
import sys
from pathlib import Path
from typing import Any, NamedTuple, NoReturn

import yaml
from yaml import MappingNode, Node, ScalarNode

from scenario.core.characters import ODD_SPACE, blame_odd_space
from scenario.core.files import decode
from scenario.core.findings import Finding, Refusal
from scenario.core.position import Position

MAX_DEPTH = 32
MAX_ALIASED = 300_000  # values that aliases may add to a file

_BEFORE_A_SPACE = r"^[ -]*+|[:,{\[] *+|^[ -]*+\w++"  # where YAML needs a plain one
_SUSPECT_LINES = 10  # YAML may notice a wrong indent only some lines later
# What YAML makes of a key, an item or a single word when such a space stands beside it.
_MISREAD = re.compile(rf"(?:-|[a-z_]++:)?{ODD_SPACE}|[\w.-]++{ODD_SPACE}++\Z")


class Origin(NamedTuple):
    """A mapping in a file. Its marks index the file's text less the byte order mark."""

    path: Path
    node: MappingNode

    @property
    def line(self) -> int:
        return line_of(self.node)

    def entry(self, key: object) -> tuple[Node, Node] | None:
        return next(((k, v) for k, v in self.node.value if k.value == key), None)

    def place(self, key: object = None) -> Position:
        """Give the range of a key with its value, or failing that the mapping's first line."""
        if not (entry := None if key is None else self.entry(key)):
            return Position(self.path, self.line)
        start = entry[0].start_mark
        # An alias stands for a value that is written elsewhere, and a block may be long.
        is_near = type(entry[1]) is ScalarNode and entry[1].start_mark.index > start.index
        end = entry[is_near].end_mark
        return Position(self.path, start.line + 1, start.column + 1, end.line + 1, end.column + 1)


class Table(dict[str, Any]):
    """A mapping's content."""

    __slots__ = ("faulty", "origin")
    origin: Origin
    faulty: bool  # a key was refused, so one that seems to be missing is not reported as well

    def scalars(self, key: str) -> list[ScalarNode]:
        """A key's value as it is written, or the items of its list."""
        entry = self.origin.entry(key)
        nodes = (
            [] if entry is None else entry[1].value if isinstance(self[key], list) else entry[1:]
        )
        return [node for node in nodes if isinstance(node, ScalarNode)]

    def blanks(self, key: str) -> list[Finding]:
        """Report empty text that is not written "": a value forgotten, or taken for a comment."""
        message = f'{key} is blank; write "" for empty text, and quote a value with #'
        blank = (node for node in self.scalars(key) if not (node.value or node.style))
        return [Finding("case-file", message, self.origin.path, line_of(node)) for node in blank]

    def finding(self, message: str, key: object = None) -> Finding:
        return Finding.at(self.origin.place(key), "case-file", message)


def line_of(node: Node) -> int:
    return int(node.start_mark.line) + 1


def read_table(data: bytes, path: Path, findings: list[Finding]) -> Table:
    """The mapping that a file holds. A fault that ends the reading is a Refusal."""
    text = decode(data, path)
    try:
        node = _Composer(text, path).get_single_node()
    except yaml.YAMLError as error:
        fault = _syntax_finding(error, text, path)
        suspects = range(fault.line, fault.line - _SUSPECT_LINES, -1)
        raise Refusal(
            blame_odd_space(fault, text.split("\n"), suspects, _BEFORE_A_SPACE)
        ) from error
    if node and not text.isascii() and re.search(ODD_SPACE, text):
        _refuse_odd_spaces(text, path)
    if not isinstance(node, MappingNode):
        message = "the file must hold keys and their values"
        message += ", not a list" * isinstance(node, yaml.SequenceNode)
        raise Refusal(Finding("case-file", message, path, line_of(node) if node else 1))
    table: Table = _Reader(text, path, findings).plain(node, 1)
    return table


def _refuse_odd_spaces(text: str, path: Path) -> None:
    """Refuse a bare text that is one only because of a space that YAML takes for a letter."""
    for token in yaml.scan(text, yaml.CBaseLoader):
        if isinstance(token, yaml.ScalarToken) and token.plain and _MISREAD.match(token.value):
            line = token.start_mark.line + 1 if token.start_mark else 1
            fault = Finding("case-file", "this is not read as it looks", path, line)
            raise Refusal(blame_odd_space(fault, text.split("\n"), range(line, line + 1)))


def _too_deep(path: Path, node: Node) -> NoReturn:
    message = f"values are nested more than {MAX_DEPTH} deep"
    raise Refusal(Finding("limit", message, path, line_of(node)))


class _Composer(yaml.CBaseLoader):
    """Counts the depth, since libyaml's composer recurses until the process crashes."""

    def __init__(self, text: str, path: Path) -> None:
        super().__init__(text)
        self.path, self.depth = path, 0

    def descend_resolver(self, current_node: Any, current_index: Any) -> None:
        self.depth += 1
        if self.depth > MAX_DEPTH:
            _too_deep(self.path, current_node)

    def ascend_resolver(self) -> None:
        self.depth -= 1

    def resolve(self, kind: Any, value: Any, implicit: Any) -> str:
        return ""  # no scalar is given a type


class _Reader:
    def __init__(self, text: str, path: Path, findings: list[Finding]) -> None:
        self.text, self.path, self.findings = text, path, findings
        self.budget = len(text) // 2 + MAX_ALIASED
        self.may_have_tags = "!" in text

    def plain(self, node: Node, depth: int) -> Any:
        self.budget -= 1 + (len(node.value) >> 6)
        if self.budget < 0:
            message = f"aliases add more than {MAX_ALIASED:,} values to the file"
            raise Refusal(Finding("limit", message, self.path, line_of(node)))
        if type(node) is ScalarNode:
            if self.may_have_tags:
                self._refuse_tag(node)
            return sys.intern(node.value)  # a large suite repeats most of its words
        if depth > MAX_DEPTH:
            _too_deep(self.path, node)
        if isinstance(node, MappingNode):
            return self._table(node, depth + 1)
        return [self.plain(item, depth + 1) for item in node.value]

    def _table(self, node: MappingNode, depth: int) -> Table:
        table = Table()
        table.origin, table.faulty = Origin(self.path, node), False
        for key, value in node.value:
            if type(key) is not ScalarNode:
                self._report("a key must be text; quote a value that starts with {", key)
            elif key.value in table:
                first = table.origin.place(key.value).line
                self._report(f"the key {key.value} is repeated; it is first on line {first}", key)
            else:
                table[sys.intern(key.value)] = self.plain(value, depth)
        if "<<" in table:
            merged = table.pop("<<")
            for other in merged if isinstance(merged, list) else [merged]:
                if isinstance(other, Table):
                    table.update(other | table)
                else:
                    self.findings.append(table.finding("<< must name a mapping", "<<"))
        return table

    def _refuse_tag(self, node: Node) -> None:
        # YAML drops the ! of `script: ! grep x`, which would turn the test upside down.
        start = node.start_mark.index
        if self.text.startswith("!", start) and not self.text.startswith("!!str ", start):
            self._report("a value that starts with ! must be in quotes", node)

    def _report(self, message: str, node: Node) -> None:
        self.findings.append(Finding("case-file", message, self.path, line_of(node)))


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
