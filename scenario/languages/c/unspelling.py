"""The text of a C step as markdown that is spelt the same again."""

import re

from scenario.languages.c.spelling import spell, spell_token
from scenario.spec.model import Spec

_REFERENCE_OR_WORD = re.compile(r"(?<![^\s(\[/\"'])@[pc] (-?\w+(?:[.-]\w+)*)|[^\s(\[/\"']+")
# Words that markdown would render as a tag, emphasis, an entity or an escape, or not at all.
_MARKUP = re.compile(r"<[A-Za-z/!?]|\*\w|\w\*|(?<!\w)_+[^\W_]\w*_(?!\w)|&\w+;|\\[^\w\s]|`")
_OPENS_BLOCK = re.compile(r"(?:\d{1,9}[.)]|[-+]|#{1,6}|[-*_]+)(?: |$)|[><]|~~~|\[[^\]]*\][:(]")


def unspell(text: str, spec: Spec) -> str:
    """A token goes into backticks only if that spells the same text again."""

    def quoted(match: re.Match[str]) -> str:
        if match[1]:
            return f"`{match[1]}`" if spell_token(match[1], spec) == match[0] else match[0]
        word = match[0].rstrip(".,;:)")
        if not _MARKUP.search(word) or spell_token(word, spec) != word:
            return match[0]
        return code_span(word) + match[0][len(word) :]

    markdown = _REFERENCE_OR_WORD.sub(quoted, text)
    if _OPENS_BLOCK.match(markdown):
        first, space, rest = markdown.partition(" ")
        markdown = code_span(first) + space + rest
    return markdown if spell(markdown, spec) == text else code_span(text)


def code_span(text: str) -> str:
    fence = "`" * (max(map(len, re.findall("`+", text)), default=0) + 1)
    return f"{fence} {text} {fence}" if "`" in text else f"`{text}`"
