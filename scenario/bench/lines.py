"""Open ports, reduced to moving bytes both ways without ever blocking for long."""

import io
import os
import select
import subprocess
import time
from contextlib import suppress
from typing import Protocol

import serial

from scenario.bench import system
from scenario.bench.processes import Output, Processes

CHUNK = 4096
POLL_SECONDS = 0.005


class Line(Protocol):
    def transfer(self, outgoing: memoryview, wait: float) -> tuple[int, bytes]:
        """Send some of `outgoing` and take what has arrived, waiting at most `wait` for either."""

    def close(self) -> None: ...


class SelectedLine:
    """A POSIX device or a socket, opened with no timeouts: the system says when it is ready."""

    def __init__(self, port: serial.SerialBase | io.FileIO) -> None:
        self._port = self._stream = port
        self._watched = [port.fileno()]
        if type(port) is serial.Serial:  # whose reads and writes would only ask the system again
            self._stream = io.FileIO(port.fileno(), "r+", closefd=False)

    def transfer(self, outgoing: memoryview, wait: float) -> tuple[int, bytes]:
        watched = self._watched
        readable, writable, _ = select.select(watched, watched if outgoing else (), (), wait)
        incoming = self._stream.read(CHUNK) if readable else None
        if incoming == b"":
            raise OSError("the other end closed it")
        sent = self._stream.write(outgoing[:CHUNK]) if writable else None
        return sent or 0, incoming or b""

    def close(self) -> None:
        system.unlock(self._watched[0])
        self._port.close()


class PolledLine:
    """A Windows port, or a URL with no descriptor, opened with a timeout of POLL_SECONDS."""

    def __init__(self, port: serial.SerialBase) -> None:
        self._port = port

    def transfer(self, outgoing: memoryview, wait: float) -> tuple[int, bytes]:
        sent = self._port.write(outgoing[:64]) if outgoing else None  # half a second at 1200 baud
        waiting = self._port.in_waiting  # type: ignore[attr-defined]
        size = min(CHUNK, waiting) or (1 if wait and not outgoing else 0)
        return sent or 0, self._port.read(size) or b""

    def close(self) -> None:
        self._port.close()


class Simulator:
    """A command that runs on a pseudo-terminal for as long as the port is open."""

    def __init__(self, command: str, processes: Processes) -> None:
        ours, theirs, self._terminal = system.open_terminal()
        self._line = SelectedLine(io.FileIO(ours, "r+"))
        self._processes = processes
        self._errors = Output()
        try:
            # The command may hold a secret, so it stays off the command line of sh.
            script, variables = 'eval "$SCENARIO_PTY"', {"SCENARIO_PTY": command}
            self._process = processes.start(
                script, variables, theirs, theirs, self._errors.descriptor
            )
        except BaseException:
            self._line.close()
            self._errors.finish()
            raise
        finally:
            os.close(theirs)
        self._unanswered = False

    def transfer(self, outgoing: memoryview, wait: float) -> tuple[int, bytes]:
        try:
            sent, incoming = self._line.transfer(outgoing, wait)
        except OSError as error:
            raise OSError(self._last_words()) from error
        if sent or incoming:
            self._unanswered = bool(sent)
        return sent, incoming

    def close(self) -> None:
        if self._unanswered:
            self._let_it_read()
        self._line.close()
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(0.2)  # most end by themselves at the hang-up, and tidy up
        self._processes.end(self._process)
        self._errors.finish()

    def _let_it_read(self) -> None:
        """Hanging up throws away input, such as a last frame that wanted no reply."""
        end = time.monotonic() + 2
        while system.has_unread_input(self._terminal) and self._process.poll() is None:
            if time.monotonic() > end:
                break
            time.sleep(POLL_SECONDS)

    def _last_words(self) -> str:
        try:
            ending = f"its command ended with status {self._process.wait(1)}"
        except subprocess.TimeoutExpired:
            ending = "its command closed the terminal"
        errors, truncated = self._errors.finish()
        said = "" if truncated else errors.decode(errors="replace").strip()
        return f"{ending}: {said}" if said else ending
