"""One bench's part in a run: take a case, carry it out, and come back for the next."""

import time
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple, cast

from scenario.bench.driver import BenchError, Driver
from scenario.bench.waiting import TICK, never_interrupt
from scenario.results.record import Result
from scenario.run.execute.masking import Masker
from scenario.run.model import Case, Emit
from scenario.run.schedule.choice import Bench
from scenario.run.schedule.lease import Lease
from scenario.run.schedule.work_queue import Desk

Perform = Callable[[Case, Bench, Driver, Emit], Result]

_MOST_SILENT_CASES = 3


class Shift(NamedTuple):
    """All that a bench needs for a run, but for the queue. It can be pickled."""

    bench: Bench
    root: Path
    perform: Perform
    masker: Masker  # for what procedures print


class Station(ExitStack):
    """A bench as a run holds it: connected and locked from its first case until it is closed."""

    def __init__(self, shift: Shift, desk: Desk) -> None:
        super().__init__()
        self._shift, self._bench, self._desk = shift, shift.bench, desk
        self._driver: Driver | None = None
        self._silent_cases = 0

    def work_one(self) -> bool:
        """Take a case and carry it out. False if there is no more work for this bench."""
        try:
            if not self._driver and self._desk.has_work():
                self._driver = self._connect()
            if not (self._driver and (case := self._desk.take(()))):
                return False
            if self._desk.begin():
                self._carry_out(case, self._driver)
        except BenchError as error:
            self.close()
            self._desk.lose(str(error))
        return True

    def _connect(self) -> Driver | None:
        """Connect and lock. None if the others do all the work while another run has this bench."""
        bench, told = self._bench, ""
        driver = self.enter_context(bench.connect(self._shift.root, never_interrupt))
        while bench.holder and (other := driver.lock(bench.name, bench.holder)):
            if other != told:
                self._desk.tell(f"waiting for {other}")
                told = other
            if not self._desk.has_work():
                return None
            time.sleep(4 * TICK)
        if bench.live:
            from scenario.run.execute.live_view import LiveView

            driver.follow(view := LiveView(self._shift.masker, bench.name))
            self.callback(view.flush)
        return driver

    def _carry_out(self, case: Case, driver: Driver) -> None:
        with Lease(driver, self._desk, case.position) as lease:
            result = self._shift.perform(case, self._bench, cast(Driver, lease), lease.emit)
        if driver.lost:
            raise BenchError(driver.lost)
        for name, value in self._bench.parameters.items():
            if value in lease.unopened:
                self._desk.stand_back(f"its {name} cannot be opened")
        silent = lease.met_silence and not lease.heard and result.outcome != "passed"
        self._silent_cases = self._silent_cases + 1 if silent else 0
        if self._silent_cases == _MOST_SILENT_CASES:
            raise BenchError(
                f"given up, as {_MOST_SILENT_CASES} cases in a row timed out with no byte received"
            )
