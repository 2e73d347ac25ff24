"""List items as steps and as parameters."""

import re
from collections.abc import Callable
from itertools import pairwise

from scenario.core.patterns import regex
from scenario.spec.markdown.notes import is_advice, notes_of
from scenario.spec.markdown.run_ins import run_in
from scenario.spec.markdown.syntax import ITEM_MARKER
from scenario.spec.markdown.tree import Block, Document
from scenario.spec.model import Note, Parameter, Step, Value, collapse

Report = Callable[[str, str, int], None]  # rule, message, line

COMFORTABLE_DEPTH = 3
MAX_PARAMETERS = 500
_NAMED = regex(r"(`+)([^`]*)\1(?:\s*(?::|\s[-\u2013\u2014]+(?=\s))\s*(.*))?")
_NEXT_PARAMETER = regex(r"[\s\u200b]*(?:[-*+]\s*`|[*_]*[A-Z][\w ]+[*_]*:)")


def read_steps(
    items: list[Block], document: Document, report: Report, depth: int = 1
) -> tuple[Step, ...]:
    """Read each item as a step, with its notes and its sub-steps."""
    _check_nesting(items, document, report, "steps-list")
    steps: list[Step] = []
    for item in items:
        children = item.children
        if children and children[0].kind == "html":
            children = [child for child in children if not child.is_comment]
        if not children or children[0].kind != "paragraph" or children[0].text.isspace():
            report("steps-list", "this step has no text; start it with a paragraph", item.line)
            continue
        text, where = children[0].text, document.range(children[0])
        if "\n" in text or len(children) > 1:
            _check_run_ins(item, document, report, "steps-list")
        if depth == COMFORTABLE_DEPTH + 1 and not steps:
            message = f"steps are nested over {COMFORTABLE_DEPTH} deep; consider a test of its own"
            report("deep-nesting", message, item.line)
        if len(children) == 1:
            steps.append(Step(collapse(text), item.line, (), (), where))
            continue
        notes, nested = _notes_and_items(children[1:], document)
        for child in children[1:]:
            report_swallowed(child, report)
        substeps = read_steps(nested, document, report, depth + 1) if nested else ()
        steps.append(Step(collapse(text), item.line, notes, substeps, where))
    return tuple(steps)


def report_swallowed(block: Block, report: Report) -> None:
    """Report an item that CommonMark takes for indented code, or for part of some HTML."""
    if block.kind == "code" and ITEM_MARKER.match(block.text):
        message = "this item is indented so far that it is code; indent it less, or fence it"
        report("steps-list", message, block.line)
    elif block.kind == "html" and not block.is_comment:
        for number, line in enumerate(block.text.split("\n"), block.line):
            if ITEM_MARKER.match(line):
                message = "this item is part of the HTML above it; put a blank line between them"
                return report("steps-list", message, number)
    return None


def read_parameters(
    items: list[Block], document: Document, report: Report
) -> tuple[Parameter, ...]:
    """Read each item as a parameter, with the values listed under it."""
    if len(items) > MAX_PARAMETERS:
        report("limit", f"a test may have {MAX_PARAMETERS} parameters", items[MAX_PARAMETERS].line)
        return ()
    _check_nesting(items, document, report, "parameter")
    parameters: dict[str, Parameter] = {}
    for item in items:
        named = _named(item, document)
        _check_run_ins(item, document, report, "parameter")
        if named is None or not named[0]:
            report("parameter", "write a parameter as - `name`: description", item.line)
        elif named[0] in parameters:
            first = parameters[named[0]].line
            report("parameter", f"duplicate parameter {named[0]}, first on line {first}", item.line)
        else:
            name, description, nested = named
            values = _read_values(nested, document, report)
            parameters[name] = Parameter(name, description, values, item.line)
    return tuple(parameters.values())


def _read_values(items: list[Block], document: Document, report: Report) -> tuple[Value, ...]:
    values = []
    for item in items:
        _check_run_ins(item, document, report, "parameter")
        if (named := _named(item, document)) and not named[2]:
            values.append(Value(*named[:2]))
        else:
            message = "write a value as - `value` or - `value`: comment, with no list under it"
            report("parameter", message, item.line)
    return tuple(values)


def _named(item: Block, document: Document) -> tuple[str, str, list[Block]] | None:
    """The name in backticks that opens an item, what is said of it, and the items under it."""
    match = _NAMED.fullmatch(collapse(item.children[0].text)) if item.children else None
    if not match:
        return None
    notes, nested = _notes_and_items([b for b in item.children[1:] if not is_advice(b)], document)
    said = (note.text for note in notes if note.kind != "advice")  # an alert may hold some
    return match[2].strip(), collapse(" ".join([match[3] or "", *said])), nested


def _notes_and_items(
    blocks: list[Block], document: Document
) -> tuple[tuple[Note, ...], list[Block]]:
    notes: list[Note] = []
    items: list[Block] = []
    for block in blocks:
        if block.kind == "list":
            items += block.children
        else:
            notes += notes_of(block, document)
    return tuple(notes), items


def _check_run_ins(item: Block, document: Document, report: Report, rule: str) -> None:
    for block in item.children:
        found = run_in(block, item, document)
        # A parameter's description may hold a list in words, but not the next parameter.
        if found and (rule != "parameter" or _NEXT_PARAMETER.match(document.lines[found[1] - 1])):
            report(rule, *found)


def _check_nesting(items: list[Block], document: Document, report: Report, rule: str) -> None:
    """Report an item that stands to the right of the one before, yet is no child of it."""
    for earlier, item in pairwise(items):
        if not document.lines[item.line - 1].startswith((" ", "\t")):
            continue
        above, below = (
            ITEM_MARKER.match(document.lines[one.line - 1].expandtabs(4)) for one in (earlier, item)
        )
        if above and below and len(below[1]) > len(above[1]) and not _counts_on(above, below):
            column = above.end()
            message = f"indent this sub-list to column {column} ({column} spaces) to nest it"
            report(rule, message, item.line)


def _counts_on(above: re.Match[str], below: re.Match[str]) -> bool:
    return bool(above[2]) and int(above[2]) + 1 == int(below[2] or 0)
