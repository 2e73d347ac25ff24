from collections.abc import Mapping
from typing import TYPE_CHECKING

from scenario.bench.driver import RawReply
from scenario.bench.requests import Request

if TYPE_CHECKING:
    from scenario.bench.local import LocalDriver


class OpenSerial(Request, frozen=True):
    """Open a port, closing it first if it is open."""

    name = "open_serial"

    port: str
    baudrate: int = 115200
    bytesize: int = 8
    parity: str = "N"  # N, E, O, M or S
    stopbits: float = 1
    rtscts: bool = False
    dtr: bool | None = None  # None leaves the line as the system sets it
    rts: bool | None = None
    prompt_pattern: str = ""  # makes the port a console
    exit_code_from: bytes = b""  # what to type there to learn a command's status
    fail_on: tuple[str, ...] = ()  # patterns
    wait_ms: int = 0  # for a port that is missing
    implicit: bool = False  # no step asked for it, so it does not reopen a port that vanished
    script: str = ""  # what a `pty:` port runs, if its values are to travel in `variables`
    variables: Mapping[str, str] = {}

    def perform(self, bench: "LocalDriver") -> RawReply:
        bench.open_port(self)
        return RawReply()

    @property
    def longest_ms(self) -> float:
        return self.wait_ms
