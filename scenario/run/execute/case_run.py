"""Carrying out one case: each action is sent, judged and recorded, and the steps give the result.

A case file's actions are gone through here. A Python procedure calls the same methods through its
`Procedure`. So cleanup, stopping and "not run" exist once.
"""

import time
import traceback
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import count, islice
from typing import NamedTuple, NoReturn, TypeVar

from msgspec import Struct
from msgspec.structs import replace

from scenario.bench.driver import DEFAULT_TIMEOUT_MS, BenchError
from scenario.bench.waiting import milliseconds
from scenario.core.position import NOWHERE, Position
from scenario.results.journal import JournalRow
from scenario.results.record import (
    Expectation,
    RecordedBytes,
    Result,
    StepOutcome,
    StepRecord,
    Traffic,
)
from scenario.results.rows import ResultRow, StepRow
from scenario.results.verdict import went_wrong
from scenario.run.execute import judging, outcome
from scenario.run.execute.masking import MASK
from scenario.run.execute.redaction import masked_result, masked_step
from scenario.run.execute.replies import Answer, CaseReplies, PortLost, needs_bench
from scenario.run.host.stopping import GIVE_UP, Stop, Stopped
from scenario.run.model import Ending
from scenario.run.plan.preparing import PreparedCase
from scenario.spec.model import StepPath
from scenario.steps.actions import (
    ActionKeys,
    Retry,
    does_something,
    filled,
    names_of,
    read_keys,
    word_of,
)
from scenario.steps.binding import Binding
from scenario.steps.command import Call, Given
from scenario.steps.expect.expectations import BoundAssertion, bind_assertion, check_fit
from scenario.steps.expect.values import as_text, step_timeout_ms
from scenario.steps.model import Action, Assertion, KnownFailure
from scenario.steps.placeholders import PORT_PARAMETERS, Unusable
from scenario.steps.validation import CompiledAction, compile_action
from scenario.suite.loading import Program

T = TypeVar("T")

# Each expectation that joins a step has it stored again, so further ones get steps of their own.
_MOST_JOINED = 50


class StepFailed(AssertionError):
    """The product did not do what a step expects. The step is recorded already."""


class StepErred(Exception):
    """A step could not be carried out or judged. The step is recorded already."""


class Ended(BaseException):
    """The procedure has said how its case ends, and is to go no further."""

    def __init__(self, ending: Ending) -> None:
        self.ending = ending


class Waived(BaseException):
    """The step that the procedure is in does not apply, and is to be left."""


class _LatestCommand(Struct):
    """The command whose reply expectations judge."""

    number: int  # of its step
    step: StepRecord  # not masked
    keys: ActionKeys | None = None  # None if it has no reply
    answer: Answer | None = None
    is_open: bool = True  # a later expectation may join its step
    is_exit_unread: bool = False  # its exit code is not 0, and nothing has read that yet


class _Progress(NamedTuple):
    """What an attempt changes, and gives back if it is dropped."""

    step_count: int
    binding: Binding
    trouble: Ending | None
    has_erred: bool
    absence_count: int


class CaseRun:
    """One case as it is carried out. An action that goes wrong raises StepFailed or StepErred."""

    def __init__(
        self,
        case: PreparedCase,
        replies: CaseReplies,
        append: Callable[[JournalRow], None],
        stop: Stop,
    ) -> None:
        """Make ready to carry out a case. `append` writes to the run's journal."""
        self.case, self.stop = case, stop
        self._replies, self._append = replies, append
        self._variant = case.job.variant

        # The values
        self.binding, self.masker = case.binding, case.masker
        self.captured: dict[str, str] = {}
        self._ports: set[str] = set()  # that commands have named

        # Where the case is
        self.kind = "action"
        self.step_path: StepPath = ()  # the markdown step under way, after its parents
        self.described = NOWHERE  # that step's line
        self.step_count = 0  # of the steps recorded
        self._latest = _LatestCommand(0, StepRecord(0, "not_run"), is_open=False)
        self._held_steps: dict[int, StepRecord] | None = None  # of an attempt that may be dropped
        self._transcripts: dict[int, tuple[Traffic, ...]] = {}  # by the number of the step

        # Its markdown's steps. The same words may stand there several times
        self._places: dict[StepPath, list[Position[str]]] = {}
        for path, place in self._variant.outline:
            self._places.setdefault(path, []).append(place)
        self._entries: dict[StepPath, dict[Hashable, int]] = {}  # which of those each entry is
        self._reached: set[Position[str]] = set()  # there is a record under these
        self._done: set[Position[str]] = set()  # and something was done there
        self._waivers: list[StepRecord] = []

        # How it goes
        self.trouble: Ending | None = None  # the first thing that went wrong
        self.is_verified = case.result.role != "case"  # a command ran, or an `assert` in a step
        self._failures: dict[int, StepRecord] = {}  # the steps that failed, by number
        self._unjudged: dict[int, _LatestCommand] = {}  # whose exit codes Python has only read
        self._has_tried_a_command = False
        self._has_erred = False  # any part of a step did, be it after the first trouble
        self._has_given_up = False  # on the cleanup too
        self._has_ended = False
        self._noted: list[BaseException] = []  # the exceptions that have their step

    def carry_out(self, call_procedure: Callable[["CaseRun"], None] | None = None) -> Result:
        """Go through the case file's actions, or call the procedure, and give the stored result."""
        result, start = replace(self.case.result, started=time.time()), time.perf_counter()
        self._write(self.case.first_row(masked_result(result, self.masker)))
        if self.stop.level and result.role != "teardown":
            return self._end(result, start, Ending("error", self.stop.reason))
        if call_procedure:
            call_procedure(self)
        for action, compiled in self._actions_to_perform():
            try:
                with self.stop.interruptible(self.kind == "cleanup"):
                    if "retry" in action.fields:
                        self.perform_with_retry(action, compiled)
                    else:
                        self.perform(action, compiled)
                    self.settle_exit_code()
            except BaseException as error:  # pytest's time limit too: the cleanup must still run
                self.note(error)
        return self._end(result, start)

    def _actions_to_perform(self) -> Iterator[tuple[Action, CompiledAction | None]]:
        """Yield each action of a case file that is still to be done, and record the others."""
        actions = () if isinstance(self._variant.body, Program) else self._variant.body
        waived = StepPath()  # the step that does not apply, while the actions are under it
        for at, action in enumerate(actions):
            if action.step:
                self.enter(action.step)
                if not _is_under(action, waived):
                    waived = ()
            self.kind = self.kind_of(action)
            if not self.allows(self.kind):
                self.record(self.not_run(action))
            elif "not_applicable" in action.fields:
                with suppress(Unusable):
                    reason = self.not_run(action).options["not_applicable"]
                    self.waive(reason, action.source, action.ordinal)
                    waived = self.step_path
            elif (waived and self.kind != "cleanup") or _is_empty_step(actions, at):
                self.record(self.not_run(action))
            else:
                yield action, self.case.compiled.get(at)

    # One action

    def perform(self, action: Action, compiled: CompiledAction | None = None) -> Answer | None:
        """Send an action's command, judge the reply, and record the step.

        An exit code other than 0 is left for `settle_exit_code`, since Python may yet judge it.
        """
        try:
            self.stop.check()
            compiled = self._compiled_for_now(action, compiled)
        except (Unusable, KeyboardInterrupt) as obstacle:
            self._give_up_on(self.not_run(action), obstacle)
        shown = compiled.action if action.literal else self._shown(action, compiled)
        step, call = self._step_of(shown, compiled.call), compiled.call
        if call is None:
            self._judge_apart(step, compiled.assertions, shown.assertions, compiled.keys.general)
            return None
        self._latest = latest = _LatestCommand(self.step_count, step)
        self._has_tried_a_command = True
        try:
            answer = self._replies.exchange(step, call, self.trouble is not None)
            self.is_verified, raw = True, answer.raw
            latest.keys = compiled.keys if call.replies else None
            latest.answer, latest.is_exit_unread = answer, bool(raw.exit_code)
            latest.step = step = replace(
                step,
                outcome="failed" if raw.failure else "passed",
                reply=answer.record,
                reason=raw.failure,
            )
            if compiled.assertions:
                step = self._judged(step, compiled.assertions, shown.assertions)
            step = self._with_captures_and_attachment(step, compiled.keys.general)
        except BaseException as obstacle:
            latest.keys, latest.is_exit_unread = None, False
            self._give_up_on(step, obstacle)
        self._record_latest(step)
        return answer

    def perform_with_retry(
        self, action: Action, compiled: CompiledAction | None = None
    ) -> Answer | None:
        """Perform an action, as often as its `retry` asks. `perform` reports a faulty `retry`."""
        retry = read_keys(filled(action, self.binding.values), []).general.get("retry")
        if not isinstance(retry, Retry):
            return self.perform(action, compiled)
        return self.poll(lambda: self.perform(action, compiled), retry)

    def _compiled_for_now(self, action: Action, ahead: CompiledAction | None) -> CompiledAction:
        """Compile an action, and leave the context's ports as the action will.

        What was compiled ahead serves if the same ports are open, and this is the first attempt.
        """
        context = self.case.context
        if ahead and ahead.ports_before == context.ports and not context.retrying:
            compiled, context.ports = ahead, ahead.ports_after
        else:
            self.binding.require(names_of(action))
            compiled = compile_action(action, self.binding.values, context)
            if compiled.faults or compiled.refusal:
                raise compiled.refusal or compiled.faults[0]
        if compiled.call:
            self._ports.add(getattr(compiled.call.requests[-1], "port", ""))
        return compiled

    def _shown(self, action: Action, compiled: CompiledAction) -> Action:
        """Give an action as its record shows it: with its values, but its secrets by name."""
        if self.binding.secrets.isdisjoint(names_of(action)):
            return compiled.action
        return filled(action, self.binding.shown)

    def _give_up_on(self, step: StepRecord, obstacle: BaseException) -> NoReturn:
        """Record as an error a step that could not be carried out, and raise."""
        if isinstance(obstacle, PortLost):
            step = replace(step, reply=obstacle.record)
        step = self._record_exception(step, obstacle)
        if isinstance(obstacle, BenchError | Unusable):
            raise StepErred(step.reason) from None
        raise obstacle

    def _with_captures_and_attachment(self, step: StepRecord, general: Given) -> StepRecord:
        if "capture" in general and step.outcome == "passed":
            step, values = judging.with_captures(step, general["capture"], self._latest.answer)
            self.capture(values, [name for name in values if step.captured[name] == MASK])
        if "capture" in general and step.outcome != "passed":  # its reply is stored all the same
            for name in self.case.job.hidden & general["capture"].keys():
                path = {name: general["capture"][name]}
                self.keep_secret(judging.with_captures(step, path, self._latest.answer)[1])
        if "attach" not in general:
            return step
        try:
            attached = self._replies.fetch(general["attach"])
        except BenchError as error:
            self._has_erred = True
            reason = "; ".join(filter(None, (step.reason, f"nothing was attached: {error}")))
            verdict = "error" if step.outcome == "passed" else step.outcome  # its own comes first
            return replace(step, outcome=verdict, reason=reason)
        if self.masker:
            from scenario.run.execute.archives import masked_inside

            attached = masked_inside(attached, self.masker)
        return replace(step, attachments=(attached,))

    def capture(self, values: Mapping[str, str], secrets: Sequence[str] = ()) -> None:
        """Make values parameters of all that follows. `secrets` name those that are part of one."""
        self.binding = self.binding.with_values(values, self.keep_secret(values, secrets))
        self.captured.update(values)

    def keep_secret(self, values: Mapping[str, str], secrets: Sequence[str] = ()) -> frozenset[str]:
        """Mask from now on the values whose names are among `secrets`, or are declared secret.

        Gives those names.
        """
        if names := self.case.job.hidden.intersection(values).union(secrets):
            self.masker = self.masker.with_secrets(values[name] for name in names)
            self._replies.mask_with(self.masker)
        return names

    # Judging

    def expect(self, assertion: Assertion) -> None:
        """Judge the latest reply within its own step, or in a new one if the case has moved on."""
        latest, bound = self._latest, bind_assertion(assertion)
        is_last = latest.number == self.step_count - 1 and latest.step.step == self.step_path
        joined = len(latest.step.expectations)
        if latest.keys and latest.is_open and is_last and joined < _MOST_JOINED:
            shown = replace(assertion, number=joined) if joined else assertion
            self._record_latest(self._judged(latest.step, [bound], [shown]))
        else:
            self._judge_apart(self.new_step(assertion.source), [bound], [assertion], {})

    def _judged(
        self, step: StepRecord, assertions: Sequence[BoundAssertion], shown: Sequence[Assertion]
    ) -> StepRecord:
        """Hold the latest reply against assertions, and add the expectations to a step."""
        latest, records = self._latest, list(step.expectations)
        verdict, mismatch = step.outcome, step.mismatch
        if latest.keys:
            step_timeout_ms.set(latest.keys.given.get("timeout_ms", DEFAULT_TIMEOUT_MS))
        for bound, as_shown in zip(assertions, shown, strict=True):
            try:
                if bound.path:
                    check_fit(bound.path, latest.keys)
                if bound.faults:
                    raise bound.faults[0]
                assert latest.answer is not None
                record, its_verdict = judging.judged(bound, as_shown, latest.answer, self.masker)
                if its_verdict == "passed" and bound.assertion.matcher == "not_contains":
                    record, its_verdict = self._held_absent(bound, as_shown, record, step)
            except (Unusable, BenchError) as error:
                record, its_verdict = judging.expectation_of(as_shown, reason=str(error)), "error"
            records.append(record)
            self._has_erred |= its_verdict == "error"  # though a failure may decide the step
            if its_verdict != "passed" and verdict != "failed":
                verdict, mismatch = its_verdict, True
            is_open = latest.is_exit_unread or latest.number in self._unjudged
            if is_open and judging.judges_exit_code(record, bound.path, latest.step):
                latest.is_exit_unread = False
                self._unjudged.pop(latest.number, None)
        return replace(step, outcome=verdict, expectations=tuple(records), mismatch=mismatch)

    def _held_absent(
        self, bound: BoundAssertion, shown: Assertion, met: Expectation, step: StepRecord
    ) -> tuple[Expectation, StepOutcome]:
        """Let an absence that a port's reply has met go on holding after that reply."""
        answer = self._latest.answer
        assert answer is not None
        is_wanted = self.kind != "precondition" and not answer.raw.failure
        absence = judging.absence_of(bound, shown, answer, step) if is_wanted else None
        if absence and (reason := self._replies.hold_absent(absence, met)):
            return replace(met, passed=False, reason=reason, span=None), "failed"
        return met, "passed"

    def _judge_apart(
        self,
        step: StepRecord,
        assertions: Sequence[BoundAssertion],
        shown: Sequence[Assertion],
        general: Given,
    ) -> None:
        """Judge the latest reply in a step that has no command, and so no bytes to point at."""
        was_exit_unread = self._latest.is_exit_unread
        step = self._judged(replace(step, outcome="passed"), assertions, shown)
        if was_exit_unread and not self._latest.is_exit_unread:
            self._record_latest(self._latest.step)
        step = replace(step, expectations=tuple(replace(e, span=None) for e in step.expectations))
        self.conclude(self._with_captures_and_attachment(step, general))

    def leave_exit_code(self, answer: Answer) -> None:
        """Leave a reply's exit code to the procedure, which has until its end to judge it."""
        latest = self._latest
        if latest.is_exit_unread and answer is latest.answer and judging.was_started(latest.step):
            latest.is_exit_unread, self._unjudged[latest.number] = False, latest
            self._record_latest(latest.step)

    def note_exit_code_judged(self, answer: Answer) -> None:
        """Note that the procedure has compared or tested a reply's exit code."""
        self._unjudged = {n: one for n, one in self._unjudged.items() if one.answer is not answer}

    def _fail_unjudged_exit_codes(self) -> None:
        for command in self._unjudged.values():
            step = judging.failed_by_exit(command.step)
            reason = f"{step.reason}, and the procedure only read that; compare it, as with assert"
            self.record(replace(step, reason=reason), command.number)

    def settle_exit_code(self, quietly: bool = False) -> None:
        """Fail the latest command if nothing has judged its exit code by now."""
        if self._latest.is_exit_unread:
            try:
                self._record_latest(replace(self._latest.step, outcome="failed"))
            except (StepFailed, StepErred):
                if not quietly:
                    raise

    def _record_latest(self, step: StepRecord) -> None:
        """Record the latest command's step as it now stands, and raise if it went wrong."""
        latest = self._latest
        if latest.is_exit_unread and step.outcome == "passed":
            latest.step = step
            # It is stored as failed for now, in case the run is killed.
            self.record(judging.failed_by_exit(step), latest.number, is_final=False)
            return
        if latest.is_exit_unread:
            step, latest.is_exit_unread = judging.failed_by_exit(step), False
        latest.step = step
        self.conclude(step, latest.number)

    # Attempts

    def poll(self, attempt: Callable[[], T], retry: Retry) -> T:
        """Repeat an attempt while it fails and there is time. Only the last one is recorded."""
        end, outer_steps = time.monotonic() + retry.for_ms / 1000, self._held_steps
        before = self._progress()
        for number in count(1):
            steps: dict[int, StepRecord] = {}
            self._held_steps, self._latest.is_open = steps, False
            self.case.context.retrying = number > 1
            try:
                result = attempt()
                self.settle_exit_code()
                break
            except BaseException as error:
                self.note(error)
                if not isinstance(error, AssertionError):
                    raise
                if self._replies.might_hold_later(list(steps.values())):
                    self.trouble = before.trouble
                    raise self.refuse(needs_bench("another attempt might have held")) from None
                if self._is_last_attempt(steps, end):
                    raise
                steps.clear()
                self._go_back_to(before)
            finally:
                self._held_steps, self._latest.is_open = outer_steps, False
                self.case.context.retrying = False
                for at, step in steps.items():
                    self._store(at, replace(step, attempts=max(number, step.attempts)))
            time.sleep(max(0, min(retry.every_ms / 1000, end - time.monotonic())))
        return result

    def _progress(self) -> _Progress:
        absence_count = len(self._replies.absences)
        return _Progress(
            self.step_count, self.binding, self.trouble, self._has_erred, absence_count
        )

    def _go_back_to(self, progress: _Progress) -> None:
        self.step_count, self.binding = progress.step_count, progress.binding
        self.trouble, self._has_erred = progress.trouble, progress.has_erred
        self._replies.drop_absences(keeping=progress.absence_count)
        self._unjudged = {n: one for n, one in self._unjudged.items() if n < self.step_count}

    def _is_last_attempt(self, steps: Mapping[int, StepRecord], end: float) -> bool:
        has_erred = any(step.outcome == "error" for step in steps.values())
        is_hopeless = has_erred or self._replies.alarm or self._replies.is_stored
        return bool(is_hopeless) or time.monotonic() >= end

    # The markdown's steps

    def enter(self, path: StepPath, site: Callable[[], Hashable] = object) -> None:
        """Begin a markdown step. Of several with the same words, each call begins the next.

        But a call whose `site` equals an earlier one's, as in a loop, begins that step again.
        """
        places = self._places.get(path, (NOWHERE,))
        entry = 0
        if len(places) > 1:
            entries = self._entries.setdefault(path, {})
            entry = min(entries.setdefault(site(), len(entries)), len(places) - 1)
        self.step_path, self.described = path, places[entry]

    def waive(self, reason: str, source: Position[str], ordinal: int | None = None) -> None:
        """Record that the markdown step under way does not apply."""
        if not (self.step_path and reason.strip()):
            raise self.refuse("not_applicable belongs inside a step, with its reason")
        self.record(replace(self.new_step(source, ordinal), outcome="waived", reason=reason))

    def kind_of(self, action: Action) -> str:
        if "kind" not in action.fields:
            return "action"
        return word_of(filled(action, self.binding.values), "kind")

    def allows(self, kind: str) -> bool:
        """Whether an action of this kind is still to be done."""
        return not self._has_given_up and (kind == "cleanup" or self.trouble is None)

    # Recording

    def new_step(self, source: Position[str], ordinal: int | None = None) -> StepRecord:
        """Make the next record under the markdown step that is under way, as not run."""
        ordinal = self.step_count + 1 if ordinal is None else ordinal
        return StepRecord(
            ordinal, "not_run", self.step_path, self.kind, source=source, described=self.described
        )

    def not_run(self, action: Action) -> StepRecord:
        """Make the record of an action that has not run, with its secrets by name."""
        return self._step_of(filled(action, self.binding.shown), None)

    def _step_of(self, shown: Action, call: Call | None) -> StepRecord:
        options = {}
        for key, value in shown.fields.items():
            if key != "command" and key != "kind":
                options[key] = value if type(value) is str else _as_option(value)
        script = options.pop("script", "")
        return StepRecord(
            ordinal=shown.ordinal,
            outcome="not_run",
            step=self.step_path,
            kind=self.kind,
            command=word_of(shown, "command"),
            script=script,
            options={**options, **call.implied} if call else options,
            request=RecordedBytes(call.sent if call else b""),
            source=shown.source,
            described=self.described,
        )

    def conclude(self, step: StepRecord, number: int | None = None) -> None:
        """Record a step, and raise if it went wrong, or if a stop came while it was stored."""
        step = self.record(step, number)
        if step.outcome == "failed":
            raise StepFailed(step.reason)
        if step.outcome == "error":
            raise StepErred(step.reason)
        self.stop.check()

    def record(
        self, step: StepRecord, number: int | None = None, is_final: bool = True
    ) -> StepRecord:
        """Mask a step and store it, as a new one or in place of the one with this number.

        One that is not final may yet be replaced by a better one, so it decides nothing.
        """
        self.stop.deferrals += 1
        try:
            step = masked_step(step, self.masker)
            if step.mismatch:
                step = judging.with_mismatch_as_reason(step)
            if is_final and went_wrong(step.outcome):
                self._end_as(outcome.ending_at(step, bool(self._replies.alarm)))
            if number is None or number == self.step_count:
                number = self.step_count
                self.step_count += 1
            self._store(number, step)
        finally:
            self.stop.deferrals -= 1
        return step

    def _store(self, number: int, step: StepRecord) -> None:
        """Write a step to the journal, with what went through the ports since the one before."""
        if self._held_steps is not None:
            self._held_steps[number] = step
            return
        self._reached.add(step.described)
        if step.outcome != "not_run":
            self._done.add(step.described)
        if step.outcome == "waived":
            self._waivers.append(step)
        if step.outcome == "failed":
            self._failures[number] = step
        else:
            self._failures.pop(number, None)
        if transcript := self._transcripts.get(number, ()) + self._replies.take_transcript():
            self._transcripts[number] = transcript
            step = replace(step, transcript=transcript)
        self._write(StepRow.of(self.case.position, number, step))

    def _write(self, row: JournalRow) -> None:
        """Append to the journal. If that fails the run stops, but this case still cleans up."""
        if self._has_ended:  # a thread that the case has left behind
            return
        self.stop.deferrals += 1
        try:
            self._append(row)
        except Exception as error:
            self.stop.request(cause=error)
            self._end_as(Ending("error", str(error)))
        finally:
            self.stop.deferrals -= 1

    # What went wrong

    def note(self, error: BaseException) -> None:
        """Record as a step an exception that has none yet, such as a procedure's failed assert."""
        is_noted = any(error is noted for noted in self._noted)
        if not (is_noted or isinstance(error, StepFailed | StepErred | Waived)):
            self.settle_exit_code(quietly=True)
            if isinstance(error, Ended):
                self._end_as(error.ending)
            else:
                self._record_exception(self.new_step(self._raised_at(error)[0]), error)

    def forget_exceptions(self) -> None:
        self._noted.clear()

    def refuse(self, reason: str) -> Unusable:
        """Make an error to raise in a procedure, which counts even if it is caught."""
        self._end_as(Ending("error", reason))
        return Unusable(reason)

    def interruption(self) -> Stopped:
        """Make the exception that takes a procedure on to its cleanup, once it has been stopped."""
        stopped = Stopped(self.stop.reason)
        self._noted.append(stopped)
        return stopped

    def _record_exception(self, step: StepRecord, error: BaseException) -> StepRecord:
        self._noted.append(error)
        if isinstance(error, KeyboardInterrupt):
            self.stop.request()
            self._has_given_up |= self.stop.level >= GIVE_UP
            return self.record(replace(step, outcome="error", reason=self.stop.reason))
        if isinstance(error, AssertionError):
            words = str(error) or self._raised_at(error)[1] or "an assert failed"
            reason = ", ".join([words, *getattr(error, "__notes__", ())])
            return self.record(replace(step, outcome="failed", reason=reason))
        is_worded = isinstance(error, BenchError | Unusable)
        reason = str(error) if is_worded else f"{type(error).__name__}: {error}"
        return self.record(replace(step, outcome="error", reason=reason))

    def _end_as(self, ending: Ending) -> None:
        """Decide the outcome, unless something went wrong before. Any fault outweighs a skip."""
        self._has_erred |= ending.outcome == "error"
        was_skipped = self.trouble is not None and self.trouble.outcome == "skipped"
        if self.trouble is None or (was_skipped and ending.outcome != "skipped"):
            self.trouble = ending

    def _raised_at(self, error: BaseException) -> tuple[Position[str], str]:
        """Give the innermost line of the procedure that an exception went through, and its text."""
        for frame in reversed(traceback.extract_tb(error.__traceback__)):
            if frame.filename in self.case.files:
                position = Position(self.case.files[frame.filename], frame.lineno or 0)
                return position, frame.line or ""
        return NOWHERE, ""

    # The end

    def _end(self, begun: Result, start: float, ending: Ending | None = None) -> Result:
        """Close the case on the bench, decide its outcome, and store its result."""
        if ending:
            self._end_as(ending)
        self.kind = "action"
        if self.trouble is None or self.trouble.outcome == "skipped":
            self._fail_unjudged_exit_codes()
        self._record_unreached_steps()
        elapsed_ms = milliseconds(start, time.perf_counter())
        last_traffic = self._end_on_bench()
        ending, known = self._ending(), self._variant.known_failure
        if known and not known.holds_for(self.binding.values):
            known = None
        if known:
            ending = self._with_known_failure(ending, known)
        if begun.role == "setup" and ending.outcome == "failed":
            ending = ending._replace(outcome="error")  # no test has failed
        overridden = self._values_but_ports(self.binding.overridden)
        bench_values = self._values_but_ports(self.binding.own & self.case.bench_names)
        result = replace(
            begun,
            outcome=ending.outcome,
            reason=ending.reason,
            cause=ending.cause,
            elapsed_ms=elapsed_ms,
            silence_ms=round(self._replies.silence_ms),
            procedure="",  # the first row has it
            known=known.key if known else "",
            overridden=tuple(sorted({*begun.overridden, *overridden})),
            bench_values={**begun.bench_values, **bench_values},
            captured=self.captured if begun.role == "setup" else {},
            alarm=self._replies.alarm,
            scripts={**begun.scripts, **self._replies.scripts},
        )
        result = replace(masked_result(result, self.masker), transcript=last_traffic)
        row = ResultRow.of(self.case.position, result)
        if result.outcome == "error" and not self._has_tried_a_command:
            row.has_reached_bench = False  # so in `coverage` an earlier result stands
        self._write(row)
        self._has_ended = True
        return result

    def _record_unreached_steps(self) -> None:
        reached = outcome.with_parents(self._variant.outline, self._reached)
        for path, place in self._variant.outline:
            if place not in reached:
                self.step_path, self.described = path, place
                self.record(self.new_step(NOWHERE))

    def _end_on_bench(self) -> tuple[Traffic, ...]:
        """Close the case's ports, and fail it if a device has said what `fail_on` names."""
        self.step_path, self.described, last_traffic = (), NOWHERE, tuple[Traffic, ...]()
        try:
            with self.stop.interruptible(is_cleanup=True):
                last_traffic = self._replies.end_case(bool(self.trouble) and not self.stop.level)
        except BenchError as error:
            self._end_as(Ending("error", str(error)))
        except BaseException as error:
            self.note(error)
        alarm, trouble = self._replies.alarm, self.trouble
        if alarm and not (trouble and alarm in trouble.reason):
            if trouble and trouble.outcome != "failed" and not self.stop.level:
                self.trouble = None  # the crash is the cause of whatever went wrong after it
            self.kind = "check"
            self.record(replace(self.new_step(NOWHERE), outcome="failed", reason=alarm))
        return last_traffic

    def _ending(self) -> Ending:
        if self._replies.error:
            return Ending("error", self._replies.error)
        if self.trouble:
            return self.trouble
        if not self.is_verified:
            return Ending("error", "the procedure ran no command and judged nothing")
        return outcome.ending_with_no_fault(self._variant, self._done, self._waivers)

    def _with_known_failure(self, ending: Ending, known: KnownFailure) -> Ending:
        doubt = "something else in it erred" if self._has_erred else ""
        if self._variant.drift:
            doubt = f"it has drifted from its markdown: {self._variant.drift}"
        failures = list(self._failures.values())
        return outcome.with_known_failure(ending, known, failures, self._replies.alarm, doubt)

    def _values_but_ports(self, names: frozenset[str]) -> dict[str, str]:
        """Give the values of some parameters, less the ports, which anyone may replace."""
        values = {name: self.binding.values[name] for name in names.difference(PORT_PARAMETERS)}
        return {name: value for name, value in sorted(values.items()) if value not in self._ports}


def _as_option(value: object) -> str:
    return value.hex() if isinstance(value, bytes | bytearray) else str(as_text(value))


def _is_empty_step(actions: Sequence[Action], at: int) -> bool:
    """Whether an action is only the heading of a markdown step, under which nothing is done."""
    heading = actions[at]
    if does_something(heading):
        return False
    for action in islice(actions, at + 1, None):
        if action.step and not _is_under(action, heading.step):
            break
        if does_something(action):
            return False
    return True


def _is_under(action: Action, step: StepPath) -> bool:
    """Whether an action begins a sub-step of this step."""
    return len(action.step) > len(step) and action.step[: len(step)] == step
