from typing import TYPE_CHECKING

from scenario.bench.driver import RawReply
from scenario.bench.requests.exchange import Exchange

if TYPE_CHECKING:
    from scenario.bench.local import LocalDriver


class SerialWrite(Exchange, frozen=True):
    """Write to a port and read one reply. An empty payload takes all that is unread."""

    name = "serial_write"

    payload: bytes
    port: str = ""  # as it was opened; may be left out while only one is open
    wants_reply: bool = True

    def perform(self, bench: "LocalDriver") -> RawReply:
        talk = bench.port(self.port)
        with talk.port:
            if self.payload or not self.wants_reply:
                return talk.write(self, self.payload, self.wants_reply)
            return talk.read(self, bench.step_began, fresh_only=False)

    @property
    def only_reads(self) -> bool:
        return not self.payload

    @property
    def longest_ms(self) -> float:
        return super().longest_ms + self.pace_ms * len(self.payload)
