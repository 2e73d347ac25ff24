"""`rfc2217://HOST:PORT`: a remote port with line settings, from which no byte is dropped."""

import socket
import threading
from contextlib import suppress
from queue import Empty, Queue

from serial import rfc2217

from scenario.bench.ports.device import set_lines
from scenario.bench.ports.wire import CHUNK, HungUp, PortKind
from scenario.bench.requests import OpenSerial


class Rfc2217Wire(rfc2217.Serial):
    """pyserial's client, but for how it opens, reads and closes."""

    _read_buffer: "Queue[bytes | None]"  # single bytes, and None at the end
    _socket: socket.socket | None
    _thread: threading.Thread | None

    def __init__(self, request: OpenSerial, _: object) -> None:
        super().__init__()
        self._hung_up = False
        self.port = request.port
        set_lines(self, request)
        self.open()

    def reset_input_buffer(self) -> None:
        """Opening calls this, and would drop what the server says on connection."""

    def reset_output_buffer(self) -> None:
        """Opening calls this too, and ser2net would purge both ways."""

    def transfer(self, outgoing: memoryview, wait: float) -> tuple[int, bytes]:
        """Take the queue's bytes ourselves, as `read` raises once the server has hung up."""
        incoming, timeout = bytearray(), 0 if outgoing else wait
        with suppress(Empty):
            while not self._hung_up and len(incoming) < CHUNK:
                byte = self._read_buffer.get(timeout=timeout)
                incoming += byte or b""
                self._hung_up, timeout = byte is None, 0
        if self._hung_up and not incoming:
            raise HungUp("the other end closed it")
        sent = self.write(outgoing[:256]) if outgoing and not incoming else 0
        return sent or 0, bytes(incoming)

    def close(self) -> None:
        """Wait for the server to let go, and not for a fixed time."""
        reader, self._thread = self._thread, None
        if reader and self._socket:
            with suppress(OSError):
                self._socket.shutdown(socket.SHUT_WR)
            reader.join(0.3)
        super().close()


RFC2217 = PortKind(Rfc2217Wire)
