"""Markdown as HTML that runs nothing and loads nothing. Raw HTML in it stays text."""

import re
from collections.abc import Mapping, Sequence
from functools import cache, lru_cache
from typing import TYPE_CHECKING, Any

from markupsafe import Markup, escape

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.rules_inline import StateInline
    from markdown_it.token import Token

_Tokens = Sequence["Token"]

_MARKUP = re.compile(r"[\\*_`&<\[@~]")
_COMMENT = re.compile(r"(?s)<!--.*?(?:-->|\Z)")
# Text that came from C keeps doxygen's marks, each of which styles the next word.
_DOXYGEN = re.compile(
    r"(?:@(?P<name>[pcbae]|em|ref|anchor)|\\(?P<short>[pc]))\s+"
    r"""(?P<word>[-*&#~]*\w+(?:(?:[./:-]|->|::)\w+|\[\w*])*(?:\(\))?)?(?P<title> "[^"\n]*")?"""
    r"|@(?:n|(?:end)?htmlonly)\b"
)
_STYLES = {"b": "strong", "a": "em", "e": "em", "em": "em"}
_CODE_MARK = re.compile(r"(?<!\w)@[pc] +")


class Surroundings:
    """Where a text's links and images lead. By default nowhere, and only their words are kept."""

    references: Mapping[str, Any] = {}  # the targets of `[text][label]`, as markdown-it has them

    def link(self, target: str) -> str:
        return ""

    def image(self, target: str) -> str:
        return ""


_NO_LINKS = Surroundings()


@lru_cache(maxsize=1024)
def inline(text: str, around: Surroundings = _NO_LINKS) -> Markup:
    """One paragraph's text, with no element around it."""
    if not _MARKUP.search(text):
        return escape(text)
    return Markup(parser().renderInline(text, environment(around)))


def plain(text: str) -> str:
    """The words that a reader sees."""
    return inline(text).striptags()


def without_marks(text: str) -> str:
    """A text that is no markdown, less the `@p` and `@c` of any C step that it quotes."""
    return _CODE_MARK.sub("", text)


def environment(around: Surroundings) -> dict[str, Any]:
    """What markdown-it hands to the rules below. `closers` has the end tag of each open link."""
    return {"around": around, "references": dict(around.references), "closers": []}


@cache
def parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    markdown = MarkdownIt("commonmark", {"xhtmlOut": False}).enable(["table", "strikethrough"])
    markdown.inline.ruler.before("escape", "doxygen", _doxygen)
    markdown.add_render_rule("html_inline", _html_inline)
    markdown.add_render_rule("html_block", _html_block)
    markdown.add_render_rule("code_inline", _code_inline)
    markdown.add_render_rule("link_open", _link_open)
    markdown.add_render_rule("link_close", _link_close)
    markdown.add_render_rule("image", _image)
    return markdown


def _doxygen(state: "StateInline", silent: bool) -> bool:
    """The inline rule that turns a mark of doxygen, such as `@p name`, into markup."""
    mark = _DOXYGEN.match(state.src, state.pos, state.posMax)
    is_inside_a_word = state.src[state.pos - 1 : state.pos].isalnum()  # as in a mail address
    if not mark or (mark["name"] and is_inside_a_word):
        return False
    titled = mark["name"] == "ref" and mark["title"]
    state.pos = mark.start("title") if mark["title"] and not titled else mark.end()
    if silent or not mark["word"] or mark["name"] == "anchor":
        return True
    if titled:
        state.push("text", "", 0).content = mark["title"].strip().strip('"')
    elif tag := _STYLES.get(mark["name"]):
        state.push(f"{tag}_open", tag, 1)
        state.push("text", "", 0).content = mark["word"]
        state.push(f"{tag}_close", tag, -1)
    else:
        state.push("code_inline", "code", 0).content = mark["word"]
    return True


def _html_inline(_: object, tokens: _Tokens, at: int, *rest: object) -> str:
    return str(escape(without_marks(_COMMENT.sub("", tokens[at].content))))


def _html_block(renderer: object, tokens: _Tokens, at: int, *rest: object) -> str:
    text = _html_inline(renderer, tokens, at).strip()
    return f"<pre><code>{text}</code></pre>\n" if text else ""


def _code_inline(_: object, tokens: _Tokens, at: int, *rest: object) -> str:
    return f"<code>{escape(without_marks(tokens[at].content))}</code>"


def _link_open(_: object, tokens: _Tokens, at: int, options: object, env: dict[str, Any]) -> str:
    address = env["around"].link(tokens[at].attrs["href"])
    env["closers"].append("</a>" if address else "")
    return f'<a href="{escape(address)}">' if address else ""


def _link_close(_: object, tokens: _Tokens, at: int, options: object, env: dict[str, Any]) -> str:
    return str(env["closers"].pop())


def _image(_: object, tokens: _Tokens, at: int, options: object, env: dict[str, Any]) -> str:
    """A picture that the page can hold, or else a link to it."""
    target, words = tokens[at].attrs["src"], escape(tokens[at].content or "picture")
    if data := env["around"].image(target):
        return f'<img src="{escape(data)}" alt="{words}">'
    address = "" if any(env["closers"]) else env["around"].link(target)
    return f'<a href="{escape(address)}">{words}</a>' if address else str(words)
