"""The driver for this host: real processes and real serial ports."""

import json
import platform
import time
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Self

from scenario.bench import system
from scenario.bench.commands import (
    BenchError,
    CloseSerial,
    Command,
    GetSerialPorts,
    GetSystemInfo,
    OpenSerial,
    RawReply,
    SerialWrite,
    Shell,
)
from scenario.bench.conversation import Conversation
from scenario.bench.lock import take_lock
from scenario.bench.ports import describe_ports, open_line
from scenario.bench.processes import Processes
from scenario.bench.waiting import Checkpoint, Deadline, milliseconds, never_interrupt


class LocalDriver:
    lost = ""  # unlike an agent, this host cannot go away

    def __init__(
        self, directory: Path | None = None, checkpoint: Checkpoint = never_interrupt
    ) -> None:
        self._checkpoint = checkpoint
        self._processes = Processes(directory)
        self._ports: dict[str, Conversation] = {}
        self._held = ExitStack()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.end_case()
        self._processes.close()
        self._held.close()

    def lock(self, bench: str, holder: str) -> str:
        """Hold the bench until the driver ends. If another run has it, return who that is."""
        return take_lock(bench, holder, self._held)

    def execute(self, command: Command) -> RawReply:
        self._checkpoint()
        start, data = time.perf_counter(), b""
        match command:
            case SerialWrite():
                return self._ports[self._open_name(command.port)].exchange(
                    command, self._checkpoint
                )
            case Shell():
                deadline = Deadline(command.timeout_ms, self._checkpoint)
                return self._processes.run(command, deadline)
            case OpenSerial(port):
                self._close(port)
                self._ports[port] = Conversation(port, open_line(command, self._processes))
            case CloseSerial(port):
                for name in [self._open_name(port)] if port else list(self._ports):
                    self._close(name)
            case GetSystemInfo():
                data = json.dumps(_system_info()).encode()
            case GetSerialPorts():
                data = json.dumps(describe_ports()).encode()
        return RawReply(milliseconds(start, time.perf_counter()), data)

    def end_case(self) -> None:
        """Close the ports and end the processes that the case left."""
        for name in list(self._ports):
            self._close(name)
        self._processes.end_all()

    def _open_name(self, port: str) -> str:
        if port in self._ports:
            return port
        if port or not self._ports:
            raise BenchError(f"port {port} is not open" if port else "no port is open")
        if len(self._ports) > 1:
            raise BenchError(f"several ports are open; set port to one of {', '.join(self._ports)}")
        return next(iter(self._ports))

    def _close(self, name: str) -> None:
        if conversation := self._ports.pop(name, None):
            with suppress(*system.PORT_ERRORS):  # one that has vanished is closed enough
                conversation.close()


def _system_info() -> dict[str, str]:
    return {
        "hostname": platform.node(),
        "system": platform.system(),
        "release": platform.release(),
        "machine": platform.machine(),
        "python": platform.python_version(),
    }
