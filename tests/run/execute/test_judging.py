"""What the record says of an assertion, once a reply has been held against it."""

from decimal import Decimal
from fractions import Fraction

import pytest

from scenario.bench.driver import RawReply
from scenario.core.position import Position
from scenario.results.record import Expectation, RecordedBytes, ReplyRecord, StepRecord
from scenario.run.execute.judging import expectation_of, judged, measured
from scenario.run.execute.masking import Masker, starred
from scenario.run.execute.replies import Answer
from scenario.steps.expect.expectations import bind_assertion
from scenario.steps.model import Assertion

MASKER = Masker(["hunter22"])


def verdict(data, extractor, matcher, expected, pattern="", cut=False, replayed=False):
    """Judge output that stdout and stderr both have. A stored reply has stars for its secrets."""
    spans = MASKER.spans(data)
    data = starred(data, spans) if replayed else data
    raw = RawReply(data=data, stderr=data, truncated=cut, stderr_truncated=cut)
    kept = RecordedBytes(data, spans, cut)
    stream = "stderr" if extractor == "stderr" else "output"
    answer = Answer(raw, ReplyRecord(**{stream: kept}), replayed)
    assertion = Assertion(0, f"reply.{extractor}", matcher, expected, pattern)
    record, outcome = judged(bind_assertion(assertion), assertion, answer, MASKER)
    assert record.passed is (outcome == "passed")
    return outcome, record.actual, record.span, record.reason


def test_the_record_of_an_assertion_has_all_of_it():
    assertion = Assertion(3, "reply.text", "equals", "a", "(.)", Position("t.yaml", 7))
    assert expectation_of(assertion) == Expectation(
        3, "reply.text", "equals", "a", None, False, pattern="(.)", source=Position("t.yaml", 7)
    )


@pytest.mark.parametrize(
    ("extractor", "expected", "text"),
    [
        (" reply.hex", 0, "0x00"),
        ("reply.hex", 256, "0x0100"),
        ("reply.hex", (b"\x90\0", "61 00"), "[0x9000, 61 00]"),
        ("reply.hex", -1, "-1"),
        ("reply.hex", b"", ""),
        ("reply.text", b"ab", "ab"),
        ("reply.length", (1, 2), "[1, 2]"),
    ],
)
def test_what_python_expects_is_spelt_as_a_case_file_would(extractor, expected, text):
    assert expectation_of(Assertion(0, extractor, "equals", expected)).expected == text


@pytest.mark.parametrize(
    ("asked", "said"),
    [
        ((b"ok\n", "text", "equals", "ok"), ("passed", "ok", (0, 3), "")),
        ((b"no\n", "stderr", "equals", "ok"), ("failed", "no", None, "")),
        (
            (b"a", "text", "equals", "1", r"\d"),
            ("failed", None, None, "the pattern does not match"),
        ),
        ((b"a E E", "text[1:]", "not_contains", "E"), ("failed", " E E", (2, 3), "")),
        ((b"E a", "text", "not_contains", "E"), ("failed", "E a", (0, 1), "")),
        ((b"\1\x6a\2", "hex", "not_contains", "0x6A"), ("failed", "016a02", (1, 2), "")),
        ((b"x=aEa", "text", "not_contains", "E", "=(.*)"), ("failed", "aEa", (2, 5), "")),
        ((b"abc", "text", "not_contains", "E"), ("passed", "abc", (0, 3), "")),
        ((b"aEc", "text", "equals", "E"), ("failed", "aEc", (0, 3), "")),
        ((b"id hunter22", "text[4:6]", "equals", "un"), ("passed", "***", (4, 6), "")),
        ((b"id hunter22", "text[0:2]", "equals", "id"), ("passed", "id", (0, 2), "")),
        ((b"id hunter22", "stderr", "contains", "id"), ("passed", "***", None, "")),
        ((b'["a", "hunter22"]', "json[1][0:2]", "equals", "hu"), ("passed", "***", None, "")),
        ((b'["a", "hunter22"]', "json[0]", "equals", "a"), ("passed", "a", None, "")),
    ],
)
def test_a_verdict_has_the_value_and_its_place_but_no_secret(asked, said):
    assert verdict(*asked) == said


@pytest.mark.parametrize(
    ("asked", "how", "reason"),
    [
        ((b"1", "json", "equals", "one"), {}, "the expected value must be a number"),
        ((b"1", "json", "equals", "one"), {"replayed": True}, "the expected value must be"),
        ((b"a", "text", "not_contains", "E"), {"cut": True}, "the output was cut at 4 MiB"),
        ((b"a", "stderr", "not_contains", "E"), {"cut": True}, "the output was cut at 4 MiB"),
        ((b"a", "text", "equals", "a"), {"cut": True, "replayed": True}, "needs a bench: the out"),
        ((b"hunter22", "text", "not_contains", "h"), {"replayed": True}, "needs a bench: it dep"),
        ((b"a", "text", "not_equals", "hunter22"), {"replayed": True}, "needs a bench: it dep"),
        ((b"a", "text", "not_equals", b"hunter22"), {"replayed": True}, "needs a bench: it dep"),
    ],
)
def test_a_verdict_that_cannot_be_trusted_is_an_error(asked, how, reason):
    outcome, _, _, said = verdict(*asked, **how)
    assert (outcome, said[: len(reason)]) == ("error", reason)


def test_a_stored_reply_is_judged_where_its_secret_cannot_matter():
    assert verdict(b"id hunter22", "text[0:2]", "equals", "id", replayed=True)[0] == "passed"
    assert verdict(b"id hunter22", "length", "equals", 11, replayed=True)[0] == "passed"


@pytest.mark.parametrize(
    ("value", "matcher", "expected", "said"),
    [
        (Decimal("3.30"), "equals", 3.3, ("passed", "3.3", "3.3", "")),
        (Fraction(7, 2), "at_most", 3, ("failed", "3.5", "3", "")),
        (2**70 + 1, "equals", 2**70, ("failed", str(2**70 + 1), str(2**70), "")),
        (True, "equals", True, ("passed", "true", "true", "")),
        (b"\1\2", "equals", 258, ("passed", "0102", "0x0102", "")),
        (float("inf"), "at_least", 0, ("failed", "Infinity", "0", "the value is no number")),
    ],
)
def test_a_measured_value_may_be_any_kind_of_number(value, matcher, expected, said):
    step = measured(StepRecord(1, "not_run"), Assertion(0, "rail", matcher, expected), value, "V")
    (record,) = step.expectations
    assert (step.outcome, record.actual, record.expected, record.reason) == said
    assert (record.unit, record.passed, step.mismatch) == (
        "V",
        said[0] == "passed",
        not record.passed,
    )
