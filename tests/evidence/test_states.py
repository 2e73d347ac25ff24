"""What coverage makes of repetitions, known failures, skips and overridden values."""

import pytest
from msgspec.structs import replace

from scenario.evidence.coverage import coverage
from scenario.results.store import open_store
from scenario.results.verdict import exit_status
from scenario.run.plan.plan import RunRequest
from scenario.suite.root import open_suite
from tests.support import records as samples

CASE = "id: a\ntitle: A\nvariants: [{steps: [{command: get_system_info}]}]\n"


@pytest.fixture
def cell_after(tree, cli):
    """Gives the one cell after runs like a real one, whose results have these fields."""
    root = tree({"scenario.toml": "", "a.yaml": CASE})
    assert cli("run", "--db", "real.db").exit_code == 0
    with open_store(root, root / "real.db") as store:
        (real,) = store.read().results

    def ask(*runs):
        with open_store(root) as store:
            for results in runs:
                samples.record(store, samples.run(*(replace(real, **one) for one in results)))
        (row,) = coverage(open_suite(root), RunRequest()).rows
        return row.cells["*"]

    return ask


PASS = {}
FAIL = {"outcome": "failed", "reason": "it broke"}
KNOWN = {"outcome": "known", "reason": "it broke", "known": "BUG-1"}
OVERRIDDEN = {"overridden": ("WANT",)}


@pytest.mark.parametrize(
    ("runs", "state", "run", "reason"),
    [
        ([[PASS, PASS]], "passed", 1, ""),
        ([[PASS, FAIL, PASS]], "flaky", 1, "it passed 2 of 3 times: it broke"),
        ([[PASS], [FAIL, FAIL]], "failed", 2, "it broke"),
        ([[PASS, FAIL], [PASS]], "passed", 2, ""),
        ([[PASS, {"outcome": "error", "reason": "lost"}]], "error", 1, "lost"),
        ([[PASS], [KNOWN]], "known", 2, "BUG-1: it broke"),
        ([[{"outcome": "skipped", "reason": "no card"}]], "skipped", 1, "no card"),
        ([[OVERRIDDEN]], "never_run", None, "run 1 does not count: --param replaced"),
        ([[FAIL], [OVERRIDDEN]], "failed", 1, "it broke; run 2 does not count"),
        ([[PASS], [FAIL | OVERRIDDEN]], "passed", 1, ""),
        ([[{"procedure_hash": "0"}]], "stale", 1, "the procedure or its values have changed"),
    ],
)
def test_the_state_of_a_cell_and_why(cell_after, runs, state, run, reason):
    cell = cell_after(*runs)
    assert (cell.state, cell.run) == (state, run)
    assert cell.reason.startswith(reason)


def test_a_cell_leads_to_the_result_that_decided_it(cell_after):
    (evidence,) = cell_after([PASS], [PASS, PASS, FAIL]).evidence
    assert (evidence.run, evidence.position) == (2, 2)


@pytest.mark.parametrize(
    ("outcomes", "status"), [(["known"], 0), (["known", "passed"], 0), (["known", "error"], 2)]
)
def test_a_known_failure_does_not_fail_a_run(outcomes, status):
    assert exit_status(samples.run(*(samples.result(outcome=one) for one in outcomes))) == status
