"""`usb:VID:PID[:SERIAL[:INTERFACE]]`: an adapter, by what it is and not by its device's name."""

import re
import time
from contextlib import suppress
from typing import NamedTuple

from serial.tools import list_ports
from serial.tools.list_ports_common import ListPortInfo

from scenario.bench.driver import BenchError
from scenario.bench.ports.device import open_device
from scenario.bench.ports.wire import PortKind, PortMissing

_USB = re.compile(
    r"usb:(?:0x)?([0-9a-f]{1,4}):(?:0x)?([0-9a-f]{1,4})(?::(.*?)(?::([0-9]{1,3}))?)?", re.I
)
_FTDI = 0x0403


class _Adapter(NamedTuple):
    """One port of a USB adapter, described alike whichever system listed it."""

    device: str
    vid: int
    pid: int
    serial: str
    listed_serial: str  # with the letter that FTDI's driver for Windows adds
    socket: str  # where it is plugged in, as in 1-2.3
    interface: int

    def answers_to(self, name: str) -> bool:
        match = _USB.fullmatch(name)
        assert match is not None
        vid, pid, serial, interface = match.groups()
        mine = ("", self.serial.casefold(), self.listed_serial.casefold(), f"@{self.socket}")
        if (int(vid, 16), int(pid, 16)) != (self.vid, self.pid):
            return False
        if interface and f"{serial}:{interface}".casefold() in mine:  # it ends a MAC address
            return True
        return (serial or "").casefold() in mine and int(interface or -1) in (-1, self.interface)


def describe_ports() -> list[dict[str, str | None]]:
    """The attached ports. `name` is a `usb:` name that fits that port alone, if there is one."""
    ports = _attached()
    adapters = _adapters(ports)
    names = {adapter.device: _name_of(adapter, adapters) for adapter in adapters}
    return [
        {
            "device": port.device,
            "description": port.description,
            "vid": None if port.vid is None else f"{port.vid:04x}",
            "pid": None if port.pid is None else f"{port.pid:04x}",
            "serial_number": port.serial_number,
            "name": names.get(port.device),
        }
        for port in ports
    ]


def find_device(name: str) -> str:
    """The device that a `usb:` name stands for."""
    if not _USB.fullmatch(name):
        raise BenchError(f"port {name} is not of the form usb:VID:PID[:SERIAL[:INTERFACE]]")
    adapters = _adapters(_attached())
    found = [adapter for adapter in adapters if adapter.answers_to(name)]
    if not found:
        raise PortMissing(f"port {name} is missing: no such USB adapter is plugged in")
    if len(found) > 1:
        named = ((adapter.device, _name_of(adapter, adapters)) for adapter in found)
        choices = ", ".join(f"{device} ({own})" if own else device for device, own in named)
        raise BenchError(f"port {name} is ambiguous: it matches {choices}")
    return found[0].device


def _name_of(adapter: _Adapter, among: list[_Adapter]) -> str | None:
    kind = f"usb:{adapter.vid:04x}:{adapter.pid:04x}"
    stems = [f"{kind}:{adapter.serial}"]
    stems += [f"{kind}:@{adapter.socket}"] if adapter.socket else []
    for stem in stems:
        for name in (stem.removesuffix(":"), f"{stem}:{adapter.interface}"):
            if [other for other in among if other.answers_to(name)] == [adapter]:
                return name
    return None


def _adapters(ports: list[ListPortInfo]) -> list[_Adapter]:
    adapters: list[_Adapter] = []
    for port in ports:
        if port.vid is None or port.pid is None:
            continue
        listed = serial = port.serial_number or ""
        socket, _, configuration = (port.location or "").partition(":")
        twins = [p.device for p in ports if socket and (p.location, p.vid) == (socket, port.vid)]
        interface = 0
        if configuration:  # Linux, and Windows' own driver: 1-2.3:1.0
            interface = int(configuration.rpartition(".")[2])
        elif _has_ftdis_letter(port):
            serial, interface = listed[:-1], "ABCD".index(listed[-1])
        elif len(twins) > 1:  # macOS, where only the devices' names differ
            is_modem = "usbmodem" in port.device and port.device[-1] in "13579"
            interface = int(port.device[-1]) - 1 if is_modem else twins.index(port.device)
        adapters.append(
            _Adapter(port.device, port.vid, port.pid, serial, listed, socket, interface)
        )
    return adapters


def _has_ftdis_letter(port: ListPortInfo) -> bool:
    """FTDI's driver for Windows gives no location, and ends the serial number with the channel."""
    is_ftdi = port.vid == _FTDI or port.manufacturer == "FTDI"
    on_windows = not port.location or port.device.startswith("COM")
    return is_ftdi and on_windows and (port.serial_number or "").endswith(("A", "B", "C", "D"))


def _attached() -> list[ListPortInfo]:
    """Scan for ports, and again if a device leaves meanwhile, which pyserial does not expect."""
    for _ in range(5):
        with suppress(TypeError, ValueError, OSError):
            return sorted(list_ports.comports())
        time.sleep(0.02)
    raise PortMissing("cannot list the serial ports: devices keep leaving during the scan")


USB = PortKind(lambda request, _: open_device(find_device(request.port), request))
