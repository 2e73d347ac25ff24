"""One suite's plan, carried out a case at a time and stored as `scenario run` would store it."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any, NoReturn

import pytest

from scenario.core.findings import WrongCall
from scenario.results.record import Result
from scenario.results.store import open_store
from scenario.run.host.output import masked_in_place
from scenario.run.host.signals import on_stop_signals
from scenario.run.model import Case
from scenario.run.plan.plan import (
    NothingToRun,
    Plan,
    RunRequest,
    make_plan,
    read_pins,
)
from scenario.run.recorder import Recorder
from scenario.run.running import shifts_for
from scenario.run.schedule.choice import choose_benches, refuse_unserved
from scenario.run.schedule.progress import Progress
from scenario.run.schedule.station import Station
from scenario.run.schedule.work_queue import WorkQueue
from scenario.suite.cache import Cache
from scenario.suite.root import Suite


@contextmanager
def stopping_at_a_fault() -> Iterator[None]:
    """End the session if the store fails, since nothing more may run then."""
    try:
        yield
    except (WrongCall, OSError) as error:
        pytest.exit(f"scenario: {error}", pytest.ExitCode.INTERRUPTED)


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
        self._root = suite.root
        self._db = config.invocation_params.dir / option("db") if option("db") else None
        benches = choose_benches(suite.settings, option("bench"))
        runnable = [case for case in self.plan.cases if case.job]
        refuse_unserved(benches, (case.target for case in runnable))
        self._shifts = shifts_for(runnable, benches, suite.root)
        self._stations: list[Station] = []
        self.mishaps: list[Result] = []  # of setups and teardowns, and not yet reported
        self._shares_items = hasattr(config, "workerinput")  # a worker of pytest-xdist
        self._resources = ExitStack()
        self._recorder: Recorder | None = None
        self._waiting: dict[int, Case] = {}  # the open run's cases, by their place in `self.plan`
        self._latest: Result | None = None

    def run(self, case: Case, chosen: Iterable[Case]) -> Result:
        """Carry out a case on the first bench that can. The first case begins a stored run."""
        case = self._take(case, chosen)
        self._latest = case.planned
        if case.job:
            self._queue.add([case])
            self._stations = self._stations or [
                Station(*pair) for pair in zip(self._shifts, self._queue.desks, strict=True)
            ]
            with self._as_host():
                for station in self._stations:
                    while station.work_one():
                        pass
            self._queue.abandon_the_rest()
        return self._latest

    def pass_over(self, case: Case, chosen: Iterable[Case], skipped: bool, reason: str) -> None:
        """Store that pytest did not run a case."""
        if case.job:
            case, reason = self._take(case, chosen), self._shifts[0].masker.text(reason)
            assert self._recorder is not None
            ended = case.planned.ended("skipped" if skipped else "error", reason)
            self._recorder.record(case.position, ended)

    def fault(self, text: str) -> None:
        """Store something that went wrong outside any case."""
        if self._recorder:
            self._recorder.fault(self._shifts[0].masker.text(text) if self._shifts else text)

    def release(self) -> None:
        """Tear the setups down, and let go of the benches."""
        while self._stations:
            with self._as_host():
                self._stations.pop().close()

    def close(self) -> None:
        """End the stored run."""
        with self._resources:
            try:
                self.release()
            finally:
                if self._recorder:
                    self._recorder.end(interrupted=any(case.job for case in self._waiting.values()))
                self._recorder = None

    def _take(self, case: Case, chosen: Iterable[Case]) -> Case:
        """The case with its position in the stored run."""
        if case.position not in self._waiting:  # or it is asked for again, as by a rerun plugin
            alone = self._shares_items or self._recorder is not None
            self._begin([case] if alone else chosen)
        return self._waiting.pop(case.position)

    def _begin(self, cases: Iterable[Case]) -> None:
        self.close()
        distinct = enumerate({case.position: case for case in cases}.values())
        self._waiting = {case.position: case._replace(position=at) for at, case in distinct}
        store = self._resources.enter_context(open_store(self._root, self._db))
        plan = self.plan._replace(cases=list(self._waiting.values()))
        self._recorder = Recorder(store, self._root, plan, self._ended)
        benches = [shift.bench for shift in self._shifts]
        self._queue = WorkQueue(benches, self._recorder, Progress([], 0))

    @contextmanager
    def _as_host(self) -> Iterator[None]:
        with on_stop_signals(_interrupt), masked_in_place(self._shifts[0].masker):
            yield

    def _ended(self, result: Result) -> None:
        if result.role == "case":
            self._latest = result
        else:
            self.mishaps.append(result)


def _interrupt() -> NoReturn:
    raise KeyboardInterrupt
