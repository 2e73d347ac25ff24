"""What the requests that read a reply from a port have in common."""

from typing import Literal

from msgspec import Struct

from scenario.bench.driver import DEFAULT_TIMEOUT_MS
from scenario.bench.requests import Request


class LengthField(Struct, frozen=True, forbid_unknown_fields=True):
    """A number inside a reply. With `plus`, it is the reply's whole length."""

    at: int
    size: int = 1
    order: Literal["big", "little"] = "big"
    plus: int = 0


class Exchange(Request, frozen=True, kw_only=True):
    """How a reply is read. With no other ending, it ends at the prompt, or else at silence."""

    until: bytes = b""
    until_pattern: str = ""
    length: int | LengthField = 0
    until_gone: bool = False  # the reply ends as the port goes away, which is then no error
    listen_ms: int = 0  # the reply is all that arrives in this time
    idle_ms: int = 100  # how long a silence lasts
    idle_ends: bool = False  # silence ends the reply although it has another ending
    text: bool = False  # endings and the echo are looked for in what a person would read
    drops_echo: bool = False
    pace_ms: int = 0  # a pause after each byte written
    settle_ms: int = 10_000  # how long a write first waits for a reply that is owed
    timeout_ms: int = DEFAULT_TIMEOUT_MS

    @property
    def longest_ms(self) -> float:
        return self.settle_ms + self.timeout_ms + self.listen_ms + self.idle_ms
