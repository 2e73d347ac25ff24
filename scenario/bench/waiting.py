"""Waiting that ends at a deadline, or when another thread says so."""

import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

TICK = 0.05  # seconds; no wait goes longer without passing a checkpoint

# Ctrl-C for a thread that signals do not reach: it raises KeyboardInterrupt when one is due.
Checkpoint = Callable[[], None]

STOP_SIGNALS = [one for one in signal.Signals if one.name in ("SIGINT", "SIGTERM", "SIGHUP")]


def never_interrupt() -> None:
    pass


@contextmanager
def uninterrupted() -> Iterator[None]:
    """Ctrl-C and its like take effect only once the block is done."""
    reached = STOP_SIGNALS if threading.current_thread() is threading.main_thread() else []
    held: list[int] = []
    handlers = {
        number: signal.signal(number, lambda number, _: held.append(number))
        for number in reached
        if callable(signal.getsignal(number))
    }
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
        if held:
            signal.raise_signal(held[0])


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
    def __init__(self, timeout_ms: float, checkpoint: Checkpoint) -> None:
        self._checkpoint = checkpoint
        self._end = time.perf_counter() + timeout_ms / 1000

    def passed(self) -> bool:
        self._checkpoint()
        return time.perf_counter() >= self._end

    def left_ms(self) -> float:
        return max(0, self._end - time.perf_counter()) * 1000

    def next_wait(self) -> float:
        left = self._end - time.perf_counter()
        return TICK if left > TICK else max(0, left)


def milliseconds(start: float, end: float) -> float:
    return round((end - start) * 1e6) / 1000
