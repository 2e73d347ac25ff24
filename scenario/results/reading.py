"""Rows back to records."""

import sqlite3
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from scenario.core.findings import WrongCall
from scenario.results.database import StoreError, Values
from scenario.results.encoding import Decoder
from scenario.results.record import Bytes, Capability, Result, Run, StepRecord
from scenario.results.rows import with_output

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
        return self._as_run(row[0])._replace(id=run_id, finished=row[1], interrupted=bool(row[2]))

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
            result = result._replace(
                capability=capability,
                bench=result.bench or bench or "",
                started=result.started or claimed_at,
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
        return stored.result._replace(procedure=procedure, steps=steps)

    def result(self, run_id: int, position: int) -> Result:
        """Give one result with its steps."""
        (stored,) = self.results("run_id = ? AND position = ?", (run_id, position))
        return self.whole(stored, self.steps_of(stored))

    def _capability(self, run_id: int, position: int) -> Capability:
        (stored,) = self.results("run_id = ? AND position = ?", (run_id, position))
        return stored.result.capability

    def _procedure(self, digest: str) -> str:
        row = self.sql.execute("SELECT text FROM procedures WHERE hash = ?", (digest,)).fetchone()
        return row[0] if row else ""

    def _content(self, digest: str) -> bytes:
        row = self.sql.execute("SELECT data FROM contents WHERE hash = ?", (digest,)).fetchone()
        if row is None:
            raise StoreError(f"the store is damaged: its table of contents lacks {digest}")
        return Bytes(row[0])
