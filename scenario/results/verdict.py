"""What a run's results add up to."""

from collections import Counter
from collections.abc import Iterable
from typing import get_args

from scenario.results.record import Outcome, Result, Run

OUTCOMES: tuple[Outcome, ...] = get_args(Outcome)


def tally(results: Iterable[Result]) -> dict[Outcome, int]:
    counts = Counter(result.outcome for result in results)
    return {outcome: counts[outcome] for outcome in OUTCOMES}


def worst(outcomes: Iterable[Outcome]) -> Outcome:
    """Give the outcome that stands for several."""
    order: tuple[Outcome, ...] = ("failed", "error", "known", "passed", "skipped")
    return min(outcomes, key=order.index, default="skipped")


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
    # A setup that went wrong shows in its cases, unless another bench ran them.
    faulty = run.faults or any(
        one.role != "setup" and one.outcome in ("failed", "error") for one in run.setups
    )
    return "passed" if outcome in ("passed", "known") and whole and not faulty else "error"


def exit_status(run: Run) -> int:
    return exit_status_of(run, (result.outcome for result in run.results))


def exit_status_of(run: Run, outcomes: Iterable[Outcome]) -> int:
    statuses = {"passed": 0, "failed": 1, "error": 2}
    return 130 if run.interrupted else statuses[verdict_of(run, outcomes)]
