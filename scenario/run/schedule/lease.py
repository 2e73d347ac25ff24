"""The bench and the store, as they are lent to one case."""

from collections.abc import Callable
from contextlib import nullcontext
from typing import Any, cast

from scenario.bench.driver import BenchError, Driver, RawReply
from scenario.bench.requests import OpenSerial, Request
from scenario.results.record import Result
from scenario.run.execute.case import Ready, carry_out
from scenario.run.execute.masking import Masker
from scenario.run.execute.sources import Live
from scenario.run.model import StepEnded
from scenario.run.python.open_files import files_written
from scenario.run.schedule.work_queue import Desk
from scenario.suite.loading import Program


class Lease:
    """Carries one case out, standing for its driver, and notes what it shows of the bench.

    Once it has ended, a thread that the case left behind reaches neither the bench nor the store.
    """

    def __init__(self, ready: Ready, position: int, driver: Driver, desk: Desk) -> None:
        self._ready, self._position, self._driver, self._desk = ready, position, driver, desk
        self.result = ready.result
        self.unopened: list[str] = []  # the ports that the case asked for in vain
        self._timed_out = self._heard = self._over = False
        self._unstored: BaseException | None = None

    @property
    def met_silence(self) -> bool:
        """Whether the case went wrong with a timeout, and no byte was received in all of it."""
        return self._timed_out and not self._heard and self.result.outcome in ("failed", "error")

    def carry_out(self, tell: Callable[[Masker], None]) -> None:
        """`tell` is given each masker that the case comes to need."""
        tell(self._ready.masker)
        source = Live(
            cast(Driver, self), self._ready.masker, tell, keeps=self.result.role == "setup"
        )
        is_python = isinstance(self._ready.job.variant.body, Program)
        try:
            with files_written() if is_python else nullcontext():
                carry_out(self._ready, source, self._emit)
        finally:
            self._over = True
        if self._unstored:
            raise self._unstored

    def __getattr__(self, name: str) -> Any:
        return getattr(self._driver, name)

    def execute(self, request: Request) -> RawReply:
        if self._over:
            raise BenchError("the case has ended")
        try:
            reply = self._driver.execute(request)
        except BenchError:
            if isinstance(request, OpenSerial):
                self.unopened.append(request.port)
            raise
        self._timed_out |= reply.silent
        self._heard = self._heard or any(not passage.sent for passage in reply.traffic)
        return reply

    def _emit(self, event: StepEnded | Result) -> None:
        if isinstance(event, StepEnded):
            if not self._over:
                self._desk.record_step(self._position, event)
            return
        self.result = event
        try:
            self._desk.record(self._position, event)
        except BaseException as fault:  # a full disk, or Ctrl-C
            if event.role != "teardown":
                raise
            self._unstored = fault
