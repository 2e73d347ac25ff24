"""Whether two texts say the same, as they are written or as markdown renders them."""

import unicodedata
from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

from scenario.core.patterns import regex
from scenario.spec.model import collapse

Spell = Callable[[str], str]  # from markdown to the text that it has in some language

_MARKUP = regex(r"[\\*_`&<\[]")
_INVISIBLE = regex("[\xad\u034f\u200b-\u200f\u2060\ufe00-\ufe0f\ufeff]")


class Written(NamedTuple):
    """A text as the markdown has it, and how a language spells it."""

    markdown: str
    spell: Spell


def same_text(markdown: str, code: str, spell: Spell = str) -> bool:
    """Whether the text in the code says what the markdown says.

    Escapes, entities, emphasis and invisible characters make no difference. Any character that a
    reader would see does. The markdown is parsed only if the two differ as they are written.
    """
    if spell(markdown) == code:
        return True
    forms = [code]
    if "`" in markdown:
        from scenario.spec.markdown.inline import code_spans, protected

        spans, seen = code_spans(markdown), _visible(code)
        if not all(_stands_in(seen, _visible(span)) for span in spans):
            return False
        forms.append(protected(code, spans))
    wanted = markdown_readings(markdown, spell)
    return any(wanted & code_readings(form, spell) for form in forms)


def markdown_readings(markdown: str, spell: Spell = str) -> set[str]:
    """The ways to read a text of the markdown. It matches code that shares one of them."""
    return {_visible(spell(markdown)), *(_finished(form, spell) for form in _forms(markdown))}


def code_readings(code: str, spell: Spell = str) -> set[str]:
    """The ways to read a text of the code. Its links keep their targets, which must agree."""
    return {_visible(code), *(_finished(form, spell) for form in _forms(code)[:2])}


def rendered(text: str) -> str:
    """What a reader sees of a text. Marks that may be more than decoration stay, as in a*b*c."""
    forms = _forms(text)
    return _finished(forms[1], str) if forms else _visible(text)


def bare_words(markdown: str) -> list[str]:
    """The words that a reader sees, less the punctuation and the bullets that lay them out."""
    words = (word.lstrip("(").rstrip("):;,.") for word in rendered(markdown).split())
    return [word for word in words if word not in ("", "-")]


def _stands_in(code: str, span: str) -> bool:
    """Whether the code has a span letter for letter, and with no backslash that escapes it."""
    return code.count(span) > code.count(f"\\{span}") or (span[:1].isalnum() and span in code)


@lru_cache(maxsize=4096)
def _forms(text: str) -> tuple[str, ...]:
    if not _MARKUP.search(text):
        return ()
    from scenario.spec.markdown.inline import forms_of

    return forms_of(text)


def _finished(form: str, spell: Spell) -> str:
    from scenario.spec.markdown.inline import unprotected

    return _visible(unprotected(spell(form).replace("`", "")))


def _visible(text: str) -> str:
    if not text.isascii():
        text = unicodedata.normalize("NFC", _INVISIBLE.sub("", text))
    return collapse(text)
