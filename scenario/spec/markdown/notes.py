"""Blocks that describe a test or a step, as notes."""

import re

from scenario.core.patterns import regex
from scenario.spec.markdown.blocks import Block, Document
from scenario.spec.model import Note, collapse

IMPL_TAG = regex(r"\A[*_]*impl[*_]*:[*_]*\s*", re.IGNORECASE)
# Formatters may escape the brackets of an alert, or join its first two lines.
ALERT = regex(r"(?i)\\?\[!(?P<kind>note|tip|important|warning|caution)\\?\]\s*")


def notes_of(block: Block, document: Document) -> list[Note]:
    """Turn a block into notes. A quote is advice, unless it is one of GitHub's alerts."""
    if block.kind in ("paragraph", "heading"):
        return [Note(collapse(block.text), "prose", block.line)]
    if block.kind == "quote":
        notes = [note for child in block.children for note in notes_of(child, document)]
        if notes and (alert := ALERT.match(notes[0].text)):
            return _alert_notes(alert, notes)
        return [advice for advice in map(_as_advice, notes) if advice.text]
    if block.kind == "hr" or block.is_comment:
        return []
    text = block.text if block.kind in ("fence", "code") else _dedented(document.source(block))
    return [Note(text.rstrip().lstrip("\n"), "verbatim", block.line)] if text.strip() else []


def is_advice(block: Block) -> bool:
    return block.kind == "quote" and not (block.children and ALERT.match(block.children[0].text))


def advice_in(blocks: list[Block], document: Document) -> list[Note]:
    """Give the notes of the quotes that are advice, at any depth of some blocks."""
    notes: list[Note] = []
    for block in blocks:
        if block.kind == "quote" and is_advice(block):
            notes += notes_of(block, document)
        elif block.children:
            notes += advice_in(block.children, document)
    return notes


def _alert_notes(alert: re.Match[str], notes: list[Note]) -> list[Note]:
    """Put an alert's kind in front of its first words, as in `Warning: It reboots.`"""
    first, *rest = notes
    opening = first.text[alert.end() :]
    if not opening and rest and rest[0].kind == "prose":
        opening = rest.pop(0).text
    return [first._replace(text=f"{alert['kind'].capitalize()}: {opening}".rstrip()), *rest]


def _as_advice(note: Note) -> Note:
    if note.kind == "verbatim":
        return note
    return Note(IMPL_TAG.sub("", note.text), "advice", note.line)


def _dedented(lines: list[str]) -> str:
    """Join lines, less the indent and the quote marks that all of them have."""
    lines = [line.expandtabs(4) for line in lines]
    margins = (len(line) - len(line.lstrip(" >")) for line in lines if line.lstrip(" >"))
    width = min(margins, default=0)
    return "\n".join(line[width:].rstrip() for line in lines)
