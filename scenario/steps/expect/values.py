"""The kinds of value that an extractor hands to a matcher, and how each is written."""

import json
import re
from decimal import Decimal
from typing import NamedTuple

_HEX_GROUP = re.compile(r"(?:0[xX])?([0-9a-fA-F]+)")
_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d{1,4})?|([-+]?0[xX][\da-fA-F]+)", re.ASCII)
MAX_NUMBER_LENGTH = 2048


class Hex(str):
    """Lower-case hex digits."""


class Integer(str):
    """An expected value that Python gave as a number, so its leading zeros are not known."""


class Missing(NamedTuple):
    """A value that is not there. The reason quotes nothing from the reply."""

    reason: str


def hex_digits(text: str) -> str | None:
    """The digits of `0x90 00` or `90:00`. Where there are several groups, each is whole bytes."""
    groups = text.replace(":", " ").split()
    digits = [match[1] for group in groups if (match := _HEX_GROUP.fullmatch(group))]
    if len(digits) < len(groups) or (len(digits) > 1 and any(len(d) % 2 for d in digits)):
        return None
    return "".join(digits).lower()


def number(text: str) -> Decimal | None:
    match = _NUMBER.fullmatch(text.strip()) if len(text) < MAX_NUMBER_LENGTH else None
    if match is None:
        return None
    return Decimal(int(match[3], 16)) if match[3] else Decimal(match[0])


def without_line_end(text: str) -> str:
    return text.removesuffix("\n").removesuffix("\r")


def as_text(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
