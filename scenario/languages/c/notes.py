"""The paragraphs, lists, code and tables of a doxygen comment, as markdown notes."""

import re
import textwrap
from collections.abc import Iterator

from scenario.languages.c.doxygen import ListItem
from scenario.languages.c.unspelling import decoded, unspell
from scenario.spec.model import Note, collapse

_TABLE = re.compile(r"\s*(?:[@\\]table_start|<table\b|\|)")
_ROW = re.compile(r"[@\\]row_start|<tr\b[^>]*>")
_CELL = re.compile(r"[@\\]entry_start|<t[dh]\b[^>]*>")
_END_TAG = re.compile(r"</(?:t[dhr]|table|thead|tbody)>|<tbody>")
_DASHES = re.compile(r"[\s|:-]+")
_PRE = re.compile(r"</?pre>|@[bcp] ")


def notes_of(items: list[ListItem], title: str = "") -> Iterator[Note]:
    """Turn blocks into notes. A title opens the first, or stands above a list or some code."""
    notes = [note for note in _notes(items) if note.text]
    if title and notes:
        opens = not (items[0].marker or items[0].verbatim)
        yield Note(f"{unspell(title)}: {notes.pop(0).text if opens else ''}".rstrip())
    elif title:
        yield Note(unspell(title))
    yield from notes


def _notes(items: list[ListItem]) -> Iterator[Note]:
    """Give a list item as a note that opens with its indent and its marker."""
    pending = [(iter(items), "", 0)]
    while pending:
        remaining, indent, number = pending.pop()
        if (item := next(remaining, None)) is None:
            continue
        numbered = item.marker == "-#" or item.marker[:1].isdigit()
        pending.append((remaining, indent, number + 1 if numbered else 0))
        note = markdown_note(item.as_note())
        if item.marker:
            marker = f"{number + 1}. " if numbered else "- "
            yield Note(note.text and indent + marker + note.text)
            pending.append((iter(item.children), indent + " " * len(marker), 0))
        else:
            yield Note(indent + note.text) if note.text and note.kind == "prose" else note


def markdown_note(note: Note) -> Note:
    """Convert one block. Its text is empty if it only served doxygen's layout."""
    if note.kind != "verbatim":
        return Note(unspell(note.text))
    if _TABLE.match(note.text) and (table := _table(note.text)):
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
