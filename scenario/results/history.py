"""The latest runs, and one capability's latest results. Both come oldest first."""

import difflib
import sqlite3
from typing import NamedTuple

from scenario.results.record import Outcome, Result, Run
from scenario.results.store import Store, case_key, column, read_results, read_run
from scenario.results.verdict import OUTCOMES


class Summary(NamedTuple):
    run: Run  # without its results
    counts: dict[Outcome, int]


class Entry(NamedTuple):
    run: Run  # without its results
    result: Result  # without its steps
    changed_since: int | None = None  # the run before it on that target, if the hash differs
    difference: tuple[str, ...] = ()


def latest_runs(store: Store, limit: int) -> list[Summary]:
    summaries = []
    with store.database.transaction() as sql:
        for (run_id,) in sql.execute("SELECT id FROM runs ORDER BY id DESC LIMIT ?", (limit,)):
            query = "SELECT outcome, count(*) FROM results WHERE run_id = ? GROUP BY outcome"
            counts = dict.fromkeys(OUTCOMES, 0) | dict(sql.execute(query, (run_id,)))
            summaries.append(Summary(read_run(sql, run_id), counts))
    return summaries[::-1]


def capability_ids(store: Store) -> list[str]:
    with store.database.transaction() as sql:
        return [name for (name,) in sql.execute("SELECT id FROM test_cases")]


def latest_entries(store: Store, name: str, limit: int) -> list[Entry]:
    """The results in the last `limit` runs of the capability with this id or reference.

    Both are then sought, so that history follows a file that moved or changed its id.
    """
    keys = ("reference", "test_case_id")
    named = "SELECT reference, test_case_id FROM results WHERE {} = ? ORDER BY run_id DESC LIMIT 1"
    latest = "SELECT DISTINCT run_id FROM results WHERE {} = ? ORDER BY run_id DESC LIMIT ?"
    with store.database.transaction() as sql:
        rows = (sql.execute(named.format(key), (column(name),)).fetchone() for key in keys)
        if not (names := next(filter(None, rows), None)):
            return []
        runs = {
            run_id
            for key, value in zip(keys, names, strict=True)
            for (run_id,) in sql.execute(latest.format(key), (value, limit))
        }
        since = sorted(runs)[-limit:][0]
        # With the bound in each half, SQLite reads only the recent end of each index;
        # the + keeps it from walking the whole table for the sake of the order.
        condition = """(reference = ? AND run_id >= ?) OR (test_case_id = ? AND run_id >= ?)
            ORDER BY +run_id, position"""
        found = read_results(sql, condition, (names[0], since, names[1], since))
        return [_entry(sql, read_run(sql, run_id), result) for run_id, _, result in found]


def _entry(sql: sqlite3.Connection, run: Run, result: Result) -> Entry:
    """Projects differ in their data, so the same project's earlier result is the better match."""
    condition = """test_case_id = ? AND target = ? AND combination = ? AND run_id < ?
        AND procedure_hash != '' AND (? OR project = ?) ORDER BY run_id DESC LIMIT 1"""
    for any_project in (False, True) if result.procedure_hash else ():
        values = (*case_key(result), run.id, any_project, column(result.project))
        for run_id, _, earlier in read_results(sql, condition, values):
            if earlier.procedure_hash == result.procedure_hash:
                return Entry(run, result)
            old, new = earlier.procedure.splitlines(), result.procedure.splitlines()
            lines = tuple(difflib.unified_diff(old, new, lineterm=""))
            return Entry(run, result, run_id, lines[2:])  # less the two lines for file names
    return Entry(run, result)
