"""Every call that differs between POSIX and Windows. Imports only the standard library.

Run as a script, this file is the guard: it is told which processes a driver has started, and ends
them if the driver dies without doing so.
"""

import os
import signal
import subprocess
import sys
from collections import defaultdict
from contextlib import suppress
from pathlib import Path
from typing import Any

if sys.platform == "win32":
    import msvcrt

    OWN_GROUP: dict[str, Any] = {"creationflags": subprocess.CREATE_NEW_PROCESS_GROUP}
    SHARED_FOLDER = Path(os.environ["PROGRAMDATA"])

    def open_shared(path: Path) -> int:
        return os.open(path, os.O_RDWR | os.O_CREAT | os.O_BINARY)

    def try_lock(descriptor: int) -> bool:
        os.lseek(descriptor, 2**20, os.SEEK_SET)  # a locked byte cannot be read: pick a far one
        try:
            msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)
        except PermissionError:
            return False
        return True

    def unlock(descriptor: int) -> None:
        pass  # no child shares a handle here, so closing is enough

    def open_terminal(raw: bool) -> tuple[int, int, str]:
        raise OSError("Windows has no pseudo-terminals")

    def has_unread_input(terminal: str) -> bool:
        return False

    def hang_up(leader: int) -> None:
        pass

    def is_alive(pid: int) -> bool:
        return False  # a pid is not given out again while we hold its handle

    def kill_tree(leader: int) -> None:
        subprocess.run(["taskkill", "/F", "/T", "/PID", str(leader)], capture_output=True)

else:
    import fcntl
    import select
    import termios
    import tty

    OWN_GROUP: dict[str, Any] = {"start_new_session": True}  # Ctrl-C does not reach it
    SHARED_FOLDER = Path("/tmp")  # not TMPDIR, which differs between users and sessions

    def open_shared(path: Path) -> int:
        """Open a file that every user of this host may write, making it if need be."""
        try:
            descriptor = os.open(path, os.O_RDWR | os.O_CREAT | os.O_EXCL)
        except FileExistsError:
            return os.open(path, os.O_RDWR | os.O_NOFOLLOW)
        os.fchmod(descriptor, 0o666)
        return descriptor

    def try_lock(descriptor: int) -> bool:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
        return True

    def unlock(descriptor: int) -> None:
        """Closing is not enough: a child that another thread has just forked shares the lock."""
        with suppress(OSError):
            fcntl.flock(descriptor, fcntl.LOCK_UN)

    def open_terminal(raw: bool) -> tuple[int, int, str]:
        """A pseudo-terminal: our end, which never blocks, the far end, and that end's name."""
        ours, theirs = os.openpty()
        if raw:
            tty.setraw(theirs)
        else:
            termios.tcsetwinsize(theirs, (24, 80))
        os.set_blocking(ours, False)
        return ours, theirs, os.ttyname(theirs)

    def has_unread_input(terminal: str) -> bool:
        with open(os.open(terminal, os.O_RDONLY | os.O_NOCTTY), "rb", buffering=0) as theirs:
            return bool(select.select([theirs], [], [], 0)[0])

    def hang_up(leader: int) -> None:
        """Tell a process group that its terminal has gone."""
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(leader, signal.SIGHUP)

    def is_alive(pid: int) -> bool:
        try:
            os.getsid(pid)
        except ProcessLookupError:
            return False
        return True

    def kill_tree(leader: int) -> None:
        """Kill a session's leader, its members, and their descendants in other sessions."""
        # Stop first: a process that is killed hands its children to init, out of our sight.
        stopped: set[int] = set()
        while found := _family(leader) - stopped:
            for pid in found:
                with suppress(ProcessLookupError, PermissionError):
                    os.kill(pid, signal.SIGSTOP)
            stopped |= found
        for pid in (-leader, *stopped):
            with suppress(ProcessLookupError, PermissionError):
                os.kill(pid, signal.SIGKILL)

    def _family(session: int) -> set[int]:
        """Find a session's processes and their descendants. Without /proc it finds none."""
        pids, family = [], []
        with suppress(FileNotFoundError):
            pids = [int(name) for name in os.listdir("/proc") if name.isdigit()]
        for pid in pids:
            with suppress(OSError):
                if os.getsid(pid) == session:
                    family.append(pid)
        children = defaultdict(list)
        for pid in pids if family else ():
            with suppress(OSError, IndexError):
                parent = Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()[1]
                children[int(parent)].append(pid)
        for pid in family:
            family += children.pop(pid, [])
        return set(family)


def _guard() -> None:
    """Kill what is left running when the input ends. A pid comes at its start, and at its end."""
    running: set[int] = set()
    for line in sys.stdin:
        running ^= {int(line)}
    for leader in running:
        kill_tree(leader)


if __name__ == "__main__":
    _guard()
