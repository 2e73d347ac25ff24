"""Starting scripts, collecting their output, and leaving none of them behind."""

import os
import subprocess
import sys
import threading
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO, cast
from weakref import WeakSet

from scenario.bench import system
from scenario.bench.driver import MAX_REPLY_BYTES, BenchError, RawReply
from scenario.bench.waiting import Deadline, milliseconds, uninterrupted

Process = subprocess.Popen[bytes]


class Output:
    """A pipe that is always drained, of which the first MAX_REPLY_BYTES are kept."""

    def __init__(self) -> None:
        reading, self.descriptor = os.pipe()
        self._marker = os.urandom(16)
        self._kept = bytearray()
        self._complete = threading.Event()
        threading.Thread(target=self._drain, args=(reading,), daemon=True).start()

    def finish(self) -> tuple[bytes, bool]:
        """What has been written so far, and whether it was cut."""
        # A child in the background may hold the pipe open, so a marker stands in for its end.
        if not self._complete.is_set():
            self._mark()
            self._complete.wait()
            os.close(self.descriptor)
        return bytes(self._kept[:MAX_REPLY_BYTES]), len(self._kept) > MAX_REPLY_BYTES

    def _mark(self) -> None:
        while True:
            with suppress(BlockingIOError):  # some programs leave their output non-blocking
                os.write(self.descriptor, self._marker)
                return

    def _drain(self, reading: int) -> None:
        with open(reading, "rb", buffering=0) as pipe:
            unsure, marked = b"", b""
            while not marked:
                text, marked, _ = (unsure + pipe.read(2**16)).partition(self._marker)
                sure = len(text) if marked else max(0, len(text) - len(self._marker))
                if len(self._kept) <= MAX_REPLY_BYTES:
                    self._kept += text[:sure]
                unsure = text[sure:]
            self._complete.set()
            while pipe.read(2**16):
                pass


_not_for_children: WeakSet[IO[bytes]] = WeakSet()


def close_in_children(pipe: IO[bytes]) -> None:
    """Have each forked child close its copy of a pipe, whose other end then sees this one go."""
    _not_for_children.add(pipe)


def _close_after_a_fork() -> None:
    for pipe in _not_for_children:
        pipe.close()


if sys.platform != "win32":
    os.register_at_fork(after_in_child=_close_after_a_fork)


class Guard:
    """A small process that kills some others, with all that they started, if this one dies."""

    def __init__(self) -> None:
        self._process = subprocess.Popen(
            [sys.executable, "-IS", Path(__file__).with_name("guard.py"), system.__file__],
            bufsize=0,
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            **system.OWN_GROUP,
        )
        self._orders = cast(IO[bytes], self._process.stdin)
        close_in_children(self._orders)

    def watch(self, pid: int) -> None:
        self._tell(f"watch {pid} {system.start_time(pid)}")

    def forget(self, pid: int) -> None:
        self._tell(f"forget {pid}")

    def close(self) -> None:
        """Kill what is still watched, and end the guard."""
        self._process.communicate()

    def _tell(self, line: str) -> None:
        with suppress(BrokenPipeError, ValueError):  # the latter in a forked child
            self._orders.write(f"{line}\n".encode())


class Processes:
    """The processes of one driver. A guard process ends them if the driver is killed."""

    def __init__(self, directory: Path | None) -> None:
        self._directory = directory
        self._started: list[Process] = []
        self._guard: Guard | None = None

    @uninterrupted()  # or a process could run on that nothing knows of
    def start(
        self,
        script: str,
        variables: Mapping[str, str],
        stdin: int,
        stdout: int,
        stderr: int,
        shell: Sequence[str] = ("sh",),
    ) -> Process:
        try:
            self._guard = self._guard or Guard()
            process = subprocess.Popen(
                [*shell, "-ec", "--", script],
                cwd=self._directory,
                env={**os.environ, **variables} if variables else None,
                stdin=stdin,
                stdout=stdout,
                stderr=stderr,
                **system.OWN_GROUP,
            )
        except (OSError, ValueError) as error:
            raise BenchError(f"cannot start {shell[0]}: {error}") from error
        self._started.append(process)
        self._guard.watch(process.pid)
        return process

    def run(
        self,
        script: str,
        variables: Mapping[str, str],
        deadline: Deadline,
        shell: Sequence[str] = ("sh",),
    ) -> RawReply:
        """Run a script to its end, or kill it at the deadline and give no exit code.

        What it starts in the background lives until `end_all`.
        """
        stdout, stderr = Output(), Output()
        try:
            start = time.perf_counter()
            process = self.start(
                script, variables, subprocess.DEVNULL, stdout.descriptor, stderr.descriptor, shell
            )
            exit_code = self._wait(process, deadline)
            elapsed_ms = milliseconds(start, time.perf_counter())
        finally:
            (data, truncated), (errors, errors_truncated) = stdout.finish(), stderr.finish()
        return RawReply(elapsed_ms, data, truncated, "", exit_code, errors, errors_truncated)

    def end(self, process: Process) -> None:
        """Kill a process and all that it started."""
        pid_reused = process.returncode is not None and system.is_alive(process.pid)
        if not pid_reused:
            system.kill_tree(process.pid)
        with suppress(subprocess.TimeoutExpired):  # it may be another user's by now, as with sudo
            process.wait(2)
        self._started.remove(process)
        if self._guard:
            self._guard.forget(process.pid)

    def end_all(self) -> None:
        while self._started:
            self.end(self._started[0])

    def close(self) -> None:
        self.end_all()
        if self._guard:
            self._guard.close()
            self._guard = None

    def _wait(self, process: Process, deadline: Deadline) -> int | None:
        # Popen.wait with a timeout polls, which would blur the elapsed time.
        waiter = threading.Thread(target=process.wait, daemon=True)
        exit_code = None
        try:
            waiter.start()
            while exit_code is None and not deadline.passed():
                waiter.join(deadline.next_wait())
                exit_code = process.returncode
        finally:
            if exit_code is None:
                self.end(process)
        return 128 - exit_code if exit_code and exit_code < 0 else exit_code  # a signal, as in sh
