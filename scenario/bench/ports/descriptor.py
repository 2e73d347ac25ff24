"""A port of which the system can tell when it is ready."""

import select
from collections.abc import Callable
from typing import Protocol

from scenario.bench import system
from scenario.bench.ports import CHUNK


class _Stream(Protocol):
    def fileno(self) -> int: ...
    def read(self, size: int, /) -> bytes | None: ...
    def write(self, data: memoryview, /) -> int | None: ...
    def close(self) -> None: ...


class DescriptorWire:
    """A stream whose reads and writes never block."""

    def __init__(self, stream: _Stream, close: Callable[[], None] | None = None) -> None:
        self._stream, self._close = stream, close or stream.close
        self._watched = [stream.fileno()]

    def transfer(self, outgoing: memoryview, wait: float) -> tuple[int, bytes]:
        watched = self._watched
        readable, writable, _ = select.select(watched, watched if outgoing else (), (), wait)
        incoming = self._stream.read(CHUNK) if readable else None
        if incoming == b"":
            raise OSError("the other end closed it")
        try:
            sent = self._stream.write(outgoing[:CHUNK]) if writable else None
        except OSError:
            if not incoming:
                raise
            sent = 0  # its last words come first
        return sent or 0, incoming or b""

    def close(self) -> None:
        system.unlock(self._watched[0])
        self._close()
