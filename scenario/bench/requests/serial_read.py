from typing import TYPE_CHECKING

from scenario.bench.driver import RawReply
from scenario.bench.requests.exchange import Exchange

if TYPE_CHECKING:
    from scenario.bench.local import LocalDriver


class SerialRead(Exchange, frozen=True):
    """Read one reply, from what has come since the start of the last step that was no read."""

    name = "serial_read"

    port: str = ""

    def perform(self, bench: "LocalDriver") -> RawReply:
        talk = bench.port(self.port)
        with talk.port:
            return talk.read(self, bench.step_began, fresh_only=True)

    @property
    def only_reads(self) -> bool:
        return True
