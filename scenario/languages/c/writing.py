"""Writing C: text as literals and comments, and patches that put those into a file."""

import re
from collections.abc import Sequence

from scenario.core.patterns import regex
from scenario.core.text import Splice, TextBuffer, spliced
from scenario.core.wrapping import wrap
from scenario.languages.c.doxygen import CommentLine, ListItem
from scenario.languages.c.lexer import Code, closing, lex
from scenario.languages.c.spelling import harmless
from scenario.languages.edits import by_hand
from scenario.languages.interface import ADVICE_MARK
from scenario.spec.model import Note

COLUMNS = 80

_UNIT = regex(r"\\[0-7]{3}|\\.|%%|.")

_SPACE_AFTER = re.compile(rb"[^\S\n]*+\n?")
_REST_OF_LINE = re.compile(rb"[^\S\n]*+\n")

_OPENING = re.compile(rb"/\*[*!]*")
_MARGIN = re.compile(rb"[ \t]*(?://[/!]+|\*(?!/))?")


def literals(text: str, column: int) -> list[str]:
    """Write adjacent literals, one a line, that fit between `column` and a closing `);`."""
    width = max(COLUMNS - column - len('"");'), 20)
    lines = [""]
    for word in re.findall(r"[^ ]+ *| +", _escaped(text)):
        for unit in _UNIT.findall(word) if len(word) > width else [word]:
            if len(lines[-1]) + len(unit) > width:
                lines.append("")
            lines[-1] += unit
    return [f'"{line}"' for line in lines]


def _escaped(text: str) -> str:
    text = text.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n")
    text = re.sub(r"(?<=\?)\?", r"\\?", text)  # or it may be a trigraph
    return "".join(
        c if c.isprintable() else "".join(f"\\{b:03o}" for b in c.encode()) for c in text
    )


def wrapped(text: str, width: int, first: str = "", rest: str | None = None) -> list[str]:
    return wrap(harmless(text), width, first, rest)


def note_lines(note: Note, width: int, first: str = "") -> list[str]:
    if note.kind == "verbatim":
        lines = [harmless(line) for line in note.text.split("\n")]
        return [first + lines[0], *((" " * len(first) + line).rstrip() for line in lines[1:])]
    return wrapped(
        f"{ADVICE_MARK} {note.text}" if note.kind == "advice" else note.text, width, first
    )


def comment(notes: list[Note], column: int) -> list[str]:
    """Write one block comment, without its indent."""
    lines = [line for note in notes for line in ("", *note_lines(note, COLUMNS - column - 3))][1:]
    if len(lines) == 1 and column + len(lines[0]) + len("/*  */") <= COLUMNS:
        return [f"/* {lines[0]} */"]
    return ["/*", *(f" * {line}".rstrip() for line in lines), " */"] if lines else []


def call(head: str, text: str, column: int) -> list[str]:
    """Write a statement such as `TEST_STEP(` + literals + `);`, without its indent."""
    first, *rest = literals(text, column + len(head))
    lines = [head + first, *(" " * len(head) + line for line in rest)]
    return [*lines[:-1], lines[-1] + ");"]


def one_line_comment(text: str) -> str:
    """Make a comment that is never wrapped, so that deleting a mark's line leaves good C."""
    return f"/* {harmless(text)} */"


class Patch:
    """Collects edits at offsets of the old file, and applies them together."""

    def __init__(self, code: Code) -> None:
        self.original, self.masked = code.data, code.masked
        self.data = re.sub(rb"\r(?!\n)", b"\n", code.data)  # so that every line ends with LF
        self.edits: list[Splice[bytes]] = []
        self.newline = TextBuffer(code.data).newline.decode()
        self.is_utf8 = self.data.decode(errors="ignore").encode() == self.data

    def replace(self, start: int, end: int, lines: list[str], indent: str = "") -> None:
        """Put lines in place of a span: the first where it began, the others after `indent`."""
        first, *rest = lines
        text = self.newline.join(
            [first, *(indent + line if line else "" for line in rest)]
        ).encode()
        if not self.is_utf8:  # escapes mean the same bytes in a file of any encoding
            text = re.sub(rb"[\x80-\xff]", lambda byte: b"\\%03o" % byte[0][0], text)
        self.edits.append(Splice(start, end, text))

    def insert_lines(self, line_start: int, lines: list[str], indent: str = "") -> None:
        self.replace(line_start, line_start, [*(line and indent + line for line in lines), ""])

    def put_lines(self, start: int, end: int, lines: list[str], indent: str) -> None:
        """Put whole lines in place of a span. What shares a line with it stays above or below."""
        line = self.line_start(start)
        before, after = self.data[line:start].rstrip(), _SPACE_AFTER.match(self.data, end)
        assert after is not None
        indented = (text and indent + text for text in lines)
        last = "" if after[0].endswith(b"\n") else indent
        self.replace(line + len(before), after.end(), [*[""] * bool(before), *indented, last])

    def put_below(self, offset: int, lines: list[str], indent: str) -> None:
        """Put whole lines after a place in the code, and after any comment that ends its line."""
        if rest := _REST_OF_LINE.match(self.masked, offset):
            self.insert_lines(rest.end(), lines, indent)
        else:
            self.put_lines(offset, offset, lines, indent)

    def line_start(self, offset: int) -> int:
        return self.data.rfind(b"\n", 0, offset) + 1

    def opens_line(self, offset: int) -> bool:
        return not self.data[self.line_start(offset) : offset].strip()

    def blank_before(self, offset: int) -> str:
        """White space as wide as the start of a line, with its tabs."""
        start = self.data[self.line_start(offset) : offset]
        return re.sub(r"[^\t]", " ", start.decode(errors="replace"))

    def indent_at(self, offset: int) -> str:
        start = self.data[self.line_start(offset) : offset]
        return start[: len(start) - len(start.lstrip(b" \t"))].decode()

    def applied(self) -> bytes:
        return spliced(self.original, self.edits)


class DocPatch(Patch):
    """A patch that knows the lines of comments, which hold no `/*` and no `*/`."""

    def margin(self, line: CommentLine) -> str:
        """Give what a new line beside this one begins with, such as ` *` or `///`."""
        if _OPENING.match(self.data, line.start):
            return self.blank_before(line.start).expandtabs() + " *"
        found = _MARGIN.match(self.data, line.start)
        return found[0].decode().expandtabs().rstrip() if found else ""

    def at(self, line: CommentLine, column: int) -> int:
        """Find the offset of the first word from a column on, or else of the line's end."""
        count = len("".join(line.text[column:].split()))
        source = self.data[line.start : line.end].decode(errors="surrogateescape")
        places = [found.start() for found in re.finditer(r"\S", source)]
        head = source[: places[-count]] if count else source
        return line.start + len(head.encode(errors="surrogateescape"))

    def reword(
        self, lines: Sequence[CommentLine], column: int, text: str, width: int = COLUMNS
    ) -> None:
        """Replace what some lines say from a column of the first on."""
        start, margin = self.at(lines[0], column), self.margin(lines[-1])
        first, *rest = wrapped(text, width, " " * column, margin.ljust(column))
        space = " " * (start == lines[0].end and bool(text))
        self.replace(start, lines[-1].end, [space + first.lstrip(), *rest])

    def insert(self, line: CommentLine, lines: list[str], below: bool) -> None:
        """Put new lines below a line, or above it."""
        at = line.end if below else self._before(line)
        shares_the_opening = not below and at > line.start
        self.replace(at, at, ["", *lines, *[self.margin(line)] * shares_the_opening])

    def remove(self, first: CommentLine, last: CommentLine, lines: Sequence[str] = ()) -> None:
        """Take out some lines, and put any others in their place."""
        self.replace(self._before(first), last.end, ["", *lines])

    def _before(self, line: CommentLine) -> int:
        """Find the end of the line above, or of the `/**` with which this one opens."""
        if opening := _OPENING.match(self.data, line.start):
            return opening.end()
        return max(line.start - 1 - self.data.startswith(b"\r\n", line.start - 2), 0)


def last_line(item: ListItem) -> CommentLine:
    """Find the last line of an item and of all that stands under it."""
    while item.children:
        item = item.children[-1]
    return item.lines[-1]


_STEP_CALL = re.compile(rb"\bTEST_(?:PARAM_DOC|SUBSTEP|STEP(?:_PUSH|_NEXT|_POP)?)\s*\(")


def with_the_same_code(code: Code, patch: Patch) -> Code:
    after = lex(patch.applied(), code.path)
    if _all_but_steps(after) != _all_but_steps(code):
        raise by_hand("the edit would change more than steps and comments", code.path)
    return after


def _all_but_steps(code: Code) -> bytes:
    """Give the file less its comments, its step calls, its TEST_PARAM_DOCs and its white space."""
    rest = bytearray(code.data)
    calls = [
        (call.start(), code.masked.find(b";", closing(code.masked, call.end() - 1)) + 1)
        for call in _STEP_CALL.finditer(code.masked)
    ]
    for start, end in (*code.comments(), *calls):
        rest[start:end] = b" " * (end - start)
    return b"".join(rest.split())
