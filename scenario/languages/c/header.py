"""A test's doxygen header: its sections, the fields that they fill, and its list of steps."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import NamedTuple

from scenario.core.patterns import regex
from scenario.core.position import Span
from scenario.languages.c.doxygen import (
    BLOCK_COMMANDS,
    LIST_MARKER,
    CommentLine,
    DocComment,
    ListItem,
    items_of,
    walk_items,
)
from scenario.languages.c.lexer import Code
from scenario.languages.c.spelling import decoded, unspell
from scenario.spec.model import Parameter, Value, collapse

_OF_A_TEST = regex(rb"(?:page|defgroup|objective|file|par\s+(?i:scenario|test seq))\b")
_SLASHES = regex(rb"[ \t]*//[/!][^\n]*\n?")
_WITHIN_TEXT = (
    r"(?:[abcenp]|anchor|arg|code|em|end(?!page)\w+|(?:entry|row|table)_\w+|f|htmlonly|li|link|ref"
    r"|subpage|verbatim)\b"
)
_COMMAND = regex(rf"\n( *+)[@\\](?!{_WITHIN_TEXT})([a-z_]+\b|[{{}}])(?:\[[\w, ]*\])?")
_ITEM = regex(rf"^ *{LIST_MARKER}", re.MULTILINE)
_STEP = regex(r"^ *-#", re.MULTILINE)
_NOT_ONE_PARAGRAPH = regex(r"\n *+(?:[-+*.|<`~\d\n]|[@\\]\w\w)")
_AFTERWORD = regex(r"(?i)expect|result|pass|criteri|note|remark|param")
_SCENARIO_TITLE = regex(r"(?i) *(?:test )?(?:scenario|sequence|steps|algorithm)\b:?")
_NAMES = regex(r"((?:[^\s,]+, ?)*\S*) ?(.*)")

_TOKEN = r"[^\s`@]*[^\s`@:,;.]"
_VALUE = regex(
    rf"(?:[@\\](?:[cpbe]|ref) (?P<marked>{_TOKEN})|`(?P<quoted>[^`]+)`|"
    rf"(?P<bare>{_TOKEN})(?=[,;.]?$|:| -| \())"
    r"[,;.]?(?:(?::| -+| (?=\())\s*(?P<comment>.*)| (?P<words>(?![@\\]|or\b|and\b).*))?"
)


class HeaderSection(NamedTuple):
    """A command and its text, or free text, which has no command."""

    command: str
    text: str  # all that follows the command, with its line breaks
    comment: DocComment
    offset: int  # of that text in the comment's

    @property
    def lines(self) -> list[CommentLine]:
        """Its lines, the first with spaces in place of the command."""
        first = self.comment.text.count("\n", 0, self.offset)
        line, *rest = self.comment.lines[first : first + self.text.count("\n") + 1]
        column = self.column
        return [line._replace(text=(" " * column + line.text[column:]).rstrip()), *rest]

    @property
    def column(self) -> int:
        return self.offset - self.comment.text.rfind("\n", 0, self.offset) - 1

    @property
    def title(self) -> str:
        return self.text.partition("\n")[0].strip() if self.command == "par" else ""

    @property
    def is_scenario(self) -> bool:
        return self.command == "par" and _SCENARIO_TITLE.match(self.text) is not None

    def opening(self) -> str:
        """Give the paragraph that the section opens with."""
        if (text := one_paragraph(self.text)) is not None:
            return text
        items = items_of(self.lines)
        return items[0].text if items and not (items[0].marker or items[0].verbatim) else ""


def one_paragraph(text: str) -> str | None:
    """Give a text at once where it is plainly one paragraph, as most are."""
    return None if _NOT_ONE_PARAGRAPH.search(f"\n{text.strip()}") else collapse(text)


class Field(NamedTuple):
    """One thing that a header says, in doxygen's markup."""

    text: str
    section: HeaderSection

    @property
    def item(self) -> ListItem:
        return items_of(self.section.lines)[0]


class HeaderParameter(NamedTuple):
    name: str
    description: str
    values: tuple[Value, ...]
    sections: tuple[HeaderSection, ...]  # several, where a header repeats the name

    def as_markdown(self) -> Parameter:
        values = tuple([Value(decoded(text), unspell(comment)) for text, comment in self.values])
        return Parameter(self.name, unspell(self.description), values)


class Header(NamedTuple):
    """What the comments at the top of a test say. A field that they lack is None."""

    sections: list[HeaderSection]
    page: Field | None  # doxygen's name for the test
    summary: Field | None
    objective: Field | None
    type: Field | None
    group: Field | None
    parameters: tuple[HeaderParameter, ...]


def header_of(code: Code) -> Header:
    """Read the comments that describe the test."""
    sections = [part for span in _spans(code) for part in _sections(DocComment(code, span))]
    firsts = {section.command: section for section in reversed(sections)}

    title = next((part for part in sections if part.command in ("page", "defgroup")), None)
    page, summary = _first_word_and_rest(title)
    objective, type_ = _field(firsts.get("objective")), _field(firsts.get("type"))
    group, _ = _first_word_and_rest(firsts.get("ingroup"))
    return Header(sections, page, summary, objective, type_, group, _parameters(sections))


def _field(section: HeaderSection | None) -> Field | None:
    return Field(text, section) if section and (text := section.opening()) else None


def _first_word_and_rest(section: HeaderSection | None) -> tuple[Field | None, Field | None]:
    if section is None:
        return None, None
    word, _, rest = section.opening().partition(" ")
    return Field(word, section) if word else None, Field(rest, section) if rest else None


def _spans(code: Code) -> list[Span]:
    """Find the comments with a test's commands, or else those above all code that have a list."""
    # One search for both signs is several times slower than two.
    searches = (_commands_after(sign).finditer(code.data) for sign in (b"@", b"\\"))
    spans = _comments_at(code, sorted(found.start() for search in searches for found in search))
    if spans or b"-#" not in code.data:
        return spans
    above = code.data[: len(code.masked) - len(code.masked.lstrip())]
    return _comments_at(code, [item.start() for item in re.finditer(b"-#", above)])


def _comments_at(code: Code, offsets: list[int]) -> list[Span]:
    spans: list[Span] = []
    for offset in offsets:
        span = None if spans and offset < spans[-1][1] else code.comment_at(offset)
        if whole := span and _whole(code, span):
            spans.append(whole)
    return spans


@lru_cache
def _commands_after(sign: bytes) -> re.Pattern[bytes]:
    return re.compile(re.escape(sign) + _OF_A_TEST.pattern)


def _whole(code: Code, span: Span) -> Span | None:
    """Widen a `///` line to the run that it is part of. A plain `//` is no documentation."""
    if code.data.startswith(b"/*", span[0]):
        return span
    start = end = code.data.rfind(b"\n", 0, span[0]) + 1
    while line := _SLASHES.match(code.data, end):
        end = line.end()
    while start and _SLASHES.match(code.data, above := code.data.rfind(b"\n", 0, start - 1) + 1):
        start = above
    return (start, len(code.data[:end].rstrip())) if end > span[0] else None


def _sections(comment: DocComment) -> list[HeaderSection]:
    """Cut a comment at its commands, and where free text follows one."""
    text = f"\n{comment.text}\n"  # so an offset here is one more than in the comment's text
    commands = [(*found.span(), len(found[1]), found[2]) for found in _COMMAND.finditer(text)]
    known = [column for at, _, column, name in commands if at and name in BLOCK_COMMANDS]
    margin = min(known, default=3) + 1
    sections, command, start = [], "", 1
    for end, after, column, name in [*commands, (len(text) - 1, 0, 0, "")]:
        own = text[start:end]
        is_free = command in ("", "par")
        if not is_free and "\n" in own.rstrip() and (over := _end_of(command, own, margin)):
            sections.append(HeaderSection(command, own[:over], comment, start - 1))
            command, start, own, is_free = "", start + over + 1, own[over + 1 :], True
        # An indented @note in a scenario is about one of its steps.
        if column <= margin or not end or (not is_free and name in BLOCK_COMMANDS):
            if command or own.strip():
                sections.append(HeaderSection(command, own, comment, start - 1))
            command, start = name, after
    return sections


def _end_of(command: str, text: str, margin: int) -> int | None:
    """Find where a paragraph, or a step, begins at the margin and so ends a command's text."""
    first_item = None
    for line in _lines_at(margin).finditer(text, len(text) - len(text.lstrip())):
        is_step, after_blank = text.startswith("-#", line.end()), line[1] is not None
        line_break = text.rfind("\n", 0, line.end())
        if command == "param":  # whose values may follow a blank line, but are no steps
            over = after_blank and (is_step or not _ITEM.match(text, line_break + 1))
        elif is_step:  # unless the command's own list goes on
            over = not (first_item := first_item or _ITEM.search(text, 0, line.start()))
        else:
            over = after_blank
        if over:
            return line_break
    return None


@lru_cache
def _lines_at(margin: int) -> re.Pattern[str]:
    return re.compile(rf"\n( *+\n)? {{0,{margin}}}+(?=\S)")


def _parameters(sections: list[HeaderSection]) -> tuple[HeaderParameter, ...]:
    """Read each `@param`. Of a name that is repeated, all descriptions and values are kept."""
    found: dict[str, HeaderParameter] = {}
    for section in sections:
        if section.command == "param":
            names, description, values = _parameter(" " * section.column + section.text)
            for name in names:
                new = HeaderParameter(name, description, values, (section,))
                found[name] = merged(found[name], new) if name in found else new
    return tuple(found.values())


@lru_cache(maxsize=1024)  # most parameters recur, word for word, in test after test
def _parameter(text: str) -> tuple[tuple[str, ...], str, tuple[Value, ...]]:
    """Read the names that a `@param` is about, its description and its values."""
    plain = one_paragraph(text)
    opening, values = described_values(text.split("\n")) if plain is None else (plain, ())
    parts = _NAMES.match(opening)
    assert parts is not None
    names = (word.strip(" :;").replace("`", "") for word in parts[1].split(","))
    return tuple(filter(None, names)), parts[2].removeprefix("- "), values


def merged(first: HeaderParameter, second: HeaderParameter) -> HeaderParameter:
    """Join two descriptions of one parameter, and lose nothing of either."""
    descriptions = [first.description, second.description]
    if second.description in first.description or not first.description:
        descriptions = [max(descriptions, key=len)]
    values = tuple(dict.fromkeys(first.values + second.values))
    return HeaderParameter(
        first.name, " / ".join(descriptions), values, first.sections + second.sections
    )


def scenario_sections(header: Header) -> list[HeaderSection]:
    """Find the sections that list steps: free text and `@par`s, from `@par Scenario` on."""
    free = [section for section in header.sections if section.command in ("", "par")]
    first = next((n for n, section in enumerate(free) if section.is_scenario), 0)
    return [
        section
        for section in free[first:]
        if (_ITEM if section.is_scenario else _STEP).search(section.text)
        and not _AFTERWORD.search(section.title)
    ]


def listed_steps(header: Header) -> Iterator[tuple[ListItem, int]]:
    """Give the steps that the header lists, each with its depth."""
    lines: list[CommentLine] = []
    for section in scenario_sections(header):
        own = section.lines
        # A blank line, in place of any title, ends whatever ran before.
        lines += [own[0]._replace(text=""), *(own[1:] if section.command else own)]
    return walk_items(items_of(lines))


def described_values(lines: Iterable[str]) -> tuple[str, tuple[Value, ...]]:
    """Split a parameter's lines into its name with its description, and its values.

    Under a parameter, markdown has room for values only. So a list of sentences joins the
    description.
    """
    items = items_of([CommentLine(line.rstrip(), 0, 0, 0) for line in lines])
    if not items or items[0].marker:
        return "", ()
    text = " ".join(_words(item) for item in items if not item.marker)
    listed = [item for item in items if item.marker]
    entries = [_entry(item) for item in listed]
    matches = [match for entry in entries if (match := _VALUE.fullmatch(entry))]
    # A reference leads to a page that lists values. Only an environment is known by its page.
    refers = not text.startswith("env") and any(entry[1:5] == "ref " for entry in entries)
    if len(matches) < len(entries) or refers or any(map(_is_heading, listed)):
        return f"{text} {'; '.join(entries)}", ()
    values = tuple(
        Value(m["marked"] or m["quoted"] or m["bare"], _comment(m["comment"] or m["words"] or ""))
        for m in matches
    )
    return text.rstrip(":") if values else text, values


def _is_heading(item: ListItem) -> bool:
    """Whether an item only says when the values under it apply."""
    inner = [child for child in item.children if child.marker]
    return bool(inner) and all(_VALUE.fullmatch(child.text) for child in inner)


def _words(item: ListItem) -> str:
    return collapse(item.as_note().text)


def _entry(item: ListItem) -> str:
    """Give an item's text with all that stands under it."""
    if not item.children:
        return item.text.rstrip(";")
    parts = (
        part
        for inner, _ in walk_items([item])
        for part in (inner, *(child for child in inner.children if not child.marker))
    )
    return "; ".join(_words(part).rstrip(";") for part in parts).replace(":;", ":")


def _comment(text: str) -> str:
    text = text.rstrip(";,")
    return inner[1] if (inner := re.fullmatch(r"\(([^()]*)\)\.?", text)) else text
