"""Whether a step's new text may mean something else than its old one."""

import re

from scenario.spec.wording import rendered

# White space may come and go between these pieces: a number with its sign, a word with the
# signs that make it a path or an option, an operator, and any other character.
_PIECE = re.compile(r"[-+]?\d+(?:[.,]\d+)*|[-/.*]*+[^\W\d]+|[-/.*<>=!&|+]+|\S")
# One letter alone is a symbol, whose case matters, unless it is the article.
_FIRST_CAPITAL = re.compile(r"[*_\[]*(?:[^\W\d_]{2,}(?![\w(])|A(?= [^\W\d_]))")
_FULL_STOP = re.compile(r"(?<=[^\s./\\])\.(?=[*_]*$)")


def means_the_same(old: str, new: str) -> bool:
    """Whether they differ only in white space, markup, a first capital or a final full stop."""
    return _pieces(old) == _pieces(new)


def _pieces(text: str) -> list[str]:
    if (first := _FIRST_CAPITAL.match(text)) and first[0].istitle():
        text = first[0].lower() + text[first.end() :]
    return _PIECE.findall(rendered(_FULL_STOP.sub("", text)))
