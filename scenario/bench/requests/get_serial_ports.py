import json
from typing import TYPE_CHECKING

from scenario.bench.driver import RawReply
from scenario.bench.requests import Request

if TYPE_CHECKING:
    from scenario.bench.local import LocalDriver


class GetSerialPorts(Request, frozen=True):
    """List the bench's serial ports, as JSON."""

    name = "get_serial_ports"

    def perform(self, bench: "LocalDriver") -> RawReply:
        from scenario.bench.ports.usb import describe_ports

        return RawReply(data=json.dumps(describe_ports()).encode())
