"""Doing something again until it holds: `retry` in a case file, and `t.poll` in Python."""

import time
from collections.abc import Callable
from typing import TypeVar

from scenario.run.execute.sources import needs_bench
from scenario.run.execute.tracker import Tracker

T = TypeVar("T")


def poll(tracker: Tracker, attempt: Callable[[], T], every_ms: float, for_ms: float) -> T:
    """Repeat an attempt while it fails and there is time. Only the last one is recorded."""
    session, ledger = tracker.session, tracker.session.ledger
    end, number = time.monotonic() + for_ms / 1000, 0
    while number := number + 1:
        with session.attempt(number) as trial:
            try:
                with tracker.noting():
                    result = attempt()
                    session.settle()
                break
            except AssertionError:
                steps = [*trial.steps.values()]
                is_final = ledger.alarmed or any(step.outcome == "error" for step in steps)
                if session.source.doubts(steps):
                    ledger.trouble = trial.trouble_before
                    raise ledger.refusal(needs_bench("another attempt might have held")) from None
                if is_final or session.source.is_stored or time.monotonic() >= end:
                    raise
                trial.is_dropped = True
        time.sleep(max(0, min(every_ms / 1000, end - time.monotonic())))
    return result
