"""A run whose steps stay in the store until they are looked at, so that any run fits in memory."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from typing import Any

from scenario.results.reading import Steps
from scenario.results.record import Result, Run, StepRecord
from scenario.results.store import Store


class _StoredSteps(Sequence[StepRecord]):
    __slots__ = ("_position", "_read")

    def __init__(self, read: Callable[[int], Steps], position: int) -> None:
        self._read, self._position = read, position

    def __len__(self) -> int:
        return len(self._read(self._position))

    def __getitem__(self, index: Any) -> Any:
        return self._read(self._position)[index]

    def __iter__(self) -> Iterator[StepRecord]:
        return iter(self._read(self._position))


@contextmanager
def steps_on_demand(store: Store, run: Run) -> Iterator[Run]:
    """Give a run that was read without its steps those steps, one result's at a time."""
    with store.reading() as reader:
        query = (
            "SELECT coalesce(steps_of, position) FROM results WHERE run_id = ? ORDER BY position"
        )
        positions = (position for (position,) in reader.sql.execute(query, (run.id,)).fetchall())

        @lru_cache(maxsize=1)
        def read(position: int) -> Steps:
            return reader.steps(run.id, position).get(position, ())

        def linked(results: Sequence[Result]) -> tuple[Result, ...]:
            return tuple(one._replace(steps=_StoredSteps(read, next(positions))) for one in results)

        yield run._replace(results=linked(run.results), setups=linked(run.setups))
