"""Markdown as TE's logs and headers spell it."""

import re

from scenario.core.patterns import regex
from scenario.languages.c.unspelling import marked_words, unspell
from scenario.spec.model import Note, Spec, collapse
from scenario.spec.wording import same_text

_SPAN = regex(r"`(?<!``)(`*+)(.+?)(?<!`)`\1(?!`)")
_ALL_CAPS = regex(r"[A-Z][A-Z0-9_]+")


def spell(text: str, spec: Spec) -> str:
    """Turn code spans into `@p name`, `@c VALUE` or bare words."""
    if "`" not in text:
        return text
    return collapse(_SPAN.sub(lambda span: spell_token(span[2].strip(), spec), text))


def spell_like(text: str, old: str, spec: Spec) -> str:
    """Spell a text that replaces an old one, and mark the words that both have as that did."""
    marks = {markdown: own for markdown, own in marked_words(old).items() if markdown[0] in "`*"}
    if not marks:
        return spell(text, spec)
    # Any other code span is matched too, so that nothing inside it is taken for a mark.
    known = "|".join(map(re.escape, sorted(marks, key=len, reverse=True)))
    word = re.compile(rf"{_SPAN.pattern}|(?<![\w*])(?:{known})(?![\w*])")
    alike = spell(word.sub(lambda found: marks.get(found[0], found[0]), text), spec)
    return alike if reads_the_same(text, alike, spec) else spell(text, spec)


def reads_the_same(markdown: str, text: str, spec: Spec) -> bool:
    """Whether a text of the C says what the markdown says, whatever the marks on either side."""
    unspelt = unspell(text)
    return (
        markdown == unspelt
        or same_text(markdown, text, lambda own: spell(own, spec))
        or same_text(markdown, unspelt)
    )


def spell_note(note: Note, spec: Spec) -> Note:
    return note if note.kind == "verbatim" else note._replace(text=spell(note.text, spec))


def spell_token(token: str, spec: Spec) -> str:
    for parameter in spec.parameters:
        if token == parameter.name:
            return f"@p {token}"
    values = (value.text for parameter in spec.parameters for value in parameter.values)
    return f"@c {token}" if _ALL_CAPS.fullmatch(token) or token in values else token
