"""An extractor and a matcher put together."""

from collections.abc import Sequence
from typing import NamedTuple

from scenario.bench.driver import MAX_REPLY_BYTES, RawReply
from scenario.steps.expect.extractors import (
    NUMBER_FIELDS,
    Extracted,
    Extractor,
    extract,
    parse_extractor,
)
from scenario.steps.expect.matchers import Expected, MatchResult, holds_if_longer, match
from scenario.steps.expect.values import (
    MAX_NUMBER_LENGTH,
    Hex,
    Integer,
    Missing,
    as_text,
    hex_digits,
)
from scenario.steps.model import Assertion
from scenario.steps.placeholders import Unusable


class Judgement(NamedTuple):
    found: Extracted
    verdict: MatchResult
    erred: bool = False  # the verdict says nothing about the product


def check_assertion(assertion: Assertion) -> None:
    """Raise Unusable if a rendered assertion could judge no reply, or would pass them all."""
    extractor = parse_extractor(assertion.extractor, assertion.pattern)
    sample: object = ""
    if extractor.field == "hex":
        sample = Hex("0" if extractor.pattern or extractor.splits_a_byte else "00")
    elif extractor.field in NUMBER_FIELDS and not extractor.pattern:
        sample = 0
    match(sample, assertion.matcher, assertion.expected)
    if extractor.field == "hex" and _cannot_fail(extractor, assertion.matcher, assertion.expected):
        raise Unusable(
            f"this cannot fail, as the value has {extractor.width or 'an odd number of'} hex "
            "digit(s); positions count digits, two to a byte, so the fifth byte is [8:10]",
            "extractor",
        )


def _cannot_fail(extractor: Extractor, matcher: str, expected: Expected) -> bool:
    width = extractor.width
    if matcher in ("less_than", "at_most", "between"):
        extremes = (Hex(digit * min(width or 0, MAX_NUMBER_LENGTH)) for digit in "0f")
        return all(match(value, matcher, expected).passed for value in extremes)
    if matcher not in ("not_equals", "not_contains"):
        return False
    digits = hex_digits(str(expected)) or ""
    if matcher == "not_contains":
        return width is not None and len(digits) > width
    if isinstance(expected, Integer):
        return width is not None and len(digits.lstrip("0")) > width
    return len(digits) != width if width else extractor.splits_a_byte and len(digits) % 2 == 0


def judge(assertion: Assertion, reply: RawReply) -> Judgement:
    extractor = parse_extractor(assertion.extractor, assertion.pattern)
    found = extract(extractor, reply)
    try:
        verdict = match(found.value, assertion.matcher, assertion.expected)
    except Unusable as error:
        return Judgement(found, MatchResult(False, str(error)), erred=True)
    cut = reply.stderr_truncated if extractor.field == "stderr" else reply.truncated
    if cut and not _survives_cut(found, assertion):
        reason = f"the output was cut at {MAX_REPLY_BYTES >> 20} MiB, and the rest might matter"
        return Judgement(found, MatchResult(False, reason), erred=True)
    return Judgement(found, verdict)


def _survives_cut(found: Extracted, assertion: Assertion) -> bool:
    if found.if_longer == "longer":
        return holds_if_longer(found.value, assertion.matcher, assertion.expected)
    return found.if_longer == "same"


def depends_on(hidden: Sequence[tuple[int, int]], assertion: Assertion, reply: RawReply) -> bool:
    """Whether the verdict might be another, had the starred bytes of a stored reply been known."""
    extractor = parse_extractor(assertion.extractor, assertion.pattern)
    if not hidden or extractor.field in NUMBER_FIELDS:
        return False
    if extractor.field == "json":
        parts = list(extractor.parts)
        while parts and not isinstance(parts[-1], str):
            parts.pop()
        holder = extract(Extractor("json", tuple(parts), None), reply).value
        return isinstance(holder, Missing) or "*" in as_text(holder)
    if extractor.field == "hex":
        span = extract(extractor._replace(pattern=None), reply).span
        if span is None or not any(a < span[1] and span[0] < b for a, b in hidden):
            return False
    known = hidden[0][0]
    start = RawReply(data=reply.data[:known], stderr=reply.stderr[:known])
    return not _survives_cut(extract(extractor, start), assertion)
