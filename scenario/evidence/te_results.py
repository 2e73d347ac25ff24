"""An iteration of TE's as a result of ours."""

from functools import lru_cache

from msgspec.structs import replace

from scenario.evidence.c_tests import CTest
from scenario.results.record import Cause, Outcome, Result, StepOutcome, StepRecord
from scenario.spec.model import collapse
from scenario.te.iteration import BEFORE, CLEANUP, REMARKS_OF_TRC, Iteration, unescaped

_PLACES = {BEFORE: "before the first step", CLEANUP: "in the cleanup"}
_STUB = ("Not implemented",)


def result_of(iteration: Iteration, test: CTest, planned: Result) -> Result:
    """Make an iteration's result from `planned`, which has all that a test's iterations share."""
    outcome, what = _outcome(iteration)
    stub = outcome == "skipped" and iteration.verdicts[-1:] == _STUB
    began = iteration.entity or iteration.steps or outcome in ("passed", "failed", "known")
    # One that could not begin is an attempt too, or the passes beside it would cover the test.
    tried = (began or outcome == "error") and iteration.status != "FAKED"
    faulty = began and outcome not in ("passed", "skipped")
    at = iteration.ended_at if faulty else None
    steps, place = _steps(
        test,
        tuple(iteration.steps),
        tuple(iteration.repeats.items()),
        "not_run" if stub else "passed",
        None if at is None or at < 0 else (at, "error" if outcome == "error" else "failed", what),
    )
    cause: Cause = "step" if place else "not_implemented" if stub else "other"
    if at is not None:
        what = f"{place or _PLACES[at]}: {what}"
    return replace(
        planned,
        combination=iteration.parameters,
        outcome=outcome,
        reason="not implemented" if stub else what,
        cause=cause,
        known=iteration.key if outcome == "known" else "",
        started=iteration.started if tried else None,
        elapsed_ms=iteration.elapsed_ms,
        steps=steps,
        verdicts=iteration.verdicts,
        artifacts=iteration.artifacts,
    )


def _outcome(iteration: Iteration) -> tuple[Outcome, str]:
    """Give the outcome, and the reason without its place."""
    status, error, verdicts = iteration.status, iteration.error, "; ".join(iteration.verdicts)
    if status in ("SKIPPED", "EMPTY"):
        return "skipped", verdicts or "TE skipped it"
    if status not in ("PASSED", "FAILED") or error not in REMARKS_OF_TRC:
        remark = "" if error in REMARKS_OF_TRC else error
        return "error", f"TE says {status}" + (remark and f": {remark}")
    if status == "PASSED":
        surprise = error and iteration.expectation and "TRC expected another result"
        return "passed", "; ".join(filter(None, (verdicts, surprise)))
    # With no TRC there is no remark either, so only its closing message shows that it agreed.
    expected = not error and iteration.expectation
    return "known" if expected else "failed", verdicts or iteration.complaint or "TE says FAILED"


@lru_cache(maxsize=64)  # most iterations of a test go the same way, and then share their steps
def _steps(
    test: CTest,
    logged: tuple[str, ...],
    repeats: tuple[tuple[int, int], ...],
    usual: StepOutcome,
    failure: tuple[int, StepOutcome, str] | None,
) -> tuple[tuple[StepRecord, ...], str]:
    """Give one record for each step, first those that were logged, and the failing one's name."""
    records: dict[int | str, StepRecord] = {}
    place, more = "", dict(repeats)
    for at, (raw, index) in enumerate(zip(logged, test.steps.lay(logged), strict=True)):
        key = raw if index is None else index
        if (step := records.get(key)) is None:
            text = collapse(unescaped(raw))
            step = StepRecord(len(records) + 1, usual, (text,), attempts=0, logged=text)
            if index is not None:
                step = step._replace(step=test.outline[index][0], described=test.outline[index][1])
            elif test.described:
                step = step._replace(reason="the markdown has no such step")
        step = step._replace(attempts=step.attempts + 1 + more.get(at, 0))
        if failure and at == failure[0]:
            text = collapse(unescaped(raw))  # with the values of the round that failed
            step = step._replace(outcome=failure[1], reason=failure[2], logged=text)
            place = f"step {step.ordinal} ({step.step[-1]})"
        records[key] = step
    for index in sorted(test.steps.loggable - records.keys()):
        path, described = test.outline[index]
        records[index] = StepRecord(len(records) + 1, "not_run", path, described=described)
    return tuple(records.values()), place
