"""The past of runs and of one capability, oldest first."""

import difflib
from collections.abc import Iterable
from itertools import product
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from scenario.results.reading import Reader, StoredResult
from scenario.results.record import CANNOT_RUN_AGAIN, Outcome, Result, Run
from scenario.results.rows import case_key, column
from scenario.results.store import Store, open_store, store_path
from scenario.results.verdict import OUTCOMES, went_wrong

SAME_CASE = "test_case_id = ? AND target = ? AND combination = ?"


class Summary(NamedTuple):
    run: Run  # without its results, and with only the setups that did not pass
    counts: dict[Outcome, int]

    @property
    def outcomes(self) -> list[Outcome]:
        return [outcome for outcome, count in self.counts.items() if count]


class HistoryEntry(NamedTuple):
    run: Run  # without its results
    result: Result  # without its steps
    changed_since: int | None = None  # the run before it on that target, if the hash differs
    difference: tuple[str, ...] = ()


class OpenFailure(NamedTuple):
    """A case that failed or erred, and has not run since."""

    result: Result  # without its steps, and under the reference that its test has now
    benches: list[str]  # its own and its setups'
    run: Run  # in which it went wrong


def latest_runs(store: Store, limit: int) -> list[Summary]:
    with store.reading() as reader:
        ids = reader.sql.execute("SELECT id FROM runs ORDER BY id DESC LIMIT ?", (limit,))
        return [summary_of(reader, run_id) for (run_id,) in ids][::-1]


def summary_of(reader: Reader, run_id: int) -> Summary:
    query = "SELECT outcome, count(*) FROM results WHERE run_id = ? AND role = 'case' GROUP BY 1"
    counts = dict.fromkeys(OUTCOMES, 0) | dict(reader.sql.execute(query, (run_id,)))
    setups = reader.results("run_id = ? AND role != 'case' AND outcome != 'passed'", (run_id,))
    return Summary(replace(reader.run(run_id), setups=tuple(s.result for s in setups)), counts)


def capability_ids(store: Store) -> list[str]:
    with store.reading() as reader:
        return [name for (name,) in reader.sql.execute("SELECT id FROM test_cases")]


def latest_entries(store: Store, name: str, limit: int) -> list[HistoryEntry]:
    """Give the results in the last `limit` runs of the capability with this id or reference.

    Both are then sought, so that history follows a file that moved or changed its id.
    """
    keys = ("reference", "test_case_id")
    having = "FROM results WHERE {} = ? AND role = 'case' ORDER BY run_id DESC LIMIT ?"
    with store.reading() as reader:
        named = f"SELECT reference, test_case_id {having}"
        rows = (reader.sql.execute(named.format(k), (column(name), 1)).fetchone() for k in keys)
        if not (names := next(filter(None, rows), None)):
            return []
        latest = f"SELECT DISTINCT run_id {having}"
        runs = {
            run_id
            for key, value in zip(keys, names, strict=True)
            for (run_id,) in reader.sql.execute(latest.format(key), (value, limit))
        }
        since = sorted(runs)[-limit:][0]
        # With the bound in each half, SQLite reads only the recent end of each index;
        # the + keeps it from walking the whole table for the sake of the order.
        condition = """((reference = ? AND run_id >= ?) OR (test_case_id = ? AND run_id >= ?))
            AND role = 'case' ORDER BY +run_id, position"""
        found = reader.results(condition, (names[0], since, names[1], since))
        differences: dict[tuple[str, str], tuple[str, ...]] = {}
        return [_entry(reader, stored, differences) for stored in found]


def _entry(
    reader: Reader, stored: StoredResult, differences: dict[tuple[str, str], tuple[str, ...]]
) -> HistoryEntry:
    """Hold a result against the one before it, and give it the name that its test has now."""
    query = """SELECT test_case_id, target, combination, reference FROM results
        WHERE run_id = ? AND position = ?"""
    run, result = stored.run, reader.whole(stored)
    *key, reference = reader.sql.execute(query, (run.id, stored.position)).fetchone()
    if reference != column(result.capability.reference):
        moved = replace(result.capability, id=key[0], reference=reference)
        result = replace(result, capability=moved)
    if not result.procedure_hash:
        return HistoryEntry(run, result)
    earlier = f"""SELECT run_id, procedure_hash FROM results JOIN runs ON runs.id = run_id
        WHERE {SAME_CASE} AND run_id < ? AND procedure_hash != '' AND (? OR project = ?)
        AND (log_hash IS NULL) = ? ORDER BY run_id DESC LIMIT 1"""
    # Projects differ in their data, so the same project's earlier result is the better match.
    for any_project in (False, True):
        values = (*key, run.id, any_project, column(result.project), run.log is None)
        for run_id, old_hash in reader.sql.execute(earlier, values):
            if old_hash == result.procedure_hash:
                return HistoryEntry(run, result)
            if (hashes := (old_hash, result.procedure_hash)) not in differences:
                old, new = (reader.procedure(digest).splitlines() for digest in hashes)
                lines = tuple(difflib.unified_diff(old, new, lineterm=""))
                differences[hashes] = lines[2:]  # less the two lines for file names
            return HistoryEntry(run, result, run_id, differences[hashes])
    return HistoryEntry(run, result)


def last_durations(store: Store, planned: Iterable[Result]) -> list[float]:
    """Give the milliseconds that each of these cases took in its last attempt, or 0."""
    condition = f"{SAME_CASE} AND attempted ORDER BY run_id DESC LIMIT 1"
    with store.reading() as reader:
        lasts = (reader.results(condition, case_key(result)) for result in planned)
        return [sum(stored.result.elapsed_ms for stored in last) for last in lasts]


def open_failures(store: Store) -> list[OpenFailure]:
    """List the cases that failed or erred on a bench and have not run since, the latest first.

    A failure under a project is settled only under that project, and one under none by any run.
    A skip settles it only if the case began, or if `run --failed` has said that it cannot.
    A pass settles nothing if `--param` replaced one of the test's own values.
    """
    query = """
        SELECT run_id, position, reference, lower(target), combination, project, outcome
        FROM results JOIN runs ON runs.id = run_id
        WHERE role = 'case' AND rejudges IS NULL AND log_hash IS NULL
            AND (outcome != 'skipped' OR attempted
                OR json_extract(results.record, '$.reason') LIKE ?)
            AND (outcome != 'passed'
                OR coalesce(json_array_length(results.record, '$.overridden'), 0) = 0)
        ORDER BY run_id DESC, position
    """
    last_ran: dict[tuple[str, ...], int] = {}  # the number of the run, for each case
    failures: dict[tuple[str, ...], OpenFailure] = {}
    with store.reading() as reader:
        rows = reader.sql.execute(query, (f"{CANNOT_RUN_AGAIN}%",))
        for run_id, position, reference, target, combination, project, outcome in rows:
            case = reference, target, combination, project
            # A test that could not be read had no combination, so any of its cases settles that.
            for settled in product([reference], [target], (combination, "{}"), (project, "")):
                last_ran.setdefault(settled, run_id)
            if last_ran[case] == run_id and went_wrong(outcome):
                result = reader.bare_result(run_id, position)
                setups = [reader.bare_result(run_id, at) for at in result.setups]
                benches = [one.bench for one in (result, *setups)]
                moved = replace(result.capability, reference=reference)
                run = reader.run(run_id)
                failures[case] = OpenFailure(replace(result, capability=moved), benches, run)
    return list(failures.values())


def move_history(root: Path, old: str, new: str, db: Path | None = None) -> None:
    """File the results of the test whose reference was `old` under `new`, in one transaction.

    An id that was only the reference follows too. Reports of past runs keep the old name.
    """
    if not store_path(root, db).exists():
        return
    with open_store(root, db) as store, store.database.transaction(writes=True) as sql:
        for statement in (
            "UPDATE results SET reference = :new WHERE reference = :old AND role = 'case'",
            "UPDATE results SET test_case_id = :new WHERE test_case_id = :old AND role = 'case'",
            "UPDATE OR REPLACE test_cases SET id = :new WHERE id = :old",
            "UPDATE OR REPLACE test_case_suites SET test_case_id = :new WHERE test_case_id = :old",
        ):
            sql.execute(statement, {"old": column(old), "new": column(new)})
