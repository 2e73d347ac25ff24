"""Code spans as TE's logs spell them."""

import re

from scenario.spec.model import Note, Spec, collapse

_SPAN = re.compile(r"`(?<!``)(`*+)(.+?)(?<!`)`\1(?!`)")
_ALL_CAPS = re.compile(r"[A-Z][A-Z0-9_]+")


def spell(text: str, spec: Spec) -> str:
    if "`" not in text:
        return text
    return collapse(_SPAN.sub(lambda span: spell_token(span[2].strip(), spec), text))


def spell_note(note: Note, spec: Spec) -> Note:
    return note if note.kind == "verbatim" else note._replace(text=spell(note.text, spec))


def spell_token(token: str, spec: Spec) -> str:
    for parameter in spec.parameters:
        if token == parameter.name:
            return f"@p {token}"
    values = (value.text for parameter in spec.parameters for value in parameter.values)
    return f"@c {token}" if _ALL_CAPS.fullmatch(token) or token in values else token
