import random

import pytest

from scenario.bench.driver import RawReply
from scenario.run.execute.masking import starred
from scenario.steps.expect import matchers
from scenario.steps.expect.expectations import check_assertion, depends_on, judge
from scenario.steps.expect.matchers import MATCHERS, MatchResult, match
from scenario.steps.expect.paths import extract, parse_extractor
from scenario.steps.expect.values import Hex, Missing
from scenario.steps.model import Assertion
from scenario.steps.placeholders import Unusable

DOCUMENT = b'{"keys": [{"state": "ACTIVE", "n": 7}], "a.b": 1, "none": null}'


def read(path, data, pattern=""):
    return extract(parse_extractor(path, pattern), RawReply(12.5, data))


@pytest.mark.parametrize(
    ("path", "data", "pattern", "value", "span"),
    [
        ("reply.hex", b"\x90\x00", "", "9000", (0, 2)),
        ("reply.hex[8:10]", b"\1\2\3\4\xab", "", "ab", (4, 5)),
        ("reply.hex[-4:]", b"\1\x90\0", "", "9000", (1, 3)),
        ("reply.hex[2:][:2]", b"\1\2\3", "", "02", (1, 2)),
        ("reply.hex", b"\x5a\x07", "5A(..)", "07", (1, 2)),
        ("reply.text[-2:]", b"is OK\r\n", "", "OK", (3, 5)),
        ("reply.text", "é v=12\r\n".encode(), r"v=(.*)$", "12", (5, 7)),
        ("reply.text[2]", b"\xff\xfeA", "", "A", (2, 3)),
        ("reply.json.keys[0].state", DOCUMENT, "", "ACTIVE", None),
        ("reply.json.keys[-1].state[0:3]", DOCUMENT, "", "ACT", None),
        ('reply.json["a.b"]', DOCUMENT, "", 1, None),
        ("reply.length", b"abc", "", 3, None),
        ("reply.elapsed_ms", b"", "", 12.5, None),
    ],
)
def test_an_extractor_reads_a_value_and_knows_its_bytes(path, data, pattern, value, span):
    found = read(path, data, pattern)
    assert (found.value, found.span) == (value, span)


@pytest.mark.parametrize(
    ("path", "data", "pattern"),
    [
        ("reply.hex[8:10]", b"\0\0\0\0", ""),
        ("reply.hex[0:4]", b"\0", ""),
        ("reply.hex[-4:]", b"\0", ""),
        ("reply.hex[2:]", b"\0", ""),
        ("reply.text", b"abc", r"(\d)"),
        ("reply.json.state", b"not json", ""),
        ("reply.json.state", DOCUMENT, ""),
        ("reply.json.keys[1]", DOCUMENT, ""),
        ("reply.json.keys.state", DOCUMENT, ""),
        ("reply.json.__class__", DOCUMENT, ""),
        ("reply.json", b"[" * 100_000, ""),
    ],
    ids=lambda value: str(value)[:24],
)
def test_a_value_that_is_not_there_is_missing(path, data, pattern):
    assert isinstance(read(path, data, pattern).value, Missing)


@pytest.mark.parametrize("matcher", MATCHERS)
def test_a_missing_value_fails_under_every_matcher(matcher):
    expected = ("1", "2") if matcher in ("between", "one_of") else "1"
    assert match(Missing("gone"), matcher, expected) == MatchResult(False, "gone")


@pytest.mark.parametrize(
    ("value", "matcher", "expected", "passed"),
    [
        (Hex("00"), "equals", "0x00", True),
        (Hex("9000"), "equals", "90 00", True),
        (Hex("00e1"), "equals", "00E1", True),
        (Hex("0000"), "equals", "00", False),
        (Hex("0000"), "not_equals", 0x00, False),
        (Hex("0900"), "contains", "90", False),
        (Hex("0190"), "contains", "90", True),
        (Hex("9000"), "starts_with", "0x90", True),
        (Hex("0100"), "greater_than", "0xff", True),
        (Hex("6a82"), "matches", "^6A", True),
        ("007", "equals", "7", False),
        ("007", "at_least", "7", True),
        ("OK\r\n", "equals", "OK", True),
        ("OK\n\n", "equals", "OK", False),
        ("OK\r\n", "matches", "^OK$", True),
        ("ERROR\r\n", "not_contains", "ERROR\r\n", False),
        ("abc", "less_than", "5", False),
        ("nan", "at_most", "5", False),
        ("", "at_most", "5", False),
        ("10", "less_than", "9", False),
        (7, "equals", "7.0", True),
        (16, "equals", "0x10", True),
        (0.1, "equals", "0.1", True),
        (10**20 + 1, "equals", str(10**20), False),
        (float("nan"), "at_least", "0", False),
        (5, "between", ("5", "6"), True),
        (7, "between", ("5", "6"), False),
        ("b", "one_of", ("a", "b"), True),
        (True, "equals", "true", True),
        (True, "at_least", "0", False),
        (None, "equals", "null", True),
        (None, "not_equals", "ERROR", False),
        (["ab", "c"], "contains", "a", False),
        ([1, "a"], "not_contains", "1.0", False),
        ({"status": "error"}, "not_contains", "error", False),
        ([1], "equals", "[true]", False),
        ({"a": 1, "b": 2}, "equals", '{"b": 2.0, "a": 1}', True),
    ],
)
def test_the_value_s_type_decides_the_comparison(value, matcher, expected, passed):
    assert match(value, matcher, expected).passed is passed


@pytest.mark.parametrize(
    ("value", "matcher", "expected"),
    [
        (Hex("00"), "not_equals", "OK"),
        (Hex("00"), "not_equals", "0"),
        (Hex("00"), "not_equals", ""),
        (Hex("00"), "not_contains", "zz"),
        (Hex("00"), "one_of", ("00", "zz")),
        (Hex("00"), "less_than", "10"),
        (3, "not_equals", "three"),
        (True, "not_equals", "1"),
        ([1], "not_equals", "one"),
        ([1], "not_contains", "one"),
        ("1", "less_than", "many"),
        (3, "between", ("5", "1")),
        ("a", "one_of", "a"),
        ("a", "not_equals", ("a", "b")),
        ("a", "starts_with", ""),
    ],
)
def test_an_expected_value_that_cannot_be_read_is_an_error(value, matcher, expected):
    with pytest.raises(Unusable):
        match(value, matcher, expected)


def random_assertion(chance):
    ends = ["", "0", "1", "2", "4", "6", "-1", "-2", "-4"]
    slices = (f"[{chance.choice(ends)}:{chance.choice(ends)}]" for _ in range(chance.randrange(3)))
    field = chance.choice(["hex", "text", "json", "json.a", "length"])
    matcher = chance.choice([*MATCHERS])
    words = ["a", "ab", "61", "0x61", "0x6162", "1", "b$", "^a", "\n", "a(?!b)", "*", "2a"]
    expected = chance.choices(words, k=2) if matcher in ("between", "one_of") else None
    pattern = chance.choice(["", "", "", "(a+)", "(..)$"])
    return Assertion(
        0,
        f"reply.{field}{''.join(slices)}",
        matcher,
        tuple(expected) if expected else chance.choice(words),
        pattern,
    )


def samples(seed):
    chance = random.Random(seed)
    for _ in range(3000):
        assertion = random_assertion(chance)
        text = "".join(chance.choices("aab1\né", k=chance.randint(1, 7)))
        if "json" in assertion.extractor:
            text = f'{{"a": "{text.replace(chr(10), "")}", "b": "x"}}'
        try:
            check_assertion(assertion)
        except Unusable:
            continue
        yield chance, assertion, text.encode()


@pytest.mark.parametrize("seed", range(5))
def test_a_verdict_on_cut_output_is_the_verdict_on_all_of_it(seed):
    decided = 0
    for chance, assertion, data in samples(seed):
        cut = judge(assertion, RawReply(data=data[: chance.randrange(len(data))], truncated=True))
        if not cut.erred:
            decided += 1
            assert cut.verdict.passed == judge(assertion, RawReply(data=data)).verdict.passed, (
                assertion
            )
    assert decided > 20


@pytest.mark.parametrize("seed", range(5))
def test_a_verdict_on_masked_output_is_the_verdict_on_the_real_one(seed):
    decided = 0
    for chance, assertion, data in samples(seed):
        first = 7 if "json" in assertion.extractor else 0  # a secret is a value, and not syntax
        start = chance.randrange(first, max(first + 1, len(data) - 12 * bool(first)))
        hidden = [(start, start + 1)]
        masked = RawReply(data=starred(data, hidden))
        if not depends_on(hidden, assertion, masked):
            decided += 1
            real = judge(assertion, RawReply(data=data))
            assert judge(assertion, masked).verdict.passed == real.verdict.passed, (assertion, data)
    assert decided > 20


@pytest.mark.parametrize("seed", range(5))
def test_any_path_is_parsed_or_refused(seed):
    chance = random.Random(seed)
    bits = [*".[]:-'\"() 019", ".hex", ".json", ".text", "[0]", "[1:]", ".keys", "9" * 20, "٣"]
    parsed = 0
    for _ in range(3000):
        path = "reply" + "".join(chance.choices(bits, k=chance.randint(0, 5)))
        try:
            extractor = parse_extractor(path)
        except Unusable:
            continue
        parsed += 1
        span = extract(extractor, RawReply(data=DOCUMENT)).span
        assert span is None or 0 <= span[0] < span[1] <= len(DOCUMENT)
    assert parsed > 20


@pytest.mark.parametrize("verdict", ["too low", (False, "too low"), None])
def test_a_plugin_s_matcher_must_say_true_or_false(monkeypatch, verdict):
    monkeypatch.setattr(matchers, "MATCHERS", {"own": matchers.Matcher(lambda *_: verdict)})
    with pytest.raises(Unusable, match="own must return True, False or Missing"):
        matchers.match(1, "own", 2)
