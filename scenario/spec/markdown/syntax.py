"""The few line shapes that mean something in the dialect."""

import re
from functools import lru_cache
from typing import NamedTuple

from scenario.spec.markdown.blocks import Block, Document
from scenario.spec.model import TEST_NAME, collapse

LIST_LABELS = ("steps", "parameters")
NOTE_LABELS = ("id", "preconditions", "acceptance", "category", "priority", "status", "suites")

TEST_HEADING = re.compile(rf"({TEST_NAME}):\s+(\S.*)", re.DOTALL)
ITEM_MARKER = re.compile(r"([ \t]*)(?:(\d{1,9})([.)])|([-*+]))([ \t]+|$)")
_LABEL = re.compile(
    rf"([*_]{{0,3}})({'|'.join((*LIST_LABELS, *NOTE_LABELS, 'type', 'group'))}|suite(?=[*_ ]*:))"
    r"(?:\s*:\1\s*(.*)|\1\s*:\s*(.*)|\1\s*)",
    re.IGNORECASE | re.DOTALL | re.ASCII,
)
_LINK = re.compile(r"\[`?([^\[\]`]+)`?\]\(\s*<?([^\s<>():#]+\.(?i:md))>?(?:\s+\"[^\"]*\")?\s*\)")


class Link(NamedTuple):
    name: str
    target: str
    line: int
    delegates: bool  # or it only comes near to that form


@lru_cache(maxsize=256)  # each block is asked several times, and labels recur
def label_of(text: str) -> tuple[str, str]:
    """The label that a paragraph or heading opens with, and the text after it; else two blanks."""
    if match := _LABEL.fullmatch(text):
        name, rest = match[2].lower(), collapse(match[3] or match[4] or "")
        if not (rest and name in LIST_LABELS):
            return "suites" if name == "suite" else name, rest
    return "", ""


def is_steps_label(block: Block) -> bool:
    return block.kind in ("paragraph", "heading") and label_of(block.text)[0] == "steps"


def number_of(block: Block, document: Document) -> int:
    """The number that a list or an item starts with; 0 for a bullet."""
    marker = ITEM_MARKER.match(document.lines[block.line - 1])
    return int(marker[2] or 0) if marker else 0


def link_of(item: Block) -> Link | None:
    """The link to a markdown file that a list item opens with."""
    text = item.children[0].text if item.children and item.children[0].kind == "paragraph" else ""
    match = _LINK.match(text)
    if not match or match[2].rpartition("/")[2] == "package.md":
        return None
    exact = match.end() == len(text) and re.fullmatch(TEST_NAME, match[1]) is not None
    return Link(match[1], match[2], item.line, exact)


def opens_with_label(line: str) -> bool:
    """Inside a paragraph a label needs its capital and colon: wrapped prose may end in "steps:"."""
    return ":" in line and line.lstrip("*_")[:1].isupper() and bool(label_of(line)[0])


def split_at_labels(paragraph: Block) -> list[Block]:
    """People leave out the blank line before a label, and mean a new paragraph."""
    lines = paragraph.text.split("\n")
    starts = [0, *(n for n in range(1, len(lines)) if opens_with_label(lines[n].strip()))]
    return [
        paragraph._replace(
            line=paragraph.line + start,
            last_line=paragraph.line + end - 1,
            text="\n".join(lines[start:end]).strip(),
        )
        for start, end in zip(starts, [*starts[1:], len(lines)], strict=True)
    ]
