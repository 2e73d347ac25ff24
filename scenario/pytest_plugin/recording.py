"""One suite's plan, carried out a unit at a time and stored as `scenario run` would store it."""

from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from typing import Any, NoReturn

import pytest

from scenario.results.record import Result
from scenario.results.store import open_store
from scenario.run.execute.job import Unit
from scenario.run.host.output import masked_in_place
from scenario.run.host.signals import on_stop_signals
from scenario.run.plan.plan import (
    NothingToRun,
    Plan,
    Request,
    make_plan,
    read_pins,
)
from scenario.run.recorder import Journal
from scenario.run.running import shifts_for
from scenario.run.schedule.choice import choose_benches, refuse_unserved
from scenario.run.schedule.progress import Progress
from scenario.run.schedule.serving import Station
from scenario.run.schedule.work_queue import WorkQueue
from scenario.suite.cache import Cache
from scenario.suite.root import Suite


class Recording:
    def __init__(self, config: pytest.Config, suite: Suite, references: Sequence[str]) -> None:
        def option(name: str, default: Any = ()) -> Any:
            return config.getoption(f"scenario_md_{name}") or default

        project = option("project", config.getini("scenario_project"))
        pinned = read_pins(option("param"), "--scenario-param")
        request = Request(references, option("suite"), option("target"), project, pinned)
        try:
            self.plan = make_plan(suite, request._replace(every_variant=True), Cache(suite))
        except NothingToRun:  # a suite in C has only its checks
            self.plan = Plan([], "", {})
        self._root = suite.root
        self._db = config.invocation_params.dir / option("db") if option("db") else None
        self._benches = choose_benches(suite.settings, option("bench"))
        refuse_unserved(self._benches, (unit.target for unit in self.plan.units if unit.job))
        self._shares_items = hasattr(config, "workerinput")  # a worker of pytest-xdist
        self._resources = ExitStack()
        self._journal: Journal | None = None
        self._waiting: dict[int, Unit] = {}  # the open run's units, by their place in `self.plan`
        self._latest: Result | None = None

    def run(self, unit: Unit, chosen: Iterable[Unit]) -> Result:
        """The first unit begins a stored run of all the chosen ones."""
        if unit.position not in self._waiting:  # or it is asked for again, as by a rerun plugin
            alone = self._shares_items or self._journal is not None
            self._begin([unit] if alone else list(chosen))
        planned = self._waiting.pop(unit.position)
        if planned.job is None:
            return planned.planned
        assert self._journal is not None
        self._latest = planned.planned
        shifts = shifts_for([planned], self._benches, self._root)
        queue = WorkQueue(self._benches, self._journal, Progress([], 1))
        queue.add([planned])
        station = Station(shifts[0], queue.view(shifts[0].bench))
        with on_stop_signals(_interrupt), masked_in_place(shifts[0].masker), station:
            station.work()
        queue.abandon_the_rest()
        return self._latest

    def close(self) -> None:
        with self._resources:
            if self._journal:
                self._journal.end(interrupted=any(unit.job for unit in self._waiting.values()))
        self._journal = None

    def _begin(self, units: list[Unit]) -> None:
        self.close()
        self._waiting = {u.position: u._replace(position=at) for at, u in enumerate(units)}
        store = self._resources.enter_context(open_store(self._root, self._db))
        plan = self.plan._replace(units=list(self._waiting.values()))
        self._journal = Journal(store, self._root, plan, self._ended)

    def _ended(self, result: Result) -> None:
        self._latest = result


def _interrupt() -> NoReturn:
    raise KeyboardInterrupt
