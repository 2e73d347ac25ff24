"""Waiting that ends at a deadline, or when another thread says so."""

import time
from collections.abc import Callable

TICK = 0.05  # seconds; no wait goes longer without passing a checkpoint

# Ctrl-C for a thread that signals do not reach: it raises KeyboardInterrupt when one is due.
Checkpoint = Callable[[], None]


def never_interrupt() -> None:
    pass


class Interruption:
    """A checkpoint that raises once for each request."""

    def __init__(self) -> None:
        self._requested = False

    def request(self) -> None:
        self._requested = True

    def __call__(self) -> None:
        if self._requested:
            self._requested = False
            raise KeyboardInterrupt


class Deadline:
    def __init__(self, timeout_ms: int, checkpoint: Checkpoint) -> None:
        self._checkpoint = checkpoint
        self._end = time.perf_counter() + timeout_ms / 1000

    def passed(self) -> bool:
        self._checkpoint()
        return time.perf_counter() >= self._end

    def next_wait(self) -> float:
        return max(0, min(TICK, self._end - time.perf_counter()))


def milliseconds(start: float, end: float) -> float:
    return round((end - start) * 1000, 3)
