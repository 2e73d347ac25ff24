"""A test's doxygen header: its sections, the fields that they fill, and its list of steps."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import takewhile

from msgspec import Struct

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

_OF_A_TEST = rb"(?:page|defgroup|objective|file|par\s+(?i:scenario|test seq))\b"
# One search for both signs is several times slower than two.
_AT_COMMAND, _BACKSLASH_COMMAND = regex(rb"@" + _OF_A_TEST), regex(rb"\\" + _OF_A_TEST)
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

_IN_BRACKETS = regex(r"\(([^()]*)\)\.?")
# A word, with any spaces that it has in quotes or brackets, and any number that is added to it.
_TOKEN = (
    r"""(?:"[^"`]*+"|\\?<[^<>`@]*+>|\[[^][`@]*+\]|\{[^{}`@]*+\}|[^\s`@])+?(?<![:,;.])"""
    r"(?: [-+*/] \d+(?=[,;.]?$|: | \(| -+ ))*+(?=[,;.:]?(?: |$))"
)
_VALUE = regex(
    rf"(?:[@\\](?:[cpbe]|ref) (?P<marked>(?>{_TOKEN}))|`(?P<quoted>[^`]+)`|"
    rf"(?P<bare>(?>{_TOKEN}))(?=[,;.]?$|:| -| \())"
    r"[,;.]?(?:(?: ?:| -+(?= )| (?=\())\s*(?P<comment>.*)| (?P<words>(?![@\\]|or\b|and\b).*))?"
)


class HeaderSection(Struct, frozen=True):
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
        return [line.with_text((" " * column + line.text[column:]).rstrip()), *rest]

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
        text = one_paragraph(self.text)
        if text is not None:
            return text
        items = items_of(self.lines)
        return items[0].text if items and not (items[0].marker or items[0].verbatim) else ""


def one_paragraph(text: str) -> str | None:
    """Put a text on one line if it is plainly one paragraph, as most are. Else give None."""
    return None if _NOT_ONE_PARAGRAPH.search(f"\n{text.strip()}") else collapse(text)


class HeaderField(Struct, frozen=True):
    """One thing that a header says, in doxygen's markup."""

    text: str
    section: HeaderSection

    @property
    def item(self) -> ListItem:
        return items_of(self.section.lines)[0]


class HeaderParameter(Struct, frozen=True):
    """A parameter in doxygen's markup."""

    name: str
    description: str
    values: tuple[Value, ...]
    sections: tuple[HeaderSection, ...]  # several, where a header repeats the name

    @property
    def as_markdown(self) -> Parameter:
        return _as_markdown(self.name, self.description, self.values)


@lru_cache(maxsize=1024)  # most parameters recur, word for word, in test after test
def _as_markdown(name: str, description: str, values: tuple[Value, ...]) -> Parameter:
    unspelt = [Value(decoded(value.text), unspell(value.comment)) for value in values]
    return Parameter(name, unspell(description), tuple(unspelt))


class Header(Struct, frozen=True):
    """What the comments at the top of a test say. A field that they lack is None."""

    sections: list[HeaderSection]
    page: HeaderField | None  # doxygen's name for the test
    summary: HeaderField | None
    objective: HeaderField | None
    type: HeaderField | None
    group: HeaderField | None
    parameters: tuple[HeaderParameter, ...]

    @property
    def objective_section(self) -> HeaderSection | None:
        return next((part for part in self.sections if part.command == "objective"), None)

    @property
    def objective_items(self) -> list[ListItem]:
        """The items of the list that `@objective` has, after any paragraph that it opens with."""
        section = self.objective_section
        if section is None or not _ITEM.search(section.text):
            return []
        items = items_of(section.lines)
        return list(takewhile(lambda item: item.marker, items[1:] if self.objective else items))

    def nearest_parameter(self, index: int) -> HeaderParameter:
        """Give the parameter at an index, or the first or the last for one beyond the list."""
        return self.parameters[min(max(index, 0), len(self.parameters) - 1)]


def header_of(code: Code) -> Header:
    """Read the comments that describe the test."""
    sections = [
        part for span in _header_comments(code) for part in _sections(DocComment(code, span))
    ]
    firsts = {section.command: section for section in reversed(sections)}

    title = next((part for part in sections if part.command in ("page", "defgroup")), None)
    page, summary = _first_word_and_rest(title)
    objective, type_ = _field(firsts.get("objective")), _field(firsts.get("type"))
    group, _ = _first_word_and_rest(firsts.get("ingroup"))
    return Header(sections, page, summary, objective, type_, group, _parameters(sections))


def _field(section: HeaderSection | None) -> HeaderField | None:
    text = section.opening() if section else ""
    return HeaderField(text, section) if section and text else None


def _first_word_and_rest(
    section: HeaderSection | None,
) -> tuple[HeaderField | None, HeaderField | None]:
    if section is None:
        return None, None
    word, _, rest = section.opening().partition(" ")
    first = HeaderField(word, section) if word else None
    return first, HeaderField(rest, section) if rest else None


def _header_comments(code: Code) -> list[Span]:
    """Find the comments with a test's commands, or else those above all code that have a list."""
    commands = list(_AT_COMMAND.finditer(code.data))
    if b"\\" in code.data:
        commands += _BACKSLASH_COMMAND.finditer(code.data)
    spans = _comments_at(code, sorted([command.start() for command in commands]))
    if spans or b"-#" not in code.data:
        return spans
    above = code.data[: len(code.masked) - len(code.masked.lstrip())]
    return _comments_at(code, [item.start() for item in re.finditer(b"-#", above)])


def _comments_at(code: Code, offsets: list[int]) -> list[Span]:
    """Find the comments that hold some sorted offsets, each once."""
    spans, done = [], 0
    for offset in offsets:
        comment = code.comment_at(offset) if offset >= done else None
        span = _whole(code, comment) if comment else None
        if span:
            spans.append(span)
            _, done = span
    return spans


def _whole(code: Code, comment: Span) -> Span | None:
    """Widen a `///` line to the run that it is part of. A plain `//` is no documentation."""
    data, (opening, _) = code.data, comment
    if data.startswith(b"/*", opening):
        return comment
    start = end = data.rfind(b"\n", 0, opening) + 1
    while line := _SLASHES.match(data, end):
        end = line.end()
    while start:
        above = data.rfind(b"\n", 0, start - 1) + 1
        if not _SLASHES.match(data, above):
            break
        start = above
    return (start, len(data[:end].rstrip())) if end > opening else None


def _sections(comment: DocComment) -> list[HeaderSection]:
    """Cut a comment at its commands, and where free text follows one."""
    text = f"\n{comment.text}\n"  # so an offset here is one more than in the comment's text
    commands = [(*found.span(), len(found[1]), found[2]) for found in _COMMAND.finditer(text)]
    columns = [column for at, _, column, name in commands if at and name in BLOCK_COMMANDS]
    margin = min(columns, default=3) + 1
    commands.append((len(text) - 1, 0, 0, ""))  # the comment's end, which ends the last section
    sections, command, start = [], "", 1
    for end, next_start, column, next_command in commands:
        own = text[start:end]
        is_free = command in ("", "par")
        length = _end_of(command, own, margin) if not is_free and "\n" in own.rstrip() else None
        if length:
            sections.append(HeaderSection(command, own[:length], comment, start - 1))
            command, start, own, is_free = "", start + length + 1, own[length + 1 :], True
        # An indented @note in a scenario is about one of its steps.
        if column <= margin or not end or (not is_free and next_command in BLOCK_COMMANDS):
            if command or own.strip():
                sections.append(HeaderSection(command, own, comment, start - 1))
            command, start = next_command, next_start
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
            first_item = first_item or _ITEM.search(text, 0, line.start())
            over = not first_item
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
    shorter, longer = sorted((text.rstrip(".:").lower() for text in descriptions), key=len)
    if shorter in longer:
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
        lines += [own[0].with_text(""), *(own[1:] if section.command else own)]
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
    matches = list(filter(None, map(_VALUE.fullmatch, entries)))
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
    in_brackets = _IN_BRACKETS.fullmatch(text)
    return in_brackets[1] if in_brackets else text
