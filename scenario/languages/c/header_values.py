"""The list under a parameter's description, as that parameter's values."""

import re

from scenario.languages.c.doxygen import ListItem, walk_items
from scenario.spec.model import Value, collapse

_TOKEN = r"[^\s`@]*[^\s`@:,;.]"
_VALUE = re.compile(
    rf"(?:[@\\](?:[cpbe]|ref) (?P<marked>{_TOKEN})|`(?P<quoted>[^`]+)`|"
    rf"(?P<bare>{_TOKEN})(?=[,;.]?$|:| -| \())"
    r"[,;.]?(?:(?::| -+| (?=\())\s*(?P<comment>.*)| (?P<words>(?![@\\]|or\b|and\b).*))?"
)


def described_values(items: list[ListItem]) -> tuple[str, tuple[Value, ...]]:
    """Split a parameter's blocks into its name with its description, and its values.

    Under a parameter, markdown has room for values only. So a list of sentences joins the
    description.
    """
    if not items or items[0].marker:
        return "", ()
    text = " ".join(_words(item) for item in items if not item.marker)
    entries = [_entry(item) for item in items if item.marker]
    matches = [match for entry in entries if (match := _VALUE.fullmatch(entry))]
    if len(matches) < len(entries):
        return f"{text} {'; '.join(entries)}", ()
    values = tuple(
        Value(m["marked"] or m["quoted"] or m["bare"], _comment(m["comment"] or m["words"] or ""))
        for m in matches
    )
    return text.rstrip(":") if values else text, values


def _words(item: ListItem) -> str:
    return collapse(item.as_note().text)


def _entry(item: ListItem) -> str:
    """Give an item's text with all that stands under it."""
    if not item.children:
        return item.text.rstrip(";")
    parts = (
        part
        for inner, _ in walk_items([item])
        for part in (inner, *(child for child in inner.children if not child.marker))
    )
    return "; ".join(_words(part).rstrip(";") for part in parts).replace(":;", ":")


def _comment(text: str) -> str:
    text = text.rstrip(";,")
    return inner[1] if (inner := re.fullmatch(r"\(([^()]*)\)\.?", text)) else text
