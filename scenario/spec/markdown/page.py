"""Reading a markdown file: its title, its front matter, its tests and its links to more tests."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from scenario.core.characters import blame_odd_space
from scenario.core.findings import Finding
from scenario.core.patterns import regex
from scenario.spec.markdown.blocks import Block, Document, parse_blocks
from scenario.spec.markdown.misplaced_tests import (
    MisplacedTest,
    headings_inside_blocks,
    link_like_a_test,
    section_like_a_test,
    steps_after_their_test,
    unclosed_blocks,
)
from scenario.spec.markdown.section import read_section
from scenario.spec.markdown.syntax import (
    TEST_HEADING,
    PageLink,
    is_steps_label,
    label_of,
    link_of,
    split_at_labels,
)
from scenario.spec.model import Label, Spec, collapse

_FAILED_HEADING = regex(r"\s*##+[\s\u200b]*\w|#\s*\w+:")  # it is a paragraph to markdown
_BEFORE_A_SPACE = r"^[ \t>]*+(?:#++(?: \w++:?)?|[-*+]|\d++[.)])?"  # where it must be a plain one


class Page(NamedTuple):
    """What one markdown file holds."""

    title: str  # the text of the first-level heading that opens it
    title_line: int
    group: str
    targets: Label | None  # of a package
    language: str
    language_line: int
    tests: list[Spec | PageLink]  # in document order
    misplaced_tests: list[MisplacedTest]
    findings: list[Finding]
    lines: list[str]


def parse_page(text: str, path: Path, test_level: int) -> Page:
    """Parse a file's text, and find its tests."""
    return page_of(parse_blocks(text, path), test_level)


def page_of(document: Document, test_level: int) -> Page:
    """Find a document's tests, whose headings are at level 2 in package.md and at 1 elsewhere."""
    findings = list(unclosed_blocks(document))
    language, language_line = _language(document, findings)
    blocks = _with_labels_apart(document.blocks)
    links: list[PageLink] = []
    if "](" in document.text:
        blocks, links = _take_links(blocks)
    tests: list[Spec | PageLink] = [link for link in links if link.delegates]
    misplaced = [link_like_a_test(link) for link in links if not link.delegates]
    misplaced += headings_inside_blocks(document)

    test_above = ""  # the name of the section before, if that is a test
    for head, *body in _sections(blocks, test_level):
        if heading := _test_heading(head, test_level):
            name, summary = heading["name"].replace("\\", ""), collapse(heading["summary"])
            spec = Spec(name, summary, document.path, head.line, language=language)
            spec, faults = read_section(spec, body, document)
            tests.append(spec)
            findings += faults
            test_above = name
            continue
        near_miss = section_like_a_test(head, body, test_level)
        near_miss = near_miss or steps_after_their_test(test_above, body, document)
        if near_miss:
            misplaced.append(near_miss)
        test_above = ""

    title, title_line = _title(blocks)
    group = _package_label(blocks, "group")
    return Page(
        title=title,
        title_line=title_line,
        group="".join(group.items).strip("`") if group else "",
        targets=_package_label(blocks, "targets"),
        language=language,
        language_line=language_line,
        tests=sorted(tests, key=lambda test: test.line),
        misplaced_tests=misplaced,
        findings=findings,
        lines=document.lines,
    )


def with_odd_space_named(finding: Finding, lines: Sequence[str]) -> Finding:
    """Add to a finding the unusual space that keeps its line from being a heading or an item."""
    end = finding.line + 1
    if finding.rule == "test-incomplete":  # the cause may be anywhere in the test
        while end <= len(lines) and not lines[end - 1].startswith("#"):
            end += 1
    return blame_odd_space(finding, lines, range(finding.line, end), _BEFORE_A_SPACE)


def _language(document: Document, findings: list[Finding]) -> tuple[str, int]:
    """Read `language`, the one key of front matter that is ours. Gives its line too, or else 0."""
    matter = document.blocks[0] if document.blocks else None
    if not matter or matter.kind != "front_matter" or "language" not in matter.text.lower():
        return "", 0
    from yaml import MappingNode, ScalarNode, YAMLError

    from scenario.core.yaml_nodes import compose, line_of

    try:
        root = compose("\n" + matter.text, document.path)  # so that its lines are the file's
    except YAMLError:
        findings.append(Finding("front-matter", "the front matter is not YAML", document.path))
        return "", 0
    if isinstance(root, MappingNode):
        for key, value in root.value:
            if isinstance(key, ScalarNode) and key.value.lower() == "language":
                return value.value.lower() if isinstance(value, ScalarNode) else "", line_of(key)
    return "", 0


def _with_labels_apart(blocks: list[Block]) -> list[Block]:
    """Cut each paragraph at the lines that are labels, and leave out the front matter."""
    apart: list[Block] = []
    for block in blocks:
        if block.kind == "paragraph" and "\n" in block.text and ":" in block.text:
            apart += split_at_labels(block)
        elif block.kind != "front_matter":
            apart.append(block)
    return apart


def _take_links(blocks: list[Block]) -> tuple[list[Block], list[PageLink]]:
    """Give the blocks less the items that delegate a test, and every link that opens an item."""
    kept: list[Block] = []
    links: list[PageLink] = []
    for block in blocks:
        if block.kind != "list":
            kept.append(block)
            continue
        items = []
        for item in block.children:
            link = link_of(item)
            if link:
                links.append(link)
            if not (link and link.delegates):
                items.append(item)
        if items:
            kept.append(replace(block, children=items))
    return kept, links


def _sections(blocks: list[Block], test_level: int) -> list[list[Block]]:
    """Cut at the tests' headings, and at near misses so that their steps join no other test."""
    sections: list[list[Block]] = []
    awaits_steps = False
    for block in blocks:
        is_high_heading = 0 < block.level <= test_level
        if not sections or is_high_heading or (not awaits_steps and _is_near_miss(block)):
            sections.append([])
            awaits_steps = _test_heading(block, test_level) is not None
        elif awaits_steps and is_steps_label(block):
            awaits_steps = False
        sections[-1].append(block)
    return sections


def _is_near_miss(block: Block) -> bool:
    """Tell whether a block looks like a test's heading."""
    if block.kind == "heading":
        return TEST_HEADING.fullmatch(block.text) is not None and not label_of(block.text).name
    return block.kind == "paragraph" and _FAILED_HEADING.match(block.text) is not None


def _test_heading(block: Block, test_level: int) -> re.Match[str] | None:
    return TEST_HEADING.fullmatch(block.text) if block.level == test_level else None


def _title(blocks: list[Block]) -> tuple[str, int]:
    first = next((block for block in blocks if block.kind == "heading"), None)
    return (collapse(first.text), first.line) if first and first.level == 1 else ("", 1)


def _package_label(blocks: list[Block], name: str) -> Label | None:
    """Read a label that stands above a package's tests: its text, or else the list under it."""
    for block, following in zip(blocks, [*blocks[1:], None], strict=False):
        if block.level == 2:
            break
        if block.kind == "paragraph" and (label := label_of(block.text)).name == name:
            listed = following.children if following and following.kind == "list" else []
            items = (item.children[0].text for item in listed if item.children)
            return Label(name, (label.text,) if label.text else tuple(items), block.line)
    return None
