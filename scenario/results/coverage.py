"""Coverage as plain data, and the questions that it asks of the store."""

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Literal, NamedTuple, get_args

from scenario.results.record import Capability, Result, Run
from scenario.results.rows import case_key, column
from scenario.results.store import Store

# Where a matrix or projects give a cell several states, the earliest here stands for them all.
State = Literal["failed", "error", "stale", "never_run", "not_implemented", "no_variant", "passed"]
STATES: tuple[State, ...] = get_args(State)


class Cell(NamedTuple):
    state: State
    run: int | None = None  # the run that the state rests on
    note: str = ""  # of a pass: the markdown steps that it left out


class Row(NamedTuple):
    capability: Capability
    cells: Mapping[str, Cell]  # by target


class Coverage(NamedTuple):
    targets: tuple[str, ...]
    rows: tuple[Row, ...]


def state_counts(rows: Iterable[Row]) -> dict[State, int]:
    counts = Counter(cell.state for row in rows for cell in row.cells.values())
    return {state: counts[state] for state in ("passed", *STATES)}


def percent(rows: Iterable[Row]) -> int:
    """Rounded down, so that 100 means all."""
    counts = state_counts(rows)
    return 100 * counts["passed"] // max(sum(counts.values()), 1)


def last_attempt(store: Store, planned: Result, project: str) -> tuple[Run, Result] | None:
    """The latest result of that case that began on a bench, under that project."""
    # Combinations of masked values look alike, and then the worse one counts.
    condition = """attempted AND test_case_id = ? AND target = ? AND combination = ?
        AND project = ? ORDER BY run_id DESC, outcome = 'passed' LIMIT 1"""
    with store.reading() as reader:
        for stored in reader.results(condition, (*case_key(planned), column(project))):
            return stored.run, stored.result
    return None
