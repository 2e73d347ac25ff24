"""HTML comments and footnote marks, which stand in a text without being part of it."""

import re
from collections.abc import Container, Iterator

from scenario.core.patterns import regex

# Escapes and code spans match too, so that nothing inside them is taken for an aside.
_PIECE = regex(
    r"\\.|(?<!`)(?P<ticks>`++).*?(?<!`)(?P=ticks)(?!`)"
    r"|(?P<comment><!--(?:-?>|.*?-->))|<!--.*|\[\^(?P<footnote>[^\s\[\]]++)\]",
    re.DOTALL,
)


def asides_in(text: str, footnotes: Container[str]) -> Iterator[re.Match[str]]:
    """Each comment, and each mark of one of the footnotes, which are named in lower case."""
    for piece in _PIECE.finditer(text):
        if piece["comment"] or (piece["footnote"] or "").lower() in footnotes:
            yield piece


def without_asides(text: str, footnotes: Container[str]) -> str:
    """The text less its asides and the backslashes that break its lines. Every line end stays."""
    kept, done = [], 0
    for aside in asides_in(text, footnotes):
        kept += [text[done : aside.start()], "\n" * aside[0].count("\n")]
        done = aside.end()
    text = "".join([*kept, text[done:]]).strip(" \t")
    return _PIECE.sub(lambda piece: "\n" if piece[0] == "\\\n" else piece[0], text)
