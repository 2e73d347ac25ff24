"""The bytes that went through a bench's ports, held in bounded memory until they are collected."""

import threading
import time
from collections import Counter, deque
from collections.abc import Callable

from scenario.bench.driver import Passage

# A step keeps this much of its start, and as much of its end. Once a case has used up its share,
# the steps that follow keep less.
STEP_BYTES, CASE_BYTES, LATER_STEP_BYTES = 2**20, 8 * 2**20, 16 * 2**10
_JOIN_MS, _JOIN_BYTES = 10, 4096  # pieces that come this close together make one passage


class Transcript:
    """Any thread may add to it."""

    def __init__(self) -> None:
        self.listener: Callable[[Passage], None] | None = None  # is told of every byte at once
        self._lock = threading.Lock()
        self._origin = time.perf_counter()
        self._head: list[Passage] = []
        self._tail: deque[Passage] = deque()
        self._skipped: Counter[str] = Counter()
        self._head_cost = self._tail_cost = self._case_cost = 0

    def add(self, port: str, sent: bool, data: bytes, moment: float) -> None:
        at_ms = round((moment - self._origin) * 1e6) / 1000
        with self._lock:
            room = STEP_BYTES if self._case_cost < CASE_BYTES else LATER_STEP_BYTES
            if self._head_cost < room and not self._tail:
                self._head_cost += _append(self._head, Passage(port, sent, at_ms, data))
            else:
                self._tail_cost += _append(self._tail, Passage(port, sent, at_ms, data))
                while self._tail_cost > room and len(self._tail) > 1:
                    oldest = self._tail.popleft()
                    self._tail_cost -= _cost(oldest)
                    self._skipped[oldest.port] += len(oldest.data)
        if self.listener:
            self.listener(Passage(port, sent, at_ms, data))

    def collect(self) -> tuple[Passage, ...]:
        """Take all that was added since the last time."""
        if not self._head:
            return ()
        with self._lock:
            passages, self._head = self._head, []
            if self._tail:
                at_ms = self._tail[0].at_ms
                passages += (Passage(p, False, at_ms, b"", n) for p, n in self._skipped.items())
                passages += self._tail
                self._tail.clear()
                self._skipped.clear()
            self._case_cost += self._head_cost + self._tail_cost
            self._head_cost = self._tail_cost = 0
        return tuple(passages)

    def begin_case(self) -> None:
        self._case_cost = 0


def _append(passages: list[Passage] | deque[Passage], new: Passage) -> int:
    """Add a passage, or join it to the last one. Returns what that costs."""
    if passages and (last := passages[-1]).sent == new.sent and last.port == new.port:
        is_close = new.at_ms - last.at_ms < _JOIN_MS
        if is_close and len(last.data) < _JOIN_BYTES:
            last.data += new.data
            return len(new.data)
    passages.append(new)
    return _cost(new)


def _cost(passage: Passage) -> int:
    return len(passage.data) + len(passage.port) + 32
