"""The kinds of value that an extractor hands to a matcher, and how each is written."""

import json
import re
from contextvars import ContextVar
from decimal import Decimal
from typing import NamedTuple

from scenario.bench.console.decoder import shown
from scenario.bench.console.text import characters
from scenario.bench.patterns import PatternTooSlow, bounded
from scenario.steps.placeholders import Unusable

_HEX_GROUP = re.compile(r"(?:0[xX])?([0-9a-fA-F]+)")
_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d{1,4})?|([-+]?0[xX][\da-fA-F]+)", re.ASCII)
MAX_NUMBER_LENGTH = 2048

# The timeout of the step whose reply is being judged, which also bounds the search for a pattern.
step_timeout_ms: ContextVar[float] = ContextVar("step_timeout_ms", default=0)


class Hex(str):
    """Lower-case hex digits."""

    __slots__ = ()


class ScreenText(str):
    """Text from a port, as a person would read it. Line ends around it are not compared."""

    __slots__ = ()

    def __eq__(self, other: object) -> bool:
        return isinstance(other, str) and self.strip("\n") == as_text_like(self, other).strip("\n")

    def __ne__(self, other: object) -> bool:
        return not self == other

    def __hash__(self) -> int:
        return hash(self.strip("\n"))


class Missing(NamedTuple):
    """A value that is not there. The reason quotes nothing from the reply."""

    reason: str


def hex_digits(text: str) -> str | None:
    """Give the digits of `0x90 00` or `90:00`. Of several groups, each must be whole bytes."""
    groups = text.replace(":", " ").split()
    digits = [match[1] for group in groups if (match := _HEX_GROUP.fullmatch(group))]
    if len(digits) < len(groups) or (len(digits) > 1 and any(len(d) % 2 for d in digits)):
        return None
    return "".join(digits).lower()


def number(value: object) -> Decimal | None:
    """Give the number that a value is or spells, if any."""
    if isinstance(value, int | float) and not isinstance(value, bool):
        exact = Decimal(value if isinstance(value, int) else repr(float(value)))
        return exact if exact.is_finite() else None
    text = f"0x{value}" if isinstance(value, Hex) else as_text(value)
    match = _NUMBER.fullmatch(text.strip()) if len(text) < MAX_NUMBER_LENGTH else None
    if match is None:
        return None
    return Decimal(int(match[3], 16)) if match[3] else Decimal(match[0])


def lines_of(text: str) -> list[str]:
    return text.strip("\n").split("\n") if text.strip("\n") else []


def without_line_end(text: str) -> str:
    """Give the part of a text that is compared."""
    if isinstance(text, ScreenText):
        return text.strip("\n")
    return text.removesuffix("\n").removesuffix("\r")


def as_text(value: object) -> str:
    """Give text as it is, bytes as UTF-8 and anything else as JSON."""
    if isinstance(value, str):
        return value
    if isinstance(value, bytes | bytearray):
        return value.decode(errors="surrogateescape")
    return json.dumps(value, ensure_ascii=False)


def as_text_like(value: object, expected: object) -> str:
    """Give what is expected as text, read in the way that the value was read."""
    text = as_text(expected)
    if not isinstance(value, ScreenText):
        return text
    if text.isprintable():
        return ScreenText(text)
    return ScreenText(characters(shown(text.encode(errors="surrogateescape"))))


def regex(text: str, key: str, on_hex: bool) -> re.Pattern[str]:
    """Compile the regular expression that a key holds. Hex matches in either letter case."""
    try:
        return re.compile(text, re.IGNORECASE if on_hex else 0)
    except (re.error, OverflowError, RecursionError) as error:
        raise Unusable(f"{key} is no regular expression: {error}", key) from error


def search(pattern: re.Pattern[str], text: str) -> re.Match[str] | None:
    """Search for a user's pattern. Raises Unusable if that takes longer than the step may."""
    try:
        return bounded(pattern, step_timeout_ms.get()).search(text)
    except PatternTooSlow as error:
        raise Unusable(str(error)) from None
