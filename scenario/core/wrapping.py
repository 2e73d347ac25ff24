"""Wrapping text so that no line break changes what it means."""

import textwrap

from scenario.core.patterns import regex

# At the start of a line these open a block or a label, in markdown or in doxygen.
_OPENERS = r"[-+*=_#>|<~:]|```|\d+[.)]|[@\\][a-z]{3}|[A-Z][a-zA-Z]+[*_]* ?:"
_ITEM_LOOKALIKES = (
    r"\(?(?:[a-hA-H]|[ivx]+|\d+)[.)] |[\u2022\u25e6\u25aa\u2013\u2014] |[\u200b\u2060\ufeff]"
)
_UNBREAKABLE = regex(rf" (?={_OPENERS}|{_ITEM_LOOKALIKES})|(?<=@[abcep]) |(?<=\\) ")


def wrap(text: str, width: int, first: str = "", rest: str | None = None) -> list[str]:
    """Break text into lines: the first after `first`, the others under its end or after `rest`."""
    if len(first) + len(text) <= width:
        return [(first + text).rstrip()]
    lines = textwrap.wrap(
        _UNBREAKABLE.sub("\0", text),
        max(width, 20),
        initial_indent=first,
        subsequent_indent=" " * len(first) if rest is None else rest,
        break_long_words=False,
        break_on_hyphens=False,
    )
    return [line.replace("\0", " ") for line in lines] or [first.rstrip()]
