"""The spec of an existing C test: its header, its steps and the conditions that they are under."""

import re
import textwrap
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from itertools import dropwhile, pairwise, takewhile

from msgspec.structs import replace

from scenario.languages.c.conditions import conditions_of, notes_on_conditions
from scenario.languages.c.doxygen import ListItem, items_of
from scenario.languages.c.file import CFile
from scenario.languages.c.header import (
    Header,
    HeaderParameter,
    HeaderSection,
    described_values,
    merged,
    one_paragraph,
    scenario_sections,
)
from scenario.languages.c.lexer import Code
from scenario.languages.c.parameters import (
    parameter_doc_drift,
    unlisted,
    used_parameters,
)
from scenario.languages.c.spelling import decoded, title_of, unspell
from scenario.languages.c.steps import trail_of
from scenario.languages.interface import Outline
from scenario.spec.model import Note, Parameter, Row, Spec, collapse, nest

# Commands about the file or about doxygen's pages, and not about what the test does.
_OF_THE_FILE = frozenset(
    (
        "addtogroup",
        "author",
        "authors",
        "copyright",
        "date",
        "endpage",
        "file",
        "grouporder",
        "ingroup",
        "run_name",
    )
)
_UNTITLED = ("", "brief", "short", "details", "note", "remark", "remarks", "objective", "{", "}")
_LEGAL = re.compile(r"(?i)copyright\W*(?:c\W+)?\d{4}|(?:©|\(c\)).*\d{4}|SPDX-License|\$Id")

_IN_A_LIST = re.compile(r" |- |\d+\. ")
_SENTENCE_END = re.compile(r"(?<=[.!?]) (?=[A-Z])")
_NO_MARKS = str.maketrans("", "", "`*")

_TABLE = re.compile(r"\s*(?:[@\\]table_start|<table\b|\|)")
_ROW = re.compile(r"[@\\]row_start|<tr\b[^>]*>")
_CELL = re.compile(r"[@\\]entry_start|<t[dh]\b[^>]*>")
_END_TAG = re.compile(r"</(?:t[dhr]|table|thead|tbody)>|<tbody>")
_DASHES = re.compile(r"[\s|:-]+")
_PRE = re.compile(r"</?pre>|@[bcp] ")


def described(file: CFile, outline: Outline, values: Mapping[str, str]) -> Spec:
    """Give all that a test says of itself, with every text as markdown."""
    header, name = file.header, file.path.stem
    notes = _header_notes(header)
    summary, objective, type_ = (
        unspell(field.text) if field else ""
        for field in (header.summary, header.objective, header.type)
    )
    summary = summary or _take_paragraph(notes, ("brief", "short")) or name
    objective = (
        objective
        or _take_paragraph(notes, ("", "details"), unless=summary)
        or _take_paragraph(notes, ("brief", "short"), unless=summary)
    )
    return Spec(
        name,
        summary,
        file.path,
        objective=objective or f"Run {name}.",
        type=type_,
        notes=tuple(_without_repeats([note for _, note in notes], (summary, objective))),
        parameters=tuple(parameter.as_markdown for parameter in _parameters(file)),
        steps=nest(_steps(file.code, outline, values)),
        group=header.group.text if header.group else "",
    )


def objective_list_of(header: Header) -> str:
    """Give the list under `@objective` as markdown, with a line for each item."""
    notes = takewhile(_is_in_a_list, (note for _, note in _header_notes(header)))
    return "\n".join(note.text for note in notes)


def _is_in_a_list(note: Note) -> bool:
    return note.kind == "prose" and _IN_A_LIST.match(note.text) is not None


def _without_repeats(notes: list[Note], fields: Iterable[str]) -> Iterator[Note]:
    """Take from each paragraph the opening sentences that a field or an earlier one has."""
    said = {_gist(sentence) for text in fields for sentence in _SENTENCE_END.split(text)}
    for note, following in pairwise([*notes, Note("")]):
        if note.kind != "prose" or _is_in_a_list(note) or _is_in_a_list(following):
            yield note
            continue
        sentences = _SENTENCE_END.split(note.text)
        new = list(dropwhile(lambda one: _gist(one) in said and one[-1] != ":", sentences))
        said.update(map(_gist, sentences))
        if new:
            yield Note(" ".join(new))


def _gist(sentence: str) -> str:
    return sentence.translate(_NO_MARKS).rstrip(".").lower()


def with_parameters_of_code(file: CFile, spec: Spec) -> Spec:
    """Give a spec with each parameter as its TEST_PARAM_DOC has it, and any that it lacks."""
    imported = {one.name: one.as_markdown for one in _parameters(file)}
    in_header = {one.name for one in file.header.parameters}
    own = {one.name: one for one in spec.parameters}
    for name in file.parameter_docs:
        if (
            name in own
            and name not in in_header
            and any(parameter_doc_drift(file, own[name], spec))
        ):
            own[name] = imported[name]
    lacked = (imported.get(name, Parameter(name)) for name in unlisted(used_parameters(file), own))
    return spec._replace(parameters=(*own.values(), *lacked))


def _take_paragraph(
    notes: list[tuple[str, Note]], commands: tuple[str, ...], unless: str = ""
) -> str:
    """Take the first plain paragraph of some commands out of the notes, and give its text.

    One that says the same as `unless` is passed over.
    """
    for index, (command, note) in enumerate(notes):
        if _gist(note.text) == _gist(unless):
            continue
        if command in commands and note.kind == "prose" and re.match(r"\D.*[^:]$", note.text):
            if note.text.startswith(("- ", " ")):
                break
            del notes[index]
            return note.text
    return ""


def _header_notes(header: Header) -> list[tuple[str, Note]]:
    """Give what the sections say beyond the fields and steps, each note with its command."""
    fields = (header.page, header.objective, header.type, header.group)
    filled = {id(field.section) for field in fields if field}
    listing = set(map(id, scenario_sections(header)))
    notes: list[tuple[str, Note]] = []
    # What goes on from the objective stays right under it.
    for section in sorted(header.sections, key=lambda one: one.command != "objective"):
        is_field = id(section) in filled or section.command in _OF_THE_FILE
        said = one_paragraph(section.text)
        if section.command == "param" or said == "" or (is_field and said):
            continue
        title, items = _titled(section, is_field)
        if id(section) in listing:
            title, items = "", [*_paragraphs(title, section), *(i for i in items if not i.marker)]
        own = (note for note in _titled_notes(items, title) if not _LEGAL.search(note.text))
        notes += ((section.command, note) for note in own)
    return notes


def _titled(section: HeaderSection, is_field: bool) -> tuple[str, list[ListItem]]:
    """Give a section's title, and its blocks less any that fills a field."""
    if section.command == "par":
        title = section.title.partition(":")[2] if section.is_scenario else section.title
        items = items_of(section.lines[1:])
        return title.strip(" :"), items
    items = items_of(section.lines)
    if is_field:
        return "", items[1:] if section.opening() else items
    return "" if section.command in _UNTITLED else title_of(section.command), items


def _paragraphs(title: str, section: HeaderSection) -> list[ListItem]:
    """Give the title of a part of the scenario as a paragraph, since steps have no titles."""
    return [ListItem([section.lines[0].with_text(title)])] if title else []


def _parameters(file: CFile) -> Iterable[HeaderParameter]:
    """List those of the header, those of TEST_PARAM_DOC, and any others that the code fetches."""
    found = {parameter.name: parameter for parameter in file.header.parameters}
    for name in file.parameter_docs:
        with suppress(ValueError):
            text, values = described_values([name, *file.parameter_doc_lines(name)])
            new = HeaderParameter(name, text.partition(" ")[2], values, ())
            found[name] = merged(found[name], new) if name in found else new
    for name in unlisted(file.fetched, found):
        found[name] = HeaderParameter(name, "", (), ())
    return found.values()


def taken_with(file: CFile, values: Mapping[str, str]) -> Outline:
    """Give the outline less the steps that some values of parameters rule out."""
    outline, rows = file.steps.outline, list[Row]()
    if not values:
        return outline
    conditions = conditions_of(file.code, [*map(trail_of, outline.rows)])
    for row, own in zip(outline.rows, conditions, strict=True):
        if all(condition.holds(values) is not False for condition in own):
            rows.append(replace(row, depth=min(row.depth, rows[-1].depth + 1 if rows else 1)))
    return replace(outline, rows=tuple(rows), other_readings=())


def _steps(code: Code, outline: Outline, values: Mapping[str, str]) -> Iterator[Row]:
    """Give the rows in markdown, each with a note of the conditions that the values leave open."""
    rows = outline.rows
    conditions = conditions_of(code, [*map(trail_of, rows)])
    undecided = ([one for one in own if not one.holds(values)] for own in conditions)
    for row, sentence in zip(rows, notes_on_conditions(rows, undecided), strict=True):
        notes = (note for note in (*map(_markdown_note, row.notes), Note(sentence)) if note.text)
        yield Row(outline.unspell(row.text), row.depth, row.line, tuple(notes))


def _titled_notes(items: list[ListItem], title: str) -> list[Note]:
    """Turn blocks into notes. A title opens the first, or stands above a list or some code."""
    notes = [note for note in _item_notes(items) if note.text]
    if not title:
        return notes
    if not notes:
        return [Note(unspell(title))]
    if items[0].marker or items[0].verbatim:
        return [Note(f"{unspell(title)}:"), *notes]
    return [Note(f"{unspell(title)}: {notes[0].text}".rstrip()), *notes[1:]]


def _item_notes(items: list[ListItem]) -> Iterator[Note]:
    """Give a list item as a note that opens with its indent and its marker."""
    pending = [(iter(items), "", 0)]
    while pending:
        remaining, indent, number = pending.pop()
        item = next(remaining, None)
        if item is None:
            continue
        numbered = item.marker == "-#" or item.marker[:1].isdigit()
        pending.append((remaining, indent, number + 1 if numbered else 0))
        note = _markdown_note(item.as_note())
        if item.marker:
            marker = f"{number + 1}. " if numbered else "- "
            yield Note(indent + marker + note.text if note.text else "")
            pending.append((iter(item.children), indent + " " * len(marker), 0))
        elif note.text and note.kind == "prose":
            yield Note(indent + note.text)
        else:
            yield note


def _markdown_note(note: Note) -> Note:
    """Convert one block. Its text is empty if it only served doxygen's layout."""
    if note.kind != "verbatim":
        return Note(unspell(note.text))
    table = _table(note.text) if _TABLE.match(note.text) else ""
    if table:
        return Note(table, "verbatim")
    text = note.text
    if "<pre>" in text or text.strip() == "&nbsp;":
        text = textwrap.dedent(decoded(_PRE.sub("", text))).strip("\n").rstrip()
    return Note(text, "verbatim")


def _table(text: str) -> str:
    """Lay a table out as GitHub's markdown has it, with its first row as the heading."""
    if text.lstrip().startswith("|"):
        lines = (line.strip() for line in text.split("\n") if not _DASHES.fullmatch(line))
        rows = [re.split(r"(?<!\\)\|", line[1:-1]) for line in lines]
    else:
        rows = [_CELL.split(row)[1:] for row in _ROW.split(_END_TAG.sub(" ", text))[1:]]
    cells = [[unspell(collapse(cell)).replace("|", "\\|") for cell in row] for row in rows if row]
    if not cells:
        return ""
    width = max(map(len, cells))
    cells.insert(1, ["---"] * width)
    return "\n".join(f"| {' | '.join(row + [''] * (width - len(row)))} |" for row in cells)
