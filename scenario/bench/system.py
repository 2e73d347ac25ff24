"""Every call that differs between POSIX and Windows.

It imports only the standard library, so that the guard can load it by its path.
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

    def count_unread_input(terminal: str) -> int:
        return 0

    def hang_up(leader: int) -> None:
        pass

    def is_alive(pid: int) -> bool:
        return False  # a pid is not given out again while we hold its handle

    def start_time(pid: int) -> str:
        return ""

    def mark_descendants() -> None:
        pass

    def kill_descendants() -> None:
        pass

    def kill_tree(leader: int) -> None:
        subprocess.run(["taskkill", "/F", "/T", "/PID", str(leader)], capture_output=True)

else:
    import fcntl
    import select
    import termios
    import tty

    OWN_GROUP: dict[str, Any] = {"start_new_session": True}  # Ctrl-C does not reach it
    SHARED_FOLDER = Path("/tmp")  # not TMPDIR, which differs between users and sessions
    _PARENT, _START_TIME = 1, 19  # among the fields that `_status` gives
    _ANCESTOR = "SCENARIO_WORKER"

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

    def count_unread_input(terminal: str) -> int:
        with open(os.open(terminal, os.O_RDONLY | os.O_NOCTTY), "rb", buffering=0) as theirs:
            select.select([theirs], [], [], 0)  # which first moves in all that was written
            return int.from_bytes(fcntl.ioctl(theirs, termios.FIONREAD, bytes(4)), sys.byteorder)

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

    def start_time(pid: int) -> str:
        """Tell a process from a later one with the same pid. Without /proc, that is empty."""
        return "".join(_status(pid)[_START_TIME : _START_TIME + 1])

    def mark_descendants() -> None:
        """Let `kill_descendants` also find those whose parent has ended, by their environment."""
        os.environ[_ANCESTOR] = _own_mark()

    def kill_descendants() -> None:
        """Kill what this process has started, but for daemons, which have left its session."""
        pids, session = _all_pids(), os.getsid(0)
        in_session = {pid for pid in pids if _session_of(pid) == session}
        mark = f"{_ANCESTOR}={_own_mark()}".encode()
        marked = [pid for pid in in_session if mark in _environment(pid)]
        descendants = _with_descendants([os.getpid(), *marked], pids) - {os.getpid()}
        for pid in descendants & in_session:
            with suppress(ProcessLookupError, PermissionError):
                os.kill(pid, signal.SIGKILL)

    def _own_mark() -> str:
        return f"{os.getpid()}.{start_time(os.getpid())}"

    def _environment(pid: int) -> list[bytes]:
        with suppress(OSError):
            return Path(f"/proc/{pid}/environ").read_bytes().split(b"\0")
        return []

    def kill_tree(leader: int) -> None:
        """Kill a process, the members of its session if it leads one, and their descendants."""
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

    def _family(leader: int) -> set[int]:
        """Find the processes that `kill_tree` kills. Without /proc it finds none."""
        pids = _all_pids()
        family = [pid for pid in pids if leader in (pid, _session_of(pid))]
        return _with_descendants(family, pids) if family else set()

    def _session_of(pid: int) -> int | None:
        with suppress(OSError):
            return os.getsid(pid)
        return None

    def _with_descendants(family: list[int], pids: list[int]) -> set[int]:
        children = defaultdict(list)
        for pid in pids:
            if status := _status(pid):
                children[int(status[_PARENT])].append(pid)
        for pid in family:
            family += children.pop(pid, [])
        return set(family)

    def _all_pids() -> list[int]:
        with suppress(FileNotFoundError):
            return [int(name) for name in os.listdir("/proc") if name.isdigit()]
        return []

    def _status(pid: int) -> list[str]:
        """Give the fields of /proc/PID/stat that follow the name, or none if it is gone."""
        with suppress(OSError), open(f"/proc/{pid}/stat", "rb", buffering=0) as file:
            return file.read().rpartition(b")")[2].decode().split()
        return []
