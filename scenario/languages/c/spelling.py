"""Markdown as TE's logs and headers spell it, and doxygen's markup as markdown."""

import re
from collections.abc import Iterator
from functools import lru_cache

from scenario.core.patterns import regex
from scenario.spec.markdown.syntax import code_span
from scenario.spec.model import Note, Spec, collapse
from scenario.spec.wording import same_text

_SPAN = regex(r"`(?<!``)(`*+)(.+?)(?<!`)`\1(?!`)")
_MARKED_WORDS = regex(rf"{_SPAN.pattern}|(?<![\w*])(?P<stars>\*\*?)[^*`]+(?P=stars)(?![\w*])")
_ALL_CAPS = regex(r"[A-Z][A-Z0-9_]+")

# What a command such as @p or @b applies to: a name with what is attached to it, or some sign.
_WORD = r"""(?: "[^"\s]*" | '[^'\s]*'
              | [-+&*~!\#/$.]*+ \w++ (?:(?:[-./]|->|::)\w++|\([\w,]*+\)|\[\w*+\]|\{\w*+\})*+
                (?:(?<=_)\*)?
              | [^\s@\\(]+?(?=[,;.]?(?:\s|$)) )"""
_SIGN = regex(r"[@\\<`*]")  # with which all markup begins
_DOXYGEN_MARKUP = regex(
    rf"""(?:
        [@\\](?:(?<!\w.)|(?<=@)(?=[bcp]\ ))(?:
            (?P<style>[abcep]|em)\ (?P<word>{_WORD})
          | (?:ref|subpage)\ (?P<target>\w(?:[\w.:/-]*\w)?(?:\(\))?)(?:\ "(?P<label>[^"]*)")?
          | link\ \S+\ (?P<link>[^@\\]*?)\ ?[@\\]endlink
          | (?:code|verbatim|f\$)\ ?(?P<code>[^@]+?)\ ?[@\\](?:endcode|endverbatim|f\$)
          | (?P<unseen>(?:anchor\ \S+|grouporder\{{\w*\}}|(?:end)?(?:htmlonly|internal)\b
                         |(?:table|row|entry)_(?:start|end)\b|[abcep](?=$|\ [@(])
                         |[{{}}](?!\S)))
          | [a-z_]+\{{(?P<argument>[^{{}}]+)\}}
          | (?P<title>note|warning|attention|remarks?|todo|sa|see)\b:? )
      | (?P<gap>[@\\](?<![^\s.,;:].)n(?!\S)|<br\ ?/?>|</?(?:[uo]l|li)>)
      | <(?P<tag>b|strong|i|em|tt|code|pre)>\ ?(?P<inner>[^<]+?)\ ?</(?P=tag)>
      | <a\ href="(?P<address>[^"\s()]+)">(?P<anchor>[^<\[\]]+)</a>
      | (?P<markdown>`[^`']+`
          | (?<![\w*])(?P<stars>\*\*?)\w[\w ,()-]*(?<!\ )(?P=stars)(?![\w*])) )""",
    re.VERBOSE,
)
_EMPHASIS = {"b": "**", "strong": "**", "a": "*", "e": "*", "em": "*", "i": "*"}
_TITLES = {
    "post": "Postconditions",
    "pre": "Preconditions",
    "sa": "See also",
    "se": "Side effect",
    "see": "See also",
    "sideeffect": "Side effects",
    "todo": "To do",
}
_BACKSLASH = "\ufdd8"  # stands in for one that opens no command; no text has this code point
_SPECIAL = regex(rf"[@\\{_BACKSLASH}<`*_&~\]]")
# Words that markdown would render as a tag, emphasis, a link, an entity or an escape.
# Each choice starts with a literal, which lets the search skip ahead quickly.
_MARKDOWN_MARKUP = regex(
    r"<[A-Za-z/!?]|\*[\w*]|\*(?<=\w.)|_(?<!\w_)_*[^\W_]\w*_(?!\w)|&#?\w+;|`|~~|\]\(|\[\^"
    rf"|\\[^\w\s]|{_BACKSLASH}[^\w\s]"
)
_ENTITY = regex(r"&#?\w+;|\\(?<!\\.)([@#%&<>$])")
# The backslash that keeps /*, */ and ??/ from acting in a comment.
_IN_A_COMMENT = regex(r"\\(?:(?<=\*.)(?=/)|(?<=/.)(?=\*)|(?<=\?.)(?=\?/))")
_PLAIN_WORD = regex(r"(?![(\"'])(?:<[A-Za-z][\w -]*+>|\S)+")  # `<any port>` is one
_OPENS_BLOCK = regex(r"(?:\d{1,9}[.)]|[-+]|#{1,6}|[-*_]+)(?: |$)|[><]|~~~|\[(?:[^\]]*\]:|[ xX]\])")


def spell(text: str, spec: Spec) -> str:
    """Turn code spans into `@p name`, `@c VALUE` or bare words."""
    if "`" not in text:
        return text
    return collapse(_SPAN.sub(lambda span: _spell_token(span[2].strip(), spec), text))


def spell_like(text: str, old: str, spec: Spec) -> str:
    """Spell a text that replaces an old one, and mark the words that both have as that did."""
    old_forms = {_markdown(markup): markup[0] for markup in _markup_in(old)}
    if not any(markdown.startswith(("`", "*")) for markdown in old_forms):
        return spell(text, spec)
    alike = spell(_MARKED_WORDS.sub(lambda found: old_forms.get(found[0], found[0]), text), spec)
    return alike if reads_the_same(text, alike, spec) else spell(text, spec)


def reads_the_same(markdown: str, text: str, spec: Spec) -> bool:
    """Whether a text of the C says what the markdown says, whatever the markup on either side."""
    unspelt = unspell(text)
    return (
        markdown == unspelt
        or same_text(markdown, text, lambda own: spell(own, spec))
        or same_text(markdown, unspelt)
    )


def spell_note(note: Note, spec: Spec) -> Note:
    return note if note.kind == "verbatim" else note._replace(text=spell(note.text, spec))


def _spell_token(token: str, spec: Spec) -> str:
    for parameter in spec.parameters:
        if token == parameter.name:
            return f"@p {token}"
    if _ALL_CAPS.fullmatch(token):
        return f"@c {token}"
    for parameter in spec.parameters:
        for value in parameter.values:
            if token == value.text:
                return f"@c {token}"
    return token


def comment_safe(line: str) -> str:
    """Make a line safe for a comment: it neither ends nor nests one, and no compiler warns."""
    line = line.expandtabs(4)
    if "/" in line:
        line = re.sub(r"(?<=\*)(?=/)|(?<=/)(?=\*)|(?<=\?)(?=\?/)", r"\\", line)
    if not line.isprintable():
        line = "".join(c if c.isprintable() else " " for c in line)
    return line.rstrip()


def xml_escaped(text: str) -> str:
    """Escape ampersands. TE copies the header into XML, and with a bare one it runs no test."""
    return text.replace("&", "&amp;")


def header_text(text: str) -> str:
    """Give a spelt text as a header has it: escaped, and on one line."""
    return collapse(comment_safe(xml_escaped(text)))


@lru_cache(maxsize=1024)  # tests repeat their texts, and several rules ask about each
def unspell(text: str) -> str:
    """Turn doxygen's commands into markdown's own markup, and quote what markdown would hide."""
    if _SPECIAL.search(text):
        text = _IN_A_COMMENT.sub("", text) if "\\" in text else text
        plain = _quoted if _MARKDOWN_MARKUP.search(text) else str
        pieces, offset = list[str](), 0
        for markup in _markup_in(text):
            pieces += plain(text[offset : markup.start()]), _markdown(markup)
            offset = markup.end()
        pieces.append(plain(text[offset:]))
        text = " ".join("".join(pieces).split())
    if _OPENS_BLOCK.match(text):
        first, space, rest = text.partition(" ")
        return code_span(first) + space + rest
    return text


def unspell_string(text: str) -> str:
    """Unspell the text of a C string, in which a backslash is itself and opens no command."""
    return unspell(text.replace("\\", _BACKSLASH)).replace(_BACKSLASH, "\\")


def _markup_in(text: str) -> Iterator[re.Match[str]]:
    """Find the markup. Trying it only at its signs is several times quicker than a search."""
    offset = 0
    while sign := _SIGN.search(text, offset):
        if markup := _DOXYGEN_MARKUP.match(text, sign.start()):
            yield markup
        offset = (markup or sign).end()


def _markdown(markup: re.Match[str]) -> str:
    kind = markup.lastgroup
    if kind in ("word", "inner"):
        return _styled(markup[kind], markup["style"] or markup["tag"])
    if kind in ("target", "code", "argument"):
        return code_span(decoded(markup[kind]))
    if kind in ("label", "link"):
        return _quoted(markup[kind])
    if kind == "title":
        return f"{title_of(markup[kind])}:"
    if kind == "anchor":
        return f"[{_quoted(markup[kind])}]({markup['address']})"
    return {"markdown": markup[0], "gap": " "}.get(kind or "", "")


@lru_cache(maxsize=1024)  # a suite marks the same few words over and over
def _styled(word: str, style: str) -> str:
    word, stars = decoded(word), _EMPHASIS.get(style)
    if stars and "*" not in word and not _MARKDOWN_MARKUP.search(word):
        return f"{stars}{word}{stars}"
    return code_span(word)


def title_of(command: str) -> str:
    """Give the words that stand for a command, such as `Preconditions` for `pre`."""
    return _TITLES.get(command) or command.replace("_", " ").capitalize()


def decoded(text: str) -> str:
    """Replace entities and doxygen's escapes with their characters."""
    return _ENTITY.sub(_character, text) if "&" in text or "\\" in text else text


def _character(entity: re.Match[str]) -> str:
    from html import unescape  # which loads a table of 2,000 names

    return entity[1] or unescape(entity[0])


def _quoted(text: str) -> str:
    """Put the words that markdown would not show as they are into code spans."""

    def word(found: re.Match[str]) -> str:
        bare = found[0].rstrip(".,;:)\"'")
        return (
            code_span(bare) + found[0][len(bare) :] if _MARKDOWN_MARKUP.search(bare) else found[0]
        )

    text = decoded(text)
    return _PLAIN_WORD.sub(word, text) if _MARKDOWN_MARKUP.search(text) else text
