"""The rules by which the steps of a case add up to its outcome."""

from collections.abc import Collection, Sequence

from scenario.bench.driver import FAIL_ON_MATCHED
from scenario.core.position import Position
from scenario.reports.steps import mismatch
from scenario.reports.wording import counted
from scenario.results.record import Outcome, StepRecord
from scenario.run.model import Ending
from scenario.steps.model import KnownFailure
from scenario.suite.loading import DescribedSteps, Variant

Described = Position[str]  # a step of the markdown, by its line


def ending_at(step: StepRecord, is_alarmed: bool) -> Ending:
    """Tell what it means for its case that a step of this kind went wrong."""
    words = f" ({step.step[-1]})" if step.step else ""
    reason = f"step {step.ordinal}{words}: {step.reason}"
    outcome: Outcome = "failed" if step.outcome == "failed" else "error"
    if step.kind not in ("setup", "precondition", "cleanup"):
        return Ending(outcome, reason, "step")
    timed_out = step.reply is not None and step.reply.timed_out
    is_unmet = outcome == "failed" and not (is_alarmed or timed_out)
    outcome = "skipped" if is_unmet and step.kind == "precondition" else "error"
    return Ending(outcome, f"{step.kind} {reason}", "step")


def ending_with_no_fault(
    variant: Variant, done: Collection[Described], waivers: Sequence[StepRecord]
) -> Ending:
    """Tell how a case ends in which nothing went wrong. It must have done what its markdown says.

    `done` are the markdown's steps under which something was done.
    """
    if variant.drift:
        reason = f"its steps passed, but it has drifted from its markdown: {variant.drift}"
        return Ending("error", reason)
    outline = variant.outline
    waived = _with_sub_steps(outline, {step.described for step in waivers})
    settled = with_parents(outline, done) | waived
    if left_out := [f'"{path[-1]}"' for path, place in outline if place not in settled]:
        steps = _some_steps(left_out, "not run")
        return Ending("error", f"{steps}; carry it out, or mark it as not applicable")
    if not waivers:
        return Ending("passed", "")
    if outline and waived.issuperset(_innermost(outline)):
        return Ending("error", "none of its markdown's steps applies, so it verifies nothing")
    reasons = {step.step: f'"{step.step[-1]}" ({step.reason})' for step in waivers}
    return Ending("passed", _some_steps(list(reasons.values()), "not applicable"))


def with_known_failure(
    ending: Ending, known: KnownFailure, failures: Sequence[StepRecord], alarm: str, doubt: str
) -> Ending:
    """Change the ending of a case whose failure is known.

    `failures` are all its steps that failed. `doubt` says why they may mean nothing, if they may.
    """
    if ending.outcome == "passed":
        return Ending("failed", f"it passes now, so take away its known_failure {known.key}")
    if ending.outcome != "failed":
        return ending
    for step in failures:
        if not _is_excused(step, known, alarm):
            other = ending_at(step, is_alarmed=bool(alarm)).reason
            return Ending("failed", f"{other}; that is not the known failure {known.key}")
    if doubt:
        return Ending("error", f"it failed, as is known ({known.key}), but {doubt}")
    return ending._replace(outcome="known")


def _is_excused(step: StepRecord, known: KnownFailure, alarm: str) -> bool:
    """Whether a step has failed in the known way, and in no other."""
    if alarm.startswith(FAIL_ON_MATCHED) and alarm in step.reason:  # whichever step it reached
        return any(_names(alarm.removeprefix(FAIL_ON_MATCHED), text) for text in known.reasons)
    if known.step and known.step not in (str(step.ordinal), *step.step):
        return False
    # A step's reason has only the first expectation that it did not meet.
    further = [mismatch(judged) for judged in step.expectations if not judged.passed][1:]
    return not known.reasons or all(
        any(text in reason for text in known.reasons) for reason in (step.reason, *further)
    )


def _names(fail_on: str, reason: str) -> bool:
    """Whether a known failure's reason is about a `fail_on`. Part of `a|b` may not be what came."""
    return fail_on in reason or (reason in fail_on and "|" not in fail_on)


def with_parents(outline: DescribedSteps, steps: Collection[Described]) -> set[Described]:
    """Give some steps of an outline, and all that hold one of them."""
    found: set[Described] = set()
    chain: list[Described] = []
    for path, place in outline:
        chain[len(path) - 1 :] = [place]
        if place in steps:
            found.update(chain)
    return found


def _with_sub_steps(outline: DescribedSteps, steps: Collection[Described]) -> set[Described]:
    found: set[Described] = set()
    chain: list[Described] = []
    for path, place in outline:
        chain[len(path) - 1 :] = [place]
        if steps and any(above in steps for above in chain):
            found.add(place)
    return found


def _innermost(outline: DescribedSteps) -> list[Described]:
    """List the steps that have no sub-step."""
    next_depths = [len(path) for path, _ in outline[1:]] + [0]
    pairs = zip(outline, next_depths, strict=True)
    return [place for (path, place), next_depth in pairs if next_depth <= len(path)]


def _some_steps(steps: Sequence[str], state: str) -> str:
    first = steps[0] if len(steps) == 1 else f"the first is {steps[0]}"
    return f"{counted(len(steps), 'step')} {state}: {first}"
