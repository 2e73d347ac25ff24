"""The kinds of port, by the scheme that their names begin with, and opening one."""

import errno
import re
import time
from typing import TYPE_CHECKING

from scenario.bench.driver import BenchError
from scenario.bench.ports.wire import POLL_SECONDS, PortKind, PortMissing, Wire
from scenario.bench.requests import OpenSerial
from scenario.core.tables import PluginTable

if TYPE_CHECKING:
    from scenario.bench.local import LocalDriver

_PYSERIAL_URLS = ("loop", "hwgrep", "spy", "alt", "cp2110")
PORT_KINDS: PluginTable[PortKind] = PluginTable(
    "kind of port",
    "scenario.ports",
    PortKind,
    {
        "usb": f"{__name__}.usb:USB",
        "pty": f"{__name__}.pty:PTY",
        "socket": f"{__name__}.socket:SOCKET",
        "rfc2217": f"{__name__}.rfc2217:RFC2217",
        **dict.fromkeys(_PYSERIAL_URLS, f"{__name__}.device:DEVICE"),
    },
)
_SCHEME = re.compile(r"(?!com\d)([a-z][a-z0-9_+-]+):")  # neither COM4: nor a drive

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


def kind_of(port: str) -> PortKind:
    """The kind that a port's name asks for. A name with no scheme is a device's."""
    if scheme := _SCHEME.match(port.lower()):
        return PORT_KINDS[scheme[1]]
    from scenario.bench.ports.device import DEVICE

    return DEVICE


def open_wire(request: OpenSerial, bench: "LocalDriver") -> Wire:
    """Open a port of any kind, or raise a BenchError that says why not.

    A missing port is waited for, for `wait_ms`. So is a forbidden one, as udev gives a new device
    its group a moment late, and a server that refuses.
    """
    deadline = bench.deadline(request.wait_ms)
    while True:
        try:
            return kind_of(request.port).open(request, bench)
        except BenchError as error:
            if not isinstance(error, PortMissing) or deadline.passed():
                raise
        except Exception as error:  # pyserial's URL handlers raise all sorts for a bad option
            cause = _cause(error)
            refused = any(isinstance(e, ConnectionError) for e in (error, error.__context__))
            if not (refused or cause in (_MISSING, _FORBIDDEN)) or deadline.passed():
                raise BenchError(f"port {request.port} {cause}") from error
        time.sleep(4 * POLL_SECONDS)


def _cause(error: BaseException) -> str:
    if isinstance(error, OSError) and error.errno in _CAUSES:
        return _CAUSES[error.errno]
    known = (cause for text, cause in _WINDOWS_CAUSES.items() if text in str(error))
    return next(known, f"cannot be opened: {error}")
