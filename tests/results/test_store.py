import os
import random
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from msgspec.structs import replace

from scenario.core.findings import WrongCall
from scenario.results import database
from scenario.results.database import StoreError
from scenario.results.record import RecordedBytes, ReplyRecord, Result
from scenario.results.rows import ResultRow
from scenario.results.store import open_store, store_path
from scenario.results.verdict import exit_status
from tests.support import records as samples


@pytest.fixture
def store(tmp_path):
    with open_store(tmp_path) as opened:
        yield opened


def query(root, statement):
    with closing(sqlite3.connect(store_path(root), isolation_level=None)) as sql:
        return sql.execute(statement).fetchall()


def planned(count):
    return samples.run(*(Result(samples.result(f"c{n}").capability) for n in range(count)))


@pytest.mark.parametrize("run", [samples.mixed_run(), samples.hostile_run(), samples.run()])
def test_a_run_comes_back_as_it_was_recorded(store, run):
    samples.record(store, run)
    assert replace(store.read(), finished=run.finished) == run


@pytest.mark.parametrize("seed", range(10))
def test_any_reply_comes_back_byte_for_byte(store, seed):
    chance = random.Random(seed)

    def recorded():
        masked = ((1, chance.randrange(2, 9)),) * chance.randrange(2)
        return RecordedBytes(
            chance.randbytes(chance.choice([0, 9, 9999])), masked, chance.random() < 0.5
        )

    replies = (
        ReplyRecord(
            recorded(), chance.random(), recorded(), chance.choice([None, 0, -9]), recorded()
        )
        for _ in range(20)
    )
    steps = tuple(samples.step(reply=reply) for reply in replies)
    samples.record(store, samples.run(samples.result(steps=steps)))
    assert store.read().results[0].steps == steps


def claim(store, run_id, bench):
    row = ResultRow.of(0, planned(1).results[0])
    row.claim = bench, 5.0
    store.journals[run_id].append(row)


def test_a_plan_reads_as_errors_with_the_steps_so_far(store):
    run_id = store.begin(planned(2))
    claim(store, run_id, "rig2")
    samples.put_step(store, run_id, 0, 0, samples.step())
    begun, waiting = store.read().results
    assert (begun.outcome, begun.reason, begun.bench) == ("error", "never finished", "rig2")
    assert begun.steps == (samples.step(),)
    assert (waiting.outcome, waiting.started, waiting.steps) == ("error", None, ())


def test_a_step_is_replaced_and_a_result_adds_only_the_rest(store):
    run_id = store.begin(planned(1))
    steps = (samples.step(1, "failed"), samples.step(2, "not_run"))
    samples.put_step(store, run_id, 0, 0, samples.step(1))
    samples.put_step(store, run_id, 0, 0, steps[0])
    samples.put_result(store, run_id, 0, samples.result("c0", "failed", steps=steps))
    assert store.read().results[0].steps == steps


@pytest.mark.parametrize(
    ("outcomes", "fields", "status"),
    [
        (["passed", "skipped"], {}, 0),
        (["passed", "error", "failed"], {}, 1),
        (["passed", "error"], {}, 2),
        (["skipped"], {}, 2),
        ([], {}, 2),
        (["passed"], {"finished": None}, 2),
        (["passed"], {"interrupted": True}, 130),
    ],
)
def test_exit_status(outcomes, fields, status):
    results = (samples.result(outcome=outcome) for outcome in outcomes)
    assert exit_status(samples.run(*results, **fields)) == status


def test_a_claim_outlasts_its_result(store):
    run_id = store.begin(planned(1))
    claim(store, run_id, "a")
    samples.put_result(store, run_id, 0, samples.result("c0"))
    with store.reading() as reader:
        assert reader.sql.execute("SELECT claimed_by, claimed_at FROM results").fetchall() == [
            ("a", 5)
        ]


def test_threads_share_one_store(store):
    with ThreadPoolExecutor(4) as pool:
        runs = list(pool.map(lambda _: samples.record(store, samples.mixed_run()), range(8)))
    assert [store.read(run).results for run in runs] == [samples.mixed_run().results] * 8


def test_processes_that_make_the_store_at_once_all_record(tmp_path, pytestconfig):
    script = """if True:
        import sys, pathlib
        from scenario.results.store import open_store
        from tests.support import records as samples
        print(flush=True); sys.stdin.read()
        with open_store(pathlib.Path(sys.argv[1])) as store:
            samples.record(store, samples.mixed_run())"""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "cwd": pytestconfig.rootpath}
    writers = [subprocess.Popen([sys.executable, "-c", script, tmp_path], **pipes) for _ in "abcd"]
    for writer in writers:
        with writer.stdout:
            writer.stdout.readline()
    for writer in writers:
        writer.stdin.close()
    assert [writer.wait() for writer in writers] == [0] * 4
    with open_store(tmp_path) as store:
        assert [store.read(n).results for n in (1, 2, 3, 4)] == [samples.mixed_run().results] * 4


def test_test_cases_hold_the_latest_wording_and_results_the_old(tmp_path, store):
    first = samples.result()
    reworded = replace(first, capability=replace(first.capability, title="New", suites=("x", "y")))
    samples.record(store, samples.run(first))
    query(tmp_path, "UPDATE test_cases SET created_at = '2001', updated_at = '2001'")
    samples.record(store, samples.run(first))
    assert query(tmp_path, "SELECT updated_at FROM test_cases") == [("2001",)]
    samples.record(store, samples.run(reworded))
    columns = "id, title, suite_id, priority, status, created_at, updated_at != '2001'"
    assert query(tmp_path, f"SELECT {columns} FROM test_cases") == [
        ("tc.open", "New", "x", "medium", "active", "2001", True)
    ]
    assert query(tmp_path, "SELECT suite_id FROM test_case_suites") == [("x",), ("y",)]
    assert store.read(1).results[0].capability.title == "Can open"


def test_a_full_disk_is_named_and_loses_nothing(tmp_path, store):
    samples.record(store, samples.mixed_run())
    with store.database.transaction() as sql:
        sql.execute("PRAGMA max_page_count = 1")  # SQLite then fails as it does on a full disk
    big = samples.result(steps=(samples.step(data=bytes(100_000)),))
    with pytest.raises(StoreError, match=r"results\.db: database or disk is full"):
        samples.record(store, samples.run(big))
    with open_store(tmp_path) as later:
        assert later.read(1).results == samples.mixed_run().results
        assert later.read().results == (big,)
        assert later.read().finished is None


@pytest.mark.parametrize(
    ("statement", "message"),
    [("PRAGMA user_version = 99", "newer version"), ("PRAGMA application_id = 7", "another")],
)
def test_a_database_that_is_not_ours_to_change_is_left_alone(tmp_path, statement, message):
    with open_store(tmp_path) as store:
        samples.record(store, samples.mixed_run())
    query(tmp_path, statement)
    before = store_path(tmp_path).read_bytes()
    with pytest.raises(StoreError, match=message), open_store(tmp_path):
        pass
    assert store_path(tmp_path).read_bytes() == before


def test_a_value_of_another_type_in_place_of_a_text_costs_no_result(store):
    step = samples.step(captured={"N": 1.5}, step=(7,))
    step = replace(step, expectations=(replace(step.expectations[0], actual=3, unit=None),))
    samples.record(store, samples.run(samples.result(reason=None, steps=(step,))))
    (result,) = store.read().results
    (step,), (judged,) = result.steps, result.steps[0].expectations
    assert (result.reason, step.captured, step.step) == ("", {"N": "1.5"}, ("7",))
    assert (judged.actual, judged.unit) == ("3", "")


def test_a_record_with_an_unknown_field_is_refused(tmp_path, store):
    samples.record(store, samples.mixed_run())
    query(tmp_path, "UPDATE steps SET record = json_set(record, '$.novelty', 1)")
    with pytest.raises(StoreError, match="newer version"):
        store.read()


def test_a_file_that_is_no_database_is_left_alone(tmp_path):
    (notes := tmp_path / "notes.txt").write_text("precious\n" * 100)
    with pytest.raises(StoreError, match="not a database"), open_store(tmp_path, notes):
        pass
    assert notes.read_text() == "precious\n" * 100


def test_a_migration_applies_whole_or_not_at_all(tmp_path, monkeypatch):
    with open_store(tmp_path) as store:
        samples.record(store, samples.mixed_run())
    migration = tmp_path / "next.sql"
    monkeypatch.setattr(database, "MIGRATIONS", [*database.MIGRATIONS, migration])

    migration.write_text("DELETE FROM steps;\nNONSENSE;\n")
    with pytest.raises(StoreError, match="syntax error"), open_store(tmp_path):
        pass
    migration.write_text("ALTER TABLE runs ADD COLUMN note;\n")
    for _ in range(2):
        with open_store(tmp_path) as store:
            assert store.read().results == samples.mixed_run().results
    assert query(tmp_path, "SELECT note FROM runs") == [(None,)]


def test_a_store_in_a_read_only_folder_can_be_read(tmp_path, monkeypatch):
    with open_store(tmp_path) as store:
        samples.record(store, samples.mixed_run())
    monkeypatch.setattr(os, "access", lambda *_: False)  # permissions do not bind root
    with open_store(tmp_path) as store:
        assert store.read().results == samples.mixed_run().results
        assert not list(tmp_path.rglob("*-wal"))
        with pytest.raises(StoreError, match="readonly"):
            store.begin(planned(1))


def test_any_file_name_will_do(tmp_path):
    path = tmp_path / "new folder" / "é?mode=memory#%41.db"
    with open_store(tmp_path, path) as store:
        samples.record(store, samples.mixed_run())
    assert list(path.parent.iterdir()) == [path]


def test_reading_makes_no_store(tmp_path):
    with pytest.raises(WrongCall, match="no results"), open_store(tmp_path, create=False):
        pass
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("number", [0, -1, 2, 10**30])
def test_an_unknown_run_names_the_last(store, number):
    samples.record(store, samples.mixed_run())
    with pytest.raises(WrongCall, match=f"no run {number}; the last is 1"):
        store.read(number)
