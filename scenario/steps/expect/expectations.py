"""An extractor and a matcher put together: what they can judge, and their verdict on a reply."""

import re
from collections.abc import Sequence
from contextlib import suppress

from msgspec import Struct
from msgspec.structs import replace

from scenario.bench.console.decoder import decode, has_edits, shown
from scenario.bench.console.text import bytes_outside, characters, without_blanks
from scenario.bench.driver import IN_DOUBT, MAX_REPLY_BYTES, RawReply
from scenario.core.position import Span
from scenario.steps.actions import ActionKeys
from scenario.steps.expect.matchers import MatchResult, fragment, match, matcher_named
from scenario.steps.expect.paths import Extracted, ValuePath, extract, parse_extractor
from scenario.steps.expect.values import (
    MAX_NUMBER_LENGTH,
    Hex,
    Missing,
    ScreenText,
    as_text,
    regex,
    search,
)
from scenario.steps.model import Assertion
from scenario.steps.placeholders import Unusable, is_known

CUT = f"the output was cut at {MAX_REPLY_BYTES >> 20} MiB, and the rest might matter"
OURS = f"it depends on words that we sent, and {IN_DOUBT}"
_ERASED = "the device said it, and erased it again"
_OF_A_TEXT = ("equals", "one_of", "contains", "not_contains", "starts_with")
_NOT_READ = Extracted(Missing(""))


class Judgement(Struct, frozen=True):
    found: Extracted
    verdict: MatchResult
    erred: bool = False  # the verdict says nothing about the product


class BoundAssertion(Struct, frozen=True):
    """A filled assertion with the path to its value, or else with its faults."""

    assertion: Assertion
    path: ValuePath | None
    faults: list[Unusable]


def bind_assertion(assertion: Assertion, is_validated: bool = False) -> BoundAssertion:
    """Read an assertion, as far as its values are known.

    The faults are those of the extractor and of the matcher, or else that of the two together.
    If loading has validated it, the two are not tried together again.
    """
    faults: list[Unusable] = []
    path, is_whole = None, assertion.is_known
    try:
        if is_whole or is_known(assertion.extractor):
            pattern = assertion.pattern if is_whole or is_known(assertion.pattern) else ""
            path = parse_extractor(assertion.extractor, pattern)
    except Unusable as error:
        faults.append(error)
    try:
        if path and is_whole and not is_validated:
            check_assertion(assertion)
        elif is_known(assertion.matcher):
            matcher_named(assertion.matcher)
    except Unusable as error:
        faults.append(error)
    return BoundAssertion(assertion, path, faults)


def check_fit(path: ValuePath, latest: ActionKeys | None) -> None:
    """Raise Unusable unless the reply to the latest command has the value that a path reads."""
    if latest is None or latest.command is None:
        raise Unusable("there is no reply to judge", "extractor")
    own, extractor = latest.command.reply_fields, path.extractor
    if path.field not in own and not (extractor.general and (own or not extractor.source)):
        known = ", ".join((*own, "elapsed_ms"))
        message = f"the reply of {latest.name} has no {path.field}; it has {known}"
        raise Unusable(message, "extractor")


def check_assertion(assertion: Assertion) -> None:
    """Raise Unusable if a filled assertion could judge no reply, or would pass them all."""
    path = parse_extractor(assertion.extractor, assertion.pattern)
    sample = path.extractor.sample
    if sample is None and list in map(type, assertion.expected_values):
        return  # only a reply can tell whether the value is a list too
    if path.on_hex:
        sample = Hex("0" if path.pattern or path.splits_a_byte else "00")
    elif path.pattern or sample is None or (sample == [] and int in map(type, path.parts)):
        sample = ""
    try:
        match(sample, assertion.matcher, assertion.expected)
    except Unusable:
        raise
    except Exception:  # a plugin's matcher may well choke on the sample
        return
    if path.on_hex and _cannot_fail(path, sample, assertion.matcher, assertion.expected):
        raise Unusable(
            f"this cannot fail, as the value has {path.width or 'an odd number of'} hex "
            "digit(s); positions count digits, two to a byte, so the fifth byte is [8:10]",
            "extractor",
        )


def _cannot_fail(path: ValuePath, sample: object, matcher: str, expected: object) -> bool:
    width = path.width
    if matcher in ("less_than", "at_most", "between"):
        extremes = (Hex(digit * min(width or 0, MAX_NUMBER_LENGTH)) for digit in "0f")
        return all(match(value, matcher, expected).passed for value in extremes)
    if matcher not in ("not_equals", "not_contains"):
        return False
    digits = fragment(sample, expected)
    if matcher == "not_contains":
        return width is not None and len(digits) > width
    if isinstance(expected, int):
        return width is not None and len(digits.lstrip("0")) > width
    return len(digits) != width if width else path.splits_a_byte and len(digits) % 2 == 0


def judge(assertion: Assertion, reply: RawReply) -> Judgement:
    """Hold a reply against an assertion that `check_assertion` has passed."""
    path = parse_extractor(assertion.extractor, assertion.pattern)
    found = _NOT_READ
    try:
        found = extract(path, reply)
        verdict = match(found.value, assertion.matcher, assertion.expected)
        if reply.doubtful and _is_verdict_in_doubt(assertion, reply, verdict.passed):
            raise Unusable(OURS)
        if verdict.passed and is_absence(assertion, path) and _was_erased(assertion, path, reply):
            verdict = MatchResult(False, _ERASED)
    except Exception as error:
        reason = error if isinstance(error, Unusable) else f"{assertion.matcher} raised {error!r}"
        return Judgement(found, MatchResult(False, str(reason)), erred=True)
    if is_cut(path, reply) and not _is_final(found, assertion):
        return Judgement(found, MatchResult(False, CUT), erred=True)
    return Judgement(found, verdict)


def is_cut(path: ValuePath, reply: RawReply) -> bool:
    """Whether only the start is there of what a path reads from."""
    return reply.stderr_truncated if path.extractor.source == "stderr" else reply.truncated


def _is_final(found: Extracted, assertion: Assertion) -> bool:
    """Whether the verdict would be the same, had the output gone on."""
    if found.if_longer == "longer":
        with suppress(Unusable):
            return matcher_named(assertion.matcher).is_final(found.value, assertion.expected)
    return found.if_longer == "same"


def depends_on(hidden: Sequence[Span], assertion: Assertion, reply: RawReply) -> bool:
    """Whether the verdict might be another, had the starred bytes of a stored reply been known."""
    path = parse_extractor(assertion.extractor, assertion.pattern)
    if not hidden or path.extractor.source in ("size", ""):
        return False
    if path.field == "json":
        parts = list(path.parts)
        while parts and not isinstance(parts[-1], str):
            parts.pop()
        holder = extract(replace(path, parts=tuple(parts), pattern=None), reply).value
        return isinstance(holder, Missing) or "*" in as_text(holder)
    if path.field == "hex" and not any(isinstance(part, tuple) for part in path.parts):
        span = extract(replace(path, pattern=None), reply).span
        if span is None or not any(a < span[1] and span[0] < b for a, b in hidden):
            return False
    known = hidden[0][0]
    start = replace(reply, data=reply.data[:known], stderr=reply.stderr[:known])
    return not _is_final(extract(path, start), assertion)


# A port's reply may have words that were erased, and words that may be our own


def is_absence(assertion: Assertion, path: ValuePath) -> bool:
    """Whether an assertion says that something is nowhere in a reply."""
    if assertion.matcher != "not_contains" or path.parts or path.pattern:
        return False
    return path.field in ("text", "lines", "raw", "hex")


def with_erased(reply: RawReply) -> RawReply | None:
    """Give a reply whose text also has what the device erased, if it may have done that."""
    if not reply.from_port or reply.ignores_edits or not has_edits(reply.data):
        return None
    return replace(reply, data=decode(reply.data, with_erased=True).data, doubtful=())


def is_value_in_doubt(path: ValuePath, reply: RawReply) -> bool:
    """Whether the value that a path reads is another if a reply's doubtful parts are ours."""
    if not reply.doubtful:
        return False
    value = extract(path, reply).value
    if value == extract(path, _without_doubtful(reply)).value:
        return False
    return not path.pattern or isinstance(value, Missing) or _finds_in_doubtful(path.pattern, reply)


def _is_verdict_in_doubt(assertion: Assertion, reply: RawReply, is_met: bool) -> bool:
    """Whether the verdict on a reply is another if its doubtful parts are ours."""
    if _is_met(assertion, _without_doubtful(reply)) == is_met:
        return False
    has_found_it = is_met != assertion.matcher.startswith("not_")
    return not has_found_it or _could_be_ours(assertion, reply)


def _could_be_ours(assertion: Assertion, reply: RawReply) -> bool:
    """Whether the doubtful parts of a reply could by themselves supply what an assertion names."""
    path = parse_extractor(assertion.extractor, assertion.pattern)
    if path.field not in ("text", "lines", "raw"):
        return True
    if path.pattern:
        return _finds_in_doubtful(path.pattern, reply)
    if assertion.matcher == "matches":
        return _finds_in_doubtful(regex(as_text(assertion.expected), "expected", False), reply)
    if assertion.matcher not in _OF_A_TEXT:
        return True
    ours = without_blanks(b"".join(_doubtful_texts(reply)))
    expected = (fragment(ScreenText(), value) for value in assertion.expected_values)
    return any(without_blanks(text.encode(errors="surrogateescape")) in ours for text in expected)


def _finds_in_doubtful(pattern: re.Pattern[str], reply: RawReply) -> bool:
    parts = _doubtful_texts(reply)
    return any(search(pattern, characters(text)) for text in (*parts, b"".join(parts)))


def _doubtful_texts(reply: RawReply) -> list[bytes]:
    return [shown(reply.data[start:stop]) for start, stop in reply.doubtful]


def _without_doubtful(reply: RawReply) -> RawReply:
    return replace(reply, data=bytes_outside(reply.data, 0, reply.doubtful), doubtful=())


def _was_erased(assertion: Assertion, path: ValuePath, reply: RawReply) -> bool:
    whole = with_erased(reply) if path.field in ("text", "lines") else None
    return whole is not None and not _is_met(assertion, whole)


def _is_met(assertion: Assertion, reply: RawReply) -> bool:
    path = parse_extractor(assertion.extractor, assertion.pattern)
    return match(extract(path, reply).value, assertion.matcher, assertion.expected).passed
