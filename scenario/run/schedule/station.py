"""One bench's part in a run: take a case, carry it out, and come back for the next."""

import time
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import NamedTuple

from scenario.bench.driver import BenchError
from scenario.bench.waiting import TICK, never_interrupt
from scenario.run.execute.masking import Masker
from scenario.run.schedule.choice import Bench
from scenario.run.schedule.lease import Lease
from scenario.run.schedule.setups import HeldSetups
from scenario.run.schedule.work_queue import Desk

_MOST_SILENT_CASES = 3


class Shift(NamedTuple):
    """All that a bench needs for a run, but for the queue. It can be pickled."""

    bench: Bench
    root: Path
    masker: Masker  # for what procedures print


class Station:
    """A bench as a run holds it: connected and locked from its first case until it is closed."""

    def __init__(self, shift: Shift, desk: Desk) -> None:
        self._shift, self._bench, self._desk = shift, shift.bench, desk
        self._connection = ExitStack()
        self._setups: HeldSetups | None = None
        self._silent_cases = 0

    def work_one(self) -> bool:
        """Take a case and carry it out. False if there is no more work for this bench."""
        try:
            if not self._setups and self._desk.has_work():
                self._setups = self._connect()
            if not (self._setups and (case := self._desk.take(self._setups.keys))):
                return False
            if lease := self._setups.carry_out(case):
                self._learn_from(lease)
            return True
        except BenchError as error:
            self._desk.lose(str(error))
        self.close()
        return False

    def close(self) -> None:
        """Tear the setups down, and let go of the bench. Not while an exception is handled."""
        setups, self._setups = self._setups, None
        with self._connection, suppress(BenchError):  # a teardown that suffered from it says so
            if setups:
                setups.undo()

    def _connect(self) -> HeldSetups | None:
        """Connect and lock. None if the others do all the work while another run has this bench."""
        bench, told, view = self._bench, "", None
        driver = self._connection.enter_context(bench.connect(self._shift.root, never_interrupt))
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
            self._connection.callback(view.flush)
        return HeldSetups(bench, driver, self._desk, self._shift.masker, view)

    def _learn_from(self, lease: Lease) -> None:
        """Act on what a case, or a setup that went wrong, has shown of the bench."""
        if lease.lost:
            raise BenchError(lease.lost)
        for name, value in self._bench.parameters.items():
            if value in lease.unopened:
                self._desk.stand_back(f"its {name} cannot be opened")
        self._silent_cases = self._silent_cases + 1 if lease.met_silence else 0
        if self._silent_cases == _MOST_SILENT_CASES:
            raise BenchError(
                f"given up, as {_MOST_SILENT_CASES} cases in a row timed out with no byte received"
            )
