"""The one place where a run's units are handed out and its results come in."""

import sys
import threading
from collections import defaultdict, deque
from collections.abc import Sequence
from typing import Any, Generic, Protocol, TypeVar

from scenario.reports.findings import printable
from scenario.runner.benches import Bench, serving
from scenario.runner.progress import Progress


class Unit(Protocol):
    """One case for one target. It is pickled on its way to a Dask worker."""

    @property
    def target(self) -> str: ...


AnyUnit = TypeVar("AnyUnit", bound=Unit)
Journalled = TypeVar("Journalled", bound=Unit, contravariant=True)


class Journal(Protocol[Journalled]):
    """The record of a run. It stays in the controller, and is called by one thread at a time."""

    def claim(self, unit: Journalled, bench: str, /) -> bool:
        """Note durably that the unit begins on this bench. False if it has begun before."""

    def record(self, unit: Journalled, event: Any, /) -> None:
        """Keep what the unit of work emitted."""

    def abandon(self, unit: Journalled, bench: str, reason: str, /) -> None:
        """Make the unit an error, unless it has its result. If it never began, `bench` is ""."""


class Desk(Generic[AnyUnit]):
    """Each unit leaves the desk once, claimed, and never comes back: so no step runs twice."""

    def __init__(
        self,
        units: Sequence[AnyUnit],
        benches: Sequence[Bench],
        journal: Journal[AnyUnit],
        progress: Progress,
    ) -> None:
        self._journal = journal
        self._progress = progress
        self._lock = threading.Lock()
        self._waiting: dict[str, deque[tuple[int, AnyUnit]]] = defaultdict(deque)
        self._running: dict[str, AnyUnit] = {}
        self._sound = list(benches)
        self._troubles: list[tuple[Bench, str]] = []
        self._stopped = False
        for position, unit in enumerate(units):
            self._waiting[unit.target].append((position, unit))

    def has_work(self, bench: Bench) -> bool:
        with self._lock:
            return bool(self._queues(bench))

    def take(self, bench: Bench) -> AnyUnit | None:
        """The bench is done with its unit, if it had one, and gets the first that it can serve."""
        with self._lock:
            if self._running.pop(bench.name, None) is not None:
                self._progress.ended(bench.name)
            while queues := self._queues(bench):
                _, unit = min(queues, key=lambda queue: queue[0][0]).popleft()
                if self._journal.claim(unit, bench.name):
                    self._running[bench.name] = unit
                    self._progress.show(bench.name, str(unit))
                    return unit
            self._progress.show(bench.name, "done")
            return None

    def record(self, bench: Bench, event: object) -> None:
        with self._lock:
            self._journal.record(self._running[bench.name], event)

    def tell(self, bench: Bench, text: str) -> None:
        with self._lock:
            self._progress.show(bench.name, text)
            print(printable(f"scenario: bench {bench.name}: {text}"), file=sys.stderr, flush=True)

    def stand_back(self, bench: Bench, cause: str) -> None:
        """A bench whose cases err at once would otherwise be the one to take them all."""
        with self._lock:
            if bench not in self._sound or self._sound == [bench]:
                return
            self._note_trouble(bench, cause)
        self.tell(bench, f"{cause}, so it takes only the cases that no other bench can")

    def lose(self, bench: Bench, cause: str) -> None:
        with self._lock:
            reason = self._note_trouble(bench, cause)
            if (unit := self._running.pop(bench.name, None)) is not None:
                self._journal.abandon(unit, bench.name, reason)
                self._progress.ended(bench.name)
        self.tell(bench, cause)

    def stop(self) -> None:
        self._stopped = True

    def abandon_the_rest(self) -> None:
        """What is left when every bench has gone had only troubled ones to serve it."""
        for target, queue in self._waiting.items():
            reason = "; ".join(reason for bench, reason in self._troubles if bench.serves(target))
            for _, unit in queue:
                self._journal.abandon(unit, "", f"not begun: {reason}")

    def _note_trouble(self, bench: Bench, cause: str) -> str:
        reason = f"bench {bench.name}: {cause}"
        self._troubles.append((bench, reason))
        self._sound = [other for other in self._sound if other != bench]
        return reason

    def _queues(self, bench: Bench) -> list[deque[tuple[int, AnyUnit]]]:
        if self._stopped:
            return []
        preferred = [] if bench in self._sound else self._sound
        return [
            queue
            for target, queue in self._waiting.items()
            if queue and bench.serves(target) and not serving(preferred, [target])
        ]
