"""Coverage as text and JSON, by capability or by requirement.

Each writer is also handed a way to read results, of which only the page makes use.
"""

from collections.abc import Callable, Iterator, Sequence

from scenario.reports import wording
from scenario.reports.run_json import iso_time, json_text
from scenario.results.coverage import (
    STATES,
    Cell,
    Coverage,
    CoverageRow,
    State,
    by_requirement,
    percent,
    state_counts,
)
from scenario.results.record import Result, Run

ResultReader = Callable[[int, int], tuple[Run, Result]]  # by the run, and the position in it


def summary(coverage: Coverage) -> str:
    counts = state_counts(coverage.rows)
    return wording.counts_line({wording.spaced(state): n for state, n in counts.items()})


def worst_state(tests: Sequence[CoverageRow]) -> State:
    """The worst state of some tests. A requirement is verified if that of its tests is `passed`."""
    states = (cell.state for row in tests for cell in row.cells.values())
    return min(states, key=STATES.index, default="not_implemented")


def traced_rows(coverage: Coverage) -> tuple[CoverageRow, ...]:
    """The rows of the tests that name one of the requirements in question."""
    asked = {id(row) for rows in by_requirement(coverage).values() for row in rows}
    return tuple(row for row in coverage.rows if id(row) in asked)


def blamed_project(cell: Cell) -> str:
    """Which project a cell's state comes from, where others passed."""
    worst = cell.evidence[0].project
    passed = {one.project for one in cell.evidence if one.state == "passed"}
    blamed = {one.project for one in cell.evidence if one.state != "passed"}
    if cell.state == "passed" or passed <= blamed or (cell.iterations and not cell.run):
        return ""
    return f"under {worst}" if worst else "with no project"


def unreached(row: CoverageRow) -> str:
    """Name the steps of a C test that TE never logged, if there are any."""
    return "no iteration reached: " + "; ".join(row.unreached) if row.unreached else ""


def how_much_ran(cell: Cell) -> str:
    """Count the iterations of a C test, as in "1 of 3 iterations"."""
    if not cell.iterations:
        return ""
    ran, total = cell.iterations
    if total is None:
        return wording.counted(ran, "iteration") if ran else ""
    return f"{ran:,} of {wording.counted(total, 'iteration')}"


def verdict_on(state: str) -> str:
    """The words for a requirement whose tests have this worst state."""
    return "verified" if state == "passed" else "not verified"


def verified_line(states: Sequence[str]) -> str:
    return f"{states.count('passed'):,} of {wording.counted(len(states), 'requirement')} verified"


def as_text(coverage: Coverage, _: ResultReader) -> str:
    head = ["capability", "covered", *map(wording.target_name, coverage.targets)]
    table = [head, *(_cells(row, coverage.targets) for row in coverage.rows)]
    return _text(table, coverage.rows, f"{percent(coverage.rows)}% covered: {summary(coverage)}")


def as_json(coverage: Coverage, _: ResultReader) -> str:
    totals = {"percent": percent(coverage.rows), "counts": state_counts(coverage.rows)}
    capabilities = list(map(_facts, coverage.rows))
    return json_text({**totals, **_circumstances(coverage), "capabilities": capabilities})


def requirements_as_text(coverage: Coverage, _: ResultReader) -> str:
    traced = traced_rows(coverage)
    targets = sorted({target for row in traced for target in row.cells})
    table = [["requirement", "", "capability", "covered", *map(wording.target_name, targets)]]
    untested = ["(no test applies)", "", *("" for _ in targets)]
    states = []
    for name, rows in by_requirement(coverage).items():
        state = worst_state(rows)
        states.append(state)
        first, *further = [_cells(row, targets) for row in rows] or [untested]
        table.append([name, verdict_on(state), *first])
        table += (["", "", *cells] for cells in further)
    return _text(table, traced, verified_line(states))


def requirements_as_json(coverage: Coverage, _: ResultReader) -> str:
    requirements = [
        {
            "requirement": name,
            "verified": worst_state(rows) == "passed",
            "percent": percent(rows),
            "capabilities": list(map(_facts, rows)),
        }
        for name, rows in by_requirement(coverage).items()
    ]
    return json_text({**_circumstances(coverage), "requirements": requirements})


def _text(table: Sequence[Sequence[str]], rows: Sequence[CoverageRow], last_line: str) -> str:
    notes = [note for row in rows for note in _notes(row)]
    return wording.printable_text([*wording.aligned(table), "", *notes, last_line])


def _cells(row: CoverageRow, targets: Sequence[str]) -> list[str]:
    states = (_state_text(row.cells[target]) if target in row.cells else "" for target in targets)
    return [row.capability.id, f"{percent([row]):>6}%", *states]


def _state_text(cell: Cell) -> str:
    state = wording.spaced(cell.state) + ("*" if cell.note else "")
    return ", ".join(filter(None, (state, how_much_ran(cell))))


def _notes(row: CoverageRow) -> Iterator[str]:
    """Why cells are as they are, where the state alone does not say. Like reasons share a line."""
    targets: dict[tuple[str, str], list[str]] = {}
    for target, cell in row.cells.items():
        if note := _note(cell):
            sign = "*" if cell.note else "-"
            targets.setdefault((sign, note), []).append(wording.target_name(target))
    for (sign, note), names in targets.items():
        yield f"{sign} {row.capability.id}, {', '.join(names)}: {note}"
    if row.unreached and not all(cell.note for cell in row.cells.values()):  # those name them
        yield f"* {row.capability.id}: {unreached(row)}"


def _note(cell: Cell) -> str:
    if cell.reason and (cell.run or cell.state == "error" or cell.iterations):
        state = f"{wording.spaced(cell.state)} {blamed_project(cell)}".rstrip()
        run = f" in run {cell.run}" if cell.run else ""
        return f"{state}{run}: {wording.shortened(cell.reason)}"
    return cell.note


def _circumstances(coverage: Coverage) -> dict[str, object]:
    return {
        "at": iso_time(coverage.at),
        "project": coverage.project,
        "commit": coverage.commit,
        "dirty": coverage.dirty,
        "targets": coverage.targets,
    }


def _facts(row: CoverageRow) -> dict[str, object]:
    return {
        "capability": row.capability.id,
        "title": row.capability.title,
        "reference": row.capability.reference,
        "requirements": row.capability.requirements,
        "percent": percent([row]),
        "targets": {target: _cell_facts(cell) for target, cell in row.cells.items()},
        "unreached": row.unreached,
    }


def _cell_facts(cell: Cell) -> dict[str, object]:
    return cell._asdict() | {
        "evidence": [one._asdict() for one in cell.evidence],
        "iterations": cell.iterations and cell.iterations._asdict(),
    }
