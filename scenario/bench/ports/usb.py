"""`usb:VID:PID[:SERIAL[:INTERFACE]]`: an adapter, wherever it is plugged in."""

import re
import time
from contextlib import suppress

from serial.tools import list_ports
from serial.tools.list_ports_common import ListPortInfo

from scenario.bench.driver import BenchError
from scenario.bench.ports import PortKind
from scenario.bench.ports.device import open_device

_USB = re.compile(
    r"usb:(?:0x)?([0-9a-f]{1,4}):(?:0x)?([0-9a-f]{1,4})(?::([^:]*)(?::([0-9]{1,3}))?)?", re.I
)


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


def _interface(port: ListPortInfo) -> int:
    """A location reads `1-2.3:1.0`, with the interface last, if the adapter has several."""
    match = re.search(r":\w+\.(\d+)$", port.location or "")
    return int(match[1]) if match else 0


def _attached() -> list[ListPortInfo]:
    """Scan for ports, and again if a device leaves meanwhile, which pyserial does not expect."""
    for _ in range(5):
        with suppress(TypeError, ValueError, OSError):
            return sorted(list_ports.comports())
        time.sleep(0.02)
    raise BenchError("cannot list the serial ports: devices keep leaving during the scan")


USB = PortKind(lambda request, _: open_device(_usb_device(request.port), request))
