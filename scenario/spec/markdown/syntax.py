"""The few line shapes that mean something in the dialect."""

import re
from functools import lru_cache
from typing import NamedTuple

from scenario.core.patterns import regex
from scenario.spec.markdown.tree import Block, Document
from scenario.spec.model import TEST_NAME, collapse

LIST_LABELS = ("steps", "parameters")
NOTE_LABELS = (
    "id",
    "preconditions",
    "acceptance",
    "category",
    "priority",
    "status",
    "suites",
    "requirements",
)
_SINGULARS = ("suite", "requirement")

TEST_HEADING = regex(r"((?:[a-z0-9_]|\\_)++):\s+(\S.*)", re.DOTALL)  # formatters escape _
ITEM_MARKER = regex(r"([ \t]*)(?:(\d{1,9})([.)])|([-*+]))([ \t]+|$)")
_LABEL = regex(
    rf"([*_]{{0,3}})({'|'.join((*LIST_LABELS, *NOTE_LABELS, 'type', 'group'))}"
    rf"|(?:{'|'.join(_SINGULARS)})(?=[*_ ]*:))"
    r"(?:\s*:\1\s*(.*)|\1\s*:\s*(.*)|\1\s*)",
    re.IGNORECASE | re.DOTALL | re.ASCII,
)
_CAPTION = regex(r"[*_]*\w.{0,70}:[*_]*|(\*\*|__)\w[^*]{0,70}\1|(?i:expected\b[\w ()]{0,30})")
_LINK = regex(r"\[`?([^\[\]`]+)`?\]\(\s*<?([^\s<>():#]+\.(?i:md))>?(?:\s+\"[^\"]*\")?\s*\)")


class PageLink(NamedTuple):
    """A list item that opens with a link to another markdown file."""

    name: str
    target: str
    line: int
    delegates: bool  # or it only comes near to that form


@lru_cache(maxsize=256)  # each block is asked several times, and labels recur
def label_of(text: str) -> tuple[str, str]:
    """The label that a text opens with, and the text after it; else two blanks."""
    if match := _LABEL.fullmatch(text.replace("\xa0", " ")):
        name, rest = match[2].lower(), collapse(match[3] or match[4] or "")
        if not (rest and name in LIST_LABELS):
            return f"{name}s" if name in _SINGULARS else name, rest
    return "", ""


def label_in(block: Block) -> tuple[str, str]:
    """The label that a block opens with, and the text after it; else two blanks."""
    return label_of(block.text) if block.kind in ("paragraph", "heading") else ("", "")


def is_steps_label(block: Block) -> bool:
    return label_in(block)[0] == "steps"


def is_caption(block: Block) -> bool:
    """Whether a block is an author's own label for what follows, such as `Expected results:`."""
    if block.kind not in ("paragraph", "heading") or not _CAPTION.fullmatch(block.text):
        return False
    return not (label_of(block.text)[0] or re.search(r"(?i)\bsteps\b", block.text))


def number_of(block: Block, document: Document) -> int:
    """The number that a list or an item starts with; 0 for a bullet."""
    marker = ITEM_MARKER.match(document.lines[block.line - 1])
    return int(marker[2] or 0) if marker else 0


def link_of(item: Block) -> PageLink | None:
    """The link to a markdown file that a list item opens with."""
    text = item.children[0].text if item.children and item.children[0].kind == "paragraph" else ""
    match = _LINK.match(text := text.replace("\\_", "_"))
    if not match or match[2].rpartition("/")[2] == "package.md":
        return None
    exact = match.end() == len(text) and re.fullmatch(TEST_NAME, match[1]) is not None
    return PageLink(match[1], match[2], item.line, exact)


def opens_with_label(line: str) -> bool:
    """Whether a line inside a paragraph is a label.

    It needs its capital and its colon, since wrapped prose may well end in "steps:".
    """
    return ":" in line and line.lstrip("*_")[:1].isupper() and bool(label_of(line)[0])


def split_at_labels(paragraph: Block) -> list[Block]:
    """Cut a paragraph before each line that is a label, as if a blank line stood there."""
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
