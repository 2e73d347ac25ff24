"""Storing a run that has already happened, of any size, whole or not at all."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from tempfile import TemporaryFile
from typing import IO

import msgspec
from msgspec.structs import replace

from scenario.results.reading import Reader, Steps
from scenario.results.record import Capability, Result, Run
from scenario.results.rows import ResultRow, add_run, column, put_run, put_test_cases
from scenario.results.store import Store

_BATCH = 200  # results
_REMEMBERED = 200  # different tuples of steps


class Intake:
    """Gathers results in a file, so that memory stays flat and other runs wait only at the end.

    Results of a test that come with the very same tuple of steps share its rows. A result's own
    fields may hold no bytes.
    """

    def __init__(self, store: Store, spool: IO[bytes]) -> None:
        self._store, self._spool = store, spool
        self._count = 0
        self._sizes: list[int] = []  # of the batches in the file
        self._batch: list[ResultRow] = []
        self._capabilities: dict[str, Capability] = {}
        self._procedures: set[str] = set()
        self._steps: dict[tuple[str, int], tuple[Steps, int]] = {}  # with their first position

    def add(self, result: Result) -> None:
        self._capabilities[result.capability.id] = result.capability
        if len(self._steps) > _REMEMBERED:
            self._steps.clear()
        _, first = self._steps.get(key := (result.capability.id, id(result.steps)), ((), None))
        if first is None:
            self._steps[key] = result.steps, self._count
        row = ResultRow.of(self._count, result, new=True, steps_of=first)
        if result.procedure_hash in self._procedures:
            row.procedure = ""
        self._procedures.add(result.procedure_hash)
        self._batch.append(row)
        self._count += 1
        if len(self._batch) == _BATCH:
            self._put_by()

    def commit(self, run: Run) -> tuple[int, bool]:
        """Give the run's number, and whether it is new. A log that is there already stays."""
        assert run.log is not None
        self._put_by()
        with self._store.database.transaction(writes=True) as sql:
            for (run_id,) in sql.execute("SELECT id FROM runs WHERE log_hash = ?", [run.log.hash]):
                return run_id, False
            sql.execute("PRAGMA cache_size = -32000")  # KiB, for the indexes
            run_id = add_run(sql, run)
            put_test_cases(sql, self._capabilities.values())
            self._spool.seek(0)
            for size in self._sizes:
                for row in msgspec.msgpack.decode(self._spool.read(size), type=list[ResultRow]):
                    row.write(sql, run_id)
        return run_id, True

    def _put_by(self) -> None:
        with self._store.database.explaining():
            self._sizes.append(self._spool.write(msgspec.msgpack.encode(self._batch)))
        self._batch = []


@contextmanager
def open_intake(store: Store) -> Iterator[Intake]:
    with store.database.explaining():  # beside the store, since the system's folder may be memory
        spool = TemporaryFile(dir=store.database.path.parent, buffering=2**16)  # noqa: SIM115
    with spool:
        yield Intake(store, spool)


def relabel(
    store: Store, run_id: int, target: str, project: str, labels: Mapping[str, str]
) -> None:
    """Correct what an ingested run tested. What is given empty stays as it is."""
    with store.database.transaction(writes=True) as sql:
        reader = Reader(sql)
        run = reader.run(run_id)
        assert run.log is not None
        log = replace(run.log, target=target or run.log.target)
        run = replace(run, log=log, labels={**run.labels, **labels})
        put_run(sql, replace(run, project=project or run.project))
        for name, value in {"target": target, "project": project}.items():
            if value:
                sql.execute(
                    f"UPDATE results SET {name} = ?1, record = json_set(record, '$.{name}', ?1)"
                    f" WHERE run_id = ?2 AND {name} != ?1",
                    (column(value), run_id),
                )
