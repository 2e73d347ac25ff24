"""Real parts for the bench tests: a device on a pseudo-terminal, and waiting without sleeping."""

import os
import select
import signal
import socket
import sys
import threading
import time
import tty
from contextlib import suppress
from pathlib import Path

SCENARIO = str(Path(sys.executable).with_name("scenario"))
AGENT = (SCENARIO, "agent")
# Patience is cut only once the fault is made, so that a slow machine is not taken for a dead peer.
HURRY = signal.SIGUSR1
_HURRIED = f"""
import signal
from scenario.bench import link
signal.signal({HURRY:d}, lambda *_: setattr(link, "PATIENCE", 0.5))
"""


def scenario_after(prelude=""):
    """The command line, in a process that runs some Python first and heeds HURRY."""
    return [sys.executable, "-c", f"{_HURRIED}{prelude}\nfrom scenario.cli import main\nmain()"]


class Device:
    """The far end of a serial port. `behave(device, line)` is called for each line it gets."""

    def __init__(self, behave=lambda device, line: None):
        self._master, self._slave = os.openpty()
        tty.setraw(self._slave)
        os.set_blocking(self._master, False)
        self.port = os.ttyname(self._slave)
        self.frames = []
        self.plugged = True
        self._thread = threading.Thread(target=self._serve, args=(behave,), daemon=True)
        self._thread.start()

    def send(self, data):
        data = memoryview(data)
        while data and self.plugged:
            if select.select([], [self._master], [], 0.02)[1]:
                with suppress(BlockingIOError):
                    data = data[os.write(self._master, data[:4096]) :]

    def send_early(self, data):
        """Return once the bytes wait at the port, or its reader has had time to take them."""
        self.send(data)
        select.select([self._slave], [], [], 0.5)

    def unplug(self):
        self.plugged = False
        if threading.current_thread() is not self._thread:
            self._thread.join()

    def _serve(self, behave):
        unfinished = b""
        while self.plugged:
            if select.select([self._master], [], [], 0.02)[0]:
                *lines, unfinished = (unfinished + os.read(self._master, 65536)).split(b"\n")
                for line in lines:
                    self.frames.append(line)
                    behave(self, line)
        os.close(self._master)
        os.close(self._slave)


def echo(device, line):
    device.send(line + b"\n")


def eventually(condition, seconds=60):
    end = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < end, "it never happened"
        time.sleep(0.01)
    return value


def pid_in(path):
    return int(eventually(lambda: Path(path).exists() and Path(path).read_text().strip()))


def is_gone(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] == "Z"
    except (FileNotFoundError, ProcessLookupError):
        return True


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
