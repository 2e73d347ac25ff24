"""Spreading a run's units over its benches."""

from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path

from scenario.bench.waiting import Checkpoint, never_interrupt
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
    with open_progress([bench.name for bench in benches], len(units)) as progress:
        desk = Desk(units, benches, journal, progress)

        def shift(bench: Bench, checkpoint: Checkpoint) -> None:
            (remote or work_shift)(root, perform, bench, desk, checkpoint)

        if len(benches) == 1 and not remote:
            shift(benches[0], never_interrupt)  # Ctrl-C reaches this thread by itself
        elif benches:
            from scenario.runner.side_by_side import side_by_side

            side_by_side(shift, benches, desk.stop)
        desk.abandon_the_rest()
