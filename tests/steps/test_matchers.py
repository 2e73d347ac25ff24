"""Matchers and judging at their edges."""

import pytest

from scenario.bench.driver import RawReply
from scenario.steps.actions import ActionKeys
from scenario.steps.commands import COMMANDS
from scenario.steps.expect.expectations import check_assertion, check_fit, depends_on, judge
from scenario.steps.expect.extractors import Extractor
from scenario.steps.expect.matchers import match
from scenario.steps.expect.paths import ValuePath, parse_extractor
from scenario.steps.expect.values import Hex, ScreenText
from scenario.steps.model import Assertion
from scenario.steps.placeholders import Unusable

VERDICTS = {
    "less_than": (True, False, False),
    "at_most": (True, True, False),
    "greater_than": (False, False, True),
    "at_least": (False, True, True),
}


@pytest.mark.parametrize("matcher", VERDICTS)
@pytest.mark.parametrize(
    ("values", "bound"),
    [
        ((4, 5, 6), "5"),
        ((0.29, 0.3, 0.31), 0.3),
        (("-6\n", "-5\n", "-4\n"), -5),
        (tuple(map(Hex, ("00ff", "0100", "0101"))), "0x01 00"),
        (tuple(map(Hex, ("00ff", "0100", "0101"))), 256),
        (tuple(map(Hex, ("00ff", "0100", "0101"))), b"\x01\x00"),
    ],
)
def test_a_bound_is_exact(matcher, values, bound):
    assert tuple(match(value, matcher, bound).passed for value in values) == VERDICTS[matcher]


def test_between_includes_both_bounds():
    verdicts = [match(value, "between", ("5", 7)).passed for value in range(4, 9)]
    assert verdicts == [False, True, True, True, False]
    assert match(5, "between", (5, 5)).passed


@pytest.mark.parametrize(
    ("value", "matcher", "expected", "passed"),
    [
        ("c", "one_of", ("a", "b"), False),
        ("a", "one_of", ("a", "a"), True),
        (Hex("01"), "equals", 2, False),
        (Hex(""), "equals", 0, False),
        (Hex("ff00"), "starts_with", 0xFF, True),
        (False, "equals", "False", True),
        (False, "equals", True, False),
        ({"a": 1}, "equals", '{"a": 2}', False),
        ({"a": [1]}, "equals", {"a": (1.0,)}, True),
        (["a", "b"], "contains", "b", True),
        ([1, "a"], "contains", "a", True),
        ([1, "a"], "contains", "b", False),
        ([ScreenText("a"), ScreenText("b")], "equals", ("a", "b"), True),
        (ScreenText("\na\nb\n"), "equals", "a\r\nb\r\n", True),
        (ScreenText("a\nb"), "contains", "a\r\nb", True),
        (ScreenText("\n\nab"), "starts_with", "\r\na", True),
        (ScreenText("\n ab"), "starts_with", "a", False),
        (ScreenText("ab"), "starts_with", " a", False),
        ("\nab", "starts_with", "a", False),
    ],
)
def test_a_matcher_says_no_as_well_as_yes(value, matcher, expected, passed):
    assert match(value, matcher, expected).passed is passed


@pytest.mark.parametrize(
    ("value", "matcher", "expected", "words"),
    [
        (Hex("00"), "equals", -1, "never negative"),
        (Hex("00"), "equals", "OK", "not whole bytes of hex"),
        (Hex("00"), "at_most", "10", "must start with 0x"),
        (True, "equals", "1", "true or false"),
        ([1], "equals", "{}", "a JSON list"),
        ({}, "equals", "[]", "a JSON object"),
        ([1], "equals", ("1",), "one value, not a list"),
        (1, "equals", "one", "must be a number"),
        (1, "between", ("2", "1"), "lower bound"),
        (["a"], "contains", b"", "nothing expected"),
        (ScreenText("ab"), "starts_with", "\n", "nothing expected"),
        ("a", "matches", "(", "expected is no regular expression"),
    ],
)
def test_a_refusal_says_why_and_points_at_the_expected_value(value, matcher, expected, words):
    with pytest.raises(Unusable, match=words) as refusal:
        match(value, matcher, expected)
    assert refusal.value.key == "expected"


def assertion(extractor, matcher, expected, pattern=""):
    return Assertion(0, f"reply.{extractor}", matcher, expected, pattern)


@pytest.mark.parametrize(
    ("asked", "is_sound"),
    [
        (("hex", "equals", "9"), False),
        (("hex", "equals", "9", "(.)"), True),
        (("length", "equals", "one"), False),
        (("length", "equals", "one", "(.)"), True),
        (("json", "at_most", "one"), False),
        (("lines", "equals", "one"), False),
        (("lines[0]", "equals", "one"), True),
        (("lines[0:2]", "equals", ("a", "b")), True),
        (("hex[0:2]", "at_most", "0xff"), False),
        (("hex[0:2]", "at_most", "0xfe"), True),
        (("hex[0:4]", "not_contains", "90"), True),
        (("hex[0:2]", "not_contains", "9000"), False),
        (("hex[0:2]", "not_equals", 0x90), True),
        (("hex[0:2]", "not_equals", 0x900), False),
    ],
)
def test_an_assertion_is_tried_on_a_value_of_its_type(asked, is_sound):
    try:
        check_assertion(assertion(*asked))
    except Unusable:
        assert not is_sound
    else:
        assert is_sound


@pytest.mark.parametrize(
    ("path", "command", "words"),
    [
        (parse_extractor("reply.elapsed_ms"), "open_serial", ""),
        (parse_extractor("reply.elapsed_ms"), None, "no reply to judge"),
        (parse_extractor("reply.hex"), "get_system_info", "it has json, text, elapsed_ms"),
        (ValuePath("crc", Extractor(len), (), None), "shell", ""),
        (ValuePath("crc", Extractor(len), (), None), "open_serial", "open_serial has no crc"),
    ],
)
def test_an_extractor_must_fit_the_latest_command(path, command, words):
    try:
        check_fit(path, command and ActionKeys(command, COMMANDS[command], {}, {}))
    except Unusable as refusal:
        said = str(refusal), refusal.key
        assert (bool(words), words in said[0], said[1]) == (True, True, "extractor")
    else:
        assert not words


@pytest.mark.parametrize(
    ("asked", "is_trusted"),
    [
        (("text", "matches", "a"), True),
        (("text", "matches", "ab"), True),
        (("text", "matches", "abc"), False),
        (("text", "matches", "d$"), False),
        (("text", "matches", "a(?!.*z)"), False),
        (("text", "contains", "d"), True),
        (("text", "starts_with", "abcde"), False),
        (("stderr", "equals", ""), True),
    ],
)
def test_cut_output_is_judged_only_where_the_rest_cannot_matter(asked, is_trusted):
    assert judge(assertion(*asked), RawReply(data=b"abcd", truncated=True)).erred != is_trusted


@pytest.mark.parametrize(
    ("asked", "depends"),
    [
        (("json.a", "equals", "1"), False),
        (("json.a[0]", "equals", "1"), False),
        (("json.b[0]", "equals", "x"), True),
        (("hex[0:34]", "contains", "00"), False),
        (("hex[0:36]", "contains", "00"), True),
        (("hex[40:]", "contains", "00"), False),
        (("hex[38:]", "contains", "00"), True),
        (("stderr[0]", "equals", "e"), False),
        (("exit_code", "equals", "0"), False),
    ],
)
def test_masked_bytes_matter_only_to_what_reads_them(asked, depends):
    reply = RawReply(data=b'{"a":"1", "b":"xy***"}', stderr=b"e", exit_code=0)
    assert depends_on([(17, 20)], assertion(*asked), reply) is depends
