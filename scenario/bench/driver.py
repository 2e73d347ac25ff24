"""A bench as a worker sees it: requests go in, and replies come out.

Trouble comes in two kinds. When the product is at fault (no reply in time) the reply says so in
`failure` and keeps what did arrive. When the bench is at fault, the driver raises `BenchError`.
"""

from collections.abc import Callable
from typing import TYPE_CHECKING, Protocol, Self

from msgspec import Struct

from scenario.core.position import Span

if TYPE_CHECKING:
    from scenario.bench.requests import Request

MAX_REPLY_BYTES = 4 * 2**20
DEFAULT_TIMEOUT_MS = 30_000
DEFAULT_IDLE_MS = 100
FAIL_ON_MATCHED = "the device said what fail_on names: "  # the pattern follows
IN_DOUBT = (
    "it cannot be told whether that is the device's word or the echo of ours; "
    "if the device has no echo, set echo: keep"
)


class Passage(Struct, array_like=True):
    """Bytes that went through a port in one direction."""

    port: str
    sent: bool
    at_ms: float  # on the bench's clock
    data: bytes
    skipped: int = 0  # stands for this many bytes that there was no room for


class RawReply(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """What came back, as raw bytes.

    On a serial port `before + data + after` is one stretch of what the device sent. `after` is
    still unread, but for a console's prompt.
    """

    elapsed_ms: float | None = 0  # None if the reply was there before it was asked for
    data: bytes = b""  # standard output, the serial reply with its `until`, or JSON
    truncated: bool = False  # `data` is only the first MAX_REPLY_BYTES
    failure: str = ""  # why the step failed, whatever it expects; never quotes the bytes
    exit_code: int | None = None
    stderr: bytes = b""
    stderr_truncated: bool = False
    before: bytes = b""  # the end of what was waiting before the write, and the echo
    after: bytes = b""  # came after the reply's end
    from_port: bool = False  # so its text is read as a terminal would show it
    doubtful: tuple[Span, ...] = ()  # the parts of `data` that may be the echo of what was sent
    ignores_edits: bool = False  # it was stored when backspace and erasing did not apply to text
    silent: bool = False  # it timed out with no byte at all
    traffic: tuple[Passage, ...] = ()  # through all ports, since the previous reply
    silence_ms: float = 0  # waited for the silence that ends a reply, since the previous reply
    alarm: str = ""  # a device has said what is forbidden, since the previous reply
    unwatched: str = ""  # why it cannot be told whether one has, since the previous reply
    disturbed: bool = False  # between cases: a kept port was closed, or has vanished
    details: dict[str, str] = {}  # whatever else a plugin's extractors read, by name


class BenchError(Exception):
    """The bench could not carry out a request. It says nothing about the product."""

    def __init__(self, message: str, arrived: RawReply | None = None) -> None:
        super().__init__(message)
        self.arrived = arrived  # what the ports gave before that


class Driver(Protocol):
    """The connection to one bench. Leaving it ends all that it opened and started."""

    lost: str  # why the bench is out of reach, once it is

    def __enter__(self) -> Self: ...

    def __exit__(self, *_: object) -> None: ...

    def execute(self, request: "Request") -> RawReply:
        """Carry out one request, or raise BenchError."""

    def lock(self, bench: str, holder: str) -> str:
        """Hold the bench until the driver ends. If another run has it, return who that is."""

    def begin_case(self) -> RawReply:
        """Drop what kept ports have said since the last case, and report it."""

    def end_case(self, linger: bool = False) -> RawReply:
        """Close the case's own ports, end its processes, and report what was heard last.

        With `linger`, first wait a moment for what the devices still have to say. Raises BenchError
        if the bench is lost, since a match of `fail_on` would be lost with it.
        """

    def keep(self) -> None:
        """Keep the ports that are open and the processes that run from one case to the next."""

    def release(self) -> RawReply:
        """Close and end what the latest `keep` has kept, and report what was heard last."""

    def follow(self, listener: Callable[[Passage], None]) -> None:
        """From now on, tell `listener` of all traffic as it happens, on any thread."""
