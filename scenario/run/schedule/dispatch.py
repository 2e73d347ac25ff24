"""Spreading a run's units over its benches."""

from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path

from scenario.bench.waiting import Checkpoint, never_interrupt
from scenario.run.schedule.choice import Bench, serving
from scenario.run.schedule.progress import open_progress
from scenario.run.schedule.serving import Perform, Serve, serve
from scenario.run.schedule.signals import ending_like_ctrl_c
from scenario.run.schedule.work_queue import AnyUnit, Journal, WorkQueue


def open_cluster(
    scheduler: str | None, benches: Sequence[Bench]
) -> AbstractContextManager[Serve | None]:
    """The `remote` of `dispatch`. A cluster that cannot drive these benches is a wrong call."""
    if scheduler is None:
        return nullcontext()
    from scenario.run.schedule.dask_controller import open_dask

    return open_dask(scheduler, benches)


def dispatch(
    units: Sequence[AnyUnit],
    benches: Sequence[Bench],
    root: Path,
    perform: Perform,
    journal: Journal[AnyUnit],
    remote: Serve | None = None,
) -> None:
    """Return when every unit is done or abandoned. Ctrl-C lets those under way clean up."""
    benches = serving(benches, {unit.target for unit in units})
    with (
        ending_like_ctrl_c(),
        open_progress([bench.name for bench in benches], len(units)) as progress,
    ):
        queue = WorkQueue(units, benches, journal, progress)

        def work(bench: Bench, checkpoint: Checkpoint) -> None:
            (remote or serve)(root, perform, bench, queue, checkpoint)

        if len(benches) == 1 and not remote:
            work(benches[0], never_interrupt)  # Ctrl-C reaches this thread by itself
        elif benches:
            from scenario.run.schedule.threads import on_threads

            on_threads(work, benches, queue.stop)
        queue.abandon_the_rest()
