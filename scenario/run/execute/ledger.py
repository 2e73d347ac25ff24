"""The steps of one case as they are recorded, and the outcome that they add up to."""

from collections.abc import Callable, Hashable

from scenario.reports.wording import counted, mismatch
from scenario.results.record import Location, StepRecord
from scenario.run.execute.checklist import Checklist
from scenario.run.execute.masking import Masker
from scenario.run.execute.redaction import redacted
from scenario.run.model import Emit, Ending, Outline, StepEnded
from scenario.spec.model import StepPath
from scenario.steps.placeholders import Unusable

INTERRUPTED = "interrupted"


class StepFailed(AssertionError):
    """The product did not do what a step expects. The step is recorded already."""


class StepErred(Exception):
    """A step could not be carried out or judged. The step is recorded already."""


class Ledger:
    """The one way out for a case's steps. The first that goes wrong decides the outcome."""

    def __init__(self, outline: Outline, masker: Masker, emit: Emit) -> None:
        self.masker, self._emit = masker, emit
        self._checklist = Checklist(outline)
        self.place: tuple[StepPath, Location] = (), Location()  # the markdown step under way
        self.count = 0  # of the steps recorded
        self.verified = False  # a command ran, or an `assert` in a step did
        self.trouble: Ending | None = None
        self.abort: BaseException | None = None  # ends the run, once the cleanup is done
        self._given_up = False  # on the cleanup too

    def enter(self, path: StepPath, site: Callable[[], Hashable] = object) -> None:
        """Begin a markdown step."""
        self.place = path, self._checklist.enter(path, site)

    def allows(self, kind: str) -> bool:
        """Whether an action of this kind is still to be done."""
        return not self._given_up and (kind == "cleanup" or self.trouble is None)

    def blank(self, kind: str, source: Location, ordinal: int | None = None) -> StepRecord:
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
            self.trouble = self.trouble or _ending_of(step)
        number = self.count if number is None else number
        self.count = max(self.count, number + 1)
        self._checklist.tick(step)
        try:
            self._emit(StepEnded(number, step))
        except (Exception, KeyboardInterrupt) as error:
            self.stop(error)  # a step that cannot be stored must not keep the cleanup from running
        return step

    def conclude(self, step: StepRecord, number: int | None = None) -> None:
        """Record a step, and raise if it went wrong."""
        step = self.record(step, number)
        if step.outcome in ("failed", "error"):
            raise (StepFailed if step.outcome == "failed" else StepErred)(step.reason)

    def refusal(self, reason: str) -> Unusable:
        """Make an error to raise in a procedure, which counts even if it is caught."""
        self.trouble = self.trouble or Ending("error", reason)
        return Unusable(reason)

    def stop(self, cause: BaseException) -> None:
        """End the run after this case's cleanup, or at a second Ctrl-C without it."""
        if self.abort and cause is not self.abort and isinstance(cause, KeyboardInterrupt):
            self._given_up = True
        self.abort = cause if self._given_up else self.abort or cause
        self.trouble = self.trouble or Ending("error", str(cause) or INTERRUPTED)

    def close(self) -> None:
        """Record the markdown's steps that the case never came to."""
        for place in list(self._checklist.never_met()):
            self.place = place
            self.record(self.blank("action", Location()))

    def ending(self, drift: str) -> Ending:
        """Give the case's outcome. `drift` is how its variant differs from the markdown."""
        if self.trouble:
            return self.trouble
        if not self.verified:
            return Ending("error", "the procedure ran no command and judged nothing")
        if drift:
            reason = f"its steps passed, but it has drifted from its markdown: {drift}"
            return Ending("error", reason)
        if left_out := self._checklist.left_out():
            first = "the first is " * (len(left_out) > 1)
            count = counted(len(left_out), "step")
            return Ending("error", f'{count} not run: {first}"{left_out[0][-1]}"')
        return Ending("passed", "")


def _worded(step: StepRecord) -> StepRecord:
    """Put a step's first unmet expectation into its reason, now that it is masked."""
    if not step.mismatch:
        return step
    unmet = mismatch(next(one for one in step.expectations if not one.passed))
    reason = f"{step.reason}; {unmet}" if step.reason else unmet
    return step._replace(reason=reason, mismatch=not step.reason)


def _ending_of(step: StepRecord) -> Ending:
    reason = f"step {step.ordinal}{f' ({step.step[-1]})' if step.step else ''}: {step.reason}"
    if step.kind == "cleanup":
        return Ending("error", f"cleanup {reason}", "step")
    return Ending("failed" if step.outcome == "failed" else "error", reason, "step")
