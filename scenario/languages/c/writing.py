"""Writing C: text as literals and comments, and patches that put those into a file."""

import re
import string
from collections.abc import Sequence

from scenario.core.patterns import regex
from scenario.core.text import Splice, TextBuffer, wrap
from scenario.languages.c.doxygen import CommentLine, ListItem
from scenario.languages.c.file import CFile, c_file
from scenario.languages.c.lexer import Code, closing
from scenario.languages.c.spelling import comment_safe
from scenario.languages.interface import ADVICE_MARK, by_hand
from scenario.spec.model import Note

COLUMNS = 80

_UNIT = regex(r"\\[0-7]{3}|\\.|%%|.")

_SPACE_AFTER = regex(rb"[^\S\n]*+\n?")
_REST_OF_LINE = regex(rb"[^\S\n]*+\n")

_STEP_CALL = regex(rb"TEST_(?<!\wTEST_)(?:PARAM_DOC|SUBSTEP|STEP(?:_PUSH|_NEXT|_POP)?)\s*\(")
_OPENING = regex(rb"/\*[*!]*")
_MARGIN = regex(rb"[ \t]*(?://[/!]+|\*(?!/))?")


def literals(text: str, column: int) -> list[str]:
    """Write adjacent literals, one a line, that fit between `column` and a closing `);`."""
    width = max(COLUMNS - column - len('"");'), 20)
    lines = [""]
    for word in re.findall(r"[^ ]+ *| +", _string_escaped(text)):
        units = _UNIT.findall(word) if len(word) > width else [word]
        for unit in units:
            if len(lines[-1]) + len(unit) > width:
                lines.append("")
            lines[-1] += unit
    return [f'"{line}"' for line in lines]


def _string_escaped(text: str) -> str:
    text = text.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n")
    text = re.sub(r"(?<=\?)\?", r"\\?", text)  # or it may be a trigraph
    return "".join(
        c if c.isprintable() else "".join(f"\\{b:03o}" for b in c.encode()) for c in text
    )


def wrapped(text: str, width: int, first: str = "", rest: str | None = None) -> list[str]:
    return wrap(comment_safe(text), width, first, rest)


def note_lines(note: Note, width: int, first: str = "") -> list[str]:
    if note.kind == "verbatim":
        lines = [comment_safe(line) for line in note.text.split("\n")]
        return [first + lines[0], *((" " * len(first) + line).rstrip() for line in lines[1:])]
    return wrapped(
        f"{ADVICE_MARK} {note.text}" if note.kind == "advice" else note.text, width, first
    )


def comment(notes: list[Note], column: int) -> list[str]:
    """Write one block comment, without its indent."""
    lines: list[str] = []
    for note in notes:
        if lines:
            lines.append("")
        lines += note_lines(note, COLUMNS - column - len(" * "))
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
    return f"/* {comment_safe(text)} */"


class Patch:
    """Collects edits of a file, and applies them together. It keeps line ends and the encoding."""

    def __init__(self, file: CFile) -> None:
        self.file = file
        self.buffer = TextBuffer(file.code.data)
        self.data = re.sub(rb"\r(?!\n)", b"\n", file.code.data)  # for patterns that look for LF
        self._is_utf8 = self.data.decode(errors="ignore").encode() == self.data
        self._splices: list[Splice[bytes]] = []

    def replace(self, start: int, end: int, lines: list[str], indent: str = "") -> None:
        """Put lines in place of a span: the first where it began, the others after `indent`."""
        first, *rest = lines
        text = self.buffer.newline.decode().join([first, *_indented(rest, indent)]).encode()
        if not self._is_utf8:  # escapes mean the same bytes in a file of any encoding
            text = re.sub(rb"[\x80-\xff]", lambda byte: b"\\%03o" % ord(byte[0]), text)
        self._splices.append(Splice(start, end, text))

    def insert_lines(self, line_start: int, lines: list[str], indent: str = "") -> None:
        self.replace(line_start, line_start, [*_indented(lines, indent), ""])

    def put_lines(self, start: int, end: int, lines: list[str], indent: str) -> None:
        """Put whole lines in place of a span. What shares a line with it stays above or below."""
        before, space = self.buffer.before(start).rstrip(), _SPACE_AFTER.match(self.data, end)
        assert space is not None
        opening = [""] if before else []
        last = "" if space[0].endswith(b"\n") else indent
        new = [*opening, *_indented(lines, indent), last]
        self.replace(self.buffer.line_start(start) + len(before), space.end(), new)

    def put_below(self, offset: int, lines: list[str], indent: str) -> None:
        """Put whole lines after a place in the code, and after any comment that ends its line."""
        if rest := _REST_OF_LINE.match(self.file.code.masked, offset):
            self.insert_lines(rest.end(), lines, indent)
        else:
            self.put_lines(offset, offset, lines, indent)

    def blank_before(self, offset: int) -> str:
        """Give white space that is as wide as the start of a line, with its tabs."""
        return re.sub(r"[^\t]", " ", self.buffer.before(offset).decode(errors="replace"))

    def indent_at(self, offset: int) -> str:
        return self.buffer.indent_at(offset).decode()

    def applied(self) -> bytes:
        return self.buffer.spliced(self._splices)

    def applied_to_the_same_code(self) -> CFile:
        """Read the edited file. Refuses if more than its steps and comments has changed."""
        edited = c_file(self.applied(), self.file.path)
        if _all_but_steps(edited.code) != _all_but_steps(self.file.code):
            raise by_hand("the edit would change more than steps and comments", self.file.path)
        return edited


class DocPatch(Patch):
    """A patch that knows the lines of comments, which hold no `/*` and no `*/`."""

    def margin(self, line: CommentLine) -> str:
        """Give what a new line beside this one begins with, such as ` *` or `///`."""
        if _OPENING.match(self.data, line.start):
            return self.blank_before(line.start).expandtabs() + " *"
        found = _MARGIN.match(self.data, line.start)
        return found[0].decode().expandtabs().rstrip() if found else ""

    def word_at(self, line: CommentLine, column: int) -> int:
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
        start, margin = self.word_at(lines[0], column), self.margin(lines[-1])
        first, *rest = wrapped(text, width, " " * column, margin.ljust(column))
        space = " " if text and start == lines[0].end else ""
        self.replace(start, lines[-1].end, [space + first.lstrip(), *rest])

    def insert(self, line: CommentLine, lines: list[str], below: bool) -> None:
        """Put new lines below a line, or above it."""
        at = line.end if below else self._before(line)
        if not below and at > line.start:  # the line shares the comment's opening, and moves down
            lines = [*lines, self.margin(line)]
        self.replace(at, at, ["", *lines])

    def remove(self, first: CommentLine, last: CommentLine, lines: Sequence[str] = ()) -> None:
        """Take out some lines, and put any others in their place."""
        self.replace(self._before(first), last.end, ["", *lines])

    def _before(self, line: CommentLine) -> int:
        """Find the end of the line above, or of the `/**` with which this one opens."""
        if opening := _OPENING.match(self.data, line.start):
            return opening.end()
        return self.buffer.line_end(line.start - 1) if line.start else 0


def last_line(item: ListItem) -> CommentLine:
    """Find the last line of an item and of all that stands under it."""
    while item.children:
        item = item.children[-1]
    return item.lines[-1]


def _indented(lines: list[str], indent: str) -> list[str]:
    return [indent + line if line else "" for line in lines]


def _all_but_steps(code: Code) -> bytes:
    """Give the file less its comments, its step calls, its TEST_PARAM_DOCs and its white space."""
    rest = bytearray(code.data)
    calls = [
        (call.start(), code.masked.find(b";", closing(code.masked, call.end() - 1)) + 1)
        for call in _STEP_CALL.finditer(code.masked)
    ]
    for start, end in (*code.comments(), *calls):
        rest[start:end] = b" " * (end - start)
    return bytes(rest).translate(None, string.whitespace.encode())
