"""The keys of an action, and the ways to read their values.

A reader takes the text of a case file or the argument of a Python call, and gives the value that
a command works with. For any other it raises ValueError, with words that follow the key's name.
"""

import re
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from scenario.core.findings import suggestion

KeyReader = Callable[[Any], Any]
Shape = Mapping[str, Any]  # a piece of JSON Schema

# An editor gives YAML's scalars a type, while to us they are all text.
SCALAR: Shape = {"type": ["string", "number", "boolean"]}


def list_of(item: Shape) -> Shape:
    return {"type": "array", "items": item}


def mapping_of(value: Shape) -> Shape:
    """Give the shape of a mapping whose keys are the user's own names."""
    return {"type": "object", "additionalProperties": value}


def table_of(*required: str, **keys: Shape) -> Shape:
    """Give the shape of a mapping with these keys and no others."""
    closed = {"type": "object", "properties": keys, "additionalProperties": False}
    return closed | {"required": [*required]} if required else closed


def either(one: Shape, other: Shape, words: str) -> Shape:
    """Give a choice of two shapes. The words finish the message "KEY must be"."""
    return {"anyOf": [one, other], "title": words}


def text(value: object) -> str:
    """Read a piece of text."""
    if not isinstance(value, str):
        raise ValueError("must be text")
    return str(value)


def whole_number(most: int = 2**31 - 1, least: int = 1) -> KeyReader:
    """Make a reader of the whole numbers in a range."""

    def read(value: object) -> int:
        if isinstance(value, str) and re.fullmatch(r"\s*-?[0-9]{1,10}\s*", value):
            value = int(value)
        if not isinstance(value, int) or isinstance(value, bool) or not least <= value <= most:
            raise ValueError(f"must be a whole number from {least:,} to {most:,}")
        return int(value)

    return read


def choice(*words: str, **meanings: object) -> KeyReader:
    """Make a reader of some words, in any letter case. Python may give a meaning for its word."""
    known = {word: word for word in words} | meanings

    def read(value: object) -> object:
        if not isinstance(value, str):
            for meaning in meanings.values():
                if meaning == value:
                    return meaning
        word = str(value).strip().lower()
        if word not in known:
            raise ValueError(f"must be one of {', '.join(known)}{suggestion(word, known)}")
        return known[word]

    return read


switch = choice(true=True, false=False)


class Key(NamedTuple):
    """One key: how its value is read, and what an editor is told of it."""

    description: str
    read: KeyReader = text
    examples: tuple[str, ...] = ()
    required: bool = False
    shape: Shape = SCALAR
    is_script: Callable[[str], bool] | None = None  # whether a shell will be given this text
    is_expected: bool = False  # a plugin may give it, and nothing reads it


TIMEOUT = Key("How long the command may take, in milliseconds. By default 30000.", whole_number())
