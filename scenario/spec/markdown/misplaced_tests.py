"""Finding what looks like a test but is none, so that no test vanishes without a word."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from scenario.core.findings import Finding
from scenario.core.patterns import regex
from scenario.spec.markdown.blocks import Block, Document
from scenario.spec.markdown.syntax import TEST_HEADING, PageLink, is_steps_label, number_of
from scenario.spec.model import collapse

_HEADING_LINE = regex(rf"[ \t>]*#{{1,6}}[ \t]+{TEST_HEADING.pattern}")
_NAME_AND_SUMMARY = regex(r"[#\s`*]*[\w-]+[`*]*\s*(?::|\s[-\u2013\u2014])\s*\S")


class MisplacedTest(NamedTuple):
    """Something that may have been meant as a test."""

    names: tuple[str, ...]  # the tests that it may be meant as
    line: int
    message: str
    certain: bool  # if not, it is reported only when one of those tests has an implementation
    mild: bool = False  # it may well be on purpose, so it is never an error


def section_like_a_test(head: Block, body: list[Block], test_level: int) -> MisplacedTest | None:
    """Describe a section that is no test, if it has a test's steps or nearly a test's heading."""
    title = collapse(head.text.partition("\n")[0])
    form = f"a test opens with {'#' * test_level} name: summary, its name of a-z, 0-9 and _"
    if label := next(filter(is_steps_label, [head, *body]), None):
        if head.kind != "heading" and not title.startswith("#"):
            message = f"these steps belong to no test; {form}"
            return MisplacedTest((), label.line, message, certain=True)
        message = f'"{title}" has steps on line {label.line} but is not a test; {form}'
        return MisplacedTest(_names_in(title), head.line, message, certain=True)
    has_list = any(block.kind == "list" for block in body)
    if has_list and head.level != 1 and _NAME_AND_SUMMARY.match(title):
        message = f'"{title}" is not a test; {form}'
        return MisplacedTest(_names_in(title)[:1], head.line, message, certain=False)
    return None


def steps_after_their_test(
    test: str, prose: list[Block], document: Document
) -> MisplacedTest | None:
    """Describe steps whose numbers go on under the prose heading that ended their test."""
    first = next((block for block in prose if block.kind == "list"), None)
    if test and first and number_of(first, document) > 1:
        message = f"this list counts on from the steps of {test}, but a heading ended that test"
        return MisplacedTest((test,), first.line, message, certain=True)
    return None


def link_like_a_test(link: PageLink) -> MisplacedTest:
    """Describe a link to a markdown file that does not have the form which delegates a test."""
    stem = link.target.rpartition("/")[2][: -len(".md")]
    message = f"this link is prose; to delegate a test write only - [{stem}]({stem}.md)"
    return MisplacedTest((*_names_in(link.name)[:1], stem), link.line, message, certain=False)


def headings_inside_blocks(document: Document) -> list[MisplacedTest]:
    """Find the lines that would be a test's heading, were they not inside another block."""
    headings = {block.line for block in document.blocks if block.kind == "heading"}
    names = {
        number: heading["name"]
        for number, line in enumerate(document.lines, 1)
        if "# " in line and number not in headings and (heading := _HEADING_LINE.fullmatch(line))
    }
    if not names:
        return []
    holders = {number: leaf for leaf in _leaves(document.blocks) for number in leaf.line_numbers}
    return [_heading_inside(holders.get(line), name, line) for line, name in names.items()]


def _heading_inside(holder: Block | None, name: str, line: int) -> MisplacedTest:
    if holder is None or not (holder.kind == "fence" or holder.is_comment):
        remedy = "unindent it and put a blank line before it"
        message = f"the heading of {name} is inside another block; {remedy}"
        certain = holder is not None and holder.kind == "heading"
        return MisplacedTest((name,), line, message, certain)
    what = "comment" if holder.is_comment else "code fence"
    message = f"{name} is not checked: its heading is in the {what} from line {holder.line}"
    return MisplacedTest((name,), line, message, certain=False, mild=not _opens_again(holder.text))


@lru_cache(maxsize=1)  # one long block may hold many headings
def _opens_again(text: str) -> bool:
    """Tell whether a fence or a comment holds a second opening, and so was left open."""
    return "<!--" in text.lstrip()[1:] or bool(re.search(r"(?m)^[ \t]*(?:```|~~~)\w", text))


def unclosed_blocks(document: Document) -> Iterator[Finding]:
    """Report a fence or a comment that is never closed, and so hides every test after it."""
    if not document.blocks:
        return
    last = document.blocks[-1]
    if last.kind == "fence" and not _is_closed(last):
        what = "code fence"
    elif last.is_comment and "-->" not in last.text:
        what = "comment"
    else:
        return
    message = f"this {what} is never closed, so it hides the rest of the file"
    yield Finding("test-lost", message, document.path, last.line)


def _is_closed(fence: Block) -> bool:
    """Tell whether a fence spans the whole lines of its text, and two more."""
    has_whole_lines = not fence.text or fence.text.endswith("\n")
    return has_whole_lines and len(fence.line_numbers) >= fence.text.count("\n") + 2


def _names_in(title: str) -> tuple[str, ...]:
    """Guess at a test's name: the words before the summary, joined and then one by one."""
    text = title.lower().replace("\\", "")
    before_summary = re.split(r":|\s[-\u2013\u2014]", text)[0]
    words = re.findall(r"\w+", before_summary)
    return tuple(dict.fromkeys(("_".join(words), *words)))


def _leaves(blocks: list[Block]) -> Iterator[Block]:
    for block in blocks:
        if block.children:
            yield from _leaves(block.children)
        else:
            yield block
