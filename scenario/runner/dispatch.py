"""Spreading a run's units over its benches."""

from collections.abc import Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from scenario.bench.waiting import Interruption, never_interrupt
from scenario.runner.benches import Bench
from scenario.runner.desk import AnyUnit, Desk, Journal
from scenario.runner.progress import open_progress
from scenario.runner.shift import Perform, Shift, work_shift


def dispatch(
    units: Sequence[AnyUnit],
    benches: Sequence[Bench],
    root: Path,
    perform: Perform,
    journal: Journal[AnyUnit],
    scheduler: str | None = None,
) -> None:
    """Return when every unit is done or abandoned. Ctrl-C lets those under way clean up."""
    targets = {unit.target for unit in units}
    benches = [bench for bench in benches if any(map(bench.serves, targets))]
    with ExitStack() as stack:
        shift: Shift = partial(work_shift, root, perform)
        if scheduler and benches:
            from scenario.runner.fleet import open_fleet

            shift = stack.enter_context(open_fleet(scheduler, root, perform))
        progress = stack.enter_context(open_progress([b.name for b in benches], len(units)))
        desk = Desk(units, journal, progress)
        if len(benches) == 1 and not scheduler:
            shift(
                benches[0], desk, never_interrupt
            )  # on this thread, which Ctrl-C reaches directly
        elif benches:
            _side_by_side(shift, benches, desk)
        desk.abandon_the_rest()


def _side_by_side(shift: Shift, benches: Sequence[Bench], desk: Desk[AnyUnit]) -> None:
    from concurrent.futures import ThreadPoolExecutor, as_completed

    interruptions = {bench.name: Interruption() for bench in benches}
    with ThreadPoolExecutor(len(benches)) as pool:
        try:
            shifts = [pool.submit(shift, b, desk, interruptions[b.name]) for b in benches]
            for ended in as_completed(shifts):
                ended.result()
        finally:
            desk.stop()
            for interruption in interruptions.values():
                interruption.request()
