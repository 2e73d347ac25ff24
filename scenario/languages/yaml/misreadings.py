"""Values that YAML reads otherwise than they look, so that a test would check something else."""

import re
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

import yaml
from yaml import MappingNode, Node, ScalarNode, SequenceNode

from scenario.core.characters import ODD_SPACE, blame_odd_space
from scenario.core.findings import Finding, Refusal
from scenario.core.patterns import regex
from scenario.core.yaml_nodes import line_of

# The keys under which any text may stand that is sent, awaited or compared.
_FREE_TEXTS = frozenset(
    {
        *("script", "until", "until_pattern", "prompt", "prompt_pattern", "fail_on"),
        *("expected", "pattern", "parameters", "matrix", "reason"),
    }
)
_UNCLEAR_COMMENT = regex(r"[ \t]+#(?![ \t#]*[ \t]\S)")  # as in `Slot #5` and `root@box #`
_HEX = regex(r"[\s\da-fA-Fx:]*")
# What YAML makes of a key, an item or a single word when an odd space stands beside it.
_MISREAD = regex(rf"(?:-|[a-z_]++:)?{ODD_SPACE}|[\w.-]++{ODD_SPACE}++\Z")
_MISREAD_KEY = regex(rf"[\w-]++:{ODD_SPACE}")


def refuse_odd_spaces(text: str, path: Path) -> None:
    """Refuse a bare text that is one only because of a space that YAML takes for a letter."""
    for token in yaml.scan(text, yaml.CBaseLoader):
        if isinstance(token, yaml.ScalarToken) and token.plain and (mark := token.start_mark):
            begins_line = not text[mark.index - mark.column : mark.index].strip()
            if _MISREAD.match(token.value) or (begins_line and _MISREAD_KEY.match(token.value)):
                line = mark.line + 1
                fault = Finding("case-file", "this is not read as it looks", path, line)
                raise Refusal(blame_odd_space(fault, text.split("\n"), range(line, line + 1)))


def cut_values(node: Node, text: str, path: Path, is_free_text: bool = False) -> Iterator[Finding]:
    """Report each bare text that ends at a `#` which may have been meant as a part of it."""
    if isinstance(node, MappingNode):
        for key, value in node.value:
            is_named = isinstance(key, ScalarNode) and key.value in _FREE_TEXTS
            yield from cut_values(value, text, path, is_free_text or is_named)
    elif isinstance(node, SequenceNode):
        for item in node.value:
            yield from cut_values(item, text, path, is_free_text)
    elif is_free_text and isinstance(node, ScalarNode) and _is_cut(node, text):
        message = "YAML ends this value at the #; put it in quotes, or a space after a comment's #"
        yield Finding("case-file", message, path, node.end_mark.line + 1)


def _is_cut(value: ScalarNode, text: str) -> bool:
    is_bare = bool(value.value) and not value.style  # a blank one has a finding of its own
    return is_bare and _UNCLEAR_COMMENT.match(text, value.end_mark.index) is not None


def folded_lines(script: ScalarNode, text: str, path: Path) -> Iterator[Finding]:
    """Report a script whose lines YAML joins into one, unless they can only be meant as one."""
    if script.style in ("|", ">") or _HEX.fullmatch(script.value):
        return
    lines = text[script.start_mark.index : script.end_mark.index].strip("'\"").split("\n")
    for number, (line, following) in enumerate(pairwise(map(str.strip, lines)), line_of(script)):
        is_joined_on_purpose = script.style == '"' and line.endswith(("\\", "\\n", "\\r"))
        goes_on = re.search(r"[|&;]$", line) or re.match(r"[-|&;]", following)
        if line and following and not (is_joined_on_purpose or goes_on):
            remedy = "write script: | to keep them apart, or script: >- to join them"
            message = f"YAML joins this line of the script to the one before; {remedy}"
            yield Finding("case-file", message, path, number + 1)
            return
