"""The driver for this host: real processes and real serial ports."""

import time
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Self

from msgspec.structs import replace

from scenario.bench import system
from scenario.bench.conversation import Conversation
from scenario.bench.driver import BenchError, Driver, RawReply
from scenario.bench.ports import open_wire
from scenario.bench.processes import Processes
from scenario.bench.requests import Request
from scenario.bench.requests.open_serial import OpenSerial
from scenario.bench.waiting import Checkpoint, Deadline, milliseconds, never_interrupt


class LocalDriver(Driver):
    """Performs requests on this host. It is also the `bench` that each request is handed."""

    lost = ""  # unlike an agent, this host cannot go away

    def __init__(
        self, directory: Path | None = None, checkpoint: Checkpoint = never_interrupt
    ) -> None:
        self.checkpoint = checkpoint
        self.processes = Processes(directory)
        self.held = ExitStack()  # is closed when the driver ends
        self._ports: dict[str, Conversation] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.end_case()
        self.processes.close()
        self.held.close()

    def execute(self, request: Request) -> RawReply:
        self.checkpoint()
        start = time.perf_counter()
        try:
            reply = request.perform(self)
            if reply.elapsed_ms == 0:
                reply = replace(reply, elapsed_ms=milliseconds(start, time.perf_counter()))
        except BenchError:
            raise
        except Exception as error:  # a plugin's, or a library's: it costs one case
            raise BenchError(f"{request.name} raised {type(error).__name__}: {error}") from error
        return reply

    def end_case(self) -> None:
        self.close_ports()
        self.processes.end_all()

    def deadline(self, timeout_ms: float) -> Deadline:
        """A time limit that also raises KeyboardInterrupt when the run is interrupted."""
        return Deadline(timeout_ms, self.checkpoint)

    def open_port(self, request: OpenSerial) -> None:
        self._close(request.port)
        self._ports[request.port] = Conversation(request.port, open_wire(request, self))

    def port(self, name: str = "") -> Conversation:
        """The open port of this name, or the only one."""
        if name in self._ports:
            return self._ports[name]
        if name or not self._ports:
            raise BenchError(f"port {name} is not open" if name else "no port is open")
        if len(self._ports) > 1:
            raise BenchError(f"several ports are open; set port to one of {', '.join(self._ports)}")
        return next(iter(self._ports.values()))

    def close_ports(self, name: str = "") -> None:
        """Close the port of this name, or all."""
        if name:
            self.port(name)
        for each in [name] if name else list(self._ports):
            self._close(each)

    def _close(self, name: str) -> None:
        if conversation := self._ports.pop(name, None):
            with suppress(*system.PORT_ERRORS):  # one that has vanished is closed enough
                conversation.close()
