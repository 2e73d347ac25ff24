"""The bench and the store, as they are lent to one case."""

from contextlib import suppress
from typing import Any, Self

from scenario.bench.driver import BenchError, Driver, RawReply
from scenario.bench.requests import Request
from scenario.bench.requests.open_serial import OpenSerial
from scenario.results.record import Result
from scenario.run.model import StepEnded
from scenario.run.schedule.work_queue import Desk


class Lease:
    """Stands for the driver, and notes what the case shows of the bench's state.

    Once it has ended, a thread that the case left behind reaches neither the bench nor the store.
    """

    def __init__(self, driver: Driver, desk: Desk, position: int) -> None:
        self._driver, self._desk, self._position = driver, desk, position
        self.unopened: list[str] = []  # the ports that the case asked for in vain
        self.met_silence = self.heard = False
        self._case_ended = self._over = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._over = True
        if not self._case_ended:
            with suppress(BenchError):
                self.end_case()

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
        self.met_silence |= reply.silent
        self.heard = self.heard or any(not passage.sent for passage in reply.traffic)
        return reply

    def end_case(self, linger: bool = False) -> RawReply:
        self._case_ended = True
        return self._driver.end_case(linger)

    def emit(self, event: StepEnded | Result) -> None:
        if self._over:
            return
        if isinstance(event, StepEnded):
            self._desk.record_step(self._position, event)
        else:
            self._desk.record(self._position, event)
