"""Replacing stretches of a text, with all offsets taken from the text as it was."""

from collections.abc import Iterable
from typing import AnyStr


def spliced(text: AnyStr, splices: Iterable[tuple[int, int, AnyStr]]) -> AnyStr:
    """Replace each stretch from a start to an end. Those at one place keep their order."""
    parts, position = [], 0
    for start, end, new in sorted(splices, key=lambda splice: splice[:2]):
        parts += [text[position:start], new]
        position = max(position, end)
    return text[:0].join(parts) + text[position:]
