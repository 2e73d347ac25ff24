"""`socket://HOST:PORT`: a raw TCP connection. pyserial's would drop a banner, and close slowly."""

import select
import socket
import time
from contextlib import suppress
from urllib.parse import urlsplit

from scenario.bench.ports.wire import CHUNK, HungUp, PortKind
from scenario.bench.requests import OpenSerial


class SocketWire:
    def __init__(self, request: OpenSerial, _: object) -> None:
        url = urlsplit(request.port)
        if not url.hostname or url.port is None:
            raise ValueError("it is not of the form socket://HOST:PORT")
        self._socket = socket.create_connection((url.hostname, url.port), timeout=5)
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._socket.setblocking(False)

    def transfer(self, outgoing: memoryview, wait: float) -> tuple[int, bytes]:
        watched = [self._socket]
        readable, writable, _ = select.select(watched, watched if outgoing else (), (), wait)
        sent, incoming = 0, b""
        if readable:
            with suppress(ConnectionResetError):
                incoming = self._socket.recv(CHUNK)
            if not incoming:
                raise HungUp("the other end closed it")
        if writable:
            with suppress(BlockingIOError, ConnectionError):  # reading tells, after the last bytes
                sent = self._socket.send(outgoing[:CHUNK])
        return sent, incoming

    def close(self) -> None:
        """Wait a moment for the server to let go, as most take one client at a time."""
        with self._socket, suppress(OSError):
            self._socket.shutdown(socket.SHUT_WR)
            end = time.monotonic() + 0.3
            while (left := end - time.monotonic()) > 0:
                self._socket.settimeout(left)
                if not self._socket.recv(CHUNK):
                    break


SOCKET = PortKind(SocketWire)
