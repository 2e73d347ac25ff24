"""The layout of a doxygen comment: its lines, and the paragraphs, lists and code in them."""

import re
import textwrap
from collections.abc import Iterator
from functools import cached_property
from itertools import accumulate, count

from msgspec import Struct, field

from scenario.core.patterns import regex
from scenario.core.position import Span
from scenario.languages.c.lexer import Code
from scenario.spec.model import Note, collapse

# Commands that open a paragraph of their own, wherever they stand.
BLOCK_COMMANDS = frozenset(
    re.findall(
        r"\S+",
        """addtogroup attention author authors brief bug copyright date defgroup deprecated details
        endpage file grouporder ingroup note objective page par param post pre reference remark
        remarks requirement result return returns retval run_name sa see short sideeffect since
        todo type warning { }""",
    )
)
LIST_MARKER = r"(?:-\#|[-+*](?=\s)|\d{1,2}\.(?=\s)|[@\\](?:li|arg)(?=\s)|<li>)"

_MARGIN = regex(r"^([ \t]*)(\*+(?!/)|//[/!]+|/\*[*!]*)", re.MULTILINE)
_LINE_OPENING = regex(
    rf"""\s*+(?: (?P<marker>{LIST_MARKER})\s*
             | (?P<block>[@\\](?:code|verbatim|htmlonly|table_start)\b|<(?:pre|table)\b|```|~~~)
             | (?P<row>\|.*\|$)
             | [@\\](?P<command>\w+|[{{}}])
             | (?P<nothing>\.?$) )?""",
    re.VERBOSE,
)
_CODE_MARKS = regex(
    r"[@\\](?:end)?(?:code(?:\{[.\w]*\})?|verbatim|htmlonly)(?!\w)|^ *(?:```|~~~).*", re.MULTILINE
)


def _without_margins(text: str, indent: str) -> str:
    """Blank the marks that open a comment's lines. The comment itself stands after `indent`."""
    star = f"\n{indent} *"
    usual = text.count("\n") == text.count(star) and f"{star}*" not in text
    if usual and text.startswith(("/** ", "/**\n")) and "/*" not in text[2:]:
        return f"{indent}   {text[3:].replace(star, star[:-1] + ' ')}"  # far quicker than a pattern
    return _MARGIN.sub(lambda found: found[1] + " " * len(found[2]), indent + text)


class CommentLine(Struct, frozen=True):
    text: str  # with spaces for the comment's margin, so that columns hold
    number: int
    start: int
    end: int

    def with_text(self, text: str) -> "CommentLine":
        return CommentLine(text, self.number, self.start, self.end)


class DocComment:
    """A block comment, or a run of `///` lines, with spaces in place of its margins."""

    def __init__(self, code: Code, span: Span) -> None:
        self.code = code
        self.span = span
        start, end = span
        self._start = start
        self._source = code.data[start:end].removesuffix(b"*/").rstrip(b"*").rstrip()
        text = self._source.decode(errors="replace")
        if "\r" in text:
            text = text.replace("\r\n", "\n").replace("\r", "\n")
        indent = code.data[code.data.rfind(b"\n", 0, start) + 1 : start]
        indent = indent if indent.isspace() else b""
        text = _without_margins(text, indent.decode())
        self.text = text.expandtabs() if "\t" in text else text

    @cached_property
    def lines(self) -> list[CommentLine]:
        raw = self._source.splitlines(keepends=True)
        starts = list(accumulate(map(len, raw), initial=self._start))
        ends = [start + len(line.rstrip()) for start, line in zip(starts, raw, strict=False)]
        texts = map(str.rstrip, self.text.split("\n"))
        return list(map(CommentLine, texts, count(self.code.line_at(self._start)), starts, ends))


class ListItem(Struct):
    """A list item with the blocks under it. With no marker it is a paragraph, code or a table."""

    lines: list[CommentLine]
    marker: str = ""
    column: int = -1
    text_column: int = 0
    verbatim: bool = False
    children: list["ListItem"] = field(default_factory=list)

    @property
    def text(self) -> str:
        return collapse(" ".join([line.text for line in self.lines])[self.text_column :])

    def as_note(self) -> Note:
        if not self.verbatim:
            return Note(self.text)
        inner = _CODE_MARKS.sub("", "\n".join(line.text for line in self.lines))
        return Note(textwrap.dedent(inner).strip("\n").rstrip(), "verbatim")


def items_of(lines: list[CommentLine]) -> list[ListItem]:
    """Nest lines by their indentation. A line that opens nothing runs on from the line above."""
    top = ListItem([])
    stack = [top]
    above: ListItem | None = None  # what the line above is part of, unless that line is blank
    remaining = lines[::-1]
    while remaining:
        line = remaining.pop()
        opening = _LINE_OPENING.match(line.text)
        assert opening is not None
        kind = _kind(opening, above)
        if kind == "nothing":
            above = None
        elif above and _runs_on(above, kind):
            above.lines.append(line)
        else:
            column = len(line.text) - len(line.text.lstrip())
            item = ListItem([line], column=column, verbatim=kind in ("block", "row"))
            # Code, and the words right after it, belong to the item above wherever they start.
            if kind == "marker" or not (item.verbatim or (above and above.verbatim)):
                # One space more than the item above is a slip of the hand, not a sub-list.
                least_indent = 2 if kind == "marker" else 1
                while stack[-1] is not top and column - stack[-1].column < least_indent:
                    stack.pop()
            stack[-1].children.append(item)
            if kind == "marker":
                item.marker, item.text_column = opening["marker"], opening.end()
                stack.append(item)
            elif kind == "block":
                item.lines += _rest_of_block(opening, remaining)
            above = item
    return top.children


def _kind(opening: re.Match[str], above: ListItem | None) -> str:
    """Tell what a line opens: marker, block, row, command or nothing, or else it is text."""
    kind = opening.lastgroup or "text"
    if kind == "command" and opening[kind] not in BLOCK_COMMANDS:
        return "text"
    if kind == "marker" and opening[kind][0].isdigit() and above and not above.verbatim:
        # A number is an item only in a numbered list. Elsewhere a sentence has wrapped before it.
        return kind if opening[kind] == "1." or above.marker[:1].isdigit() else "text"
    return kind


def _runs_on(above: ListItem, kind: str) -> bool:
    """Whether a line of some kind goes on with the block above it: with its text, or its table."""
    if not above.verbatim:
        return kind == "text"
    return kind == "row" and above.lines[0].text.lstrip().startswith("|")


def _rest_of_block(opening: re.Match[str], remaining: list[CommentLine]) -> Iterator[CommentLine]:
    """Take the lines of some code or of a table, up to the one that closes it."""
    mark, name = opening["block"][0], opening["block"][1:]
    if name == "table_start":
        closing = "table_end"
    else:
        closing = {"<": f"</{name}", "`": "```", "~": "~~~"}.get(mark, f"end{name}")
    text = opening.string[opening.end() :]
    while closing not in text and remaining:
        text = remaining[-1].text
        if "table" in name and text.lstrip().startswith("-#"):
            break  # the table was left open, which must not hide the steps after it
        yield remaining.pop()


def walk_items(items: list[ListItem], depth: int = 1) -> Iterator[tuple[ListItem, int]]:
    """Give the list items among some blocks and under them, in order, each with its depth."""
    pending = [(item, depth) for item in reversed(items)]
    while pending:
        item, depth = pending.pop()
        if item.marker:
            yield item, depth
            if item.children:
                pending += [(child, depth + 1) for child in reversed(item.children)]
