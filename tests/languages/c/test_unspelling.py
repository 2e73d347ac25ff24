import random
import re
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

from scenario.languages.c.spelling import reads_the_same, spell_like, unspell
from scenario.spec.model import Parameter, Spec

SPEC = Spec("foo", "Foo", Path(), parameters=(Parameter("mtu"),))
MARKDOWN = {
    "Call @b connect() on @p iut_s.": "Call **connect()** on `iut_s`.",
    r"Set \a tv_sec to \c -1, @e twice": "Set *tv_sec* to `-1`, *twice*",
    "@b ioctl(@c FIONBIO), @p a/@p b": "**ioctl**(`FIONBIO`), `a`/`b`",
    '@c "on" or @c /proc/net/tcp or @p buf[i]': '`"on"` or `/proc/net/tcp` or `buf[i]`',
    "@b __init__ and @p csap_*": "`__init__` and `csap_*`",
    r"Close it; \n @htmlonly &nbsp; @endhtmlonly": "Close it;",
    "Title @grouporder{2}": "Title",
    '@anchor n1 See @ref n1 "note 1" and @ref XNS5.': "See note 1 and `XNS5`.",
    "Read @path{/tmp/x} or @code a = 1; @endcode": "Read `/tmp/x` or `a = 1;`",
    "<b>Never</b> <tt>free</tt> it<br>again": "**Never** `free` it again",
    '<a href="https://example.org/x">RFC</a>': "[RFC](https://example.org/x)",
    r"a &amp; b, &lt;host&gt; and \<port\>": "a & b, `<host>` and `<port>`",
    "`code`, **bold**, *ptr and a*b": "`code`, **bold**, `*ptr` and `a*b`",
    "Set <a> to <b>": "Set `<a>` to `<b>`",
    r"Mail root@b.org and send AT\r\n": r"Mail root@b.org and send AT\r\n",
    "[x] means done": "`[x]` means done",
    "@see the manual": "See also: the manual",
}


@pytest.mark.parametrize(("text", "markdown"), MARKDOWN.items())
def test_doxygen_becomes_markdown(text, markdown):
    assert unspell(text) == markdown
    assert reads_the_same(markdown, text, SPEC)


@pytest.mark.parametrize("seed", range(5))
def test_a_reader_sees_every_word_and_no_mark(seed):
    rng = random.Random(seed)
    plain = ["port", "a*b", "*p", "_x_", "<if>", "1.", "#", "-", ">", "[a](b)", "x_y", "~~a~~", "&"]
    marked = ["name", "f()", "-1", "a->b", "__x__", "v[i]", "a.b"]
    render = MarkdownIt().enable("strikethrough").parse
    for _ in range(200):
        words = [rng.choice(rng.choice([plain, marked])) for _ in range(rng.randint(1, 6))]
        text = " ".join(f"@{rng.choice('abcep')} {w}" if w in marked else w for w in words)
        _, inline, _ = render(unspell(text))
        assert "".join(token.content for token in inline.children) == " ".join(words), text
        assert not re.search("@[abcep] ", unspell(text))


@pytest.mark.parametrize(
    ("markdown", "text"),
    [("Wait `5` s", "Wait @c -5 s"), ("Call **read()**", "Call @b readv()"), ("Set", "Set @p mtu")],
)
def test_marks_hide_no_difference(markdown, text):
    assert not reads_the_same(markdown, text, SPEC)


def test_a_reworded_text_keeps_the_marks_of_its_words():
    old = "Call @b send() on @p iut_s"
    new = spell_like("Call **send()** twice on `iut_s`, with `mtu`", old, SPEC)
    assert new == "Call @b send() twice on @p iut_s, with @p mtu"
