"""A suite's markdown as the site's HTML: with links that lead to its pages, and less all advice."""

import mimetypes
import os
import re
from base64 import b64encode
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote

from markdown_it.token import Token
from markupsafe import Markup

from scenario.core.files import exists, read_bytes, read_text
from scenario.core.findings import Refusal
from scenario.reports.pages import markdown
from scenario.reports.pages.markdown import Surroundings
from scenario.spec.markdown.blocks import Block, parse_blocks
from scenario.spec.markdown.notes import ALERT, IMPL_TAG, is_advice
from scenario.spec.markdown.syntax import label_in, link_of
from scenario.spec.model import Label, Note, Parameter, Row, Spec, flatten

Pages = Mapping[tuple[str, str], str]  # by a file's path and a heading's anchor in it

_TARGETS = re.compile(r"(?im)^\W*targets[*_ ]*:[^`\n]*$")


def address(page: str, from_page: str = "") -> str:
    """The relative URL of one page on another, or by default from the site's top."""
    return "../" * from_page.count("/") + quote(page, errors="surrogateescape")


class Links(Surroundings):
    """The links of one file, as seen from one page. Only the suite's own pictures are shown."""

    def __init__(
        self, root: Path, pages: Pages, source: Path, page: str, references: dict[str, Any]
    ) -> None:
        self._root, self._pages, self._source, self._page = root, pages, source, page
        self.references = references

    def link(self, target: str) -> str:
        if re.match(r"(?i)(https?|ftp|mailto):", target):
            return target
        file, _, anchor = target.partition("#")
        path = os.path.normpath(self._source.parent / unquote(file) if file else self._source)
        page = self._pages.get((path, unquote(anchor))) or self._pages.get((path, ""))
        return address(page, self._page) if page else ""

    def image(self, target: str) -> str:
        kind, _ = mimetypes.guess_type(target)
        with suppress(Refusal, ValueError):
            path = Path(os.path.realpath(self._source.parent / unquote(target)))
            if kind and kind.startswith("image/") and path.is_relative_to(self._root):
                return f"data:{kind};base64,{b64encode(read_bytes(path)).decode()}"
        return ""


class Prose:
    """One markdown file. One that is not there has no prose."""

    def __init__(self, path: Path) -> None:
        is_markdown = path.suffix.lower() == ".md" and exists(path)
        self._document = parse_blocks(read_text(path) if is_markdown else "", path)
        self._blocks = [one for one in self._document.blocks if one.kind != "front_matter"]
        self._kind_by_line = dict(_public_blocks(self._blocks))

    @cached_property
    def references(self) -> dict[str, Any]:
        """The targets of the links that are written as `[text][label]`."""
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
                if any(block.kind != "heading" for block in blocks):
                    kept += blocks
        return _html(self._source(kept), around, quotes_are_advice=False)

    def afterword(self, spec: Spec, around: Surroundings) -> Markup:
        """What stands under further headings, after all else of a test."""
        parts: list[Row | Note | Parameter | Label] = [*flatten(spec.steps), *spec.notes]
        parts += (*spec.parameters, *spec.labels)
        last = max((part.line for part in parts), default=spec.line)
        level = 2 if spec.path.name == "package.md" else 1
        kept: list[Block] = []
        first = bisect_right(self._blocks, last, key=lambda block: block.line)
        for at in range(first, len(self._blocks)):
            block = self._blocks[at]
            if block.kind == "heading" and block.level <= level:
                break
            if kept or block.kind == "heading":
                kept.append(block)
        return _html(self._source(kept), around)

    def _note(self, note: Note, around: Surroundings) -> Markup:
        if note.kind == "prose":
            return Markup("<p>{}</p>\n").format(markdown.inline(note.text, around))
        if note.kind == "advice" or note.line not in self._kind_by_line:
            return Markup()
        if self._kind_by_line[note.line] in ("fence", "code"):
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
        items = [item for item in block.children if not _links_to_a_test(item)]
        return [block] if len(items) == len(block.children) else items
    is_title = block.kind == "heading" and block.level == 1
    label, _ = label_in(block)
    return [] if is_title or block.is_comment or label == "group" else [block]


def _links_to_a_test(item: Block) -> bool:
    link = link_of(item)
    return link is not None and link.delegates


def less_advice(text: str, quotes_are_advice: bool = True) -> str:
    """A text of a case file, less the lines of its quotes that are advice."""
    if not re.search(r"(?m)^[-+*\d.)\s]*>", text):
        return text
    tokens = markdown.parser().parse(text)
    kept = {id(token) for token in _without_advice(tokens, quotes_are_advice)}
    hidden: set[int] = set()
    for token in tokens:
        if token.map and id(token) not in kept:
            hidden.update(range(*token.map))
    lines = re.split(r"\r\n?|\n", text)
    return "\n".join(line for number, line in enumerate(lines) if number not in hidden).strip()


def _with_plain_stars(text: str) -> str:
    """Keep the stars of `Targets: CCC/*, ICCE/*`, which markdown would take for emphasis."""
    return _TARGETS.sub(lambda line: re.sub(r"(?<=/)\*|(?<!\\)\*(?=/)", r"\\*", line[0]), text)


def _html(text: str, around: Surroundings, quotes_are_advice: bool = True) -> Markup:
    if not text:
        return Markup()
    parser, environment = markdown.parser(), markdown.environment(around)
    parsed = parser.parse(_with_plain_stars(text), environment)
    tokens = list(_without_advice(parsed, quotes_are_advice))
    return Markup(parser.renderer.render(tokens, parser.options, environment))


def _without_advice(tokens: Sequence[Token], quotes_are_advice: bool) -> Iterator[Token]:
    """Drop the quotes that are advice, and put a title on those that are GitHub's alerts."""
    dropping_to = None  # the level of the quote that is being dropped
    for at, token in enumerate(tokens):
        if dropping_to is None and token.type == "blockquote_open":
            opening = tokens[min(at + 2, len(tokens) - 1)]
            if ALERT.match(opening.content) and opening.children:
                first = opening.children[0]
                first.content = re.sub(r"^\[!(\w+)]", _as_title, first.content)
            elif quotes_are_advice or IMPL_TAG.match(opening.content):
                dropping_to = token.level
        if dropping_to is None:
            yield token
        elif token.type == "blockquote_close" and token.level == dropping_to:
            dropping_to = None


def _as_title(alert: re.Match[str]) -> str:
    return f"{alert[1].title()}:"
