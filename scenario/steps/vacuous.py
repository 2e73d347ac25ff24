"""Expectations that a step's own keys make true, so that they seem to verify what they do not."""

import re
from contextlib import suppress

from msgspec.structs import replace

from scenario.bench.driver import RawReply
from scenario.bench.requests import Exchange, Request, Shell
from scenario.steps.actions import ActionKeys
from scenario.steps.command import Call
from scenario.steps.expect.expectations import check_assertion, judge
from scenario.steps.expect.matchers import match
from scenario.steps.expect.paths import ValuePath, parse_extractor
from scenario.steps.expect.values import number
from scenario.steps.model import Action, Assertion
from scenario.steps.placeholders import Unusable, is_known

_RANGES = ("less_than", "at_most", "greater_than", "at_least", "between")
_FAR = 2**64  # stands for a value with no upper bound
_LOOKS_BACK = re.compile(r"(?<!\[)\^|\\[AbB]|\(\?<[=!]")
_DEPENDS_ON_PLACE = re.compile(rf"{_LOOKS_BACK.pattern}|\$|\\Z|\(\?[=!]")
# The key that ends a reply, and the expectations that the same value makes true.
_SAME_AS_ENDING = {
    "length": ("length", ("equals", "at_least", "at_most")),
    "until": ("text", ("contains",)),
    "until_pattern": ("text", ("matches",)),
}


class Vacuous(Unusable):
    """An assertion holds for every reply that its step can get. It does not stop a run."""


def vacuity_of(
    assertion: Assertion, action: Action, keys: ActionKeys, call: Call | None
) -> Vacuous | None:
    """Say why a sound assertion cannot fail on the reply to an action, if that is so."""
    why = _by_same_value(assertion, action)
    if "until" in action.fields and call and not getattr(call.requests[-1], "text", True):
        why = ""  # the same words are hex there
    if call and assertion.is_known and is_known({**keys.given, "script": ""}):
        with suppress(Unusable):
            why = _by_values(assertion, keys, call) or why
    return Vacuous(f"this expectation cannot fail: {why}", "matcher") if why else None


def _by_same_value(assertion: Assertion, action: Action) -> str:
    """Compare the texts as they are written, which needs no parameter's value."""
    endings = action.fields.keys() & {*_SAME_AS_ENDING, "idle_ms", "listen_ms"}
    if len(endings) == 1 and (key := endings.pop()) in _SAME_AS_ENDING and not assertion.pattern:
        field, matchers = _SAME_AS_ENDING[key]
        asks_the_same = assertion.extractor == f"reply.{field}" and assertion.matcher in matchers
        if key == "until_pattern" and _DEPENDS_ON_PLACE.search(str(assertion.expected)):
            return ""  # `^` and `$` match at each line there, and not in an expectation
        if asks_the_same and assertion.expected == action.fields[key]:
            return f"{key} already waits for that, and the step fails without it"
    return ""


def _by_values(assertion: Assertion, keys: ActionKeys, call: Call) -> str:
    path, request = parse_extractor(assertion.extractor, assertion.pattern), call.requests[-1]
    if path.pattern:
        return ""
    if path.field == "elapsed_ms" and request.only_reads:
        return ""  # a read counts from the step before it, and may have no time at all
    if path.field in ("length", "elapsed_ms") and _holds_from(assertion, 0, _FAR):
        return f"{path.field} is never negative"
    if path.field == "elapsed_ms":
        return _within_timeout(assertion, keys) if _ends_at_its_timeout(request) else ""
    return _by_ending(assertion, path, request) if isinstance(request, Exchange) else ""


def _ends_at_its_timeout(request: Request) -> bool:
    if isinstance(request, Exchange):
        return not (request.pace_ms or request.listen_ms)
    return isinstance(request, Shell)


def _within_timeout(assertion: Assertion, keys: ActionKeys) -> str:
    timeout = number(keys.given.get("timeout_ms"))
    if timeout and _holds_from(assertion, 0, int(timeout) + 1):
        return f"the step times out after {timeout} ms, so lower the bound or raise timeout_ms"
    return ""


def _by_ending(assertion: Assertion, path: ValuePath, request: Exchange) -> str:
    length, until = request.length, request.until
    is_alone = not (request.idle_ends or request.until_pattern or (length and until))
    if path.field == "length" and length and isinstance(length, int):
        if _holds_from(assertion, length if is_alone else 1, length):
            return f"length cuts the reply at {length} bytes; to see how many come, use idle_ms"
    elif path.field == "hex" and not path.parts and is_alone and isinstance(length, int):
        try:
            check_assertion(replace(assertion, extractor=f"reply.hex[0:{2 * length}]"))
        except Unusable:
            return f"length cuts the reply at {length} bytes, too few or too many for that"
    elif until and is_alone and _holds_if_it_ends_with(assertion, path, until):
        return "until already waits for that, and the step fails without it"
    return ""


def _holds_if_it_ends_with(assertion: Assertion, path: ValuePath, end: bytes) -> bool:
    if path.field == "length":
        return _holds_from(assertion, 1, _FAR)
    is_suffix = all(isinstance(p, slice) and p.start < 0 and not p.stop for p in path.parts)
    # Other matchers, and other parts, look at what may come before the end.
    searches = assertion.matcher == "matches" and not _LOOKS_BACK.search(str(assertion.expected))
    stays_true = assertion.matcher == "contains" or searches or bool(path.parts)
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
