"""The six commands and their reply as frozen plain data, and what a driver does with them.

Trouble comes in two kinds. When the product is at fault (no reply in time) the reply says so in
`failure` and keeps what did arrive. When the bench is at fault, the driver raises `BenchError`.
"""

from collections.abc import Mapping
from typing import NamedTuple, Protocol

MAX_REPLY_BYTES = 4 * 2**20
DEFAULT_TIMEOUT_MS = 30_000


class Shell(NamedTuple):
    """Run `sh -ec script`. Values travel in `variables`, which are added to its environment."""

    script: str
    variables: Mapping[str, str] = {}
    timeout_ms: int = DEFAULT_TIMEOUT_MS


class GetSystemInfo(NamedTuple):
    """The reply's data is a JSON object: hostname, system, release, machine, python."""


class GetSerialPorts(NamedTuple):
    """The reply's data is a JSON list of objects: device, description, vid, pid, serial_number."""


class OpenSerial(NamedTuple):
    """Open a device, a pyserial URL, `usb:VID:PID[:SERIAL[:INTERFACE]]` or `pty:COMMAND`."""

    port: str
    baudrate: int = 115200
    bytesize: int = 8
    parity: str = "N"  # N, E, O, M or S
    stopbits: float = 1
    rtscts: bool = False
    dtr: bool | None = None  # None leaves the line as the system sets it
    rts: bool | None = None


class SerialWrite(NamedTuple):
    """Write to an open port and read one reply. An empty payload only reads on."""

    payload: bytes
    port: str = ""  # as it was opened; may be left out while only one is open
    until: bytes = b""
    length: int = 0
    idle_ms: int = 100  # ends the reply when there is neither `until` nor `length`
    wants_reply: bool = True
    timeout_ms: int = DEFAULT_TIMEOUT_MS


class CloseSerial(NamedTuple):
    port: str = ""  # all of them by default


Command = Shell | GetSystemInfo | GetSerialPorts | OpenSerial | SerialWrite | CloseSerial


class RawReply(NamedTuple):
    """What came back, as raw bytes.

    On a serial port `before + data + after` is one stretch of what the device sent. `after` is
    still unread, so the next reply on that port begins with those same bytes.
    """

    elapsed_ms: float = 0
    data: bytes = b""  # standard output, the serial reply with its `until`, or JSON
    truncated: bool = False  # `data` is only the first MAX_REPLY_BYTES
    failure: str = ""  # why the step failed, whatever it expects; never quotes the bytes
    exit_code: int | None = None
    stderr: bytes = b""
    stderr_truncated: bool = False
    before: bytes = b""  # was waiting before the write
    after: bytes = b""  # came after the reply's end


class BenchError(Exception):
    """The bench could not carry out a command. It says nothing about the product."""

    def __init__(self, message: str, arrived: RawReply | None = None) -> None:
        super().__init__(message)
        self.arrived = arrived  # what a port gave before it was lost


class Driver(Protocol):
    """A bench, as a case sees it."""

    def execute(self, command: Command, cleanup: bool = False) -> RawReply:
        """Carry out one command. A Ctrl-C that came before it does not stop a `cleanup`."""
