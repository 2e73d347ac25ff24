"""One bench's part in a run: take a case, carry it out, and come back for the next."""

import time
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from scenario.bench.driver import BenchError, Driver, RawReply
from scenario.bench.requests import Request
from scenario.bench.requests.open_serial import OpenSerial
from scenario.bench.waiting import TICK, never_interrupt
from scenario.results.record import Result
from scenario.run.execute.masking import Masker
from scenario.run.host.process import Host, HostDied
from scenario.run.schedule.choice import Bench

# Carries out (case, bench, driver, emit), and passes all that it learns to `emit`.
Perform = Callable[[Any, Bench, Any, Callable[[Any], None]], object]


class QueueView(Protocol):
    """What one bench sees of the queue, which is in another process."""

    def has_work(self) -> bool: ...
    def take(self) -> Any: ...
    def record(self, result: Result, /) -> None: ...
    def record_step(self, position: int, event: Any, /) -> None: ...
    def tell(self, text: str, /) -> None: ...
    def stand_back(self, cause: str, /) -> None: ...
    def drop(self, cause: str, /) -> bool: ...
    def lose(self, cause: str, /) -> None: ...


class Shift(NamedTuple):
    """All that a bench needs for a run, but for the queue. It can be pickled."""

    bench: Bench
    root: Path
    perform: Perform
    masker: Masker  # for what procedures print


class Server(Protocol):
    """Works a shift, here or on a Dask worker."""

    def serve(self, queue: QueueView) -> None: ...
    def interrupt(self) -> None: ...


class HostedServer:
    """Works a shift in a process of its own. A case that crashes it costs only that case."""

    def __init__(self, shift: Shift, **shortcuts: Callable[..., object]) -> None:
        self._start = partial(Host, partial(_work_shift, shift), shift.masker, **shortcuts)
        self.host = self._start()

    def serve(self, queue: QueueView) -> None:
        while True:
            try:
                self.host.attend(queue)
                return None
            except HostDied as death:
                if death.killed or not queue.drop(str(death)):
                    return queue.lose(str(death))
            if not queue.has_work():
                return None
            self.host = self._start()

    def interrupt(self) -> None:
        self.host.interrupt()


def _work_shift(shift: Shift, queue: QueueView) -> None:
    with Station(shift, queue) as station:
        station.work()


class Station(ExitStack):
    """A bench as a run holds it: connected and locked from its first work until it is closed."""

    def __init__(self, shift: Shift, queue: QueueView) -> None:
        super().__init__()
        self._shift, self._bench, self._queue = shift, shift.bench, queue
        self._connection: Driver | None = None

    def work(self) -> None:
        """Carry out cases until the queue has no more for this bench."""
        try:
            if not self._connection and self._queue.has_work():
                self._connection = self._connect()
            while self._connection and (case := self._queue.take()) is not None:
                self._carry_out(case, self._connection)
        except BenchError as error:
            self._queue.lose(str(error))

    def _connect(self) -> Driver | None:
        """None if the other benches do all the work while another run holds this one."""
        bench, told = self._bench, ""
        self.enter_context(connection := bench.connect(self._shift.root, never_interrupt))
        while bench.holder and (other := connection.lock(bench.name, bench.holder)):
            if other != told:
                self._queue.tell(f"waiting for {other}")
                told = other
            if not self._queue.has_work():
                return None
            time.sleep(4 * TICK)
        return connection

    def _carry_out(self, case: Any, connection: Driver) -> None:
        def emit(event: object) -> None:
            if isinstance(event, Result):
                self._queue.record(event)
            else:
                self._queue.record_step(case.position, event)

        driver = _Driver(connection)
        self._shift.perform(case, self._bench, driver, emit)
        connection.end_case()
        if connection.lost:
            raise BenchError(connection.lost)
        for name, value in self._bench.parameters.items():
            if value in driver.unopened:
                self._queue.stand_back(f"its {name} cannot be opened")


class _Driver:
    """The bench as one case sees it."""

    def __init__(self, connection: Driver) -> None:
        self.unopened: list[str] = []  # the ports that it asked for in vain
        self._connection = connection

    def execute(self, request: Request, cleanup: bool = False) -> RawReply:
        try:
            return self._connection.execute(request)
        except BenchError:
            if isinstance(request, OpenSerial):
                self.unopened.append(request.port)
            raise
