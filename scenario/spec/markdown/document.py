"""A markdown file as its heading, its tests, its links, and whatever only looks like a test."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from scenario.core.findings import Finding
from scenario.core.patterns import regex
from scenario.spec.markdown.blocks import parse_blocks
from scenario.spec.markdown.front_matter import language_in
from scenario.spec.markdown.section import read_section
from scenario.spec.markdown.strays import (
    Stray,
    buried_strays,
    run_on,
    stray_section,
    unclosed_blocks,
)
from scenario.spec.markdown.syntax import (
    TEST_HEADING,
    PageLink,
    is_steps_label,
    label_of,
    link_of,
    split_at_labels,
)
from scenario.spec.markdown.tree import Block, Document
from scenario.spec.model import Spec, collapse

_FAILED_HEADING = regex(r"\s*##+[\s\u200b]*\w|#\s*\w+:")


class Page(NamedTuple):
    """What one markdown file holds."""

    title: str  # the text of the first-level heading that opens it
    title_line: int
    group: str
    language: str
    language_line: int
    tests: list[Spec | PageLink]  # in document order
    strays: list[Stray]
    findings: list[Finding]
    lines: list[str]


def parse_page(text: str, path: Path, test_level: int) -> Page:
    """Parse a file's text, and find its tests."""
    return page_of(parse_blocks(text, path), test_level)


def page_of(document: Document, test_level: int) -> Page:
    """Find a document's tests, whose headings are at level 2 in package.md and at 1 elsewhere."""
    path = document.path
    findings = list(unclosed_blocks(document))
    language, language_line = language_in(document, findings)
    blocks = list(_with_labels_apart(document.blocks))
    blocks, links = _lift_links(blocks) if "](" in document.text else (blocks, [])
    tests: list[Spec | PageLink] = [link for link in links if link.delegates]
    strays = list(buried_strays(document, links))

    above = ""  # the test right before a section
    for head, *body in _sections(blocks, test_level):
        if opened := _opens_test(head, test_level):
            name = opened[1].replace("\\", "")
            blank = Spec(name, collapse(opened[2]), path, head.line, language=language)
            spec, faults = read_section(blank, body, document)
            tests.append(spec)
            findings += faults
        elif stray := stray_section(head, body, test_level) or run_on(above, body, document):
            strays.append(stray)
        above = name if opened else ""

    first = next((block for block in blocks if block.kind == "heading"), None)
    title, line = (collapse(first.text), first.line) if first and first.level == 1 else ("", 1)
    tests.sort(key=lambda test: test.line)
    return Page(
        title,
        line,
        _group(blocks),
        language,
        language_line,
        tests,
        strays,
        findings,
        document.lines,
    )


def _with_labels_apart(blocks: list[Block]) -> Iterator[Block]:
    for block in blocks:
        if block.kind == "paragraph" and "\n" in block.text and ":" in block.text:
            yield from split_at_labels(block)
        elif block.kind != "front_matter":
            yield block


def _lift_links(blocks: list[Block]) -> tuple[list[Block], list[PageLink]]:
    """The blocks less their delegating items, and every item that opens with a link."""
    kept: list[Block] = []
    links: list[PageLink] = []
    for block in blocks:
        if block.kind == "list" and any(found := [link_of(item) for item in block.children]):
            links += filter(None, found)
            pairs = zip(block.children, found, strict=True)
            items = [item for item, link in pairs if not (link and link.delegates)]
            if not items:
                continue
            block = block._replace(children=items)
        kept.append(block)
    return kept, links


def _sections(blocks: list[Block], test_level: int) -> list[list[Block]]:
    """Cut at the tests' headings, and at near misses so that their steps join no other test."""
    sections: list[list[Block]] = []
    awaits_steps = False
    for block in blocks:
        if block.kind == "heading":
            opens = block.level <= test_level or (not awaits_steps and _is_near_miss(block.text))
        else:
            opens = block.kind == "paragraph" and _FAILED_HEADING.match(block.text) is not None
            opens = opens and not awaits_steps
        if opens or not sections:
            sections.append([])
            awaits_steps = _opens_test(block, test_level) is not None
        elif awaits_steps and is_steps_label(block):
            awaits_steps = False
        sections[-1].append(block)
    return sections


def _is_near_miss(heading: str) -> bool:
    return TEST_HEADING.fullmatch(heading) is not None and not label_of(heading)[0]


def _opens_test(block: Block, test_level: int) -> re.Match[str] | None:
    return TEST_HEADING.fullmatch(block.text) if block.level == test_level else None


def _group(blocks: list[Block]) -> str:
    for block in blocks:
        if block.level == 2:
            break
        if block.kind == "paragraph" and (label := label_of(block.text))[0] == "group":
            return label[1].strip("`")
    return ""
