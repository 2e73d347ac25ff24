"""The package setups that one bench holds, and the way from them to those of the next case."""

from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

from scenario.bench.driver import BenchError, Driver, RawReply
from scenario.run.execute.case import Ready
from scenario.run.execute.masking import Masker
from scenario.run.execute.transcript import transcribed
from scenario.run.model import Case, Setup
from scenario.run.plan.heritage import Heritage
from scenario.run.plan.readying import bench_parameters
from scenario.run.schedule.choice import Bench
from scenario.run.schedule.lease import Lease
from scenario.run.schedule.work_queue import Desk

if TYPE_CHECKING:
    from scenario.run.execute.live_view import LiveView


class _Held(NamedTuple):
    setup: Setup
    heritage: Heritage  # with that of the outer ones
    teardown: int  # the position of its teardown's result


class HeldSetups:
    """A stack, with the outermost package at the bottom."""

    def __init__(
        self, bench: Bench, driver: Driver, desk: Desk, masker: Masker, view: "LiveView | None"
    ) -> None:
        self._view = view
        self._bench, self._driver, self._desk, self._masker = bench, driver, desk, masker
        self._parameters = bench_parameters(bench.parameters)
        self._held: list[_Held] = []
        self._spoilt = False  # the device's state is not known, so all must be set up again

    @property
    def keys(self) -> list[str]:
        return [held.setup.key for held in self._held]

    def carry_out(self, case: Case) -> Lease | None:
        """Set the bench up for the case that it was offered, and carry that out.

        Gives how the case went, or the setup that kept it from beginning.
        """
        pairs = zip(self.keys, case.setups, strict=False)
        self.undo(sum(key == setup.key for key, setup in pairs))
        for setup in case.setups[len(self._held) :]:
            if (lease := self._set_up(setup)).result.outcome != "passed":
                return lease
        if not self._desk.begin():
            return None
        return self._carry_out(Lease(self._ready(case), case.position, self._driver, self._desk))

    def undo(self, keeping: int = 0) -> None:
        """Tear down all but the outermost `keeping` setups, or all if the bench is spoilt.

        A procedure takes an exception that is being handled for its own, so each is put aside.
        """
        faults: list[BaseException] = []

        def attempt(action: Callable[[], object]) -> None:
            try:
                action()
            except BaseException as fault:
                faults.append(fault)

        attempt(self._listen)
        while len(self._held) > (0 if self._spoilt else keeping):
            attempt(self._tear_down)
            attempt(lambda: self._note(self._driver.release()))
            self._held.pop()
            attempt(self._listen)
        self._spoilt = False
        if faults:
            raise next((fault for fault in faults if not isinstance(fault, BenchError)), faults[0])

    def _set_up(self, setup: Setup) -> Lease:
        ready, position = self._ready(setup.opening), self._desk.add(setup.opening.planned)
        lease, heritage = Lease(ready, position, self._driver, self._desk), self._heritage
        if ready.result.cause != "unfinished":  # it cannot begin, so there is nothing to undo
            lease.carry_out(self._learn_secrets)
        else:
            # Stored at once, as an error until it has run: that is what a killed run then shows.
            teardown = self._desk.add(setup.closing.planned) if setup.closing else -1
            try:
                self._carry_out(lease)
            finally:
                heritage = heritage.after(ready, lease.result, position)
                self._held.append(_Held(setup, heritage, teardown))
        if lease.result.outcome == "passed":
            self._listen()
        elif not self._driver.lost:
            self._desk.decline(setup.key, position, lease.result)
        return lease

    def _tear_down(self) -> None:
        setup, _, position = self._held[-1]
        if setup.closing:
            self._carry_out(Lease(self._ready(setup.closing), position, self._driver, self._desk))

    def _carry_out(self, lease: Lease) -> Lease:
        lease.carry_out(self._learn_secrets)
        self._spoilt |= lease.result.outcome not in ("passed", "skipped")
        return lease

    def _learn_secrets(self, masker: Masker) -> None:
        """Mask between the cases, and in the live view, all that any of them has masked."""
        self._masker = self._masker.with_secrets(masker.secrets)
        if self._view:
            self._view.mask_with(self._masker)

    def _listen(self) -> None:
        """Draw a line under what the kept ports have said, so that it answers nothing."""
        if self._held:
            news = self._driver.begin_case()
            self._spoilt |= news.disturbed
            self._note(news)

    def _note(self, news: RawReply) -> None:
        """Record a match of `fail_on` that belongs to no case, which makes the run an error."""
        if news.alarm:
            self._spoilt = True
            planned = self._held[-1].setup.opening.planned
            planned = planned._replace(role="between", bench=self._bench.name)
            result = planned.ended("error", self._masker.text(news.alarm))
            transcript = transcribed(news.traffic, self._masker)
            self._desk.record(self._desk.add(planned), result._replace(transcript=transcript))

    @property
    def _heritage(self) -> Heritage:
        return self._held[-1].heritage if self._held else Heritage()

    def _ready(self, case: Case) -> Ready:
        return self._heritage.ready(case, self._bench.name, self._parameters)
