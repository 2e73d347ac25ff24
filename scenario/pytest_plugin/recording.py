"""One suite's plan, carried out a case at a time and stored as `scenario run` would store it."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

import pytest

from scenario.core.findings import WrongCall
from scenario.results.record import Result
from scenario.results.rows import ResultRow
from scenario.results.store import Store, open_store
from scenario.run.benches import Bench, choose_benches, refuse_unserved, serving
from scenario.run.execute.live import LiveSource
from scenario.run.execute.masking import Masker
from scenario.run.host.output import MaskedPipe, masked_in_place
from scenario.run.host.stopping import Stop
from scenario.run.model import Case
from scenario.run.plan.plan import NothingToRun, Plan, RunRequest, make_plan, read_pins
from scenario.run.recorder import Listener, Recorder
from scenario.run.schedule.work_queue import WorkQueue
from scenario.run.schedule.worker import Worker
from scenario.suite.cache import Cache
from scenario.suite.root import Suite


@contextmanager
def stopping_at_a_fault() -> Iterator[None]:
    """End the session if the store fails, since nothing more may run then."""
    try:
        yield
    except (WrongCall, OSError) as error:
        pytest.exit(f"scenario: {error}", pytest.ExitCode.INTERRUPTED)


class _OpenRun:
    """A stored run, with the cases that pytest has not come to yet."""

    def __init__(self, recorder: Recorder, queue: WorkQueue, waiting: dict[int, Case]) -> None:
        self.recorder, self.queue = recorder, queue
        self.waiting = waiting  # by their position in the suite's whole plan

    def follow(self) -> None:
        """Announce the results that have ended."""
        for position, result in self.recorder.follow():
            self.queue.note(position, result)
        self.recorder.draw_and_fold()

    def end(self, is_stopped: bool) -> None:
        self.recorder.end(interrupted=is_stopped or any(one.job for one in self.waiting.values()))


class Recording:
    """Runs cases in pytest's own process, where its fixtures reach them, and holds the benches."""

    def __init__(self, config: pytest.Config, suite: Suite, references: Sequence[str]) -> None:
        def option(name: str, default: Any = ()) -> Any:
            return config.getoption(f"scenario_md_{name}") or default

        project = option("project", config.getini("scenario_project"))
        pinned = read_pins(option("param"), "--scenario-param")
        request = RunRequest(references, option("suite"), option("target"), project, pinned)
        try:
            self.plan = make_plan(suite, request._replace(every_variant=True), Cache(suite))
        except NothingToRun:  # a suite in C has only its checks
            self.plan = Plan([], "", {})
        self._root, self._masker = suite.root, self.plan.masker
        self._has_secrets = any(case.job and case.job.hidden for case in self.plan.cases)
        self._outputs: list[MaskedPipe] = []  # of this process, while a worker is at work
        self._db = config.invocation_params.dir / option("db") if option("db") else None
        benches = choose_benches(suite.settings, option("bench"))
        targets = [case.target for case in self.plan.to_carry_out]
        refuse_unserved(benches, targets)
        self._benches = serving(benches, set(targets))
        self._shares_items = hasattr(config, "workerinput")  # a worker of pytest-xdist
        self._stores = ExitStack()
        self._store: Store | None = None
        self._session_run: _OpenRun | None = None  # of all the cases that the session has chosen
        self._run: _OpenRun | None = None  # that, or the run of one case alone
        self._workers: list[Worker] = []
        self._stop = Stop()
        self._results: dict[int, Result] = {}  # of the cases that have just ended, by position
        self.exception: BaseException | None = None  # that ended the latest Python procedure
        self.mishaps: list[Result] = []  # of setups and teardowns, and not yet reported

    def run(self, case: Case, chosen: Iterable[Case]) -> Result:
        """Carry out a case on the first bench that can. The first case begins a stored run."""
        run, case = self._take(case, chosen)
        self._results, self.exception = {}, None
        if case.job:
            run.queue.put([case])
            self._workers = self._workers or [self._worker(one, run) for one in self._benches]
            with self._working(run):
                self._serve(run)
        return self._results.get(case.position, case.planned)

    def pass_over(self, case: Case, chosen: Iterable[Case], skipped: bool, reason: str) -> None:
        """Store that pytest did not run a case."""
        if case.job:
            run, case = self._take(case, chosen)
            ended = case.planned.ended("skipped" if skipped else "error", self._masker.text(reason))
            run.queue.append(ResultRow.of(case.position, ended))

    def fault(self, text: str) -> None:
        """Store something that went wrong outside any case."""
        if self._run:
            self._run.recorder.add_fault(self._masker.text(text))

    def release(self) -> None:
        """Tear the setups down, and let go of the benches."""
        if self._run and self._workers:
            with self._working(self._run):
                while self._workers:
                    self._workers.pop().close()

    def close(self, is_interrupted: bool) -> None:
        """End the stored runs. `is_interrupted` is about pytest's session."""
        if is_interrupted:
            self._stop.request()
        with self._stores:
            try:
                self._turn_to(self._session_run)
            finally:
                self._turn_to(None)
                if self._session_run:
                    self._session_run.end(self._stop.level > 0)

    def _worker(self, bench: Bench, run: _OpenRun) -> Worker:
        source = LiveSource(bench, self._masker, self._root)
        source.on_secrets = self._mask_with
        return Worker(source, run.queue, self._stop, self._keep)

    def _mask_with(self, masker: Masker) -> None:
        self._masker = self._masker.with_secrets(masker.secrets)
        for output in self._outputs:
            output.masker = self._masker

    def _serve(self, run: _OpenRun) -> None:
        """Have the workers carry out the one case in the queue. It is not left for a later item."""
        try:
            # A bench that stood back gets its turn again if a later one has dropped out.
            while not self._stop.level and any(run.queue.has_work(b.name) for b in self._benches):
                for worker in self._workers:
                    worker.serve()
        except (Exception, pytest.fail.Exception) as failure:  # such as pytest's time limit
            run.follow()
            run.queue.withdraw(self._masker.text(str(failure)))
            raise
        if not self._stop.level:
            run.queue.end_the_rest()

    def _take(self, case: Case, chosen: Iterable[Case]) -> tuple[_OpenRun, Case]:
        """Give the stored run that a case belongs to, and the case with its position there.

        One that is asked for again, as by a rerun plugin, gets a run of its own.
        """
        if self._session_run is None and not self._shares_items:
            self._session_run = self._begin(chosen)
        is_waiting = self._session_run and case.position in self._session_run.waiting
        if is_waiting:
            self._turn_to(self._session_run)
        else:
            self._turn_to(None)
            self._run = self._begin([case])
        assert self._run is not None
        return self._run, self._run.waiting.pop(case.position)

    def _turn_to(self, run: _OpenRun | None) -> None:
        """Leave the present run for another. That of one case alone ends here."""
        if self._run is run:
            return
        try:
            self.release()
        finally:
            left, self._run = self._run, run
            if left and left is not self._session_run:
                left.end(self._stop.level > 0)

    def _begin(self, cases: Iterable[Case]) -> _OpenRun:
        distinct = {case.position: case for case in cases}
        plan = self.plan.with_cases(distinct.values())
        self._store = self._store or self._stores.enter_context(open_store(self._root, self._db))
        recorder = Recorder(self._store, self._root, plan, Listener(self._ended))
        queue = WorkQueue(self._benches, recorder.journal.append, len(plan.cases))
        return _OpenRun(recorder, queue, dict(zip(distinct, plan.cases, strict=True)))

    @contextmanager
    def _working(self, run: _OpenRun) -> Iterator[None]:
        """Be the workers' process for a while. A stop that comes meanwhile is then pytest's."""
        stop, level = self._stop, self._stop.level
        with stop.heeding_signals(), ExitStack() as masking:
            if self._has_secrets:
                self._outputs = masking.enter_context(masked_in_place(self._masker))
            yield
        run.follow()
        if stop.cause and stop.level > level:
            raise stop.cause

    def _keep(self, exception: BaseException) -> None:
        self.exception = exception

    def _ended(self, position: int, result: Result) -> None:
        if result.role == "case":
            self._results[position] = result
        else:
            self.mishaps.append(result)
