from typing import TYPE_CHECKING

from scenario.bench.driver import RawReply
from scenario.bench.requests import Request

if TYPE_CHECKING:
    from scenario.bench.local import LocalDriver


class CloseSerial(Request, frozen=True):
    """Close one port, or by default all of the case's own."""

    name = "close_serial"

    port: str = ""

    def perform(self, bench: "LocalDriver") -> RawReply:
        bench.close_ports(self.port)
        return RawReply()
