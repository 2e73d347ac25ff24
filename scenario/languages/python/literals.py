"""A step's text as Python source, laid out as `ruff format` and `black` would leave it."""

import re

from scenario.languages.comments import WIDTH

_SPLIT_FROM = 120  # a formatter joins the parts of a string that would fit on one of its lines


def escaped(text: str) -> str:
    return "".join(c if c.isprintable() and c != "\\" else ascii(c)[1:-1] for c in text)


def literal(text: str) -> str:
    quote = "'" if text.count('"') > text.count("'") else '"'
    return quote + escaped(text).replace(quote, f"\\{quote}") + quote


def literals(text: str, indent: str) -> list[str]:
    """Adjacent literals, one to a line, that join to the text."""
    if len(indent) + len(text) <= _SPLIT_FROM:
        return [literal(text)]
    room = max(WIDTH - len(indent) - 4, 40)
    return [literal(part) for part in re.findall(rf".{{1,{room}}}(?: |$)|[^ ]+ ?", text)]


def opening(text: str, receiver: str, indent: str, unit: str = "    ") -> list[str]:
    """The lines of a step's `with`. The comma keeps a formatter from joining them."""
    line = f"{indent}with {receiver}.step({literal(text)}):"
    if len(line) + sum(c > "\u10ff" for c in line) <= WIDTH:  # those may be twice as wide
        return [line]
    parts = [indent + unit + part for part in literals(text, indent + unit)]
    return [f"{indent}with {receiver}.step(", *parts[:-1], f"{parts[-1]},", f"{indent}):"]
