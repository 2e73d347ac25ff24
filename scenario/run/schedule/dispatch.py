"""Spreading a run's cases over its benches."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import partial

from scenario.run.model import Case
from scenario.run.recorder import Recorder
from scenario.run.schedule.choice import Bench
from scenario.run.schedule.progress import open_progress
from scenario.run.schedule.serving import HostedServer, Server
from scenario.run.schedule.station import Shift
from scenario.run.schedule.threads import on_threads
from scenario.run.schedule.work_queue import WorkQueue

Remote = Callable[[Shift], Server]


def open_cluster(
    scheduler: str | None, benches: Sequence[Bench]
) -> AbstractContextManager[Remote | None]:
    """Connect to Dask, for `dispatch`. A cluster that cannot drive the benches is a wrong call."""
    if scheduler is None:
        return nullcontext()
    from scenario.run.schedule.dask_controller import open_dask

    return open_dask(scheduler, benches)


def dispatch(
    cases: Sequence[Case],
    shifts: Sequence[Shift],
    recorder: Recorder,
    remote: Remote | None = None,
) -> None:
    """Return when every case is done or abandoned. Ctrl-C lets those under way clean up."""
    benches = [shift.bench for shift in shifts]
    start = remote or partial(HostedServer, record_step=recorder.record_step)
    servers = [start(shift) for shift in shifts]
    with open_progress([bench.name for bench in benches], len(cases)) as progress:
        queue = WorkQueue(benches, recorder, progress)
        queue.add(cases)

        def interrupt() -> None:
            queue.stop()
            for server in servers:
                server.interrupt()

        jobs = [partial(s.serve, desk) for s, desk in zip(servers, queue.desks, strict=True)]
        on_threads(jobs, interrupt)
        queue.abandon_the_rest()
