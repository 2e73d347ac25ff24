"""Keeping a procedure from acting on the world, while a stored run is judged again.

This guards against repeating by accident what a procedure did. It is no defence against one that
is written to get round it.
"""

import os
import stat
import sys
from contextlib import suppress
from functools import partial
from traceback import walk_stack
from typing import Any

from scenario.run.execute.sources import needs_bench
from scenario.steps.placeholders import Unusable

# Python's audit events, by what the procedure would have done.
_EVENTS = {
    "starts a process": "os.exec os.fork os.forkpty os.posix_spawn os.spawn os.startfile os.system "
    "subprocess.Popen _winapi.CreateProcess",
    "signals a process": "os.kill os.killpg",
    "uses the network": "socket.bind socket.connect socket.getaddrinfo socket.gethostbyaddr "
    "socket.gethostbyname socket.sendmsg socket.sendto syslog.syslog",
    "changes a file": "os.chflags os.chmod os.chown os.link os.mkdir os.remove os.removexattr "
    "os.rename os.rmdir os.setxattr os.symlink os.truncate os.utime _winapi.CopyFile2",
    "calls a library in C": "ctypes.dlsym",
}
_DEEDS = {event: deed for deed, events in _EVENTS.items() for event in events.split()}
# These raise no event.
_UNAUDITED = {
    "starts a process": ("_posixsubprocess", "fork_exec"),
    "changes a file": ("os", "mkfifo", "mknod"),
}
_WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC | os.O_APPEND
_HARMLESS = (os.devnull, ":memory:", "/dev/random", "/dev/urandom", "/dev/zero")


def seal() -> list[str]:
    """Refuse each such deed from now on, in this process. Gives the list that they are noted in."""
    refused: list[str] = []

    def stop(deed: str, *_: object, **__: object) -> None:
        reason = needs_bench(f"the procedure {deed}")
        modules = (frame.f_globals.get("__name__") for frame, _ in walk_stack(sys._getframe()))
        # A library that is being imported often only tries what it can do, and goes on without.
        if {"importlib._bootstrap", "_frozen_importlib"}.isdisjoint(modules):
            refused.append(reason)
        raise Unusable(reason)

    def audit(event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open":
            deed = _opening(arguments[0], arguments[2])
        elif event == "sqlite3.connect":
            deed = _opening(arguments[0], os.O_RDWR)
        else:
            deed = _DEEDS.get(event, "")
        if deed:
            stop(deed)

    sys.dont_write_bytecode = True
    with suppress(ImportError):
        import ctypes  # noqa: F401 (importing it looks functions up)
    for deed, (module, *names) in _UNAUDITED.items():
        for name in names if module in sys.modules else ():
            setattr(sys.modules[module], name, partial(stop, deed))
    sys.addaudithook(audit)
    return refused


def _opening(path: Any, flags: int) -> str:
    """What it is to open a path, or nothing if that is only to read a file."""
    if isinstance(path, int) or (name := os.fsdecode(path)) in _HARMLESS:
        return ""
    with suppress(OSError, ValueError):
        if stat.S_IFMT(os.stat(path).st_mode) not in (stat.S_IFREG, stat.S_IFDIR):
            return f"opens {name}"
    return f"writes {name}" if flags & _WRITING else ""
