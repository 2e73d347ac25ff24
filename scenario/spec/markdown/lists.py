"""Reading list items as steps and as parameters, and finding lines that were meant as items."""

import re
from collections.abc import Callable
from itertools import pairwise

from scenario.core.characters import ODD_SPACE
from scenario.core.patterns import regex
from scenario.spec.markdown.blocks import Block, Document
from scenario.spec.markdown.notes import is_advice, notes_of
from scenario.spec.markdown.syntax import ITEM_MARKER, opens_with_label
from scenario.spec.model import Note, Parameter, Step, Value, collapse

COMFORTABLE_DEPTH = 3
MAX_PARAMETERS = 500

_NAMED_ITEM = regex(
    r"(?P<ticks>`+)(?P<name>[^`]*)(?P=ticks)"
    r"(?:\s*(?::|\s[-\u2013\u2014]+(?=\s))\s*(?P<text>.*))?"
)
_NEXT_PARAMETER = regex(r"[\s\u200b]*(?:[-*+]\s*`|[*_]*[A-Z][\w ]+[*_]*:)")


class ListReader:
    """Reads the lists of one test. It calls `report` with the rule, message and line of a fault."""

    def __init__(self, document: Document, report: Callable[[str, str, int], None]) -> None:
        self._document, self._report = document, report

    def steps(self, items: list[Block], depth: int = 1) -> tuple[Step, ...]:
        """Read each item as a step, with its notes and its sub-steps."""
        self._check_nesting(items, "steps-list")
        steps: list[Step] = []
        for item in items:
            blocks = item.children
            if blocks and blocks[0].kind == "html":
                blocks = [block for block in blocks if not block.is_comment]
            if not blocks or blocks[0].kind != "paragraph" or blocks[0].text.isspace():
                message = "this step has no text; start it with a paragraph"
                self._report("steps-list", message, item.line)
                continue
            paragraph, rest = blocks[0], blocks[1:]
            if rest or "\n" in paragraph.text:
                for block in item.children:
                    self.check_run_on_lines(block, item, "steps-list")
            if depth == COMFORTABLE_DEPTH + 1 and not steps:
                advice = "consider a test of its own"
                message = f"steps are nested over {COMFORTABLE_DEPTH} deep; {advice}"
                self._report("deep-nesting", message, item.line)
            notes: tuple[Note, ...] = ()
            substeps: tuple[Step, ...] = ()
            if rest:
                notes, nested = self._notes_and_items(rest)
                for block in rest:
                    self.check_swallowed_item(block)
                substeps = self.steps(nested, depth + 1)
            where = self._document.range(paragraph)
            steps.append(Step(collapse(paragraph.text), item.line, notes, substeps, where))
        return tuple(steps)

    def parameters(self, items: list[Block]) -> tuple[Parameter, ...]:
        """Read each item as a parameter, with the values that are listed under it."""
        if len(items) > MAX_PARAMETERS:
            message = f"a test may have {MAX_PARAMETERS} parameters"
            self._report("limit", message, items[MAX_PARAMETERS].line)
            return ()
        self._check_nesting(items, "parameter")
        parameters: dict[str, Parameter] = {}
        for item in items:
            name, description, nested = self._named_item(item)
            if not name:
                self._report("parameter", "write a parameter as - `name`: description", item.line)
            elif name in parameters:
                message = f"duplicate parameter {name}, first on line {parameters[name].line}"
                self._report("parameter", message, item.line)
            else:
                parameters[name] = Parameter(name, description, self._values(nested), item.line)
        return tuple(parameters.values())

    def _values(self, items: list[Block]) -> tuple[Value, ...]:
        values = []
        for item in items:
            text, comment, nested = self._named_item(item)
            if text is None or nested:
                form = "- `value` or - `value`: comment, with no list under it"
                self._report("parameter", f"write a value as {form}", item.line)
            else:
                values.append(Value(text, comment))
        return tuple(values)

    def _named_item(self, item: Block) -> tuple[str | None, str, list[Block]]:
        """Give the name in backticks that opens an item, its description, and its own items."""
        blocks = item.children
        for block in blocks:
            if block.kind == "paragraph" and block.last_line != item.line:
                self.check_run_on_lines(block, item, "parameter")
        named = _NAMED_ITEM.fullmatch(collapse(blocks[0].text)) if blocks else None
        if not named:
            return None, "", []
        name, description = named["name"].strip(), named["text"] or ""
        if len(blocks) == 1:
            return name, description, []
        notes, nested = self._notes_and_items([b for b in blocks[1:] if not is_advice(b)])
        if notes:
            more = (note.text for note in notes if note.kind != "advice")  # an alert may hold some
            description = collapse(" ".join([description, *more]))
        return name, description, nested

    def _notes_and_items(self, blocks: list[Block]) -> tuple[tuple[Note, ...], list[Block]]:
        notes: list[Note] = []
        items: list[Block] = []
        for block in blocks:
            if block.kind == "list":
                items += block.children
            else:
                notes += notes_of(block, self._document)
        return tuple(notes), items

    def check_swallowed_item(self, block: Block) -> None:
        """Report an item that CommonMark takes for indented code, or for part of some HTML."""
        if block.kind == "code" and ITEM_MARKER.match(block.text):
            message = "this item is indented so far that it is code; indent it less, or fence it"
            self._report("steps-list", message, block.line)
        elif block.kind == "html" and not block.is_comment:
            message = "this item is part of the HTML above it; put a blank line between them"
            for number, line in enumerate(block.text.split("\n"), block.line):
                if ITEM_MARKER.match(line):
                    self._report("steps-list", message, number)
                    break

    def check_run_on_lines(self, block: Block, item: Block, rule: str) -> None:
        """Report the first line that looks like an item, of a paragraph in or after an item."""
        if block.kind != "paragraph" or block.last_line == item.line:
            return
        lines = self._document.lines
        for number, text in enumerate(block.text.split("\n"), block.line):
            if number == item.line or _PLAIN_WORD.match(text):
                continue
            line = lines[number - 1]
            message = _run_on_fault(text, line, lines[number - 2], lines[item.line - 1])
            if message:
                # A parameter's description may hold a list in words, but not the next parameter.
                if rule != "parameter" or _NEXT_PARAMETER.match(line):
                    self._report(rule, message, number)
                return

    def check_odd_bullets(self, block: Block, has_parameters: bool) -> None:
        """Report a parameter or a field that is no item, since its bullet has an unusual space."""
        if block.kind != "paragraph":
            return
        for number, text in enumerate(block.text.split("\n"), block.line):
            if bullet := _WITH_ODD_SPACE.match(text):
                rest = text[bullet.end() :].strip()
                if opens_with_label(rest) or (has_parameters and rest.startswith("`")):
                    rule = "parameter" if "`" in block.text else "steps-list"
                    self._report(rule, _NO_ITEM, number)
                    return

    def _check_nesting(self, items: list[Block], rule: str) -> None:
        """Report an item that stands to the right of the one before, yet is no child of it."""
        lines = self._document.lines
        for earlier, item in pairwise(items):
            line = lines[item.line - 1]
            if not line.startswith((" ", "\t")):
                continue
            above = ITEM_MARKER.match(lines[earlier.line - 1].expandtabs(4))
            below = ITEM_MARKER.match(line.expandtabs(4))
            if above and below and _is_meant_as_child(above, below):
                column = above.end()
                message = f"indent this sub-list to column {column} ({column} spaces) to nest it"
                self._report(rule, message, item.line)


def _is_meant_as_child(above: re.Match[str], below: re.Match[str]) -> bool:
    if len(below["indent"]) <= len(above["indent"]):
        return False
    counts_on = above["number"] and int(above["number"]) + 1 == int(below["number"] or 0)
    return not counts_on


# Lines that were typed as list items, and that markdown reads as more of a paragraph.

# Most wrapped lines begin with a word or with code. A capital may open a label, with its colon.
_PLAIN_WORD = regex(r"[a-z]+ |`|(?:\*\*|@)?[A-Za-z]{2}(?![ivx]*[.)])[^:]*\Z")
_MARKER = r"(?:\d{1,2}[.)]|[-*+])"
_WITH_ODD_SPACE = regex(rf"{_MARKER}{ODD_SPACE}|(?:{ODD_SPACE}[ \t]*)++{_MARKER}\s")
# These run on if they are indented too far, or if they open a sub-list with a number but 1.
_BULLET = regex(r"[-*+] +\S")
_NUMBER = regex(r"\d{1,2}[.)] +\S")
_FALSE_MARKER = regex(
    r"\d{1,2}[.)](?:[^\W\d]{2}|[A-Z`*_])|[-+](?:[A-Z][a-z]|`)"  # 2.Send
    r"|(?:\(?[a-h]\)|[a-h]\.|\(?[ivx]{1,4}[.)]|\(\d{1,2}\)|[\u2022\u25e6\u25aa\u2013\u2014])\s"
)
_CAPITAL_MARKER = regex(r"[A-H][.)]\s")
_DOTTED_NUMBER = regex(
    r"(?P<first>\d{1,2})(?:\.\d{1,2})+[.)]?\s+(?![a-z]|[kMG][A-Za-z]?(?:bps|Hz|B)\b)"
)
_BOLD_LABEL = regex(r"(\*\*|__)[^*_]+(?::\1|\1:)$")
_FIRST_WORD = regex(r"(?:`[^`]*`|\S)*")
_NO_ITEM = "this line looks like an item but is none"
_WRAPPED_PAST = 70  # a line this long may have been broken only to fit


def _run_on_fault(text: str, line: str, above: str, item_line: str) -> str:
    """Say what to do about a line of a paragraph that looks like an item, or else nothing.

    `text` is the line as the paragraph has it. Wrapped prose, such as "1500.", is no fault.
    """
    text, above = text.lstrip(" \t"), above.rstrip()
    if _WITH_ODD_SPACE.match(text):
        return _NO_ITEM
    after_sentence = not above or above.endswith((".", ":"))
    if _BULLET.match(text) or (after_sentence and _NUMBER.match(text)):
        return (
            "this line looks like a step but runs on from the text above; "
            "start a sub-list with - or 1. right under that text"
        )

    marker = ITEM_MARKER.match(item_line)
    margin, number = (len(marker["indent"]), marker["number"]) if marker else (0, None)
    outdented = len(line) - len(line.lstrip(" ")) <= margin and not line.startswith("\t")
    # A formatter indents the word that did not fit on the line above.
    carried_over = 0 if outdented else len(_FIRST_WORD.findall(text)[0])
    on_purpose = after_sentence or len(above) + carried_over < _WRAPPED_PAST
    dotted = _DOTTED_NUMBER.match(text)
    if (
        (on_purpose and _FALSE_MARKER.match(text))
        or (after_sentence and (dotted or _CAPITAL_MARKER.match(text)))
        or (on_purpose and dotted and dotted["first"] == number)
    ):
        return (
            f'markdown does not read "{text.split()[0]}" as the start of an item; '
            "write 1. or - and then a space, and indent a sub-list under its parent's text"
        )
    if outdented and above and (_BOLD_LABEL.match(text) or _is_field(text)):
        return "this label runs on from the item above; put a blank line before it"
    return ""


def _is_field(text: str) -> bool:
    return opens_with_label(text) and not text.lower().lstrip("*_").startswith("steps")
