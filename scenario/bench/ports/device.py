"""Ports that pyserial opens: devices, and its URLs."""

import io
import select

import serial

from scenario.bench import system
from scenario.bench.ports import PortKind, Wire
from scenario.bench.requests.open_serial import OpenSerial

CHUNK = 4096
POLL_SECONDS = 0.005


def open_device(device: str, request: OpenSerial) -> Wire:
    """Open a device or a pyserial URL with the line settings of a request."""
    port = serial.serial_for_url(
        device,
        baudrate=request.baudrate,
        bytesize=request.bytesize,
        parity=request.parity,
        stopbits=request.stopbits,
        rtscts=request.rtscts,
        exclusive=True,
        do_not_open=True,  # opening raises DTR and RTS unless they are set first
    )
    if request.dtr is not None:
        port.dtr = request.dtr
    if request.rts is not None:
        port.rts = request.rts
    # Timeouts are set once, as each change reconfigures the port.
    selectable = type(port).fileno is not io.RawIOBase.fileno
    port.timeout = 0 if selectable else POLL_SECONDS
    if not device.lower().startswith("rfc2217:"):  # which refuses a write timeout
        port.write_timeout = 0 if selectable else 5
    port.open()
    return SelectedWire(port) if selectable else PolledWire(port)


class SelectedWire:
    """A POSIX device or a socket, opened with no timeouts: the system says when it is ready."""

    def __init__(self, port: serial.SerialBase | io.FileIO) -> None:
        self._port = self._stream = port
        self._watched = [port.fileno()]
        if type(port) is serial.Serial:  # whose reads and writes would only ask the system again
            self._stream = io.FileIO(port.fileno(), "r+", closefd=False)

    def transfer(self, outgoing: memoryview, wait: float) -> tuple[int, bytes]:
        watched = self._watched
        readable, writable, _ = select.select(watched, watched if outgoing else (), (), wait)
        incoming = self._stream.read(CHUNK) if readable else None
        if incoming == b"":
            raise OSError("the other end closed it")
        sent = self._stream.write(outgoing[:CHUNK]) if writable else None
        return sent or 0, incoming or b""

    def close(self) -> None:
        system.unlock(self._watched[0])
        self._port.close()


class PolledWire:
    """A Windows port, or a URL with no descriptor, opened with a timeout of POLL_SECONDS."""

    def __init__(self, port: serial.SerialBase) -> None:
        self._port = port

    def transfer(self, outgoing: memoryview, wait: float) -> tuple[int, bytes]:
        sent = self._port.write(outgoing[:64]) if outgoing else None  # half a second at 1200 baud
        waiting = self._port.in_waiting  # type: ignore[attr-defined]
        size = min(CHUNK, waiting) or (1 if wait and not outgoing else 0)
        return sent or 0, self._port.read(size) or b""

    def close(self) -> None:
        self._port.close()


DEVICE = PortKind(lambda request, _: open_device(request.port, request))
