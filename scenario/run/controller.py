"""The controller of a run: it starts a worker for each bench, and follows what they write."""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import partial
from pathlib import Path
from typing import Protocol

from scenario.results.record import Run
from scenario.results.store import Store
from scenario.run.benches import Bench
from scenario.run.execute.replies import ReplySource
from scenario.run.host.process import Answerer, WorkerProcess, can_fork
from scenario.run.host.stopping import Stop
from scenario.run.model import Case
from scenario.run.plan.plan import Plan
from scenario.run.recorder import Listener, Recorder
from scenario.run.schedule.progress import Progress
from scenario.run.schedule.supervising import Inherited, Supervisor, serve_bench
from scenario.run.schedule.work_queue import WorkQueue

_FOLLOW_SECONDS = 0.02  # between two looks at the journal


class AnySupervisor(Protocol):
    """Attends to a bench's worker, here or on a Dask cluster."""

    def attend(self, ask_queue: Answerer) -> None: ...
    def stop(self, level: int) -> None: ...


OnCluster = Callable[[ReplySource], AnySupervisor]


def open_cluster(
    scheduler: str | None, benches: Sequence[Bench]
) -> AbstractContextManager[OnCluster | None]:
    """Connect to Dask, if asked to. A cluster that cannot drive the benches is a wrong call."""
    if scheduler is None:
        return nullcontext()
    from scenario.run.schedule.dask_controller import open_dask

    return open_dask(scheduler, benches)


class Controller:
    """Carries out a plan, with a worker for each source of replies."""

    def __init__(
        self,
        plan: Plan,
        sources: Sequence[ReplySource],
        store: Store,
        root: Path,
        listener: Listener,
    ) -> None:
        """Store the plan as a new run."""
        cases = plan.to_carry_out
        if len(sources) > 1:
            cases = _longest_first(cases, store)
        self._sources, self._stop = sources, Stop()
        self._recorder = Recorder(store, root, plan, listener)
        benches = [source.bench for source in sources]
        self._progress = Progress([bench.name for bench in benches], len(cases))
        append, show = self._recorder.journal.append, self._progress.show
        self._queue = WorkQueue(benches, append, len(plan.cases), plan.max_failures, show)
        self._queue.put(cases)
        self._lock = threading.RLock()  # over the queue, the journal's reading end and the terminal

    def run(self, on_cluster: OnCluster | None = None) -> Run:
        """Give the stored run once every worker has ended. A stop lets them clean up first."""
        supervisors: list[AnySupervisor] = []
        with self._stop.heeding_signals():
            for source in self._sources:  # before any thread starts, so that they can be forked
                if on_cluster:
                    supervisors.append(on_cluster(source))
                    continue
                source.import_driver()
                inherited = self._for_a_fork() if can_fork() else None
                work = partial(serve_bench, source, (), inherited)
                process = WorkerProcess(work, source.masker, forks=bool(inherited), turn=self._turn)
                supervisors.append(Supervisor(source, process, self._turn))
            with self._progress.shown():
                self._follow_until_done(supervisors)
                if not self._stop.level:
                    self._queue.end_the_rest()
                self._follow()
        cause = self._stop.cause
        if cause and not isinstance(cause, KeyboardInterrupt):
            raise cause
        return self._recorder.end(interrupted=cause is not None)

    def _for_a_fork(self) -> Inherited:
        return Inherited(self._recorder.journal, self._queue if len(self._sources) == 1 else None)

    def _follow_until_done(self, supervisors: Sequence[AnySupervisor]) -> None:
        """Attend to each worker on a thread, and meanwhile print, fold and draw on this one."""
        threads = [
            threading.Thread(target=self._attend, args=pair)
            for pair in zip(self._sources, supervisors, strict=True)
        ]
        for thread in threads:
            thread.start()
        passed_on = 0  # the level of stop that the workers have been told
        for thread in threads:
            while thread.is_alive():
                thread.join(_FOLLOW_SECONDS)
                if self._stop.level > passed_on:
                    passed_on, self._queue.is_stopped = self._stop.level, True
                    for supervisor in supervisors:
                        supervisor.stop(passed_on)
                self._follow()
                if self._stop.cause is None:
                    with self._stopping_at_a_fault():
                        self._recorder.draw_and_fold()

    def _attend(self, source: ReplySource, supervisor: AnySupervisor) -> None:
        with self._stopping_at_a_fault():
            supervisor.attend(self._ask_queue)
        with self._turn():
            self._progress.show(source.bench.name, "done")

    def _ask_queue(self, method: str, *arguments: object) -> object:
        """Call a method of the queue for a worker, which names it across a pipe.

        The queue first learns all that has been written.
        """
        with self._turn():
            self._queue.is_stopped |= bool(self._stop.level)
            return getattr(self._queue, method)(*arguments)

    @contextmanager
    def _turn(self) -> Iterator[None]:
        """Have the queue and the terminal alone, with every result so far noted and announced."""
        with self._lock:
            self._follow()
            yield

    def _follow(self) -> None:
        with self._lock, self._stopping_at_a_fault():
            for position, result in self._recorder.follow():
                self._queue.note(position, result)
                self._progress.note(result)

    @contextmanager
    def _stopping_at_a_fault(self) -> Iterator[None]:
        """Turn a fault, such as a full disk, into a stop, so that the workers still clean up."""
        try:
            yield
        except BaseException as cause:
            self._stop.request(cause=cause)


def _longest_first(cases: Sequence[Case], store: Store) -> list[Case]:
    """Order cases by how long they last took, so that no bench is left alone with a long one."""
    from scenario.results.history import last_durations

    durations = last_durations(store, (case.planned for case in cases))
    return [cases[at] for at in sorted(range(len(cases)), key=lambda at: -durations[at])]
