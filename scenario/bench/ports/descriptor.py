"""A port of which the system can tell when it is ready."""

import io
import select
from collections.abc import Callable

from scenario.bench import system
from scenario.bench.ports import CHUNK


class DescriptorWire:
    """A stream whose reads and writes never block."""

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
