"""Carrying out one procedure's steps, recording each as it ends, and what they add up to."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from scenario.bench.commands import BenchError, Command, SerialWrite
from scenario.cases.binding import Binding
from scenario.cases.commands import Commands
from scenario.cases.extractors import parse_extractor
from scenario.cases.masking import Masker
from scenario.cases.placeholders import Unusable
from scenario.reports.wording import mismatch
from scenario.results.record import Outcome, Step, StepOutcome
from scenario.runner.judging import check_fit, judged, masked_expectation, masked_step
from scenario.runner.rendering import Action, Check
from scenario.runner.wires import Answer, Wire, capture

INTERRUPTED = "interrupted"


class StepEnded(NamedTuple):
    number: int  # from 0; a number that comes again replaces the step
    step: Step


class StepFailed(AssertionError):
    """The product did not do what a step expects. The step is recorded already."""


class StepErred(Exception):
    """A step could not be carried out or judged. The step is recorded already."""


class _Latest(NamedTuple):
    """The latest command, whose reply expectations judge."""

    number: int
    step: Step
    answer: Answer
    has_reply: bool


class Session:
    """The first step that goes wrong decides the outcome, even if the procedure goes on."""

    def __init__(
        self, binding: Binding, wire: Wire, masker: Masker, emit: Callable[[StepEnded], None]
    ) -> None:
        self.binding, self.masker = binding, masker
        self._wire, self._emit = wire, emit
        self._commands = Commands(binding.values)
        self._latest: _Latest | None = None
        self._exit_unread = False  # the latest script's exit code is not 0, and nothing has read it
        self.count = 0
        self.trouble: tuple[Outcome, str] | None = None
        self.abort: BaseException | None = None  # ends the run, once the cleanup is done

    @property
    def ran_a_command(self) -> bool:
        return self._latest is not None

    def perform(self, action: Action) -> Answer:
        """Run a command and judge all its checks. A script's exit code waits for `settle`."""
        step = masked_step(action.record, self.masker)
        try:
            commands = self._commands.of(step.command, action.fields, action.variables)
            step = self._with_request(step, commands[-1])
            answer = self._wire.exchange(step, commands, self.trouble is not None)
        except (BenchError, Unusable, KeyboardInterrupt) as error:
            interrupted = isinstance(error, KeyboardInterrupt)
            reason = INTERRUPTED if interrupted else self.masker.text(str(error))
            self.record(step._replace(outcome="error", reason=reason))
            raise (error if interrupted else StepErred(reason)) from None
        failure = self.masker.text(answer.raw.failure)
        outcome: StepOutcome = "failed" if failure else "passed"
        step = step._replace(outcome=outcome, reply=answer.record, reason=failure)
        has_reply = getattr(commands[-1], "wants_reply", True)
        self._latest = _Latest(self.count, step, answer, has_reply)
        self._exit_unread = bool(answer.raw.exit_code)
        self._conclude(self.count, self._judge(step, action.checks))
        return answer

    def expect(self, step: Step, checks: Sequence[Check]) -> None:
        """Judge the latest reply, in a step of its own that has no command."""
        step = self._judge(step._replace(outcome="passed"), checks)
        spanless = tuple(expectation._replace(span=None) for expectation in step.expectations)
        self._conclude(self.count, step._replace(expectations=spanless))

    def expect_more(self, step: Step, check: Check) -> None:
        """Judge the latest reply in its own step, or in `step` if the procedure has moved on."""
        latest = self._latest
        if latest is None or latest.number != self.count - 1 or latest.step.step != step.step:
            return self.expect(step, [check])
        check = check._replace(record=check.record._replace(index=len(latest.step.expectations)))
        return self._conclude(latest.number, self._judge(latest.step, [check]))

    def excuse_exit_code(self, answer: Answer) -> None:
        if self._exit_unread and self._latest and self._latest.answer is answer:
            self._exit_unread = False
            self._put(self._latest.number, self._latest.step)

    def settle(self) -> None:
        """Fail the latest script if nothing has read its exit code by now."""
        if self._exit_unread and self._latest:
            step = self._as_it_stands(self._latest.step)
            self._exit_unread = False
            self._conclude(self._latest.number, step)

    def record(self, step: Step, number: int | None = None) -> None:
        if step.outcome in ("failed", "error") and self.trouble is None:
            name = f"step {step.ordinal}" + (f" ({step.step[-1]})" if step.step else "")
            if step.kind == "cleanup":
                self.trouble = "error", f"cleanup {name}: {step.reason}"
            else:
                self.trouble = step.outcome, f"{name}: {step.reason}"
        self._put(self.count if number is None else number, step)

    def refusal(self, reason: str) -> Unusable:
        """An error to raise in a procedure, which counts even if it is caught."""
        self.trouble = self.trouble or ("error", reason)
        return Unusable(reason)

    def stop(self, cause: BaseException) -> None:
        """End the run after this procedure's cleanup."""
        self.abort = self.abort or cause
        self.trouble = self.trouble or ("error", self.masker.text(str(cause)) or INTERRUPTED)

    def not_run(self, step: Step) -> None:
        self.record(masked_step(step, self.masker))

    def _conclude(self, number: int, step: Step) -> None:
        if self._latest and self._latest.number == number:
            self._latest = self._latest._replace(step=step)
            if step.outcome == "passed":
                return self._put(number, self._as_it_stands(step))
            step, self._exit_unread = self._as_it_stands(step), False
        self.record(step, number)
        if step.outcome != "passed":
            raise (StepFailed if step.outcome == "failed" else StepErred)(step.reason)
        return None

    def _as_it_stands(self, step: Step) -> Step:
        if self._exit_unread and step.reply and not step.reply.timed_out:
            reasons = (f"the script exited with {step.reply.exit_code}", step.reason)
            return step._replace(outcome="failed", reason="; ".join(filter(None, reasons)))
        return step

    def _judge(self, step: Step, checks: Sequence[Check]) -> Step:
        expectations, outcome, reason = list(step.expectations), step.outcome, step.reason
        latest = self._latest
        for check in checks:
            try:
                check_fit(
                    check.assertion, latest.step.command if latest and latest.has_reply else ""
                )
                assert latest is not None
                expectation, verdict = judged(check, latest.answer, self.masker)
                if parse_extractor(check.assertion.extractor).field == "exit_code":
                    self.excuse_exit_code(latest.answer)
            except Unusable as error:
                expectation = masked_expectation(check.record, self.masker)
                expectation = expectation._replace(reason=self.masker.text(str(error)))
                verdict = "error"
            expectations.append(expectation)
            if verdict != "passed" and outcome not in ("failed", verdict):
                outcome, reason = verdict, mismatch(expectation)
        return step._replace(expectations=tuple(expectations), outcome=outcome, reason=reason)

    def _with_request(self, step: Step, command: Command) -> Step:
        if not isinstance(command, SerialWrite):
            return step
        request = capture(command.payload, self.masker.spans(command.payload))
        if self._commands.encoding == "text":
            return step._replace(request=request, options={**step.options, "encoding": "text"})
        return step._replace(request=request)

    def _put(self, number: int, step: Step) -> None:
        self.count = max(self.count, number + 1)
        try:
            self._emit(StepEnded(number, step))
        except (Exception, KeyboardInterrupt) as error:
            # Whatever keeps a step from being stored must not keep the cleanup from running.
            self.stop(error)
