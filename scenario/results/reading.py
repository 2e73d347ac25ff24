"""Rows back to records."""

import sqlite3
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import cache, lru_cache
from typing import Any, NamedTuple

from msgspec.structs import replace

from scenario.core.findings import WrongCall
from scenario.results.database import StoreError, Values
from scenario.results.encoding import Contents, Decoder
from scenario.results.record import Bytes, Capability, Result, Run, StepRecord
from scenario.results.rows import ResultRow, StepRow, with_output

Steps = tuple[StepRecord, ...]


class StoredResult(NamedTuple):
    """A result without its steps and its procedure's text, and where it is."""

    run: Run  # without its results
    position: int
    result: Result
    steps_at: int  # the position under which its steps are stored


class Reader:
    """Reads within one transaction. What many results share is read once."""

    def __init__(self, sql: sqlite3.Connection) -> None:
        self.sql = sql
        content = cache(self._content)
        self._as_run, self._as_result = Decoder(Run, content), Decoder(Result, content)
        self._as_step = Decoder(StepRecord, content)
        self.run, self.procedure = cache(self._run), cache(self._procedure)
        self._capability_at = cache(self._capability)

    def _run(self, run_id: int | None) -> Run:
        """Give a run without its results; for None, the last."""
        (last,) = self.sql.execute("SELECT max(id) FROM runs").fetchone()
        if last is None:
            raise WrongCall("the store holds no run yet; `scenario run` records one")
        run_id = last if run_id is None else run_id
        query = "SELECT record, finished, interrupted FROM runs WHERE id = ?"
        if not (0 < run_id <= last and (row := self.sql.execute(query, (run_id,)).fetchone())):
            raise WrongCall(f"there is no run {run_id}; the last is {last}")
        return replace(self._as_run(row[0]), id=run_id, finished=row[1], interrupted=bool(row[2]))

    def results(self, condition: str, values: Values) -> Iterator[StoredResult]:
        """Give the results whose rows fit an SQL condition."""
        capability = None
        for run_id, position, record, bench, claimed_at, steps_at in self.sql.execute(
            "SELECT run_id, position, record, claimed_by, claimed_at, coalesce(steps_of, position)"
            f" FROM results WHERE {condition}",
            values,
        ):
            result = self._as_result(record)
            if steps_at != position:
                capability = self._capability_at(run_id, steps_at)
            elif result.capability != capability:  # one copy serves a test's thousands of results
                capability = result.capability
            result = replace(
                result,
                capability=capability,
                bench=result.bench or bench or "",
                started=result.started or claimed_at,  # one that was refused has only its claim
            )
            yield StoredResult(self.run(run_id), position, result, steps_at)

    def steps(self, run_id: int, position: int | None = None) -> dict[int, Steps]:
        """Give the steps of a run's results, or of one of them, by position."""
        first, last = (0, 2**32) if position is None else (position, position)
        steps = defaultdict(list)
        for at, record, output in self.sql.execute(
            """SELECT position, steps.record, long_output FROM results
            JOIN steps ON steps.id BETWEEN results.id << 32 AND results.id << 32 | 0xFFFFFFFF
            WHERE run_id = ? AND position BETWEEN ? AND ? ORDER BY position, steps.id""",
            (run_id, first, last),
        ):
            step = self._as_step(record)
            steps[at].append(with_output(step, output) if output else step)
        return {at: tuple(own) for at, own in steps.items()}

    def steps_of(self, stored: StoredResult) -> Steps:
        return self.steps(stored.run.id, stored.steps_at).get(stored.steps_at, ())

    def whole(self, stored: StoredResult, steps: Steps = ()) -> Result:
        """Give a result with these steps and its procedure.

        That of a C test is its whole source, too long to repeat in each of its iterations.
        """
        procedure = "" if stored.run.log else self.procedure(stored.result.procedure_hash)
        return replace(stored.result, procedure=procedure, steps=steps)

    def with_steps_on_demand(self, run: Run) -> Run:
        """Give a run its steps, one result's at a time, so that any run fits in memory."""
        query = (
            "SELECT coalesce(steps_of, position) FROM results WHERE run_id = ? ORDER BY position"
        )
        positions = (position for (position,) in self.sql.execute(query, (run.id,)).fetchall())

        @lru_cache(maxsize=1)
        def read(position: int) -> Steps:
            return self.steps(run.id, position).get(position, ())

        def linked(results: Sequence[Result]) -> tuple[Result, ...]:
            return tuple(replace(one, steps=_StoredSteps(read, next(positions))) for one in results)

        return replace(run, results=linked(run.results), setups=linked(run.setups))

    def result(self, run_id: int, position: int) -> Result:
        """Give one result with its steps."""
        (stored,) = self.results("run_id = ? AND position = ?", (run_id, position))
        return self.whole(stored, self.steps_of(stored))

    def bare_result(self, run_id: int, position: int) -> Result:
        """Give one result, without its steps."""
        (stored,) = self.results("run_id = ? AND position = ?", (run_id, position))
        return stored.result

    def _capability(self, run_id: int, position: int) -> Capability:
        return self.bare_result(run_id, position).capability

    def _procedure(self, digest: str) -> str:
        row = self.sql.execute("SELECT text FROM procedures WHERE hash = ?", (digest,)).fetchone()
        return row[0] if row else ""

    def _content(self, digest: str) -> bytes:
        row = self.sql.execute("SELECT data FROM contents WHERE hash = ?", (digest,)).fetchone()
        if row is None:
            raise StoreError(f"the store is damaged: its table of contents lacks {digest}")
        return Bytes(row[0])


class _StoredSteps(Sequence[StepRecord]):
    """The steps of one result, which are read when they are looked at."""

    __slots__ = ("_position", "_read")

    def __init__(self, read: Callable[[int], Steps], position: int) -> None:
        self._read, self._position = read, position

    def __len__(self) -> int:
        return len(self._read(self._position))

    def __getitem__(self, index: Any) -> Any:
        return self._read(self._position)[index]

    def __iter__(self) -> Iterator[StepRecord]:
        return iter(self._read(self._position))


class RowReader:
    """Puts results together from the rows of a journal, as the store would give them."""

    def __init__(self) -> None:
        self._contents: Contents = {}  # of the row that is being read
        self._as_result = Decoder(Result, self._content)
        self._as_step = Decoder(StepRecord, self._content)
        self._steps: defaultdict[int, dict[int, StepRow]] = defaultdict(dict)
        self._first_rows: dict[int, ResultRow] = {}  # of the results that are under way

    def add_step(self, row: StepRow) -> None:
        """Keep a step until its result has ended. It replaces any earlier state of that step."""
        self._steps[row.position][row.number] = row

    def result(self, row: ResultRow) -> Result:
        """Read a result, without its steps."""
        self._contents = row.contents
        result = self._as_result(row.record)
        if not result.has_ended:
            self._first_rows[row.position] = row
            return result
        first = self._first_rows.pop(row.position, row)
        _, claimed_at = first.claim or ("", None)
        return replace(result, procedure=first.procedure, started=result.started or claimed_at)

    def take_steps(self, position: int) -> Iterator[StepRecord]:
        """Let go of the steps of a result that has ended. They are read only if they are wanted."""
        return map(self._step, self._steps.pop(position, {}).values())

    def _step(self, row: StepRow) -> StepRecord:
        self._contents = row.contents
        step = self._as_step(row.record)
        return with_output(step, row.long_output) if row.long_output else step

    def _content(self, digest: str) -> bytes:
        return Bytes(self._contents[digest])
