"""The notes and the prose of a markdown file as HTML, less its advice to implementers."""

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

from markdown_it.token import Token
from markupsafe import Markup

from scenario.core.files import exists, read_text
from scenario.reports.pages import markdown
from scenario.reports.pages.markdown import Surroundings
from scenario.spec.markdown.blocks import Block, parse_blocks
from scenario.spec.markdown.notes import ALERT, IMPL_TAG, is_advice
from scenario.spec.markdown.syntax import label_in, link_of
from scenario.spec.model import Label, Note, Parameter, Row, Spec, flatten


class Prose:
    """One markdown file. One that is not there has no prose."""

    def __init__(self, path: Path) -> None:
        is_markdown = path.suffix.lower() == ".md" and exists(path)
        self._document = parse_blocks(read_text(path) if is_markdown else "", path)
        self._blocks = [b for b in self._document.blocks if b.kind != "front_matter"]
        self._kinds = dict(_public_blocks(self._blocks))

    @cached_property
    def references(self) -> dict[str, Any]:
        found: dict[str, Any] = {}
        if "]:" in self._document.text:
            markdown.parser().parse(self._document.text, found)
        return dict(found.get("references", {}))

    @cached_property
    def summary(self) -> str:
        """What the first heading says after the name."""
        first = next((block for block in self._blocks if block.kind == "heading"), None)
        return first.text.partition(": ")[2] if first and first.level == 1 else ""

    def notes(self, notes: Iterable[Note], around: Surroundings) -> Markup:
        return Markup().join(self._note(note, around) for note in notes)

    def introduction(self, tests: Iterable[Spec], around: Surroundings) -> Markup:
        """All of a package's file that is no test, no title and no list of tests."""
        openings = {spec.line for spec in tests}
        sections: list[list[Block]] = [[]]
        for block in self._blocks:
            if block.kind == "heading" and block.level <= 2:
                sections.append([])
            sections[-1].append(block)
        kept: list[Block] = []
        for section in sections:
            if section and section[0].line not in openings:
                blocks = [part for block in section for part in _as_prose(block)]
                kept += blocks if any(block.kind != "heading" for block in blocks) else []
        return _html(self._source(kept), around, quotes_are_advice=False)

    def afterword(self, spec: Spec, around: Surroundings) -> Markup:
        """What stands under further headings, after all else of a test."""
        parts: list[Row | Note | Parameter | Label] = [*flatten(spec.steps), *spec.notes]
        parts += (*spec.parameters, *spec.labels)
        last = max((part.line for part in parts), default=spec.line)
        level = 2 if spec.path.name == "package.md" else 1
        kept: list[Block] = []
        for at in range(bisect_right(self._blocks, last, key=lambda b: b.line), len(self._blocks)):
            block = self._blocks[at]
            if block.kind == "heading" and block.level <= level:
                break
            if kept or block.kind == "heading":
                kept.append(block)
        return _html(self._source(kept), around)

    def _note(self, note: Note, around: Surroundings) -> Markup:
        if note.kind == "prose":
            return Markup("<p>{}</p>\n").format(markdown.inline(note.text, around))
        if note.kind == "advice" or note.line not in self._kinds:
            return Markup()
        if self._kinds[note.line] in ("fence", "code"):
            return Markup("<pre><code>{}</code></pre>\n").format(note.text)
        return _html(note.text, around)

    def _source(self, blocks: Iterable[Block]) -> str:
        return "\n\n".join("\n".join(self._document.source(block)).rstrip() for block in blocks)


def _public_blocks(blocks: Sequence[Block]) -> Iterator[tuple[int, str]]:
    """The first line and the kind of each block that is in no advice. An inner one comes later."""
    for block in blocks:
        if not is_advice(block):
            yield block.line, block.kind
            yield from _public_blocks(block.children)


def _as_prose(block: Block) -> list[Block]:
    """A block outside any test, less what only the tool reads."""
    if block.kind == "list":
        items = [item for item in block.children if not ((to := link_of(item)) and to.delegates)]
        return [block] if len(items) == len(block.children) else items
    is_title = block.kind == "heading" and block.level == 1
    return [] if is_title or block.is_comment or label_in(block)[0] == "group" else [block]


def _html(text: str, around: Surroundings, quotes_are_advice: bool = True) -> Markup:
    if not text:
        return Markup()
    parser, environment = markdown.parser(), markdown.environment(around)
    tokens = list(_without_advice(parser.parse(text, environment), quotes_are_advice))
    return Markup(parser.renderer.render(tokens, parser.options, environment))


def _without_advice(tokens: Sequence[Token], quotes_are_advice: bool) -> Iterator[Token]:
    """Drop the quotes that are advice, and put a title on those that are GitHub's alerts."""
    dropping_to = None
    for at, token in enumerate(tokens):
        if dropping_to is None and token.type == "blockquote_open":
            opening = tokens[min(at + 2, len(tokens) - 1)]
            if ALERT.match(opening.content) and opening.children:
                first = opening.children[0]
                first.content = re.sub(r"^\[!(\w+)]", lambda m: f"{m[1].title()}:", first.content)
            elif quotes_are_advice or IMPL_TAG.match(opening.content):
                dropping_to = token.level
        if dropping_to is None:
            yield token
        elif token.type == "blockquote_close" and token.level == dropping_to:
            dropping_to = None
