"""The worker of one bench: it takes cases from the queue, and keeps the setups that they need."""

import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from typing import TYPE_CHECKING

from msgspec.structs import replace

from scenario.bench.driver import BenchError
from scenario.bench.waiting import TICK
from scenario.results.record import Result
from scenario.results.rows import ResultRow
from scenario.results.verdict import went_wrong
from scenario.run.execute.case_run import CaseRun
from scenario.run.execute.redaction import masked_result
from scenario.run.execute.replies import BetweenCases, CaseReplies, ReplySource
from scenario.run.host.stopping import Stop
from scenario.run.model import Case, Setup
from scenario.run.plan.preparing import PreparedCase, SetupState, prepare_case
from scenario.run.schedule.work_queue import HeldSetup, WorkQueue
from scenario.suite.loading import Program

if TYPE_CHECKING:
    from scenario.run.python.calling import ProcedureCaller

_MOST_SILENT_CASES = 3


class Worker:
    """Call `serve` whenever the queue has cases, and `close` at the end, whatever has happened.

    Neither raises for a stop or for a fault of the store. The cause is in `stop`.
    """

    def __init__(
        self,
        source: ReplySource,
        queue: WorkQueue,
        stop: Stop,
        on_exception: Callable[[BaseException], None] = lambda error: None,
    ) -> None:
        """`on_exception` is given each exception that ends a Python procedure."""
        self._source, self._queue, self._stop = source, queue, stop
        self._name, self._on_exception = source.bench.name, on_exception
        self._is_connected = False
        self._holder = ""  # the other run that has the bench, as the user was last told
        self._held: list[HeldSetup] = []  # the outermost first
        self._callers: dict[str, ProcedureCaller] = {}  # of those in Python, by key
        self._is_state_unknown = False  # of the device, so all must be set up again
        self._silent_cases = 0  # in a row
        self._last_case: int | None = None  # the position of the last that the held setups served
        self.has_called_python = False
        self.has_runaway_thread = False  # a case has left one, which only a new process is free of

    def serve(self, until_runaway: bool = False) -> None:
        """Carry out cases until none is left for this bench, or the run is stopped."""
        try:
            while not (until_runaway and self.has_runaway_thread) and (case := self._next_case()):
                if self._set_up_for(case) and case.job and not self._stop.level:
                    self._carry_out(self._prepare(case))
                if self._source.lost:
                    raise BenchError(self._source.lost)
            return
        except BenchError as error:
            cause = str(error)
        self.close()
        self._lose(cause)

    def tear_down_after_crash(self, held: Sequence[HeldSetup]) -> None:
        """Tear down the setups that a process has left as it died. Their ports are opened again."""
        try:
            if self._connect(is_wanted=lambda: True):
                self._held = list(held)
                self._tear_down(keeping=0)
        except BenchError as error:
            self._lose(str(error))

    def close(self) -> None:
        """Tear the setups down, and let go of the bench."""
        if self._is_connected:
            self._is_connected = False
            with ExitStack() as afterwards:
                afterwards.callback(self._disconnect)
                # If pytest's time limit breaks in between two teardowns, the outer one still runs.
                afterwards.callback(self._tear_down, keeping=0)
                self._tear_down(keeping=0)

    def _disconnect(self) -> None:
        with self._stop.interruptible(is_cleanup=True):
            self._source.close()

    def _lose(self, cause: str) -> None:
        """Give the bench up. The cause may quote whatever its agent's command has printed."""
        self._queue.lose(self._name, self._source.masker.text(cause))

    def _next_case(self) -> Case | None:
        if self._stop.level or not self._connect(lambda: self._queue.has_work(self._name)):
            return None
        while not self._stop.level:
            case = self._queue.take(self._name, [held.setup.key for held in self._held])
            if case or not self._queue.has_work(self._name):
                return case
            time.sleep(TICK)
        return None

    def _connect(self, is_wanted: Callable[[], bool]) -> bool:
        """Connect to the bench, unless it is no longer wanted by the time that it is free."""

        def keeps_waiting(holder: str) -> bool:
            self._stop.deferrals += 1
            try:
                if holder != self._holder:
                    self._holder = holder
                    self._queue.tell(self._name, f"waiting for {holder}")
                return is_wanted() and not self._stop.level
            finally:
                self._stop.deferrals -= 1

        if not self._is_connected and is_wanted():
            with self._stop.interruptible():
                self._is_connected = self._source.connect(keeps_waiting)
        return self._is_connected

    # One case, setup or teardown

    def _prepare(self, case: Case, state: SetupState | None = None) -> PreparedCase:
        state = state or self._state
        if case.planned.role != "case":
            case = case._replace(planned=replace(case.planned, follows=self._last_case))
        binding = self._source.bind(case, state)
        return prepare_case(case, binding, state, self._name, self._source.learnt_secrets)

    def _carry_out(self, case: PreparedCase, key: str = "") -> tuple[Result, SetupState]:
        """Give a case's result, and what it leaves if it is a setup.

        A setup and its teardown are given the same `key`, by which they share one Python module.
        """
        if case.is_refused:
            return self._refuse(case), self._state
        replies = self._source.begin_case(case)
        run = CaseRun(case, replies, self._queue.append, self._stop)
        caller = self._caller_of(case, key)
        result = run.carry_out(caller.call_functions if caller else None)
        state = self._state_after(run, result) if result.role == "setup" else self._state
        self.has_runaway_thread |= bool(caller and caller.has_runaway_thread)
        self._queue.note(case.position, result)
        self._learn_from(result, replies)
        if result.role == "case" and self._held:
            self._last_case = case.position
        return result, state

    def _refuse(self, case: PreparedCase) -> Result:
        """Store the result of a case that cannot begin."""
        result = masked_result(case.result, case.masker)
        self._try(lambda: self._queue.append(case.first_row(result)))
        self._queue.note(case.position, result)
        return result

    def _caller_of(self, case: PreparedCase, key: str) -> "ProcedureCaller | None":
        """Give what calls a case in Python. A package's teardown gets the one of its setup."""
        program = case.job.variant.body
        if not isinstance(program, Program):
            return None
        from scenario.run.python.calling import ProcedureCaller

        self.has_called_python = True
        caller = self._callers.pop(key, None)
        caller = caller or ProcedureCaller(program, self._on_exception)
        if case.result.role == "setup":
            self._callers[key] = caller
        return caller

    def _learn_from(self, result: Result, replies: CaseReplies) -> None:
        """Act on what a case has shown of the bench."""
        if self._source.has_device and result.outcome not in ("passed", "skipped"):
            self._is_state_unknown = True
        if result.role == "teardown" or (result.role == "setup" and result.outcome == "passed"):
            return
        for name, value in self._source.bench.parameters.items():
            if replies.unopened_port and value == replies.unopened_port:
                self._queue.stand_back(self._name, f"its {name} cannot be opened")
        met_silence = replies.is_silent and went_wrong(result.outcome)
        self._silent_cases = self._silent_cases + 1 if met_silence else 0
        if self._silent_cases == _MOST_SILENT_CASES:
            cause = f"{_MOST_SILENT_CASES} cases in a row timed out with no byte received"
            self._queue.stand_back(self._name, cause)

    # Setups

    @property
    def _state(self) -> SetupState:
        return self._held[-1].state if self._held else SetupState()

    def _set_up_for(self, case: Case) -> bool:
        """Go from the setups that are held to those of a case. False if one of them goes wrong."""
        shared = 0
        for held, setup in zip(self._held, case.setups, strict=False):
            if held.setup.key != setup.key:
                break
            shared += 1
        self._tear_down(keeping=shared)
        return all(
            not self._stop.level and self._set_up(setup) for setup in case.setups[len(self._held) :]
        )

    def _set_up(self, setup: Setup) -> bool:
        outer = self._state
        opening = self._prepare(self._placed(setup, setup.opening))
        if opening.is_refused:  # so there is nothing to undo
            result = self._refuse(opening)
        else:
            # Stored at once, as an error until it has run: that is what a killed run then shows.
            teardown = self._placed(setup, setup.closing) if setup.closing else None
            state = outer._replace(positions=(*outer.positions, opening.position))
            self._hold([*self._held, HeldSetup(setup, state, teardown)])
            result, state = self._carry_out(opening, setup.key)
            self._hold([*self._held[:-1], HeldSetup(setup, state, teardown)])
        if result.outcome != "passed":
            self._queue.decline(self._name, setup.key, opening.position, result)
            return False
        self._check_kept_ports()
        return True

    def _state_after(self, setup: CaseRun, result: Result) -> SetupState:
        """Add what a setup has left to the held state, whether or not it went well."""
        outer = self._state
        masked = (name for name, value in setup.captured.items() if result.captured[name] != value)
        return outer._replace(
            values={**outer.values, **setup.captured},
            hidden=outer.hidden.union(masked),
            commands=setup.case.context.for_next_case(),
            overridden=result.overridden,
            bench_values=result.bench_values,
            scripts=result.scripts,
        )

    def _tear_down(self, keeping: int) -> None:
        """Tear down all but the outermost setups, or all if the device's state is unknown."""
        self._check_kept_ports()
        while len(self._held) > (0 if self._is_state_unknown else keeping):
            *outer, held = self._held
            self._hold(outer)
            if held.teardown:
                self._carry_out(self._prepare(held.teardown, held.state), held.setup.key)
            if caller := self._callers.pop(held.setup.key, None):
                caller.unload()
            self._act_on_news(held.setup, self._source.release)
            self._check_kept_ports()
        self._is_state_unknown = False
        if not self._held:
            self._last_case = None

    def _hold(self, held: list[HeldSetup]) -> None:
        self._held = held
        after_a_crash = [
            one._replace(state=one.state._replace(commands=one.state.commands.after_a_crash()))
            for one in held
        ]
        self._queue.hold(self._name, after_a_crash)

    def _placed(self, setup: Setup, half: Case) -> Case:
        """Give a setup's opening or closing the position of its result."""
        if setup.is_planned:
            return half
        return half._replace(position=self._queue.add(self._name, half.planned))

    def _check_kept_ports(self) -> None:
        if self._held:
            self._act_on_news(self._held[-1].setup, self._source.check_kept_ports)

    def _act_on_news(self, setup: Setup, ask: Callable[[], BetweenCases]) -> None:
        """Ask what has happened between two cases. A match of `fail_on` makes the run an error."""

        def ask_and_store() -> None:
            with self._stop.interruptible(is_cleanup=True):
                news = ask()
            self._is_state_unknown |= news.is_disturbed or bool(news.alarm)
            if news.alarm:
                planned = replace(setup.opening.planned, role="between", bench=self._name)
                result = replace(
                    planned.ended("error", news.alarm),
                    alarm=news.alarm,
                    transcript=news.transcript,
                    follows=self._last_case,
                )
                self._queue.append(ResultRow.of(self._queue.add(self._name, planned), result))

        self._try(ask_and_store)

    def _try(self, action: Callable[[], None]) -> None:
        """Do something whose failure stops the run, and must not keep a teardown from running."""
        try:
            action()
        except (Exception, KeyboardInterrupt) as fault:
            self._stop.request(cause=fault)
