"""Lines that were typed as list items, and that markdown reads as plain text."""

from scenario.core.characters import ODD_SPACE
from scenario.core.patterns import regex
from scenario.spec.markdown.syntax import ITEM_MARKER, opens_with_label
from scenario.spec.markdown.tree import Block, Document

_MARKER = r"(?:\d{1,2}[.)]|[-*+])"
_WITH_ODD_SPACE = regex(rf"{_MARKER}{ODD_SPACE}|(?:{ODD_SPACE}[ \t]*)++{_MARKER}\s")
# Markdown runs these in if they are indented too far, or open a sub-list with a number but 1.
_BULLET, _NUMBER = regex(r"[-*+] +\S"), regex(r"\d{1,2}[.)] +\S")
_NO_MARKER = regex(
    r"\d{1,2}[.)](?:[^\W\d]{2}|[A-Z`*_])|[-+](?:[A-Z][a-z]|`)"  # 2.Send
    r"|(?:\(?[a-h]\)|[a-h]\.|\(?[ivx]{1,4}[.)]|\(\d{1,2}\)|[\u2022\u25e6\u25aa\u2013\u2014])\s"
)
_CAPITAL = regex(r"[A-H][.)]\s")
_OUTLINE = regex(r"(\d{1,2})(?:\.\d{1,2})+[.)]?\s+(?![a-z]|[kMG][A-Za-z]?(?:bps|Hz|B)\b)")
_BOLD_LABEL = regex(r"(\*\*|__)[^*_]+(?::\1|\1:)$")
_PLAIN_WORD = regex(r"[a-z]+ |`")  # how most wrapped lines begin
_FIRST_WORD = regex(r"(?:`[^`]*`|\S)*")
_NO_ITEM = "this line looks like an item but is none"
_WRAPPED_PAST = 70  # a line this long may have been broken only to fit


def run_in(block: Block, item: Block, document: Document) -> tuple[str, int] | None:
    """A message and a line for the first such line of a paragraph in or after an item."""
    if block.kind != "paragraph" or block.last_line == item.line:
        return None
    for at, text in enumerate(block.text.split("\n"), block.line):
        if at == item.line or _PLAIN_WORD.match(text):
            continue
        marker = ITEM_MARKER.match(document.lines[item.line - 1])
        margin, number = (len(marker[1]), marker[2]) if marker else (0, None)
        line, above = document.lines[at - 1], document.lines[at - 2].rstrip()
        outdented = len(line) - len(line.lstrip(" ")) <= margin and line[:1] != "\t"
        if remedy := _remedy(text.lstrip(" \t"), above, outdented, number):
            return remedy, at
    return None


def lost_item(paragraph: Block, is_parameter: bool) -> tuple[str, int] | None:
    """A message and a line for a parameter or a field whose bullet has an unusual space."""
    for at, text in enumerate(paragraph.text.split("\n"), paragraph.line):
        if found := _WITH_ODD_SPACE.match(text):
            rest = text[found.end() :].strip()
            if opens_with_label(rest) or (is_parameter and rest.startswith("`")):
                return _NO_ITEM, at
    return None


def _remedy(text: str, above: str, outdented: bool, number: str | None) -> str:
    """What to do about a line that looks like an item. Wrapped prose, such as "1500.", does not."""
    after_sentence = not above or above.endswith((".", ":"))
    unfitting = 0 if outdented else len(_FIRST_WORD.findall(text)[0])  # a formatter indents
    on_purpose = after_sentence or len(above) + unfitting < _WRAPPED_PAST
    outline = _OUTLINE.match(text)
    if _WITH_ODD_SPACE.match(text):
        return _NO_ITEM
    if _BULLET.match(text) or (after_sentence and _NUMBER.match(text)):
        return (
            "this line looks like a step but runs on from the text above; "
            "start a sub-list with - or 1. right under that text"
        )
    if (
        (on_purpose and _NO_MARKER.match(text))
        or (after_sentence and _CAPITAL.match(text))
        or (outline and (after_sentence or (on_purpose and outline[1] == number)))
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
