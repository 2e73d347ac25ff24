"""Telling whether two texts say the same, as they are written or as markdown renders them."""

import re
import unicodedata
from collections.abc import Callable, Iterator
from functools import cache, lru_cache
from itertools import accumulate
from typing import TYPE_CHECKING, NamedTuple

from scenario.core.patterns import regex
from scenario.spec.model import collapse

if TYPE_CHECKING:
    from markdown_it import MarkdownIt

Spell = Callable[[str], str]  # from markdown to the text that it has in some language

_MARKUP = regex(r"[\\*_`&<\[]")
_INVISIBLE = regex("[\xad\u034f\u200b-\u200f\u2060\ufe00-\ufe0f\ufeff]")

# A sign that is not to be read as markup is swapped for a stand-in. Unicode keeps these code
# points for a program's own use, so no text has them.
_SIGNS, _STAND_INS = "\\*_`&<[", "\ufdd0\ufdd1\ufdd2\ufdd3\ufdd4\ufdd5\ufdd6"
_PROTECT = str.maketrans(_SIGNS, _STAND_INS)
_UNPROTECT = str.maketrans(_STAND_INS, _SIGNS)
_LITERAL_BACKTICK = "`".translate(_PROTECT)
_EMPHASIS_MARK = "\ufdd7"


class Written(NamedTuple):
    """A text as the markdown has it, and how a language spells it."""

    markdown: str
    spell: Spell


def same_text(markdown: str, code: str, spell: Spell = str) -> bool:
    """Tell whether the text in the code says what the markdown says.

    Escapes, entities, emphasis and invisible characters make no difference. Any character that a
    reader would see does. The markdown is parsed only if the two differ as they are written.
    """
    if spell(markdown) == code:
        return True
    texts = [code]
    if "`" in markdown:
        spans, seen = _parsed(markdown).code_spans, _visible(code)
        if not all(_has_span(seen, _visible(span)) for span in spans):
            return False
        texts.append(_with_spans_protected(code, spans))
    wanted = markdown_readings(markdown, spell)
    return any(wanted & code_readings(text, spell) for text in texts)


def markdown_readings(markdown: str, spell: Spell = str) -> set[str]:
    """List the ways to read a text of the markdown. It matches code that shares one of them."""
    readings = {_visible(spell(markdown))}
    if _MARKUP.search(markdown):
        parsed = _parsed(markdown)
        forms = {parsed.marked, parsed.plain, parsed.unlinked}
        readings.update(_reading(form, spell) for form in forms)
    return readings


def code_readings(code: str, spell: Spell = str) -> set[str]:
    """List the ways to read a text of the code. Its links keep their targets, which must agree."""
    readings = {_visible(code)}
    if _MARKUP.search(code):
        parsed = _parsed(code)
        readings.update(_reading(form, spell) for form in {parsed.marked, parsed.plain})
    return readings


def rendered(text: str) -> str:
    """Give what a reader sees of a text. Marks that may be more than decoration stay: a*b*c."""
    return _reading(_parsed(text).plain, str) if _MARKUP.search(text) else _visible(text)


def bare_words(markdown: str) -> list[str]:
    """List the words that a reader sees, less the punctuation and the bullets that lay them out."""
    words = (word.lstrip("(").rstrip("):;,.") for word in rendered(markdown).split())
    return [word for word in words if word not in ("", "-")]


def _has_span(code: str, span: str) -> bool:
    """Tell whether the code has a span letter for letter, and with no backslash that escapes it."""
    return code.count(span) > code.count(f"\\{span}") or (span[:1].isalnum() and span in code)


def _with_spans_protected(code: str, spans: tuple[str, ...]) -> str:
    """Keep whatever the markdown has in backticks from being read as markup in the code."""
    for span in spans:
        code = code.replace(span, span.translate(_PROTECT))
    return code


def _reading(form: str, spell: Spell) -> str:
    text = spell(form).replace("`", "")
    return _visible(text if text.isascii() else text.translate(_UNPROTECT))


def _visible(text: str) -> str:
    if not text.isascii():
        text = unicodedata.normalize("NFC", _INVISIBLE.sub("", text))
    return collapse(text)


# Rewordings that are only of form, and call for no review of a step's code.

# White space may come and go between these pieces: a number with its sign, a word with the
# signs that make it a path or an option, an operator, and any other character.
_PIECE = regex(r"[-+]?\d+(?:[.,]\d+)*|[-/.*]*+[^\W\d]+|[-/.*<>=!&|+]+|\S")
# One letter alone is a symbol, whose case matters, unless it is the article.
_FIRST_CAPITAL = regex(r"[*_\[]*(?:[^\W\d_]{2,}(?![\w(])|A(?= [^\W\d_]))")
_FULL_STOP = regex(r"(?<=[^\s./\\])\.(?=[*_]*$)")


def means_the_same(old: str, new: str) -> bool:
    """Whether they differ only in white space, markup, a first capital or a final full stop."""
    return _pieces(old) == _pieces(new)


def _pieces(text: str) -> list[str]:
    first = _FIRST_CAPITAL.match(text)
    if first and first[0].istitle():
        text = first[0].lower() + text[first.end() :]
    return _PIECE.findall(rendered(_FULL_STOP.sub("", text)))


# The markup inside a line of text.


class _ParsedText(NamedTuple):
    """A text with its escapes and entities resolved. Its code spans keep their backticks."""

    marked: str  # with one sign for every mark of emphasis
    plain: str  # less the emphasis that only decorates
    unlinked: str  # and less the targets of its links
    code_spans: tuple[str, ...]  # what it has in backticks, the longest first


class _InlinePart(NamedTuple):
    text: str
    kind: str = "text"  # "code" for a span, and "emphasis" or "link" for one of a pair of marks
    opened_at: int | None = None  # for the second mark, the index of the first


@lru_cache(maxsize=4096)
def _parsed(text: str) -> _ParsedText:
    parts = _simple_parts(text) or list(_parts_by_markdown_it(text))
    spans = {
        part.text[1:-1].replace(_LITERAL_BACKTICK, "`") for part in parts if part.kind == "code"
    }
    longest_first = tuple(sorted(spans, key=lambda span: (-len(span), span)))
    if all(part.opened_at is None for part in parts):
        whole = "".join(part.text for part in parts)
        return _ParsedText(whole, whole, whole, longest_first)

    marked, plain, unlinked = "", "", ""
    decorations = set(_decorations(parts))
    for index, part in enumerate(parts):
        marked += _EMPHASIS_MARK * len(part.text) if part.kind == "emphasis" else part.text
        if index not in decorations:
            unlinked += part.text
        if index not in decorations or part.kind == "link":
            plain += part.text
    return _ParsedText(marked, plain, unlinked, longest_first)


def _decorations(parts: list[_InlinePart]) -> Iterator[int]:
    """Yield the indices of the marks that can go with no change of meaning."""
    words = [part.text if part.kind in ("text", "code") else "" for part in parts]
    text, offsets = "".join(words), list(accumulate(map(len, words)))
    for index, part in enumerate(parts):
        if part.opened_at is None:
            continue
        start, end = offsets[part.opened_at], offsets[index]
        in_a_word = re.search(r"\w", text[start - 1 : start] + text[end : end + 1])  # 2*a and 3*b
        is_glob = text.startswith((".", "/"), start)  # *.log and core.*
        is_name = part.text == "__" and text[start:end].isidentifier()  # __init__
        if not (in_a_word or is_glob or is_name):
            yield from (part.opened_at, index)


# Most texts have no markup but code spans and stars around a name. These need no parser.
_SIMPLE_PART = regex(
    r"(?P<text>(?:[^\\*_`&<\[\0\r\n]++|(?<=[A-Za-z0-9])_++(?=[A-Za-z0-9]))++)"
    r"|(?P<code>`(?!\s)[^`\0\r\n]++(?<!\s)`(?!`))"
    r"|(?<![^ (])(?P<stars>\*\*?+)(?P<name>[A-Za-z0-9]++(?:_++[A-Za-z0-9]++)*+(?:\(\))?)"
    r"(?P=stars)(?![^ .,:;)])"
)


def _simple_parts(text: str) -> list[_InlinePart] | None:
    """Cut a text into parts just as markdown-it would, or give None if its markup is not simple."""
    parts: list[_InlinePart] = []
    offset = 0
    while offset < len(text):
        found = _SIMPLE_PART.match(text, offset)
        if found is None:
            return None
        if found["stars"]:
            opening = _InlinePart(found["stars"], "emphasis")
            closing = _InlinePart(found["stars"], "emphasis", len(parts))
            parts += opening, _InlinePart(found["name"]), closing
        else:
            parts.append(_InlinePart(found[0], "code" if found["code"] else "text"))
        offset = found.end()
    return parts


def _parts_by_markdown_it(text: str) -> Iterator[_InlinePart]:
    """Yield one part for each token. Raw HTML stays text, since <name> is often a placeholder."""
    children = _parser().parseInline(text)[0].children or []
    tokens = [token for token in children if token.content or token.nesting]
    opened: list[int] = []
    for index, token in enumerate(tokens):
        if token.nesting > 0:
            opened.append(index)
        opened_at = opened.pop() if token.nesting < 0 else None
        literal = token.content.replace("`", _LITERAL_BACKTICK)
        is_comment = token.type == "html_inline" and literal.startswith("<!--")
        if token.tag in ("em", "strong"):
            yield _InlinePart(token.markup, "emphasis", opened_at)
        elif token.markup == "autolink" or is_comment:
            yield _InlinePart("")
        elif token.tag == "a":
            mark = "[" if opened_at is None else f"]({tokens[opened_at].attrs['href']})"
            yield _InlinePart(mark, "link", opened_at)
        elif token.type == "code_inline":
            yield _InlinePart(f"`{literal}`", "code")
        else:
            yield _InlinePart(literal)


@cache
def _parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    return MarkdownIt("commonmark").disable("image")  # which then reads as ! and a link
