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

from scenario.run.execute.replies import needs_bench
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
_ACTS = {event: act for act, events in _EVENTS.items() for event in events.split()}
# These raise no event.
_UNAUDITED = {
    "starts a process": ("_posixsubprocess", "fork_exec"),
    "changes a file": ("os", "mkfifo", "mknod"),
}
_WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC | os.O_APPEND
_HARMLESS = (os.devnull, ":memory:", "/dev/random", "/dev/urandom", "/dev/zero")


def seal(refused: list[str]) -> None:
    """Refuse each such act from now on, in this process, and add the reason to `refused`."""

    def stop(act: str, *_: object, **__: object) -> None:
        reason = needs_bench(f"the procedure {act}")
        modules = (frame.f_globals.get("__name__") for frame, _ in walk_stack(sys._getframe()))
        # A library that is being imported often only tries what it can do, and goes on without.
        if {"importlib._bootstrap", "_frozen_importlib"}.isdisjoint(modules):
            refused.append(reason)
        raise Unusable(reason)

    def audit(event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open":
            act = _opening(arguments[0], arguments[2])
        elif event == "sqlite3.connect":
            act = _opening(arguments[0], os.O_RDWR)
        else:
            act = _ACTS.get(event, "")
        if act:
            stop(act)

    sys.dont_write_bytecode = True
    with suppress(ImportError):
        import ctypes  # noqa: F401 (importing it looks functions up)
    for act, (module, *names) in _UNAUDITED.items():
        if module in sys.modules:
            for name in names:
                setattr(sys.modules[module], name, partial(stop, act))
    sys.addaudithook(audit)


def _opening(path: Any, flags: int) -> str:
    """Word what opening a path would do, or give nothing if that is only to read a file."""
    if isinstance(path, int) or (name := os.fsdecode(path)) in _HARMLESS:
        return ""
    with suppress(OSError, ValueError):
        if stat.S_IFMT(os.stat(path).st_mode) not in (stat.S_IFREG, stat.S_IFDIR):
            return f"opens {name}"
    return f"writes {name}" if flags & _WRITING else ""
