import random

import pytest

from scenario.core.characters import hidden_difference
from scenario.spec import wording
from scenario.spec.wording import rendered, same_text


def in_c(text):
    return text.replace("`mtu`", "@p mtu").replace("`", "")


@pytest.mark.parametrize(
    ("markdown", "code"),
    [
        (r"Call \_exit after 2\*MTU bytes.", "Call _exit after 2*MTU bytes."),
        (r"Send 2\*MTU and 3\*MSS.", "Send 2*MTU and 3*MSS."),
        ("Check it _really_ stops.", "Check it *really* stops."),
        ("Check it **really** stops.", "Check it really stops."),
        ("Check it really stops.", "Check it ***really*** stops."),
        ("Call **init**.", "Call __init__."),
        ("Delete _.log and core._", "Delete *.log and core.*"),
        ("Rx &amp; Tx &lt; 5&nbsp;ms", "Rx & Tx < 5 ms"),
        ("Rx & Tx", "Rx &amp; Tx"),
        (r"Quote \`this'.", "Quote `this'."),
        ("Plug\u200b it.", "Plug it."),
        ("Enter cafe\u0301 mode.", "Enter caf\xe9 mode."),
        ("Follow [RFC 791](https://example.org/791).", "Follow RFC 791."),
        ("Open <https://example.org>.", "Open https://example.org."),
        ("Plug it.", "Plug it. <!-- which socket? -->"),
        ("Set `mtu` _twice_.", "Set @p mtu *twice*."),
        (r"Match `a\.b` and `__x__` _twice_.", r"Match a\.b and __x__ *twice*."),
    ],
)
def test_texts_that_read_the_same(markdown, code):
    assert same_text(markdown, code, in_c)


@pytest.mark.parametrize(
    ("markdown", "code"),
    [
        ("a*b", "ab"),
        ("a*b*c", "abc"),
        ("Send 2*MTU and 3*MSS.", "Send 2MTU and 3MSS."),
        ("Delete *.log and core.*", "Delete .log and core."),
        ("Call __init__.", "Call init."),
        (r"Match \*foo\*.", "Match foo."),
        ("Match `*foo*`.", "Match foo."),
        (r"Match `a\.b`.", "Match a.b."),
        ("Send `&amp;`.", "Send &."),
        ("Bring <interface> up.", "Bring up."),
        ("Bring <a> up.", "Bring <b> up."),
        ("Do ~~not~~ send.", "Do not send."),
        ("Call handlers[i](x).", "Call handlersi."),
        ("Follow [it](a.md).", "Follow [it](b.md)."),
        ("Show ![rig](a.png).", "Show rig."),
        ("Set `mtu`.", "Set mtu."),
        ("Send 2\xb2 bytes.", "Send 22 bytes."),
        ("Apply 5 mV.", "Apply 5 MV."),
        ("Wait \u202e01\u202c s.", "Wait 01 s."),
    ],
)
def test_texts_that_differ(markdown, code):
    assert not same_text(markdown, code, in_c)
    assert not same_text(code, markdown, in_c)


@pytest.mark.parametrize(("span", "code"), [("a.b", r"a\.b"), ("a*", r"a\*"), ("$x", r"\$x")])
def test_a_backslash_counts_against_a_code_span(span, code):
    assert not same_text(f"Match `{span}`.", f"Match {code}.", in_c)


def test_no_letter_digit_or_operator_can_change_unseen():
    chance = random.Random(1)
    words = ["a", "2", "*", "**", "_", "`", "\\", "<", ">", "&", "[", "]", "-", ".", " ", " ", " "]
    for _ in range(1500):
        parts = chance.choices(words, k=chance.randint(1, 10))
        cut = chance.randint(0, len(parts))
        edited = "".join([*parts[:cut], chance.choice("x7=+"), *parts[cut:]])
        assert not same_text("".join(parts), edited)
        assert not same_text(edited, "".join(parts))


def test_rendered_text():
    assert rendered(r"Set **`mtu`** to 2*a*b &amp; \_go.") == "Set mtu to 2*a*b & _go."


@pytest.mark.parametrize(
    ("wanted", "found", "told"),
    [
        ("it's", "it\u2019s", " (U+2019 RIGHT SINGLE QUOTATION MARK for U+0027 APOSTROPHE)"),
        ("\u0441at", "cat", " (U+0063 LATIN SMALL LETTER C for U+0441 CYRILLIC SMALL LETTER ES)"),
        ("ab", "a\u202eb", " (with U+202E RIGHT-TO-LEFT OVERRIDE)"),
        ("eth0", "ethO", " (U+004F LATIN CAPITAL LETTER O for U+0030 DIGIT ZERO)"),
        ("Open", "Shut", ""),
        ("\u0434\u0430", "\u0434\u043e", ""),
    ],
)
def test_only_differences_that_are_easy_to_miss_are_spelt_out(wanted, found, told):
    assert hidden_difference(wanted, found) == told


def test_simple_markup_is_cut_as_markdown_it_cuts_it():
    chance = random.Random(1)
    pieces = ["a", "b_c", "7", "é", " ", " ", " ", "\t", "\xa0", "`x_`", "`*a*`", "`", "*", "**"]
    pieces += ["*a*", "**f()**", "**a_b**", "_", "(", ")", ".", ":", "]", ">", "!", "\\", "\n"]
    texts = ["".join(chance.choices(pieces, k=chance.randint(1, 7))) for _ in range(20_000)]
    simple = {text: parts for text in texts if (parts := wording._simple_parts(text))}
    assert sum("*" in text for text in simple) > 500
    for text, parts in simple.items():
        assert parts == list(wording._parts_by_markdown_it(text)), text
