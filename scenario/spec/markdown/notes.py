"""Blocks that describe a test or a step, as notes."""

import re
from collections.abc import Iterator

from scenario.core.patterns import regex
from scenario.spec.markdown.tree import Block, Document
from scenario.spec.model import Note, collapse

IMPL_TAG = regex(r"\A[*_]*impl[*_]*:[*_]*\s*", re.IGNORECASE)
# Formatters may escape the brackets of an alert, or join its first two lines.
ALERT = regex(r"(?i)\\?\[!(note|tip|important|warning|caution)\\?\]\s*")


def notes_of(block: Block, document: Document) -> list[Note]:
    """The notes that a block makes. A quote is advice, unless it is one of GitHub's alerts."""
    if block.kind in ("paragraph", "heading"):
        return [Note(collapse(block.text), "prose", block.line)]
    if block.kind == "quote":
        notes = [note for child in block.children for note in notes_of(child, document)]
        if notes and (alert := ALERT.match(notes[0].text)):
            return _titled(alert[1].capitalize(), notes[0].text[alert.end() :], notes)
        return [advice for advice in map(_as_advice, notes) if advice.text]
    if block.kind == "hr" or block.is_comment:
        return []
    text = block.text if block.kind in ("fence", "code") else _dedented(document.source(block))
    return [Note(text.rstrip().lstrip("\n"), "verbatim", block.line)] if text.strip() else []


def is_advice(block: Block) -> bool:
    return block.kind == "quote" and not (block.children and ALERT.match(block.children[0].text))


def advice_in(blocks: list[Block], document: Document) -> Iterator[Note]:
    """The notes of the quotes that are advice, at any depth of some blocks."""
    for block in blocks:
        yield from (
            notes_of(block, document) if is_advice(block) else advice_in(block.children, document)
        )


def _titled(title: str, opening: str, notes: list[Note]) -> list[Note]:
    """An alert's notes, with its kind in front of its first words."""
    rest = notes[1:]
    if not opening and rest and rest[0].kind == "prose":
        opening = rest.pop(0).text
    return [notes[0]._replace(text=f"{title}: {opening}".rstrip()), *rest]


def _as_advice(note: Note) -> Note:
    if note.kind == "verbatim":
        return note
    return Note(IMPL_TAG.sub("", note.text), "advice", note.line)


def _dedented(lines: list[str]) -> str:
    lines = [line.expandtabs(4) for line in lines]
    margins = (len(line) - len(rest) for line in lines if (rest := line.lstrip(" >")))
    width = min(margins, default=0)
    return "\n".join(line[width:].rstrip() for line in lines)
