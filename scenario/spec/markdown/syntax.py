"""The few line shapes that mean something in the dialect: labels, markers, links and fences."""

import re
from functools import lru_cache
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from scenario.core.patterns import regex
from scenario.spec.markdown.blocks import Block, Document
from scenario.spec.model import TEST_NAME, collapse

WIDTH = 80  # of the lines that are written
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
    "targets",
)
_SINGULARS = ("suite", "requirement")

# Formatters escape the underscores of a name.
TEST_HEADING = regex(r"(?P<name>(?:[a-z0-9_]|\\_)++):\s+(?P<summary>\S.*)", re.DOTALL)
ITEM_MARKER = regex(
    r"(?P<indent>[ \t]*)(?:(?P<number>\d{1,9})(?P<dot>[.)])|(?P<bullet>[-*+]))(?P<space>[ \t]+|$)"
)
_LABEL = regex(
    r"(?P<emphasis>[*_]{0,3})"
    rf"(?P<name>{'|'.join((*LIST_LABELS, *NOTE_LABELS, 'type', 'group'))}"
    rf"|(?:{'|'.join(_SINGULARS)})(?=[*_ ]*:))"
    r"(?:(?:\s*:(?P=emphasis)|(?P=emphasis)\s*:)\s*(?P<text>.*)|(?P=emphasis)\s*)",
    re.IGNORECASE | re.DOTALL | re.ASCII,
)
_CAPTION = regex(r"[*_]*\w.{0,70}:[*_]*|(\*\*|__)\w[^*]{0,70}\1|(?i:expected\b[\w ()]{0,30})")
_LINK = regex(
    r"\[`?(?P<name>[^\[\]`]+)`?\]"
    r"\(\s*<?(?P<target>[^\s<>():#]+\.(?i:md))>?(?:\s+\"[^\"]*\")?\s*\)"
)


class LabelLine(NamedTuple):
    """The label that a text opens with, such as `status`, and the text after its colon."""

    name: str
    text: str

    @property
    def stands_alone(self) -> bool:
        """Whether it has no text, and so is about the blocks that follow it."""
        return bool(self.name) and not self.text


NO_LABEL = LabelLine("", "")


class PageLink(NamedTuple):
    """A list item that opens with a link to another markdown file."""

    name: str
    target: str
    line: int
    delegates: bool  # it is just a test's name as a link, so that file describes the test


def heading_level_in(path: Path) -> int:
    """Give the level of the tests' headings in a file."""
    return 2 if path.name == "package.md" else 1


@lru_cache(maxsize=256)  # each block is asked several times, and labels recur
def label_of(text: str) -> LabelLine:
    """Find the label that a text opens with, or else give NO_LABEL."""
    match = _LABEL.fullmatch(text.replace("\xa0", " "))
    if not match:
        return NO_LABEL
    name, rest = match["name"].lower(), collapse(match["text"] or "")
    if rest and name in LIST_LABELS:
        return NO_LABEL
    return LabelLine(f"{name}s" if name in _SINGULARS else name, rest)


def label_in(block: Block) -> LabelLine:
    """Find the label that a block opens with, or else give NO_LABEL."""
    return label_of(block.text) if block.kind in ("paragraph", "heading") else NO_LABEL


def is_steps_label(block: Block) -> bool:
    return label_in(block).name == "steps"


def opens_with_label(line: str) -> bool:
    """Tell whether a line inside a paragraph is a label.

    It needs its capital and its colon, since wrapped prose may well end in "steps:".
    """
    return ":" in line and line.lstrip("*_")[:1].isupper() and bool(label_of(line).name)


def split_at_labels(paragraph: Block) -> list[Block]:
    """Cut a paragraph before each line that is a label, as if a blank line stood there."""
    lines = paragraph.text.split("\n")
    cuts = [n for n in range(1, len(lines)) if opens_with_label(lines[n].strip())]
    return [
        replace(
            paragraph,
            line=paragraph.line + start,
            last_line=paragraph.line + end - 1,
            text="\n".join(lines[start:end]).strip(),
        )
        for start, end in pairwise([0, *cuts, len(lines)])
    ]


def is_caption(block: Block) -> bool:
    """Tell whether a block is an author's own label for what follows, such as `Expected:`."""
    if block.kind not in ("paragraph", "heading") or not _CAPTION.fullmatch(block.text):
        return False
    return not (label_of(block.text).name or re.search(r"(?i)\bsteps\b", block.text))


def number_of(block: Block, document: Document) -> int:
    """Give the number that a list or an item starts with, or 0 for a bullet."""
    marker = ITEM_MARKER.match(document.lines[block.line - 1])
    return int(marker["number"] or 0) if marker else 0


def link_of(item: Block) -> PageLink | None:
    """Find the link to a markdown file that a list item opens with."""
    if not item.children or item.children[0].kind != "paragraph":
        return None
    text = item.children[0].text.replace("\\_", "_")
    link = _LINK.match(text)
    if not link or link["target"].rpartition("/")[2] == "package.md":
        return None
    delegates = link.end() == len(text) and re.fullmatch(TEST_NAME, link["name"]) is not None
    return PageLink(link["name"], link["target"], item.line, delegates)


def fence_for(text: str, least: int = 3) -> str:
    """Give a run of backticks that is longer than any in the text."""
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", text))])


def code_span(text: str) -> str:
    """Put a text between backticks, so that markdown shows it as it is."""
    if "`" not in text:
        return f"`{text}`"
    fence = fence_for(text, 1)
    return f"{fence} {text} {fence}"
