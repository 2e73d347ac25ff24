"""Putting a text between backticks, so that markdown shows it as it is."""

import re


def fence_for(text: str, least: int = 3) -> str:
    """A run of backticks that is longer than any in the text."""
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", text))])


def code_span(text: str) -> str:
    if "`" not in text:
        return f"`{text}`"
    fence = fence_for(text, 1)
    return f"{fence} {text} {fence}"
