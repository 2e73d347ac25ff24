"""Records as the rows that hold them, ready to be written now or by way of the journal."""

import sqlite3
from collections.abc import Iterable
from json.encoder import encode_basestring_ascii as quoted

from msgspec import Struct
from msgspec.structs import replace

from scenario.results.encoding import LONG, Contents, encode
from scenario.results.record import Capability, Result, Run, StepRecord

_SHARED = Capability("", "")

# A result is an attempt if it is a case's and began on a bench, which a rejudge does not.
_ATTEMPTED = "{} AND (SELECT rejudges IS NULL FROM runs WHERE id = ?1)"
_CLAIM = """
    UPDATE results SET claimed_by = ?3, claimed_at = ?4 WHERE run_id = ?1 AND position = ?2
"""
_PUT_STEP = """
    INSERT OR REPLACE INTO steps (id, record, long_output)
    SELECT id << 32 | ?3, ?4, ?5 FROM results WHERE run_id = ?1 AND position = ?2
"""
_ADD_RESULT = f"""
    INSERT INTO results (run_id, position, outcome, procedure_hash, attempted, record, steps_of,
                         test_case_id, target, combination, reference, project, role)
    VALUES (?1, ?2, ?3, ?4, {_ATTEMPTED.format("?5")}, ?6, ?7, ?8, ?9, ?10, ?11, ?12, ?13)
"""
_PUT_RESULT = f"""
    UPDATE results
    SET outcome = ?3, procedure_hash = ?4, attempted = {_ATTEMPTED.format("?5")}, record = ?6
    WHERE run_id = ?1 AND position = ?2
"""
_PUT_TEST_CASE = """
    INSERT INTO test_cases (id, title, description, suite_id, priority, status)
    VALUES (:id, :title, :description, :suite, :priority, :status)
    ON CONFLICT (id) DO UPDATE SET
        title = :title, description = :description, suite_id = :suite, priority = :priority,
        status = :status, updated_at = CURRENT_TIMESTAMP
    WHERE (title, description, suite_id, priority, status)
        IS NOT (:title, :description, :suite, :priority, :status)
"""


class StepRow(Struct, array_like=True, tag="step"):
    """One step of a result. Writing it replaces any earlier state of that step."""

    position: int
    number: int
    record: str
    long_output: bytes | None
    contents: Contents

    @classmethod
    def of(cls, position: int, number: int, step: StepRecord) -> "StepRow":
        contents: Contents = {}
        output = None
        if step.reply and len(step.reply.output.data) > LONG:
            output, step = bytes(step.reply.output.data), with_output(step, b"")
        return cls(position, number, encode(step, contents), output, contents)

    def write(self, sql: sqlite3.Connection, run_id: int) -> None:
        sql.execute(_PUT_STEP, (run_id, self.position, self.number, self.record, self.long_output))
        _put_contents(sql, self.contents)


class ResultRow(Struct, array_like=True, tag="result"):
    """One result. With an `identity`, writing it makes the row; without, it updates it."""

    position: int
    outcome: str
    procedure_hash: str
    has_reached_bench: bool  # and is a case's. The store calls that `attempted`
    record: str
    procedure: str
    contents: Contents
    steps: list[StepRow]
    identity: tuple[str, ...] = ()
    steps_of: int | None = None
    claim: tuple[str, float] | None = None  # the bench that takes the case with this row, and when

    @classmethod
    def of(
        cls,
        position: int,
        result: Result,
        new: bool = False,
        steps_of: int | None = None,
    ) -> "ResultRow":
        """Make the row. With `steps_of`, the result there has its steps and its capability."""
        contents: Contents = {}
        steps: list[StepRow] = []
        identity: tuple[str, ...] = ()
        capability = result.capability if steps_of is None else _SHARED
        if steps_of is None and result.steps:
            steps = [StepRow.of(position, number, step) for number, step in enumerate(result.steps)]
        if new:
            names = column(result.capability.reference), column(result.project), result.role
            identity = case_key(result) + names
        return cls(
            position,
            result.outcome,
            result.procedure_hash,
            result.started is not None and result.role == "case",
            encode(replace(result, capability=capability, procedure="", steps=()), contents),
            column(result.procedure) if steps_of is None else "",
            contents,
            steps,
            identity,
            steps_of,
        )

    def write(self, sql: sqlite3.Connection, run_id: int) -> None:
        key = run_id, self.position
        state = (*key, self.outcome, self.procedure_hash, self.has_reached_bench, self.record)
        if self.identity:
            sql.execute(_ADD_RESULT, (*state, self.steps_of, *self.identity))
        else:
            sql.execute(_PUT_RESULT, state)
        if self.claim:
            sql.execute(_CLAIM, (*key, *self.claim))
        if self.procedure:
            procedure = (self.procedure_hash, self.procedure)
            sql.execute("INSERT OR IGNORE INTO procedures VALUES (?, ?)", procedure)
        _put_contents(sql, self.contents)
        for step in self.steps:
            step.write(sql, run_id)


def add_run(sql: sqlite3.Connection, run: Run, journal: int | None = None) -> int:
    """Write a run without its results, and give its number."""
    statement = "INSERT INTO runs (rejudges, journal, log_hash, record) VALUES (?, ?, ?, '')"
    run_id = sql.execute(statement, (run.rejudges, journal, run.log and run.log.hash)).lastrowid
    assert run_id is not None
    put_run(sql, replace(run, id=run_id))
    return run_id


def put_run(sql: sqlite3.Connection, run: Run) -> None:
    """Replace a run's own fields."""
    contents = Contents()
    own = replace(run, id=0, finished=None, interrupted=False, results=(), setups=())
    statement = "UPDATE runs SET record = ?, finished = ?, interrupted = ? WHERE id = ?"
    sql.execute(statement, (encode(own, contents), run.finished, run.interrupted, run.id))
    _put_contents(sql, contents)


def put_test_cases(sql: sqlite3.Connection, capabilities: Iterable[Capability]) -> None:
    """Write the latest wording of each capability."""
    for capability in {one.id: one for one in capabilities}.values():
        names = ("id", "title", "description", "priority", "status")
        row = {name: column(getattr(capability, name)) for name in names}
        suites = [column(suite) for suite in capability.suites]
        sql.execute(_PUT_TEST_CASE, {**row, "suite": suites[0] if suites else None})
        sql.execute("DELETE FROM test_case_suites WHERE test_case_id = ?", (row["id"],))
        links = ((row["id"], suite) for suite in suites)
        sql.executemany("INSERT OR IGNORE INTO test_case_suites VALUES (?, ?)", links)


def _put_contents(sql: sqlite3.Connection, contents: Contents) -> None:
    if contents:
        sql.executemany("INSERT OR IGNORE INTO contents VALUES (?, ?)", contents.items())


def with_output(step: StepRecord, data: bytes) -> StepRecord:
    assert step.reply is not None
    return replace(step, reply=replace(step.reply, output=replace(step.reply.output, data=data)))


def column(text: str) -> str:
    """Escape the lone surrogates that stand for undecodable bytes, since SQLite refuses them."""
    return text if text.isascii() else text.encode(errors="backslashreplace").decode()


def case_key(result: Result) -> tuple[str, str, str]:
    """Give the columns that make results of different runs the same case."""
    # As json.dumps spells it with sorted keys, in a third of the time.
    values = [f"{quoted(k)}: {quoted(v)}" for k, v in sorted(result.combination.items())]
    return column(result.capability.id), column(result.target), f"{{{', '.join(values)}}}"
