"""Ports that pyserial opens: devices, and some of its URLs."""

import io

import serial

from scenario.bench.ports.wire import CHUNK, POLL_SECONDS, DescriptorWire, PortKind, Wire
from scenario.bench.requests import OpenSerial


def open_device(device: str, request: OpenSerial) -> Wire:
    """Open a device or a pyserial URL with the line settings of a request."""
    port = serial.serial_for_url(device, exclusive=True, do_not_open=True)
    set_lines(port, request)
    # Timeouts are set once, as each change reconfigures the port.
    selectable = type(port) is serial.Serial and type(port).fileno is not io.RawIOBase.fileno
    port.timeout, port.write_timeout = (0, 0) if selectable else (POLL_SECONDS, 5)
    port.open()
    if selectable:  # pyserial's read and write would repeat the wire's wait for the descriptor
        return DescriptorWire(io.FileIO(port.fileno(), "r+", closefd=False), port.close)
    return PolledWire(port)


def set_lines(port: serial.SerialBase, request: OpenSerial) -> None:
    """Give a port its settings before it opens, as opening would raise DTR and RTS."""
    port.baudrate, port.bytesize, port.parity = request.baudrate, request.bytesize, request.parity
    port.stopbits, port.rtscts = request.stopbits, request.rtscts
    if request.dtr is not None:
        port.dtr = request.dtr
    if request.rts is not None:
        port.rts = request.rts


class PolledWire:
    """A Windows port or a URL, opened with a timeout of POLL_SECONDS."""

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
