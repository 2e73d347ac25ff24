"""Parsing a document's blocks with markdown-it, within limits. Inline markup is left alone."""

import re
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn

from scenario.core.findings import Finding, Refusal
from scenario.spec.markdown.asides import without_asides
from scenario.spec.markdown.plain_blocks import plain_blocks, plain_opening
from scenario.spec.markdown.tree import Block, Document
from scenario.spec.model import MAX_DEPTH

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.rules_block import StateBlock
    from markdown_it.token import Token

MAX_LINES = 500_000
# A list level is two of markdown-it's levels. Past its limit it drops the rest of the file.
_MAX_NESTING = 2 * MAX_DEPTH + 2

# Every block and every line end is offered to each rule, so a rule is switched on only for a
# document that holds something without which it cannot match.
_SIGNS = {
    "front_matter": r"\A---",
    "table": r"\|[^|\n]*+\n[ \t>]*+[-:|]",
    "fence": r"```|~~~",
    "blockquote": r">",
    "hr": r"-[ \t]*-[ \t]*-|\*[ \t]*\*[ \t]*\*|_[ \t]*_[ \t]*_",
    "reference": r"\]:",
    "footnote_def": r"\[\^[^\s\[\]]++\]:",
    "html_block": r"<",
    "lheading": r"\n[ \t>]*+[-=]++[ \t]*+(?![^\n])",
}
_KINDS = {
    "bullet_list_open": "list",
    "ordered_list_open": "list",
    "list_item_open": "item",
    "blockquote_open": "quote",
    "paragraph_open": "paragraph",
    "heading_open": "heading",
    "table_open": "table",
    "code_block": "code",
    "html_block": "html",
    "footnote_reference_open": "footnote",
}


def parse_blocks(text: str, path: Path) -> Document:
    """Parse a file's blocks. Task boxes, comments and footnotes are left out of their texts."""
    if "\0" in text:
        raise Refusal(Finding("unreadable", "this is not UTF-8; save the file as UTF-8", path))
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    lines = text.split("\n")
    if len(lines) > MAX_LINES:
        _refuse(f"the document is over {MAX_LINES:,} lines", path, 1)
    env: dict[str, Any] = {"path": path, "lines": lines, "patience": 10_000 + 10 * len(lines)}
    blocks, rest = plain_opening(lines)
    if rest:
        unneeded = frozenset(rule for rule, sign in _SIGNS.items() if not re.search(sign, rest))
        blocks += _tree(_parser(unneeded).parse(rest, env), path)
    footnotes = frozenset(label[1:].lower() for label in env.get("footnotes", {}).get("refs", ()))
    if footnotes or "<!--" in text or "\\\n" in text:
        blocks = [_bare(block, footnotes) for block in blocks if block.kind != "footnote"]
    return Document(path, text, lines, blocks, footnotes)


def _bare(block: Block, footnotes: frozenset[str]) -> Block:
    """The block less the asides in it. Words after a comment that opens a line are a paragraph."""
    if block.children:
        kept = (child for child in block.children if child.kind != "footnote")
        return block._replace(children=[_bare(child, footnotes) for child in kept])
    if block.kind in ("paragraph", "heading") or block.is_comment:
        text = without_asides(block.text, footnotes)
        if block.is_comment and text.strip() and not text.lstrip().startswith("<"):
            return block._replace(kind="paragraph", text=text.rstrip(), written=block.text.strip())
        if not block.is_comment and text != block.text:
            return block._replace(text=text.rstrip(), written=block.text)
    return block


@cache
def _parser(unneeded: frozenset[str]) -> "MarkdownIt":
    from markdown_it import MarkdownIt  # which a suite of plain documents never loads

    parser = MarkdownIt("commonmark", {"maxNesting": _MAX_NESTING, "tasklists": True})
    parser.enable("table")
    if "footnote_def" not in unneeded:
        from mdit_py_plugins.footnote import footnote_plugin

        parser.use(footnote_plugin, inline=False, move_to_end=False)
    if "front_matter" not in unneeded:
        from mdit_py_plugins.front_matter import front_matter_plugin

        parser.use(front_matter_plugin)
    parser.block.ruler.before("table", "plain_blocks", plain_blocks)
    parser.block.ruler.push("patience", _spend_patience, {"alt": ["blockquote", "reference"]})
    return parser.disable(["normalize", "inline", "text_join", *unneeded], ignoreInvalid=True)


def _spend_patience(state: "StateBlock", line: int, end: int, silent: bool) -> bool:
    """Refuse a document whose quotes look ahead so often that parsing would take quadratic time."""
    state.env["patience"] -= 1
    if state.env["patience"] < 0:
        message = "too many quoted and unquoted lines run together; part them with blank lines"
        _refuse(message, state.env["path"], line + 1)
    return False


def _tree(tokens: list["Token"], path: Path) -> list[Block]:
    """Fold the parser's opening and closing tokens into nested blocks."""
    top: list[Block] = []
    outer: list[list[Block]] = []
    siblings = top
    remaining = iter(tokens)
    for token in remaining:
        if token.nesting < 0:
            siblings = outer.pop()
        elif token.type == "plain_blocks":
            siblings += token.meta["blocks"]
        elif token.map:
            start, end = token.map
            kind = _KINDS.get(token.type, token.type)
            if kind == "paragraph" or kind == "heading":
                level = int(token.tag[1]) if kind == "heading" else 0
                siblings.append(Block(kind, start + 1, end, next(remaining).content, [], level))
                next(remaining)  # the token that closes it
                continue
            if token.level >= _MAX_NESTING - 2:
                _refuse(f"blocks are nested over {MAX_DEPTH} deep", path, start + 1)
            siblings.append(Block(kind, start + 1, end, token.content, []))
            if token.nesting:
                outer.append(siblings)
                siblings = siblings[-1].children
        elif token.nesting:  # a table's cell
            outer.append(siblings)
    return top


def _refuse(message: str, path: Path, line: int) -> NoReturn:
    raise Refusal(Finding("limit", message, path, line))
