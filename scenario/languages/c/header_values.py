"""The list under a parameter's description, as that parameter's values."""

import re
from collections.abc import Iterable

from scenario.core.patterns import regex
from scenario.languages.c.doxygen import CommentLine, ListItem, items_of, walk_items
from scenario.spec.model import Value, collapse

_TOKEN = r"[^\s`@]*[^\s`@:,;.]"
_VALUE = regex(
    rf"(?:[@\\](?:[cpbe]|ref) (?P<marked>{_TOKEN})|`(?P<quoted>[^`]+)`|"
    rf"(?P<bare>{_TOKEN})(?=[,;.]?$|:| -| \())"
    r"[,;.]?(?:(?::| -+| (?=\())\s*(?P<comment>.*)| (?P<words>(?![@\\]|or\b|and\b).*))?"
)


def described_values(lines: Iterable[str]) -> tuple[str, tuple[Value, ...]]:
    """Split a parameter's lines into its name with its description, and its values.

    Under a parameter, markdown has room for values only. So a list of sentences joins the
    description.
    """
    items = items_of([CommentLine(line.rstrip(), 0, 0, 0) for line in lines])
    if not items or items[0].marker:
        return "", ()
    text = " ".join(_words(item) for item in items if not item.marker)
    listed = [item for item in items if item.marker]
    entries = [_entry(item) for item in listed]
    matches = [match for entry in entries if (match := _VALUE.fullmatch(entry))]
    # A reference leads to a page that lists values. Only an environment is known by its page.
    refers = not text.startswith("env") and any(entry[1:5] == "ref " for entry in entries)
    if len(matches) < len(entries) or refers or any(map(_is_heading, listed)):
        return f"{text} {'; '.join(entries)}", ()
    values = tuple(
        Value(m["marked"] or m["quoted"] or m["bare"], _comment(m["comment"] or m["words"] or ""))
        for m in matches
    )
    return text.rstrip(":") if values else text, values


def _is_heading(item: ListItem) -> bool:
    """Whether an item only says when the values under it apply."""
    inner = [child for child in item.children if child.marker]
    return bool(inner) and all(_VALUE.fullmatch(child.text) for child in inner)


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
