"""Expectations that a step's own keys make true, so that they seem to verify what they do not."""

from contextlib import suppress

from scenario.bench.driver import RawReply
from scenario.bench.requests.exchange import Exchange
from scenario.steps.actions import Reading
from scenario.steps.command import Call
from scenario.steps.expect.expectations import judge
from scenario.steps.expect.matchers import match
from scenario.steps.expect.paths import ValuePath, parse_extractor
from scenario.steps.expect.values import number
from scenario.steps.model import Assertion
from scenario.steps.placeholders import Unusable

_RANGES = ("less_than", "at_most", "greater_than", "at_least", "between")
_FAR = 2**64  # stands for a value with no upper bound


class Vacuous(Unusable):
    """An assertion holds for every reply that its step can get. It does not stop a run."""


def vacuity_of(assertion: Assertion, reading: Reading, call: Call) -> Vacuous | None:
    """Say why a sound assertion cannot fail on the reply to a call, if that is so."""
    path, request = parse_extractor(assertion.extractor, assertion.pattern), call.requests[-1]
    why = ""
    with suppress(Unusable):
        if path.field == "elapsed_ms" and not path.pattern:
            why = _within_timeout(assertion, reading)
        elif isinstance(request, Exchange) and not path.pattern:
            why = _by_ending(assertion, path, request)
    return Vacuous(f"this expectation cannot fail: {why}", "matcher") if why else None


def _within_timeout(assertion: Assertion, reading: Reading) -> str:
    timeout = number(reading.given.get("timeout_ms"))
    if timeout and _holds_from(assertion, 0, int(timeout) + 1):
        return f"the step times out after {timeout} ms, so lower the bound or raise timeout_ms"
    return ""


def _by_ending(assertion: Assertion, path: ValuePath, request: Exchange) -> str:
    length, until = request.length, request.until
    is_alone = not (request.idle_ends or request.until_pattern or (length and until))
    if path.field == "length" and length and isinstance(length, int):
        if _holds_from(assertion, length if is_alone else 1, length):
            return f"length cuts the reply at {length} bytes; to see how many come, use idle_ms"
    elif until and is_alone and _holds_if_it_ends_with(assertion, path, until):
        return "until already waits for that, and the step fails without it"
    return ""


def _holds_if_it_ends_with(assertion: Assertion, path: ValuePath, end: bytes) -> bool:
    if path.field == "length":
        return _holds_from(assertion, 1, _FAR)
    is_suffix = all(isinstance(p, slice) and p.start < 0 and not p.stop for p in path.parts)
    # Other matchers, and other parts, look at what may come before the end.
    stays_true = assertion.matcher == "contains" or bool(path.parts)
    is_plain = path.extractor.locate is not None
    return bool(
        is_plain
        and is_suffix
        and stays_true
        and judge(assertion, RawReply(data=end)).verdict.passed
    )


def _holds_from(assertion: Assertion, low: int, high: int) -> bool:
    """Whether an assertion holds for every number from `low` to `high`."""
    if low != high and assertion.matcher not in _RANGES:
        return False
    return all(match(end, assertion.matcher, assertion.expected).passed for end in (low, high))
