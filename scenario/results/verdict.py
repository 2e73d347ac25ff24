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
    """The outcome that stands for several."""
    order: tuple[Outcome, ...] = ("failed", "error", "passed", "skipped")
    return min(outcomes, key=order.index, default="skipped")


def verdict(run: Run) -> Outcome:
    return verdict_of(run, (result.outcome for result in run.results))


def verdict_of(run: Run, outcomes: Iterable[Outcome]) -> Outcome:
    """A run passes only if it came to its end, something passed, and nothing went wrong."""
    outcome = worst(outcomes)
    whole = run.finished is not None and not run.interrupted
    return outcome if outcome == "failed" or (outcome == "passed" and whole) else "error"


def exit_status(run: Run) -> int:
    return 130 if run.interrupted else {"passed": 0, "failed": 1, "error": 2}[verdict(run)]
