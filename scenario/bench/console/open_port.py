"""A port that is read from its opening to its closing, whatever step is running."""

import threading
import time
from math import inf

from scenario.bench.console.forbidden import FailOn
from scenario.bench.console.stream import Stream
from scenario.bench.ports.wire import POLL_SECONDS, NotStarted, Wire
from scenario.bench.transcript import Transcript

NOTHING = memoryview(b"")
_NEXT_PORT_SECONDS = 0.05  # to start a thread for each of many short cases would slow them


class OpenPort:
    """Adds what the device says to a stream. Use it only inside `with port:`.

    Inside that block the caller does the reading, so an exchange waits for no other thread.
    Outside it, the `BackgroundReader` reads on.
    """

    def __init__(
        self, name: str, wire: Wire, transcript: Transcript, stream: Stream, fail_on: FailOn
    ) -> None:
        self.name = name
        self.lost: Exception | None = None  # why the port is gone, once it is
        self.lost_at = inf
        self._wire: Wire | None = wire
        self._transcript, self._stream, self._fail_on = transcript, stream, fail_on
        self._lock = threading.Lock()
        self._attended = False

    def __enter__(self) -> None:
        self._attended = True
        try:
            self._lock.acquire()
        except BaseException:
            self._attended = False
            raise

    def __exit__(self, *_: object) -> None:
        self._lock.release()
        self._attended = False

    def transfer(self, outgoing: memoryview, wait: float) -> tuple[int, bool]:
        """Move bytes both ways. Returns how many went, and whether any came."""
        if self._wire is None:
            return 0, False
        try:
            sent, incoming = self._wire.transfer(outgoing, wait)
        except Exception as error:  # of any kind, as the wire may be a plugin's
            self.lost, self.lost_at = error, time.perf_counter()
            self.close()  # at once, so that a device that returns gets its old name
            return 0, False
        if sent:
            self._transcript.add(self.name, True, bytes(outgoing[:sent]), time.perf_counter())
        if incoming:
            now = time.perf_counter()
            self._transcript.add(self.name, False, incoming, now)
            self._stream.add(incoming, now)
            if self._fail_on.is_armed:
                self._fail_on.search_finished_lines()
        return sent, bool(incoming)

    def catch_up(self) -> bool:
        """Read what the system is holding. False if more keeps coming."""
        reads = 0
        while reads < 64 and self.transfer(NOTHING, 0)[1]:
            reads += 1
        return reads < 64

    def close(self) -> None:
        wire, self._wire = self._wire, None
        if wire:
            self._stream.has_ended = True
            try:
                wire.close()
            except NotStarted as error:
                self.lost = error
            except Exception:
                pass  # one that has vanished is closed enough

    @property
    def is_open(self) -> bool:
        return self._wire is not None

    def read_if_unattended(self, wait: float) -> bool:
        """Read, unless a step is doing that. Tells whether anything came."""
        if self._attended or not self._lock.acquire(blocking=False):
            return False
        try:
            return self.transfer(NOTHING, wait)[1]
        finally:
            self._lock.release()


class BackgroundReader:
    """One thread that reads a bench's ports while no step does. It starts with the first port."""

    def __init__(self) -> None:
        self._ports: tuple[OpenPort, ...] = ()
        self._lock = threading.Lock()
        self._is_reading, self._added_at = False, 0.0

    def add(self, port: OpenPort) -> None:
        """Read a port from now on, until it is closed."""
        with self._lock:
            self._ports = (*(one for one in self._ports if one.is_open), port)
            self._added_at = time.monotonic()
            if not self._is_reading:
                threading.Thread(target=self._read_on, name="scenario ports", daemon=True).start()
                self._is_reading = True

    def _read_on(self) -> None:
        talking: list[OpenPort] = []
        while self._goes_on():
            if not talking:
                time.sleep(POLL_SECONDS)
            ports = [port for port in self._ports if port.is_open]
            # To wait on one port would keep the others waiting.
            wait = POLL_SECONDS if talking and len(ports) == 1 else 0
            talking = [port for port in ports if port.read_if_unattended(wait)]

    def _goes_on(self) -> bool:
        """Whether there is a port to read, or a next case may soon open one."""
        with self._lock:
            is_recent = time.monotonic() < self._added_at + _NEXT_PORT_SECONDS
            self._is_reading = is_recent or any(port.is_open for port in self._ports)
            return self._is_reading
