"""The markup inside a line of text, reduced to forms that can be compared."""

import re
from collections.abc import Iterator
from functools import cache
from itertools import accumulate
from typing import NamedTuple

from markdown_it import MarkdownIt
from markdown_it.token import Token

# Unicode keeps these code points for a program's own use, so no text has them.
_SIGNS, _STAND_INS = "\\*_`&<[", "\ufdd0\ufdd1\ufdd2\ufdd3\ufdd4\ufdd5\ufdd6"
_EMPHASIS = "\ufdd7"
_PROTECT = str.maketrans(_SIGNS, _STAND_INS)
_UNPROTECT = str.maketrans(_STAND_INS, _SIGNS)
_BACKTICK = "`".translate(_PROTECT)


class Forms(NamedTuple):
    """A text with escapes and entities resolved. Its code spans keep their backticks."""

    marked: str  # with one sign for every mark of emphasis
    plain: str  # less the emphasis that only decorates
    unlinked: str  # and less the targets of its links


class _Piece(NamedTuple):
    text: str
    role: str = ""  # "emphasis" or "link" for one of a pair of marks
    opened_at: int | None = None  # for the second mark, the place of the first


def forms_of(text: str) -> Forms:
    pieces = list(_pieces(_tokens(text)))
    decorations = set(_decorations(pieces))

    def without(*roles: str) -> str:
        dropped = {n for n in decorations if pieces[n].role in roles}
        return "".join(piece.text for n, piece in enumerate(pieces) if n not in dropped)

    marked = (_EMPHASIS * len(p.text) if p.role == "emphasis" else p.text for p in pieces)
    return Forms("".join(marked), without("emphasis"), without("emphasis", "link"))


def code_spans(markdown: str) -> list[str]:
    """What a text has in backticks, the longest first."""
    spans = {token.content for token in _tokens(markdown) if token.type == "code_inline"}
    return sorted(spans, key=lambda span: (-len(span), span))


def protected(code: str, spans: list[str]) -> str:
    """The code's text, in which whatever the markdown has in backticks is no longer markup."""
    for span in spans:
        code = code.replace(span, span.translate(_PROTECT))
    return code


def unprotected(text: str) -> str:
    return text.translate(_UNPROTECT)


@cache
def _parser() -> MarkdownIt:
    return MarkdownIt("commonmark").disable("image")  # which then reads as ! and a link


def _tokens(text: str) -> list[Token]:
    tokens = _parser().parseInline(text)[0].children or []
    return [token for token in tokens if token.content or token.nesting]


def _pieces(tokens: list[Token]) -> Iterator[_Piece]:
    """One piece for each token. Raw HTML stays as text, since <name> is often a placeholder."""
    opened: list[int] = []
    for number, token in enumerate(tokens):
        if token.nesting > 0:
            opened.append(number)
        first = opened.pop() if token.nesting < 0 else None
        literal = token.content.replace("`", _BACKTICK)
        if token.tag in ("em", "strong"):
            yield _Piece(token.markup, "emphasis", first)
        elif token.markup == "autolink":
            yield _Piece("")
        elif token.tag == "a":
            yield _Piece(
                "[" if first is None else f"]({tokens[first].attrs['href']})", "link", first
            )
        elif token.type == "code_inline":
            yield _Piece(f"`{literal}`")
        else:
            yield _Piece("" if token.type == "html_inline" and literal[:4] == "<!--" else literal)


def _decorations(pieces: list[_Piece]) -> Iterator[int]:
    """The places of the marks that can go with no change of meaning."""
    words = ["" if piece.role else piece.text for piece in pieces]
    text, offsets = "".join(words), list(accumulate(map(len, words)))
    for last, piece in enumerate(pieces):
        if (first := piece.opened_at) is not None:
            start, end = offsets[first], offsets[last]
            glued = re.search(r"\w", text[start - 1 : start] + text[end : end + 1])  # 2*a and 3*b
            is_glob = text.startswith((".", "/"), start)  # *.log and core.*
            is_name = piece.text == "__" and text[start:end].isidentifier()  # __init__
            if not (glued or is_glob or is_name):
                yield from (first, last)
