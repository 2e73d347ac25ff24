"""The steps of one case as they are recorded, and the outcome that they add up to."""

from collections.abc import Callable, Hashable, Iterator, Sized
from contextlib import contextmanager

from scenario.core.position import NOWHERE, Position
from scenario.reports.steps import mismatch
from scenario.reports.wording import counted
from scenario.results.record import Outcome, StepRecord
from scenario.run.execute.checklist import Checklist
from scenario.run.execute.masking import Masker
from scenario.run.execute.redaction import redacted
from scenario.run.model import Emit, Ending, StepEnded
from scenario.spec.model import StepPath
from scenario.steps.placeholders import Unusable
from scenario.suite.loading import DescribedSteps

INTERRUPTED = "interrupted"


class StepFailed(AssertionError):
    """The product did not do what a step expects. The step is recorded already."""


class StepErred(Exception):
    """A step could not be carried out or judged. The step is recorded already."""


class Trial:
    """One attempt of several. Its steps are held back, since a later one may take its place."""

    def __init__(self, trouble_before: Ending | None) -> None:
        self.trouble_before = trouble_before
        self.steps: dict[int, StepRecord] = {}
        self.is_dropped = False


class Ledger:
    """The one way out for a case's steps. The first that goes wrong decides the outcome."""

    def __init__(self, outline: DescribedSteps, masker: Masker, emit: Emit) -> None:
        self.masker, self._emit = masker, emit
        self._checklist = Checklist(outline)
        self.place: tuple[StepPath, Position[str]] = (), NOWHERE  # the markdown step under way
        self.count = 0  # of the steps recorded
        self.verified = False  # a command ran, or an `assert` in a step did
        self.trouble: Ending | None = None
        self.abort: BaseException | None = None  # ends the run, once the cleanup is done
        self.alarmed = False  # a device has said what `fail_on` names, which nothing undoes
        self._given_up = False  # on the cleanup too
        self._erred = False  # a step did, be it after the first trouble
        self._waivers: list[StepRecord] = []
        self._trial: Trial | None = None

    def enter(self, path: StepPath, site: Callable[[], Hashable] = object) -> None:
        """Begin a markdown step."""
        self.place = path, self._checklist.enter(path, site)

    def allows(self, kind: str) -> bool:
        """Whether an action of this kind is still to be done."""
        return not self._given_up and (kind == "cleanup" or self.trouble is None)

    def blank(self, kind: str, source: Position[str], ordinal: int | None = None) -> StepRecord:
        """Make the next record under the markdown step that is under way, as not run."""
        path, described = self.place
        ordinal = self.count + 1 if ordinal is None else ordinal
        return StepRecord(ordinal, "not_run", path, kind, source=source, described=described)

    def record(self, step: StepRecord, number: int | None = None, final: bool = True) -> StepRecord:
        """Mask a step and send it out, as a new one or in place of the one with this number.

        One that is not `final` may yet be replaced by a better one, so it decides nothing.
        """
        step = _worded(redacted(step, self.masker))
        if final and step.outcome in ("failed", "error"):
            self.end_as(self._ending_of(step))
        number = self.count if number is None else number
        self.count = max(self.count, number + 1)
        self._send(number, step)
        return step

    @contextmanager
    def trial(self, attempt: int) -> Iterator[Trial]:
        """Hold back the steps of an attempt. If it is dropped, they are never recorded."""
        outer, count, erred = self._trial, self.count, self._erred
        trial = self._trial = Trial(self.trouble)
        try:
            yield trial
        finally:
            self._trial = outer
            if trial.is_dropped:
                self.count, self.trouble, self._erred = count, trial.trouble_before, erred
            else:
                for number, step in trial.steps.items():
                    self._send(number, step._replace(attempts=max(attempt, step.attempts)))

    def end_as(self, ending: Ending) -> None:
        """Decide the outcome, unless something went wrong before. Any fault outweighs a skip."""
        self._erred |= ending.outcome == "error"
        if self.trouble is None or (self.trouble.outcome == "skipped" != ending.outcome):
            self.trouble = ending

    def conclude(self, step: StepRecord, number: int | None = None) -> None:
        """Record a step, and raise if it went wrong, or if Ctrl-C came while it was stored."""
        earlier, step = self.abort, self.record(step, number)
        if not earlier and isinstance(self.abort, KeyboardInterrupt) and step.kind != "cleanup":
            raise self.abort
        if step.outcome in ("failed", "error"):
            raise (StepFailed if step.outcome == "failed" else StepErred)(step.reason)

    def refusal(self, reason: str) -> Unusable:
        """Make an error to raise in a procedure, which counts even if it is caught."""
        self.end_as(Ending("error", reason))
        return Unusable(reason)

    def stop(self, cause: BaseException) -> None:
        """End the run after this case's cleanup, or at a second Ctrl-C without it."""
        if self.abort and cause is not self.abort and isinstance(cause, KeyboardInterrupt):
            self._given_up = True
        self.abort = cause if self._given_up else self.abort or cause
        self.end_as(Ending("error", str(cause) or INTERRUPTED))

    def close(self) -> None:
        """Record the markdown's steps that the case never came to."""
        for place in list(self._checklist.never_met()):
            self.place = place
            self.record(self.blank("action", NOWHERE))

    def ending(self, drift: str, known: str) -> Ending:
        """Give the case's outcome, from its steps and from what is known of its variant.

        `drift` is how that differs from the markdown, and `known` the key of its known failure.
        """
        ending = self.trouble or self._untroubled(drift)
        if known and ending.outcome == "passed":
            return Ending("failed", f"it passes now, so take away its known_failure {known}")
        if known and ending.outcome == "failed" and (drift or self._erred):
            why = f"it has drifted from its markdown: {drift}" if drift else "a later step erred"
            return Ending("error", f"it failed, as is known ({known}), but {why}")
        return ending._replace(outcome="known") if known and ending.outcome == "failed" else ending

    def _untroubled(self, drift: str) -> Ending:
        if not self.verified:
            return Ending("error", "the procedure ran no command and judged nothing")
        if drift:
            reason = f"its steps passed, but it has drifted from its markdown: {drift}"
            return Ending("error", reason)
        if left_out := self._checklist.left_out():
            steps = (
                f'{counted(len(left_out), "step")} not run: {_first(left_out)}"{left_out[0][-1]}"'
            )
            return Ending("error", f"{steps}; carry it out, or mark it as not applicable")
        if self._checklist.is_all_waived():
            return Ending("error", "none of its markdown's steps applies, so it verifies nothing")
        if waivers := list({step.step: step for step in self._waivers}.values()):
            step = f'{_first(waivers)}"{waivers[0].step[-1]}" ({waivers[0].reason})'
            return Ending("passed", f"{counted(len(waivers), 'step')} not applicable: {step}")
        return Ending("passed", "")

    def _ending_of(self, step: StepRecord) -> Ending:
        """Give what it means that a step of its kind went wrong."""
        reason = f"step {step.ordinal}{f' ({step.step[-1]})' if step.step else ''}: {step.reason}"
        outcome: Outcome = "failed" if step.outcome == "failed" else "error"
        if step.kind not in ("setup", "precondition", "cleanup"):
            return Ending(outcome, reason, "step")
        is_unmet = outcome == "failed" and not (
            self.alarmed or (step.reply and step.reply.timed_out)
        )
        outcome = "skipped" if is_unmet and step.kind == "precondition" else "error"
        return Ending(outcome, f"{step.kind} {reason}", "step")

    def _send(self, number: int, step: StepRecord) -> None:
        if self._trial:
            self._trial.steps[number] = step
            return
        self._checklist.tick(step)
        if step.outcome == "waived":
            self._waivers.append(step)
        try:
            self._emit(StepEnded(number, step))
        except (Exception, KeyboardInterrupt) as error:
            self.stop(error)  # a step that cannot be stored must not keep the cleanup from running


def _first(items: Sized) -> str:
    return "the first is " * (len(items) > 1)


def _worded(step: StepRecord) -> StepRecord:
    """Put a step's first unmet expectation into its reason, now that it is masked."""
    if not step.mismatch:
        return step
    unmet = mismatch(next(one for one in step.expectations if not one.passed))
    reason = f"{step.reason}; {unmet}" if step.reason else unmet
    return step._replace(reason=reason, mismatch=not step.reason)
