"""What the attempts at one case, within one run, are evidence of."""

from collections.abc import Sequence

from scenario.results.coverage import STATES, Evidence, State
from scenario.results.reading import StoredResult
from scenario.results.verdict import flaky


def evidence_of(attempts: Sequence[StoredResult], stale: str = "") -> Evidence:
    """Give the state of the worst attempt. `stale` says what has changed since, if anything."""
    worst = min(attempts, key=lambda one: STATES.index(_state(one)))
    result, state = worst.result, _state(worst)
    reason = result.reason
    if stale and state != "not_implemented":
        state, reason = "stale", stale
    elif flaky(one.result for one in attempts):
        passes = sum(one.result.outcome == "passed" for one in attempts)
        state, reason = "flaky", f"it passed {passes} of {len(attempts)} times: {reason}"
    elif state == "known" and result.known not in reason:
        reason = f"{result.known}: {reason}"
    return Evidence(state, reason, result.project, result.combination, worst.run.id, worst.position)


def _state(attempt: StoredResult) -> State:
    result = attempt.result
    return "not_implemented" if result.cause == "not_implemented" else result.outcome
