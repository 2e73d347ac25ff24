"""A worker in a process of its own: what it does there, and a new one after a crash."""

import time
from collections.abc import Sequence
from contextlib import nullcontext
from functools import partial
from typing import NamedTuple, cast

from scenario.bench.waiting import TICK
from scenario.results.journal import Journal, JournalRow
from scenario.results.record import Result
from scenario.results.rows import ResultRow
from scenario.run.execute.replies import ReplySource
from scenario.run.host.output import Turn
from scenario.run.host.process import Answerer, Parent, ProcessDied, WorkerProcess
from scenario.run.host.stopping import KILL
from scenario.run.model import Case
from scenario.run.schedule.work_queue import HeldSetup, WorkQueue
from scenario.run.schedule.worker import Worker


class Inherited(NamedTuple):
    """What a forked process has of the controller's, and so need not ask it for."""

    journal: Journal
    queue: WorkQueue | None  # a copy, if it has the only bench: no other can take a case then


def serve_bench(
    source: ReplySource, left_over: Sequence[HeldSetup], inherited: Inherited | None, parent: Parent
) -> None:
    """Do the work of a bench's process. `left_over` are the setups of one that has died."""
    source.on_secrets = parent.mask_with
    worker = Worker(source, cast(WorkQueue, _RemoteQueue(parent, inherited)), parent.stop)
    try:
        if left_over:
            worker.tear_down_after_crash(left_over)
        worker.serve(until_runaway=True)
    except BaseException as error:
        parent.stop.request(cause=error)
    worker.close()  # not while an exception is handled, which a procedure would take for its own
    if worker.has_called_python:
        from scenario.run.python.calling import end_process

        end_process()


class Supervisor:
    """Attends to a bench's process, and starts another while there is work left for one."""

    def __init__(self, source: ReplySource, first: WorkerProcess, turn: Turn = nullcontext) -> None:
        self._source, self._process, self._turn = source, first, turn
        self._level = 0

    def attend(self, ask_queue: Answerer) -> None:
        """Return when the bench has no more work. Raises what has stopped its worker."""
        name = self._source.bench.name
        while True:
            left_over: Sequence[HeldSetup] = ()
            try:
                self._process.attend(ask_queue)
            except ProcessDied as death:
                held = ask_queue("recover", name, str(death), death.is_killed)
                left_over = cast(Sequence[HeldSetup], held)
            if self._level >= KILL:
                return
            while not (left_over or ask_queue("has_work", name)):
                if not ask_queue("may_get_work", name):
                    return
                time.sleep(TICK)  # it stands back, and is free for other runs meanwhile
            work = partial(serve_bench, self._source, left_over, None)
            self._process = WorkerProcess(work, self._source.masker, forks=False, turn=self._turn)

    def stop(self, level: int) -> None:
        self._level = level
        self._process.stop(level)


class _RemoteQueue:
    """The controller's WorkQueue, as a worker in another process calls it.

    Each call goes through a pipe, with two shortcuts. A forked worker appends to the journal
    itself. If its bench is also the only one, it takes its cases from its own copy of the queue.
    """

    def __init__(self, parent: Parent, inherited: Inherited | None) -> None:
        self._parent = parent
        self._journal = inherited.journal if inherited else None
        self._copy = inherited.queue if inherited else None
        self.add = partial(parent.call, "add")
        self.hold = partial(parent.call, "hold")
        self.tell = partial(parent.call, "tell")
        self.stand_back = partial(parent.call, "stand_back")
        self.lose = partial(parent.call, "lose")

    def append(self, row: JournalRow) -> None:
        if self._journal is None:
            self._parent.call("append", row)
            return
        self._parent.exit_if_orphaned()
        if isinstance(row, ResultRow):
            self._parent.show_output()  # what a case printed comes before its result
        self._journal.append(row)

    def has_work(self, name: str) -> bool:
        return self._copy.has_work(name) if self._copy else self._parent.call("has_work", name)

    def take(self, name: str, held: Sequence[str]) -> Case | None:
        return self._copy.take(name, held) if self._copy else self._parent.call("take", name, held)

    def note(self, position: int, result: Result) -> None:
        """Tell the copy of a result. The controller needs no call, as it follows the journal."""
        if self._copy:
            self._copy.note(position, result)

    def decline(self, name: str, key: str, position: int, setup: Result) -> None:
        if self._copy:
            self._copy.decline(name, key, position, setup)
        self._parent.call("decline", name, key, position, setup)
