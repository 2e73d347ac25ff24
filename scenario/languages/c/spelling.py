"""Code spans as TE's logs spell them, and back."""

import re

from scenario.model import Note, Scenario, collapse

_SPAN = re.compile(r"`(?<!``)(`*+)(.+?)(?<!`)`\1(?!`)")
_ALL_CAPS = re.compile(r"[A-Z][A-Z0-9_]+")
_REFERENCE_OR_WORD = re.compile(r"(?<![^\s(\[/\"'])@[pc] (-?\w+(?:[.-]\w+)*)|[^\s(\[/\"']+")
# Words that markdown would render as a tag, emphasis, an entity or an escape, or not at all.
_MARKUP = re.compile(r"<[A-Za-z/!?]|\*\w|\w\*|(?<!\w)_+[^\W_]\w*_(?!\w)|&\w+;|\\[^\w\s]|`")
_OPENS_BLOCK = re.compile(r"(?:\d{1,9}[.)]|[-+]|#{1,6}|[-*_]+)(?: |$)|[><]|~~~|\[[^\]]*\][:(]")


def spell(text: str, scenario: Scenario) -> str:
    if "`" not in text:
        return text
    return collapse(_SPAN.sub(lambda span: _token(span[2].strip(), scenario), text))


def spell_note(note: Note, scenario: Scenario) -> Note:
    return note if note.kind == "verbatim" else note._replace(text=spell(note.text, scenario))


def _token(token: str, scenario: Scenario) -> str:
    for parameter in scenario.parameters:
        if token == parameter.name:
            return f"@p {token}"
    values = (value.text for parameter in scenario.parameters for value in parameter.values)
    return f"@c {token}" if _ALL_CAPS.fullmatch(token) or token in values else token


def unspell(text: str, scenario: Scenario) -> str:
    """A token goes into backticks only if that spells the same text again."""

    def quoted(match: re.Match[str]) -> str:
        if match[1]:
            return f"`{match[1]}`" if _token(match[1], scenario) == match[0] else match[0]
        word = match[0].rstrip(".,;:)")
        if not _MARKUP.search(word) or _token(word, scenario) != word:
            return match[0]
        return code_span(word) + match[0][len(word) :]

    markdown = _REFERENCE_OR_WORD.sub(quoted, text)
    if _OPENS_BLOCK.match(markdown):
        first, space, rest = markdown.partition(" ")
        markdown = code_span(first) + space + rest
    return markdown if spell(markdown, scenario) == text else code_span(text)


def code_span(text: str) -> str:
    fence = "`" * (max(map(len, re.findall("`+", text)), default=0) + 1)
    return f"{fence} {text} {fence}" if "`" in text else f"`{text}`"
