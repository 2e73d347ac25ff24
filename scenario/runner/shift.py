"""One bench's part in a run: take a unit, carry it out, and come back for the next."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, Protocol

from scenario.bench.commands import BenchError, Driver
from scenario.bench.waiting import Checkpoint
from scenario.runner.benches import Bench

# The unit of work: (unit, bench, driver, emit). It passes all that it learns to `emit`.
Perform = Callable[[Any, Bench, Driver, Callable[[Any], None]], object]


class DeskView(Protocol):
    """What a bench sees of the desk, which under Dask is in another process."""

    def has_work(self, bench: Bench, /) -> bool: ...
    def take(self, bench: Bench, /) -> Any: ...
    def record(self, bench: Bench, event: object, /) -> None: ...
    def tell(self, bench: Bench, text: str, /) -> None: ...
    def lose(self, bench: Bench, cause: str, /) -> None: ...


Shift = Callable[[Bench, DeskView, Checkpoint], None]


class _NotNeeded(Exception):
    """The other benches did all the work while this one was held by another run."""


def work_shift(
    root: Path, perform: Perform, bench: Bench, desk: DeskView, checkpoint: Checkpoint
) -> None:
    def while_waiting() -> None:
        if not desk.has_work(bench):
            raise _NotNeeded

    try:
        with (
            suppress(_NotNeeded),
            bench.open(root, checkpoint, while_waiting, partial(desk.tell, bench)) as driver,
        ):
            while (unit := desk.take(bench)) is not None:
                perform(unit, bench, driver, partial(desk.record, bench))
                driver.end_case()
                if driver.lost:
                    raise BenchError(driver.lost)
    except BenchError as error:
        desk.lose(bench, str(error))
