"""One bench's part in a run: take a unit, carry it out, and come back for the next."""

import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, Protocol

from scenario.bench.commands import BenchError, Command, Driver, OpenSerial, RawReply
from scenario.bench.waiting import TICK, Checkpoint
from scenario.run.schedule.choice import Bench, Connection

# The unit of work: (unit, bench, driver, emit). It passes all that it learns to `emit`.
Perform = Callable[[Any, Bench, Driver, Callable[[Any], None]], object]


class QueueView(Protocol):
    """What a bench sees of the queue, which under Dask is in another process."""

    def has_work(self, bench: Bench, /) -> bool: ...
    def take(self, bench: Bench, /) -> Any: ...
    def record(self, bench: Bench, event: object, /) -> None: ...
    def tell(self, bench: Bench, text: str, /) -> None: ...
    def stand_back(self, bench: Bench, cause: str, /) -> None: ...
    def lose(self, bench: Bench, cause: str, /) -> None: ...


Serve = Callable[[Path, Perform, Bench, QueueView, Checkpoint], None]


def serve(
    root: Path, perform: Perform, bench: Bench, queue: QueueView, checkpoint: Checkpoint
) -> None:
    try:
        with bench.connect(root, checkpoint) as connection:
            if not _wait_for_lock(connection, bench, queue, checkpoint):
                return
            while (unit := queue.take(bench)) is not None:
                driver = _CaseDriver(connection, checkpoint)
                perform(unit, bench, driver, partial(queue.record, bench))
                connection.end_case()
                if connection.lost:
                    raise BenchError(connection.lost)
                for name, value in bench.parameters.items():
                    if value in driver.unopened:
                        queue.stand_back(bench, f"its {name} cannot be opened")
    except BenchError as error:
        queue.lose(bench, str(error))


def _wait_for_lock(
    connection: Connection, bench: Bench, queue: QueueView, checkpoint: Checkpoint
) -> bool:
    """False if the other benches do all the work while another run holds this one."""
    told = ""
    while bench.holder and (other := connection.lock(bench.name, bench.holder)):
        if other != told:
            queue.tell(bench, f"waiting for {other}")
            told = other
        if not queue.has_work(bench):
            return False
        checkpoint()
        time.sleep(4 * TICK)
    return True


class _CaseDriver:
    """The bench as one case sees it."""

    def __init__(self, connection: Connection, checkpoint: Checkpoint) -> None:
        self.unopened: list[str] = []  # the ports that it asked for in vain
        self._connection = connection
        self._checkpoint = checkpoint
        self._interrupted = False

    def execute(self, command: Command, cleanup: bool = False) -> RawReply:
        if cleanup:
            try:
                self._checkpoint()
            except KeyboardInterrupt:
                self._interrupted = True
        elif self._interrupted:
            self._interrupted = False
            raise KeyboardInterrupt
        try:
            return self._connection.execute(command)
        except BenchError:
            if isinstance(command, OpenSerial):
                self.unopened.append(command.port)
            raise
