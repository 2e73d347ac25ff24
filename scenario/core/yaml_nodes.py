"""Parsing YAML into PyYAML's nodes, within the limits that every YAML text of a suite has."""

from pathlib import Path
from typing import Any, NoReturn

from yaml import CBaseLoader, MappingNode, Node, SequenceNode

from scenario.core.findings import Finding, Refusal

MAX_DEPTH = 32
MAX_ALIASED = 300_000  # values that aliases may add to a file

_CHARACTERS_PER_VALUE = 64  # so that a long text counts as many values


def compose(text: str, path: Path) -> Node | None:
    """Parse a text. Raises YAMLError if it is not YAML, and a Refusal if it is over a limit.

    The tree is safe to walk, following every alias and by recursion.
    """
    root: Node | None = _DepthCountingLoader(text, path).get_single_node()
    if root and "&" in text and "*" in text:
        _count_values(root, 1, len(text) // 2 + MAX_ALIASED, path)
    return root


def line_of(node: Node) -> int:
    line: int = node.start_mark.line
    return line + 1


class _DepthCountingLoader(CBaseLoader):
    """Counts the depth, since libyaml's composer recurses until the process crashes."""

    def __init__(self, text: str, path: Path) -> None:
        super().__init__(text)
        self._path, self._depth = path, 0

    def descend_resolver(self, current_node: Any, current_index: Any) -> None:
        self._depth += 1
        if self._depth > MAX_DEPTH:
            _refuse_depth(current_node, self._path)

    def ascend_resolver(self) -> None:
        self._depth -= 1

    def resolve(self, kind: Any, value: Any, implicit: Any) -> str:
        return ""  # no scalar is given a type


def _count_values(node: Node, depth: int, allowed: int, path: Path) -> int:
    """Count a node's values as if its aliases were written out. Gives how many more are allowed."""
    allowed -= 1 + len(node.value) // _CHARACTERS_PER_VALUE
    if allowed < 0:
        message = f"aliases add more than {MAX_ALIASED:,} values to the file"
        raise Refusal(Finding("limit", message, path, line_of(node)))
    if isinstance(node, MappingNode):
        children = [value for _, value in node.value]
        children += (key for key, _ in node.value if not isinstance(key.value, str))
    elif isinstance(node, SequenceNode):
        children = node.value
    else:
        return allowed
    if depth > MAX_DEPTH:
        _refuse_depth(node, path)
    for child in children:
        allowed = _count_values(child, depth + 1, allowed, path)
    return allowed


def _refuse_depth(node: Node, path: Path) -> NoReturn:
    message = f"values are nested more than {MAX_DEPTH} deep"
    raise Refusal(Finding("limit", message, path, line_of(node)))
