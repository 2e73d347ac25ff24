"""Finding and opening serial ports, and saying why one cannot be opened."""

import errno
import io
import re
from typing import TYPE_CHECKING

import serial

from scenario.bench.commands import BenchError, OpenSerial
from scenario.bench.lines import POLL_SECONDS, Line, PolledLine, SelectedLine, Simulator
from scenario.bench.processes import Processes

if TYPE_CHECKING:
    from serial.tools.list_ports_common import ListPortInfo

_USB = re.compile(
    r"usb:(?:0x)?([0-9a-f]{1,4}):(?:0x)?([0-9a-f]{1,4})(?::([^:]*)(?::([0-9]{1,3}))?)?", re.I
)
_BUSY = "is busy: another program or run has it open"
_MISSING = "is missing: there is no such device"
_FORBIDDEN = "is forbidden: this user may not open it (on Linux, join the group dialout)"
_CAUSES = {
    **dict.fromkeys((errno.ENOENT, errno.ENODEV, errno.ENXIO), _MISSING),
    **dict.fromkeys((errno.EAGAIN, errno.EBUSY), _BUSY),
    **dict.fromkeys((errno.EACCES, errno.EPERM), _FORBIDDEN),
}
# On Windows pyserial keeps only the text of the error, and a port in use is "access denied".
_WINDOWS_CAUSES = {"FileNotFoundError(": _MISSING, "PermissionError(": _BUSY}


def open_line(command: OpenSerial, processes: Processes) -> Line:
    scheme, _, rest = command.port.partition(":")
    device = _usb_device(command.port) if scheme.lower() == "usb" else command.port
    try:
        return Simulator(rest, processes) if scheme.lower() == "pty" else _open(device, command)
    except Exception as error:  # pyserial's URL handlers raise all sorts for a bad option
        raise BenchError(f"port {command.port} {_cause(error)}") from error


def describe_ports() -> list[dict[str, str | None]]:
    return [
        {
            "device": port.device,
            "description": port.description,
            "vid": None if port.vid is None else f"{port.vid:04x}",
            "pid": None if port.pid is None else f"{port.pid:04x}",
            "serial_number": port.serial_number,
        }
        for port in _attached()
    ]


def _open(device: str, command: OpenSerial) -> Line:
    port = serial.serial_for_url(
        device,
        baudrate=command.baudrate,
        bytesize=command.bytesize,
        parity=command.parity,
        stopbits=command.stopbits,
        rtscts=command.rtscts,
        exclusive=True,
        do_not_open=True,  # opening raises DTR and RTS unless they are set first
    )
    if command.dtr is not None:
        port.dtr = command.dtr
    if command.rts is not None:
        port.rts = command.rts
    # Timeouts are set once, as each change reconfigures the port.
    selectable = type(port).fileno is not io.RawIOBase.fileno
    port.timeout = 0 if selectable else POLL_SECONDS
    if not device.lower().startswith("rfc2217:"):  # which refuses a write timeout
        port.write_timeout = 0 if selectable else 5
    port.open()
    return SelectedLine(port) if selectable else PolledLine(port)


def _cause(error: BaseException) -> str:
    if isinstance(error, OSError) and error.errno in _CAUSES:
        return _CAUSES[error.errno]
    known = (cause for text, cause in _WINDOWS_CAUSES.items() if text in str(error))
    return next(known, f"cannot be opened: {error}")


def _usb_device(name: str) -> str:
    if not (match := _USB.fullmatch(name)):
        raise BenchError(f"port {name} is not of the form usb:VID:PID[:SERIAL[:INTERFACE]]")
    vid, pid, number, interface = match.groups()
    found = [
        port
        for port in _attached()
        if (port.vid, port.pid) == (int(vid, 16), int(pid, 16))
        and (not number or number.casefold() == (port.serial_number or "").casefold())
        and (not interface or int(interface) == _interface(port))
    ]
    if not found:
        raise BenchError(f"port {name} is missing: no such USB adapter is plugged in")
    if len(found) > 1:
        choices = ", ".join(
            f"{port.device} (usb:{vid}:{pid}:{port.serial_number or ''}:{_interface(port)})"
            for port in found
        )
        raise BenchError(f"port {name} is ambiguous: it matches {choices}")
    return found[0].device


def _interface(port: "ListPortInfo") -> int:
    """A location reads `1-2.3:1.0`, with the interface last, if the adapter has several."""
    match = re.search(r":\w+\.(\d+)$", port.location or "")
    return int(match[1]) if match else 0


def _attached() -> "list[ListPortInfo]":
    from serial.tools.list_ports import comports

    return sorted(comports())
