"""`${name}` and `$NAME` in a step's fields."""

import re
from collections.abc import Mapping

PORT_PARAMETERS = ("SERIAL_PORT", "SERIAL_BAUDRATE")  # read by a write with no port open
NAME = r"[^\W\d][\w-]*"
PLACEHOLDER = re.compile(
    rf"\$(?:\$|\{{(?P<braced>{NAME})\}}|(?P<bare>_*[A-Z][A-Z0-9_]*)(?![A-Za-z0-9_]))"
)


class Unusable(ValueError):
    """A value of an action cannot be used. `key` says which, so that a finding has its line."""

    def __init__(self, message: str, key: str = "") -> None:
        super().__init__(message)
        self.key = key


def name_of(match: re.Match[str]) -> str | None:
    """Give the parameter that a placeholder names, or None for `$$`."""
    return match["braced"] or match["bare"]


def names_in(text: str) -> list[str]:
    if "$" not in text:
        return []
    return [name for match in PLACEHOLDER.finditer(text) if (name := name_of(match))]


def render(text: str, values: Mapping[str, str]) -> str:
    if "$" not in text:
        return text
    return PLACEHOLDER.sub(lambda match: values[n] if (n := name_of(match)) else "$", text)


class ByName(str):
    """Stands for a value that is not shown."""

    @classmethod
    def of(cls, name: str) -> "ByName":
        return cls(f"${{{name}}}")


class Unknown(str):
    """A text that still has a placeholder, since its value is not known yet."""


def is_known(value: object) -> bool:
    """Whether no part of a filled value waits for a parameter."""
    if isinstance(value, str):
        return not isinstance(value, Unknown)
    if isinstance(value, dict):
        return all(map(is_known, value.values()))
    return all(map(is_known, value)) if isinstance(value, tuple | list) else True
