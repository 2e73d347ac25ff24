"""Steps on their way from a run's journal into the store."""

import gzip
import os
import random
import sqlite3
import sys
from contextlib import closing
from itertools import pairwise
from pathlib import Path, PureWindowsPath

import pytest
from msgspec.structs import replace

from scenario.results.database import StoreError, file_uri
from scenario.results.history import last_durations, latest_entries, latest_runs, move_history
from scenario.results.record import Attachment, Result
from scenario.results.store import open_store, store_path
from scenario.results.verdict import verdict
from tests.support import records as samples

PLAN = samples.run(*(Result(samples.result(name).capability) for name in "abcd"))
STEPS = tuple(samples.step(number) for number in range(1, 6))
forks = pytest.mark.skipif(sys.platform == "win32", reason="it forks")


def journals(root):
    return list(root.rglob("*.journal"))


def count(root, table):
    with closing(sqlite3.connect(store_path(root))) as sql:
        return sql.execute(f"SELECT count(*) FROM {table}").fetchone()[0]


def steps_seen(root, position=0):
    with open_store(root) as store:
        return store.read().results[position].steps


def in_a_child(work):
    """Does the work in a process that then dies without closing anything."""
    if (child := os.fork()) == 0:
        try:
            work()
        finally:
            os._exit(0)
    return child


def crash(root):
    def work():
        with open_store(root) as store:
            run_id = store.begin(PLAN)
            for number, step in enumerate(STEPS):
                samples.put_step(store, run_id, 0, number, step)
            os._exit(0)

    os.waitpid(in_a_child(work), 0)
    return journals(root)[0]


def test_a_live_run_is_seen_and_keeps_its_journal(tmp_path):
    with open_store(tmp_path) as store:
        run_id = store.begin(PLAN)
        for number, step in enumerate(STEPS):
            samples.put_step(store, run_id, 0, number, step)
            assert count(tmp_path, "steps") == number
            assert steps_seen(tmp_path) == STEPS[: number + 1]
            assert len(journals(tmp_path)) == 1
        store.end(run_id)
    assert (steps_seen(tmp_path), journals(tmp_path)) == (STEPS, [])


@pytest.mark.parametrize("seed", range(8))
def test_a_row_that_is_read_while_it_is_written_is_read_again_whole(tmp_path, seed):
    """Another process may fold the journal, or the controller follow it, between any two bytes."""
    with open_store(tmp_path, tmp_path / "other.db") as other:
        run_id = other.begin(PLAN)
        for number, step in enumerate(STEPS):
            samples.put_step(other, run_id, 0, number, step)
        data = journals(tmp_path)[0].read_bytes()
        other.end(run_id)
    cuts = sorted(random.Random(seed).sample(range(len(data)), 12))
    with open_store(tmp_path) as store:
        journal, followed = store.journals.get(store.begin(PLAN)), []
        for start, stop in pairwise([0, *cuts, len(data)]):
            with journals(tmp_path)[0].open("ab") as file:
                file.write(data[start:stop])
            followed += [row.number for row in journal.new_rows()]
            assert steps_seen(tmp_path) == STEPS[: len(followed)]
    assert (followed, steps_seen(tmp_path)) == (list(range(len(STEPS))), STEPS)


@forks
def test_the_next_opening_folds_and_removes_a_dead_run_s_journal(tmp_path):
    crash(tmp_path)
    assert count(tmp_path, "steps") == 0
    assert (steps_seen(tmp_path), journals(tmp_path)) == (STEPS, [])


@forks
@pytest.mark.parametrize("seed", range(8))
def test_a_half_written_row_costs_no_other(tmp_path, seed):
    journal = crash(tmp_path)
    *before, torn, after = (b"\n%b\n" % line for line in journal.read_bytes().splitlines()[1::2])
    torn = torn[: random.Random(seed).randrange(len(torn) - 1)]
    journal.write_bytes(b"".join([*before, torn, after, torn]))
    assert steps_seen(tmp_path) == (*STEPS[:3], STEPS[4])


@forks
def test_forked_processes_append_side_by_side(tmp_path):
    steps = tuple(samples.step(n, data=bytes([n]) * 100 * n) for n in range(100))
    with open_store(tmp_path) as store:
        run_id = store.begin(PLAN)

        def work(position):
            return lambda: [
                samples.put_step(store, run_id, position, *entry) for entry in enumerate(steps)
            ]

        for child in [in_a_child(work(position)) for position in range(4)]:
            store.read()
            os.waitpid(child, 0)
        assert [result.steps for result in store.read().results] == [steps] * 4


@forks
def test_a_deleted_store_s_journal_does_not_enter_the_next(tmp_path):
    crash(tmp_path)
    for path in store_path(tmp_path).parent.glob("results.db*"):
        if path.suffix != ".journal":
            path.unlink()
    with open_store(tmp_path) as store:
        store.begin(PLAN)
    assert steps_seen(tmp_path) == ()


@forks
def test_a_journal_in_a_read_only_folder_is_read_and_kept(tmp_path, monkeypatch):
    journal = crash(tmp_path)
    assert count(tmp_path, "steps") == 0  # and closing takes SQLite's own log in
    monkeypatch.setattr(os, "access", lambda *_: False)  # permissions do not bind root
    assert (steps_seen(tmp_path), journals(tmp_path)) == (STEPS, [journal])


def test_a_store_of_format_1_in_a_read_only_folder_is_read_as_it_lies(tmp_path, monkeypatch):
    old = gzip.decompress(Path(__file__).with_name("stores").joinpath("1.db.gz").read_bytes())
    (path := tmp_path / "old.db").write_bytes(old)
    monkeypatch.setattr(os, "access", lambda *_: False)
    with open_store(tmp_path, path) as store:
        assert any(result.steps for result in store.read(1).results)
        with pytest.raises(StoreError, match="readonly"):
            store.begin(PLAN)
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [old]


def test_an_attachment_is_stored_once_by_content(tmp_path):
    image = random.Random(0).randbytes(5000)
    files = (Attachment("a.bin", image), Attachment("b.bin", image), Attachment("c", b"#1"))
    run = samples.run(samples.result(steps=(samples.step(attachments=files),) * 2))
    with open_store(tmp_path) as store:
        for _ in range(2):
            samples.record(store, run)
        samples.record(store, store.read())  # as a rejudge stores what it has read
        assert store.read().results == run.results
    assert count(tmp_path, "contents") == 1


@pytest.mark.parametrize(
    ("role", "expected"), [("setup", "passed"), ("teardown", "error"), ("between", "error")]
)
def test_a_package_s_own_results_are_no_cases(tmp_path, role, expected):
    own = samples.result(outcome="error", role=role, elapsed_ms=99)
    with open_store(tmp_path) as store:
        run_id = store.begin(samples.run(samples.result()))
        samples.put_result(store, run_id, 1, own, new=True)
        store.end(run_id)
        run, (summary,) = store.read(), latest_runs(store, 9)
        assert (run.results, run.setups, verdict(run)) == ((samples.result(),), (own,), expected)
        assert (summary.counts["error"], len(summary.run.setups)) == (0, 1)
        assert len(latest_entries(store, "tc.open", 9)) == 1
        assert last_durations(store, [samples.result(), samples.result("new")]) == [12.5, 0]


def test_a_fault_outside_any_case_makes_the_run_an_error(tmp_path):
    with open_store(tmp_path) as store:
        store.add_fault(samples.record(store, samples.run(samples.result())), "it smoked")
        assert (store.read().faults, verdict(store.read())) == (("it smoked",), "error")


@pytest.mark.parametrize(("old_id", "new_id"), [("keys/open", "doors/open"), ("tc.1", "tc.1")])
def test_history_follows_a_moved_test(tmp_path, old_id, new_id):
    result = samples.result()
    with open_store(tmp_path) as store:
        named = replace(result, capability=replace(result.capability, id=old_id))
        samples.record(store, samples.run(named))
        move_history(tmp_path, "keys/open", "doors/open")
        (entry,) = latest_entries(store, "doors/open", 9)
        assert entry.result.capability.id == new_id
        assert not latest_entries(store, "keys/open", 9)
        assert store.read().results == (named,)


def test_history_does_the_same_work_for_each_combination(tmp_path):
    def instructions(size):
        results = (samples.result(combination={"N": str(n)}, steps=()) for n in range(size))
        run, ticks = samples.run(*results), []
        with open_store(tmp_path, tmp_path / f"{size}.db") as store:
            for _ in range(2):
                store.end(store.begin(run))
            with store.database.transaction() as sql:
                sql.set_progress_handler(lambda: ticks.append(1), 100)
            assert len(latest_entries(store, "tc.open", 9)) == 2 * size
        return len(ticks)

    assert instructions(500) < 12 * instructions(50)


def test_an_old_sqlite_is_named(tree, cli, monkeypatch):
    root = tree({"a.yaml": "id: a\ntitle: A\nvariants: [{steps: [{command: get_system_info}]}]"})
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 26, 0))
    monkeypatch.setattr(sqlite3, "sqlite_version", "3.26.0")
    answer = cli("run")
    assert answer.exit_code == 2
    assert "needs SQLite 3.31 or later, and this Python has 3.26.0" in answer.stderr
    assert not store_path(root).exists()


@pytest.mark.parametrize(
    ("path", "uri"),
    [(r"\\lab\share\a b.db", "file:////lab/share/a%20b.db"), (r"D:\r.db", "file:///D:/r.db")],
)
def test_a_windows_path_has_no_host_for_sqlite(path, uri):
    assert file_uri(PureWindowsPath(path)) == uri


def test_reading_a_write_protected_store_makes_no_file_beside_it(tmp_path, monkeypatch):
    """SQLite would give its log the store's mode, and a later run could not write to that."""
    with open_store(tmp_path) as store:
        samples.record(store, samples.run(samples.result()))
    path = store_path(tmp_path)
    monkeypatch.setattr(os, "access", lambda asked, _: asked != path)
    with open_store(tmp_path) as store:
        assert store.read().results
        assert list(path.parent.glob("results.db*")) == [path]
