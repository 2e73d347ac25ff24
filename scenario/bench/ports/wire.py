"""What every kind of port provides: a way to open it, and a wire that moves its bytes."""

import io
import select
from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple, Protocol

from scenario.bench import system
from scenario.bench.driver import BenchError
from scenario.bench.requests import OpenSerial

if TYPE_CHECKING:
    from scenario.bench.local import LocalDriver

CHUNK = 2**16  # bytes that one transfer moves at most
POLL_SECONDS = 0.005


class PortMissing(BenchError):
    """A port is not there now. It may be soon, as after a reset."""


class HungUp(OSError):
    """The other end of a wire ended the connection in good order."""


class NotStarted(OSError):
    """What should have been the device never ran, so its words were not the device's."""


class Wire(Protocol):
    """An open port, reduced to moving bytes both ways without ever blocking for long."""

    def transfer(self, outgoing: memoryview, wait: float) -> tuple[int, bytes]:
        """Send some of `outgoing` and take what has arrived, waiting at most `wait` for either.

        Returns how many bytes went, and those that came. Raises OSError once the port is gone.
        """

    def close(self) -> None:
        """Close the port. Raises NotStarted if that shows only now."""


class PortKind(NamedTuple):
    """How the ports of one scheme are opened. `request.port` is the whole name."""

    open: Callable[[OpenSerial, "LocalDriver"], Wire]
    outlives_closing: bool = True  # the same device is there at the next opening


class DescriptorWire:
    """The wire of a stream that never blocks, and of which the system can tell when it is ready."""

    def __init__(self, stream: io.FileIO, close: Callable[[], None] | None = None) -> None:
        self._stream, self._close = stream, close or stream.close
        self._watched = [stream.fileno()]

    def transfer(self, outgoing: memoryview, wait: float) -> tuple[int, bytes]:
        failure = None
        try:
            if outgoing and (sent := self._stream.write(outgoing[:CHUNK])):
                return sent, b""
        except OSError as error:
            failure = error  # its last words come first
        watched = self._watched
        readable = select.select(watched, watched if outgoing else (), (), wait)[0]
        incoming = self._stream.read(CHUNK) if readable else None
        if incoming == b"" or (failure and not incoming):
            raise failure or OSError("the other end closed it")
        return 0, incoming or b""

    def close(self) -> None:
        system.unlock(self._watched[0])
        self._close()
