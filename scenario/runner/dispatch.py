"""Spreading a run's units over its benches."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from functools import partial
from pathlib import Path

from scenario.bench.waiting import Checkpoint, Interruption, never_interrupt
from scenario.runner.benches import Bench, serving
from scenario.runner.desk import AnyUnit, Desk, Journal
from scenario.runner.progress import open_progress
from scenario.runner.shift import Perform, Shift, work_shift


def open_cluster(
    scheduler: str | None, benches: Sequence[Bench]
) -> AbstractContextManager[Shift | None]:
    """The `remote` of `dispatch`. A cluster that cannot drive these benches is a wrong call."""
    if scheduler is None:
        return nullcontext()
    from scenario.runner.fleet import open_fleet

    return open_fleet(scheduler, benches)


def dispatch(
    units: Sequence[AnyUnit],
    benches: Sequence[Bench],
    root: Path,
    perform: Perform,
    journal: Journal[AnyUnit],
    remote: Shift | None = None,
) -> None:
    """Return when every unit is done or abandoned. Ctrl-C lets those under way clean up."""
    benches = serving(benches, {unit.target for unit in units})
    shift = partial(remote or work_shift, root, perform)
    with open_progress([bench.name for bench in benches], len(units)) as progress:
        desk = Desk(units, benches, journal, progress)
        if len(benches) == 1 and not remote:
            shift(benches[0], desk, never_interrupt)  # Ctrl-C reaches this thread by itself
        elif benches:
            _side_by_side(shift, benches, desk)
        desk.abandon_the_rest()


def _side_by_side(
    shift: Callable[[Bench, Desk[AnyUnit], Checkpoint], None],
    benches: Sequence[Bench],
    desk: Desk[AnyUnit],
) -> None:
    from concurrent.futures import ThreadPoolExecutor, as_completed, wait

    interruptions = {bench.name: Interruption() for bench in benches}
    shifts = []
    with ThreadPoolExecutor(len(benches)) as pool:
        try:
            for bench in benches:
                shifts.append(pool.submit(shift, bench, desk, interruptions[bench.name]))
            for ended in as_completed(shifts):
                ended.result()
        finally:
            desk.stop()
            # Each further Ctrl-C is passed on too, and the store stays open for what follows.
            while not all(each.done() for each in shifts):
                with suppress(KeyboardInterrupt):
                    for interruption in interruptions.values():
                        interruption.request()
                    wait(shifts)
