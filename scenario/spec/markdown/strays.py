"""What looks like a test but is none, so that no test vanishes without a word."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from scenario.core.findings import Finding
from scenario.core.patterns import regex
from scenario.spec.markdown.syntax import TEST_HEADING, PageLink, is_steps_label, number_of
from scenario.spec.markdown.tree import Block, Document
from scenario.spec.model import collapse

_HEADING_LINE = regex(rf"[ \t>]*#{{1,6}}[ \t]+{TEST_HEADING.pattern}")
_NAME_AND_SUMMARY = regex(r"[#\s`*]*[\w-]+[`*]*\s*(?::|\s[-\u2013\u2014])\s*\S")


class Stray(NamedTuple):
    """Something that may have been meant as a test."""

    names: tuple[str, ...]  # the tests that it may be meant as
    line: int
    message: str
    certain: bool  # or worth a word only when one of those tests has an implementation
    mild: bool = False  # it may well be meant, so it is never an error


def stray_section(head: Block, body: list[Block], test_level: int) -> Stray | None:
    """A section that is no test, though it has a test's steps or nearly a test's heading."""
    title = collapse(head.text.partition("\n")[0])
    form = f"a test opens with {'#' * test_level} name: summary, its name of a-z, 0-9 and _"
    if label := next(filter(is_steps_label, [head, *body]), None):
        if head.kind != "heading" and not title.startswith("#"):
            return Stray((), label.line, f"these steps belong to no test; {form}", True)
        message = f'"{title}" has steps on line {label.line} but is not a test; {form}'
        return Stray(_names_in(title), head.line, message, True)
    if head.level != 1 and _NAME_AND_SUMMARY.match(title) and any(b.kind == "list" for b in body):
        return Stray(_names_in(title)[:1], head.line, f'"{title}" is not a test; {form}', False)
    return None


def run_on(test: str, prose: list[Block], document: Document) -> Stray | None:
    """Steps whose numbers go on under the prose heading that ended their test."""
    first = next((block for block in prose if block.kind == "list"), None)
    if test and first and number_of(first, document) > 1:
        message = f"this list counts on from the steps of {test}, but a heading ended that test"
        return Stray((test,), first.line, message, True)
    return None


def buried_strays(document: Document, links: list[PageLink]) -> Iterator[Stray]:
    """Links that do not delegate, and test headings that sit inside another block."""
    for link in links:
        if not link.delegates:
            stem = link.target.rpartition("/")[2][:-3]
            message = f"this link is prose; to delegate a test write only - [{stem}]({stem}.md)"
            yield Stray((*_names_in(link.name)[:1], stem), link.line, message, False)
    headings = {block.line for block in document.blocks if block.kind == "heading"}
    buried = [
        (number, match[1])
        for number, line in enumerate(document.lines, 1)
        if "# " in line and number not in headings and (match := _HEADING_LINE.fullmatch(line))
    ]
    if buried:
        leaves = list(_leaves(document.blocks))
        holders = {number: block for block in leaves for number in _lines(block)}
        for number, name in buried:
            yield _buried_heading(name, number, holders.get(number))


def _buried_heading(name: str, line: int, holder: Block | None) -> Stray:
    if holder is None or not (holder.kind == "fence" or holder.is_comment):
        remedy = "unindent it and put a blank line before it"
        message = f"the heading of {name} is inside another block; {remedy}"
        return Stray((name,), line, message, holder is not None and holder.kind == "heading")
    what = "comment" if holder.is_comment else "code fence"
    message = f"{name} is not checked: its heading is in the {what} from line {holder.line}"
    return Stray((name,), line, message, False, mild=not _is_runaway(holder.text))


@lru_cache(maxsize=1)
def _is_runaway(text: str) -> bool:
    """Whether a fence or a comment holds a second opening, which shows that it was left open."""
    return "<!--" in text.lstrip()[1:] or bool(re.search(r"(?m)^[ \t]*(?:```|~~~)\w", text))


def unclosed_blocks(document: Document) -> Iterator[Finding]:
    """Report a fence or a comment that is never closed, and so hides every test after it."""
    last = document.blocks[-1] if document.blocks else None
    if last is None or last.kind not in ("fence", "html"):
        return
    # A closed fence spans its text and two more lines.
    open_fence = last.kind == "fence" and len(_lines(last)) - last.text.count("\n") < 2
    open_fence |= last.kind == "fence" and last.text[-1:] not in ("", "\n")
    if open_fence or (last.is_comment and "-->" not in last.text):
        what = "code fence" if open_fence else "comment"
        message = f"this {what} is never closed, so it hides the rest of the file"
        yield Finding("test-lost", message, document.path, last.line)


def _names_in(title: str) -> tuple[str, ...]:
    text = title.lower().replace("\\", "")
    before_summary = re.split(r":|\s[-\u2013\u2014]", text)[0]
    words = re.findall(r"\w+", before_summary)
    return tuple(dict.fromkeys(("_".join(words), *words)))


def _leaves(blocks: list[Block]) -> Iterator[Block]:
    for block in blocks:
        yield from _leaves(block.children) if block.children else (block,)


def _lines(block: Block) -> range:
    return range(block.line, block.last_line + 1)
