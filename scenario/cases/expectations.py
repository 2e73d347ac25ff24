"""An extractor and a matcher put together."""

from collections.abc import Sequence
from typing import NamedTuple

from scenario.bench.commands import MAX_REPLY_BYTES, Reply
from scenario.cases.extractors import NUMBER_FIELDS, Extracted, Extractor, extract, parse_extractor
from scenario.cases.masking import Span, within
from scenario.cases.matchers import Verdict, holds_if_longer, match
from scenario.cases.model import Assertion
from scenario.cases.placeholders import Unusable
from scenario.cases.values import Hex, Missing, as_text


class Judgement(NamedTuple):
    found: Extracted
    verdict: Verdict
    erred: bool = False  # the verdict says nothing about the product


def check_assertion(assertion: Assertion) -> None:
    """Raise Unusable if no reply could be judged by a rendered assertion."""
    extractor = parse_extractor(assertion.extractor, assertion.pattern)
    sample: object = ""
    if extractor.field == "hex":
        # Only a part of the digits can be half a byte.
        narrowed = extractor.pattern or extract(extractor, Reply(data=bytes(4096))).value
        sample = Hex("00" if isinstance(narrowed, Hex) and len(narrowed) % 2 == 0 else "0")
    elif extractor.field in NUMBER_FIELDS and not extractor.pattern:
        sample = 0
    match(sample, assertion.matcher, assertion.expected)


def judge(assertion: Assertion, reply: Reply) -> Judgement:
    extractor = parse_extractor(assertion.extractor, assertion.pattern)
    found = extract(extractor, reply)
    try:
        verdict = match(found.value, assertion.matcher, assertion.expected)
    except Unusable as error:
        return Judgement(found, Verdict(False, str(error)), erred=True)
    cut = reply.stderr_truncated if extractor.field == "stderr" else reply.truncated
    if cut and not _survives_cut(found, assertion):
        reason = f"the output was cut at {MAX_REPLY_BYTES >> 20} MiB, and the rest might matter"
        return Judgement(found, Verdict(False, reason), erred=True)
    return Judgement(found, verdict)


def _survives_cut(found: Extracted, assertion: Assertion) -> bool:
    if found.if_longer == "longer":
        return holds_if_longer(found.value, assertion.matcher, assertion.expected)
    return found.if_longer == "same"


def depends_on(hidden: Sequence[Span], assertion: Assertion, reply: Reply) -> bool:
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
        if span is None or not within(hidden, *span):
            return False
    known = hidden[0][0]
    start = Reply(data=reply.data[:known], stderr=reply.stderr[:known])
    return not _survives_cut(extract(extractor, start), assertion)
