"""A test's doxygen header as sections, and the lists in them."""

import re
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from scenario.languages.c.lexer import Code
from scenario.spec.model import Note, Row, collapse

_COMMAND = re.compile(
    r"\s*[@\\](addtogroup|attention|authors?|brief|copyright|date|defgroup|deprecated|details"
    r"|endpage|file|ingroup|note|objective|page|par|param|post|pre|reference|remarks?|requirement"
    r"|result|returns?|retval|run_name|sa|see|todo|type|warning|[{}])(?!\w)(?:\[[\w, ]*\])?"
)
_OF_A_TEST = re.compile(rb"[@\\](?:page|defgroup|objective|par\s+(?i:scenario|test seq))")
_MARGIN = re.compile(rb"\s*/\*[*!]*|[ \t]*\*+(?!/)|")
_ITEM = re.compile(r"(\s*)(-#|[-+*](?=\s)|\d{1,2}\.(?=\s))\s*")
_STEP = re.compile(r"^\s*-#")
_AFTERWORD = re.compile(r"(?i)expect|result|pass|criteri|note|remark|param")
_CODE = re.compile(r"\s*[@\\](code|verbatim|table|htmlonly)\b")
_SCENARIO_TITLE = re.compile(r"(?i)\s*(?:test )?(?:scenario|sequence|steps|algorithm)\b:?")


class Line(NamedTuple):
    text: str  # with spaces for the comment's margin, so that columns hold
    number: int
    start: int
    end: int


class Section(NamedTuple):
    command: str
    lines: list[Line]  # the first is what follows the command

    @property
    def is_scenario(self) -> bool:
        return self.command == "par" and _SCENARIO_TITLE.match(self.lines[0].text) is not None


@dataclass
class Item:
    """A paragraph, a piece of code, or a list item with the blocks under it."""

    lines: list[Line]
    marker: str = ""
    column: int = -1
    text_column: int = 0
    verbatim: bool = False
    children: list["Item"] = field(default_factory=list)

    @property
    def text(self) -> str:
        first, *rest = (line.text for line in self.lines)
        return collapse(" ".join([first[self.text_column :], *rest]))

    def as_note(self) -> Note:
        if not self.verbatim:
            return Note(self.text)
        inner = [line.text for line in self.lines if not re.match(r"\s*[@\\]\w+\s*$", line.text)]
        return Note(textwrap.dedent("\n".join(inner)).strip("\n"), "verbatim")


def header_of(code: Code) -> list[Section]:
    """The sections of the comments that describe the test, or else of the file's first one."""
    docs = [span for span in code.comments() if code.data[span[0] : span[0] + 2] == b"/*"]
    ours = [span for span in docs if _OF_A_TEST.search(code.data, *span)]
    code_starts = len(code.masked) - len(code.masked.lstrip())
    sections: list[Section] = []
    for span in ours or [s for s in docs if s[0] < code_starts and b"-#" in code.data[slice(*s)]]:
        sections.append(Section("", []))
        lines = list(_lines(code, *span))
        margin = min((_column(line) for line in lines[1:] if _COMMAND.match(line.text)), default=3)
        for line in lines:
            command, column = _COMMAND.match(line.text), _column(line)
            outermost = column <= margin + 1 or line.start == span[0]
            # An indented @note in a scenario is about one of its steps.
            if command and (outermost or sections[-1].command not in ("", "par")):
                sections.append(Section(command[1], []))
                line = line._replace(text=" " * command.end() + line.text[command.end() :])
            elif line.text and outermost and _is_over(sections[-1], line):
                sections.append(Section("", []))
            sections[-1].lines.append(line)
    return sections


def _is_over(section: Section, line: Line) -> bool:
    """A command's text ends where a paragraph, or a step, begins at the margin."""
    if section.command in ("", "par") or not any(own.text.strip() for own in section.lines):
        return False
    if section.command == "param":  # whose values may follow a blank line, but are no steps
        is_value = _ITEM.match(line.text) and not _STEP.search(line.text)
        return not section.lines[-1].text and not is_value
    if _STEP.search(line.text):
        return not any(_ITEM.match(own.text) for own in reversed(section.lines))
    return not section.lines[-1].text


def _column(line: Line) -> int:
    return len(line.text) - len(line.text.lstrip())


def _lines(code: Code, offset: int, end: int) -> Iterator[Line]:
    comment = code.data[offset:end].removesuffix(b"*/").rstrip(b"*")
    for number, raw in enumerate(comment.splitlines(keepends=True), code.line_at(offset)):
        content = raw.rstrip()
        margin = _MARGIN.match(content)
        spaced = (
            content if not margin else re.sub(rb"\S", b" ", margin[0]) + content[margin.end() :]
        )
        text = spaced.decode(errors="replace").expandtabs().rstrip()
        yield Line(text, number, offset, offset + len(content))
        offset += len(raw)


def items_of(lines: list[Line]) -> list[Item]:
    """Indentation nests the items. A line that is no item runs on from the line above."""
    top = Item([])
    stack, running = [top], None
    remaining = iter(lines)
    for line in remaining:
        marker, code = _ITEM.match(line.text), _CODE.match(line.text)
        if marker and running and marker[2][0].isdigit() and not _counts(marker, running):
            marker = None
        if line.text.strip() in ("", "."):
            running = None
        elif running and not (marker or code or _COMMAND.match(line.text)):
            running.lines.append(line)
        else:
            column = _column(line)
            # One space more than the item above is a slip of the hand, not a sub-list.
            while not code and stack[-1] is not top and stack[-1].column + bool(marker) >= column:
                stack.pop()
            item = Item([line], marker[2] if marker else "", column, marker.end() if marker else 0)
            stack[-1].children.append(item)
            if marker:
                stack.append(item)
            running = None if code else item
            item.verbatim = code is not None
            while code and f"end{code[1]}" not in item.lines[-1].text:
                if (following := next(remaining, None)) is None:
                    break
                item.lines.append(following)
    return top.children


def _counts(marker: re.Match[str], above: Item) -> bool:
    """A number that opens a line is an item only in a numbered list; else a sentence wrapped."""
    return marker[2] == "1." or above.marker[:1].isdigit()


def scenario_sections(sections: list[Section]) -> list[Section]:
    """Where the older form of a scenario is: free text and `@par`s, from `@par Scenario` on."""
    first = next((n for n, section in enumerate(sections) if section.is_scenario), 0)
    chosen = [
        section
        for section in sections[first:]
        if not section.command
        or (section.command == "par" and not _AFTERWORD.search(section.lines[0].text))
    ]
    return [part for part in chosen if any(_STEP.search(line.text) for line in part.lines)]


def _body(section: Section) -> list[Line]:
    """A section's lines less any title, after a blank one that ends whatever ran before."""
    first, *rest = section.lines
    return [first._replace(text=""), *(rest if section.command else section.lines)]


def walk_items(items: list[Item]) -> Iterator[tuple[Item, int]]:
    pending = [(item, 1) for item in reversed(items)]
    while pending:
        item, depth = pending.pop()
        if item.marker:
            yield item, depth
            pending += ((child, depth + 1) for child in reversed(item.children))


def comment_rows(sections: list[Section]) -> tuple[Row, ...]:
    rows: list[Row] = []
    lines = [line for section in scenario_sections(sections) for line in _body(section)]
    for item, depth in walk_items(items_of(lines)):
        if item.text:
            notes = tuple(child.as_note() for child in item.children if not child.marker)
            depth = min(depth, rows[-1].depth + 1 if rows else 1)
            rows.append(Row(item.text, depth, item.lines[0].number, notes, item))
    return tuple(rows)
