"""A bench as its controller sees it: requests go in, and replies come out.

Trouble comes in two kinds. When the product is at fault (no reply in time) the reply says so in
`failure` and keeps what did arrive. When the bench is at fault, the driver raises `BenchError`.
"""

from typing import TYPE_CHECKING, Protocol, Self

from msgspec import Struct

if TYPE_CHECKING:
    from scenario.bench.requests import Request

MAX_REPLY_BYTES = 4 * 2**20
DEFAULT_TIMEOUT_MS = 30_000


class RawReply(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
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
    """The bench could not carry out a request. It says nothing about the product."""

    def __init__(self, message: str, arrived: RawReply | None = None) -> None:
        super().__init__(message)
        self.arrived = arrived  # what a port gave before it was lost


class Driver(Protocol):
    """The connection to one bench. Leaving it ends all that it opened and started."""

    lost: str  # why the bench is out of reach, once it is

    def __enter__(self) -> Self: ...

    def __exit__(self, *_: object) -> None: ...

    def execute(self, request: "Request") -> RawReply:
        """Carry out one request, or raise BenchError."""

    def lock(self, bench: str, holder: str) -> str:
        """Hold the bench until the driver ends. If another run has it, return who that is."""
        from scenario.bench.requests.lock import Lock

        return self.execute(Lock(bench, holder)).failure

    def end_case(self) -> None:
        """Close the ports and end the processes that the case left."""
