from typing import TYPE_CHECKING

from scenario.bench.driver import DEFAULT_TIMEOUT_MS, RawReply
from scenario.bench.requests import Request

if TYPE_CHECKING:
    from scenario.bench.local import LocalDriver


class SerialWrite(Request, frozen=True):
    """Write to an open port and read one reply. An empty payload only reads on."""

    name = "serial_write"

    payload: bytes
    port: str = ""  # as it was opened; may be left out while only one is open
    until: bytes = b""
    length: int = 0
    idle_ms: int = 100  # ends the reply when there is neither `until` nor `length`
    wants_reply: bool = True
    timeout_ms: int = DEFAULT_TIMEOUT_MS

    def perform(self, bench: "LocalDriver") -> RawReply:
        return bench.port(self.port).exchange(self, bench.checkpoint)

    @property
    def longest_ms(self) -> float:
        return self.timeout_ms + self.idle_ms
