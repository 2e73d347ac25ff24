"""What a run's results add up to."""

from collections import Counter
from collections.abc import Iterable
from typing import Literal, TypeVar, get_args

from scenario.results.record import Outcome, Result, Run, StepOutcome

OUTCOMES: tuple[Outcome, ...] = get_args(Outcome)
# The outcomes of results and those of steps, in one order.
_WORST_FIRST = ("failed", "error", "known", "not_run", "passed", "skipped", "waived")

AnyOutcome = TypeVar("AnyOutcome", Outcome, StepOutcome)


def rank(outcome: str) -> int:
    """Give the key that sorts outcomes with the worst first."""
    return _WORST_FIRST.index(outcome)


def went_wrong(outcome: str) -> bool:
    """Whether an outcome, of a result or of a step, is a failure or an error."""
    return outcome in ("failed", "error")


def tally(results: Iterable[Result]) -> dict[Outcome, int]:
    counts = Counter(result.outcome for result in results)
    return {outcome: counts[outcome] for outcome in OUTCOMES}


def worst(outcomes: Iterable[AnyOutcome]) -> AnyOutcome | Literal["skipped"]:
    """Give the outcome that stands for several."""
    return min(outcomes, key=rank, default=None) or "skipped"


def faults_between_cases(run: Run) -> list[Result]:
    """Give the teardowns and the like that went wrong.

    A setup that went wrong is not among them: it shows in its cases, unless another bench ran them.
    """
    return [one for one in run.setups if one.role != "setup" and went_wrong(one.outcome)]


def flaky(results: Iterable[Result]) -> list[Result]:
    """Give the first failure of each case that both passed and failed among these results."""
    passed, failures = set[object](), dict[object, Result]()
    for result in results:
        case = result.capability.id, result.target, frozenset(result.combination.items())
        if result.outcome == "passed":
            passed.add(case)
        elif result.outcome in ("failed", "known"):
            failures.setdefault(case, result)
    return [result for case, result in failures.items() if case in passed]


def verdict(run: Run) -> Outcome:
    return verdict_of(run, (result.outcome for result in run.results))


def verdict_of(run: Run, outcomes: Iterable[Outcome]) -> Outcome:
    """Judge a run. It passes only if it came to its end, judged something, and nothing went wrong.

    A known failure is judged, and does not count as going wrong.
    """
    outcome = worst(outcomes)
    if run.log and not run.log.whole:
        return "error"
    if outcome == "failed":
        return outcome
    whole = run.finished is not None and not run.interrupted
    faulty = run.faults or faults_between_cases(run)
    return "passed" if outcome in ("passed", "known") and whole and not faulty else "error"


def exit_status(run: Run) -> int:
    return exit_status_of(run, (result.outcome for result in run.results))


def exit_status_of(run: Run, outcomes: Iterable[Outcome]) -> int:
    statuses = {"passed": 0, "failed": 1, "error": 2}
    return 130 if run.interrupted else statuses[verdict_of(run, outcomes)]
