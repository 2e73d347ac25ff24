"""Parsing a document into a tree of blocks, within limits. Inline markup is left alone.

Plain headings, paragraphs and lists are read here, and all other blocks by markdown-it.
"""

import re
from collections.abc import Container, Iterator
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, NoReturn

from msgspec import Struct
from msgspec.structs import replace

from scenario.core.findings import Finding, Refusal
from scenario.core.patterns import regex
from scenario.core.position import Range
from scenario.spec.model import MAX_DEPTH

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.rules_block import StateBlock
    from markdown_it.token import Token

MAX_LINES = 500_000


class Block(Struct):
    """A paragraph, a list, an item or the like, with its first and its last line."""

    kind: str
    line: int
    last_line: int
    text: str  # of a paragraph, a heading, code, HTML or front matter
    children: list["Block"]
    level: int = 0  # of a heading
    written: str = ""  # the text with its comments and footnote marks, if it has any

    @property
    def is_comment(self) -> bool:
        return self.kind == "html" and self.text.lstrip().startswith("<!--")

    @property
    def line_numbers(self) -> range:
        return range(self.line, self.last_line + 1)


class Document(NamedTuple):
    """A markdown file, as lines and as blocks."""

    path: Path
    text: str
    lines: list[str]
    blocks: list[Block]
    footnotes: frozenset[str] = frozenset()  # the labels that it defines, in lower case

    def source(self, block: Block) -> list[str]:
        """Give the lines of a block as they are written."""
        return self.lines[block.line - 1 : block.last_line]

    def range(self, paragraph: Block) -> Range:
        """Find where a paragraph's text is, less the list markers and indents before it."""
        opening = (paragraph.written or paragraph.text).partition("\n")[0].rstrip()
        first, last = self.lines[paragraph.line - 1], self.lines[paragraph.last_line - 1]
        column = len(first.rstrip()) - len(opening) + 1
        return Range(paragraph.line, column, paragraph.last_line, len(last.rstrip()) + 1)


def parse_blocks(text: str, path: Path) -> Document:
    """Parse a file's blocks. Task boxes, comments and footnotes are left out of their texts."""
    if "\0" in text:
        raise Refusal(Finding("unreadable", "this is not UTF-8; save the file as UTF-8", path))
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    lines = text.split("\n")
    if len(lines) > MAX_LINES:
        _refuse(f"the document is over {MAX_LINES:,} lines", path, 1)
    line_count = len(lines) if lines[-1].strip(" \t") else len(lines) - 1  # as markdown-it counts
    blocks, taken = _plain_blocks(text, 0, 0, line_count)
    footnotes = frozenset[str]()
    if taken < line_count:
        rest = "\n" * taken + "\n".join(lines[taken:])
        more, footnotes = _parse_with_markdown_it(rest, path, len(lines))
        blocks += more
    if footnotes or "<!--" in text or "\\\n" in text:
        blocks = _without_asides(blocks, footnotes)
    return Document(path, text, lines, blocks, footnotes)


def _refuse(message: str, path: Path, line: int) -> NoReturn:
    raise Refusal(Finding("limit", message, path, line))


# Plain blocks. Most of a package.md is made of them, and markdown-it would offer each of their
# lines to every rule. A block is left to markdown-it if one of its lines is not plain, or is not
# indented exactly to its parent's text.

_MAX_PLAIN_DEPTH = 8
# The start of a text that can only be a paragraph.
_TEXT = r"""(?=[^\W\d_]|[@("'/\\]|`(?!``)|(?:\*{1,3}|_{1,3})[^\s*_]|\d++(?![.)](?:[ \t]|$)))"""
# A number that ends a wrapped sentence is no item, since an empty one cannot interrupt a paragraph.
_NEXT_LINE = rf"(?:{_TEXT}|(?=[0-9]++[.)]$)).*+"
_PLAIN_BLOCK = regex(
    r"(?P<indent> *+)"
    r"(?:(?:(?P<hashes>#{1,6})|(?P<digits>[0-9]{1,9})?+(?P<sign>(?(digits)[.)]|[-*+]))) )?"
    rf"(?P<words>{_TEXT}.*+"
    rf"(?(hashes)|(?:\n(?P<hanging> *+){_NEXT_LINE}(?:\n(?P=hanging){_NEXT_LINE})*+)?+))"
    r"(?P<blank_lines>(?:\n[ \t]*+$)*+)\n?",
    re.MULTILINE,
)


def _plain_blocks(text: str, offset: int, start: int, end: int) -> tuple[list[Block], int]:
    """Read whole plain blocks from the line `start`, which is at `offset`, up to the line `end`.

    Also gives the first line that was not read. These three lines count from 0.
    """
    top: list[Block] = []
    complete, resume = 0, start  # the blocks that no later line can change, and the line after them
    open_items: list[tuple[int, str, Block, Block]] = []  # text column, sign, item and its list
    margin, siblings = 0, top  # of the innermost open item
    number, touched = start, ""  # the kind of the block right above, with no blank line between
    while plain := _PLAIN_BLOCK.match(text, offset):
        indent, hashes, digits, sign, words, hanging, blank_lines = plain.groups()
        column = len(indent)
        if touched == "paragraph" and not (sign or hashes):
            break  # a line of that paragraph, with another indent
        if touched and digits and digits != "1" and column == margin:
            break  # only the number 1 can interrupt a paragraph

        current_list = None
        while column < margin:
            _, its_sign, item, its_list = open_items.pop()
            item.last_line = its_list.last_line = number
            current_list = its_list if its_sign == sign else None
            margin, siblings = 0, top
            if open_items:
                margin, _, parent, _ = open_items[-1]
                siblings = parent.children
        if column != margin or len(open_items) >= _MAX_PLAIN_DEPTH:
            break
        if hashes and (column or "#" in words):
            break
        if not margin and current_list is None:
            complete, resume = len(top), number

        number += 1
        first = number
        if sign:
            if current_list is None:
                current_list = Block("list", first, first, "", [])
                siblings.append(current_list)
            margin, siblings = plain.start("words") - offset, []
            item = Block("item", first, first, "", siblings)
            current_list.children.append(item)
            open_items.append((margin, sign, item, current_list))
        if hanging is not None:
            if len(hanging) != margin:
                break
            number += words.count("\n")
            words = words.replace("\n" + hanging, "\n")
        if hashes:
            block = Block("heading", first, number, words.rstrip(" \t"), [], len(hashes))
        else:
            block = Block("paragraph", first, number, words.rstrip(" \t"), [])
        siblings.append(block)

        touched, offset = block.kind, plain.end()
        if blank_lines:
            touched = ""
            number += blank_lines.count("\n")
        if number >= end:
            for _, _, item, its_list in open_items:
                item.last_line = its_list.last_line = end
            return top, end
    return top[:complete], resume


# All other blocks.

# A list level is two of markdown-it's levels. Past its limit it drops the rest of the file.
_MAX_NESTING = 2 * MAX_DEPTH + 2
# Every block and every line end is offered to each rule, so a rule is switched on only for a
# document that holds something without which it cannot match.
_NEEDED_BY_RULE = {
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
_KIND_BY_TOKEN = {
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


def _parse_with_markdown_it(
    text: str, path: Path, line_count: int
) -> tuple[list[Block], frozenset[str]]:
    """Give a text's blocks, and the labels of the footnotes that it defines."""
    unneeded = frozenset(
        rule for rule, needed in _NEEDED_BY_RULE.items() if not re.search(needed, text)
    )
    env: dict[str, Any] = {"path": path, "look_aheads_left": 10_000 + 10 * line_count}
    blocks = _tree(_parser(unneeded).parse(text, env), path)
    labels = env.get("footnotes", {}).get("refs", ())
    return blocks, frozenset(label.removeprefix(":").lower() for label in labels)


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
    parser.block.ruler.before("table", "plain_blocks", _plain_blocks_rule)
    parser.block.ruler.push("look_aheads", _count_look_ahead, {"alt": ["blockquote", "reference"]})
    return parser.disable(["normalize", "inline", "text_join", *unneeded], ignoreInvalid=True)


def _plain_blocks_rule(state: "StateBlock", start: int, end: int, silent: bool) -> bool:
    """Take over from markdown-it wherever plain blocks follow at the top level."""
    if state.level:
        return False
    blocks, state.line = _plain_blocks(state.src, state.bMarks[start], start, end)
    if blocks:
        state.push("plain_blocks", "", 0).meta["blocks"] = blocks
    return bool(blocks)


def _count_look_ahead(state: "StateBlock", line: int, end: int, silent: bool) -> bool:
    """Refuse a document whose quotes look ahead so often that parsing would take quadratic time."""
    state.env["look_aheads_left"] -= 1
    if state.env["look_aheads_left"] < 0:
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
            kind = _KIND_BY_TOKEN.get(token.type, token.type)
            if kind in ("paragraph", "heading"):
                level = int(token.tag.removeprefix("h")) if kind == "heading" else 0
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


# Asides: HTML comments and footnote marks, which stand in a text without being part of it.

# Escapes and code spans match too, so that nothing inside them is taken for an aside.
_ASIDE_OR_LITERAL = regex(
    r"\\.|(?<!`)(?P<ticks>`++).*?(?<!`)(?P=ticks)(?!`)"
    r"|(?P<comment><!--(?:-?>|.*?-->))|<!--.*|\[\^(?P<footnote>[^\s\[\]]++)\]",
    re.DOTALL,
)


def asides_in(text: str, footnotes: Container[str]) -> Iterator[re.Match[str]]:
    """Find each comment, and each mark of one of the footnotes, which are named in lower case."""
    for found in _ASIDE_OR_LITERAL.finditer(text):
        if found["comment"] or (found["footnote"] or "").lower() in footnotes:
            yield found


def _without_asides(blocks: list[Block], footnotes: frozenset[str]) -> list[Block]:
    return [_block_without_asides(block, footnotes) for block in blocks if block.kind != "footnote"]


def _block_without_asides(block: Block, footnotes: frozenset[str]) -> Block:
    if block.children:
        return replace(block, children=_without_asides(block.children, footnotes))
    if block.kind in ("paragraph", "heading"):
        text = _text_without_asides(block.text, footnotes)
        if text != block.text:
            return replace(block, text=text.rstrip(), written=block.text)
    elif block.is_comment:
        text = _text_without_asides(block.text, footnotes)
        if text.strip() and not text.lstrip().startswith("<"):  # words follow the comment
            return replace(block, kind="paragraph", text=text.rstrip(), written=block.text.strip())
    return block


def _text_without_asides(text: str, footnotes: Container[str]) -> str:
    """Take out the asides, and the backslashes that break lines. Every line end stays."""
    kept, done = [], 0
    for aside in asides_in(text, footnotes):
        kept += [text[done : aside.start()], "\n" * aside[0].count("\n")]
        done = aside.end()
    text = "".join([*kept, text[done:]]).strip(" \t")
    return _ASIDE_OR_LITERAL.sub(lambda found: "\n" if found[0] == "\\\n" else found[0], text)
