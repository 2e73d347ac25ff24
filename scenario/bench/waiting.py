"""Waiting that ends at a deadline, or when another thread says so."""

import time

TICK = 0.05  # seconds; no wait goes longer without looking for an interruption


class Interruption:
    """Ctrl-C for a thread that signals do not reach. Each request is raised once."""

    def __init__(self) -> None:
        self._requested = False

    def request(self) -> None:
        self._requested = True

    def withdraw(self) -> None:
        self._requested = False

    def check(self) -> None:
        if self._requested:
            self._requested = False
            raise KeyboardInterrupt


class Deadline:
    def __init__(self, timeout_ms: int, interruption: Interruption) -> None:
        self.timeout_ms = timeout_ms
        self._interruption = interruption
        self._end = time.perf_counter() + timeout_ms / 1000

    def passed(self) -> bool:
        self._interruption.check()
        return time.perf_counter() >= self._end

    def next_wait(self) -> float:
        return max(0, min(TICK, self._end - time.perf_counter()))


def milliseconds(start: float, end: float) -> float:
    return round((end - start) * 1000, 3)
