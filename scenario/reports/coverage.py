"""Coverage as text and JSON, by capability or by requirement.

Each writer is also handed a way to read results, of which only the page makes use.
"""

from collections.abc import Callable, Iterator, Sequence

from scenario.reports import wording
from scenario.reports.run_json import iso_time, json_text
from scenario.reports.wording import printable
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
    if cell.state == "passed" or passed <= blamed:
        return ""
    return f"under {worst}" if worst else "with no project"


def unreached(row: CoverageRow) -> str:
    return "no iteration reached: " + "; ".join(row.unreached) if row.unreached else ""


def verified_line(states: Sequence[str]) -> str:
    return f"{states.count('passed'):,} of {wording.counted(len(states), 'requirement')} verified"


def as_text(coverage: Coverage, *_: object) -> str:
    head = ["capability", "covered", *map(wording.target_name, coverage.targets)]
    table = wording.aligned([head, *(_line(row, coverage) for row in coverage.rows)])
    last = f"{percent(coverage.rows)}% covered: {summary(coverage)}"
    return "\n".join([*table, "", *map(printable, _notes(coverage.rows)), last, ""])


def as_json(coverage: Coverage, *_: object) -> str:
    totals = {"percent": percent(coverage.rows), "counts": state_counts(coverage.rows)}
    capabilities = list(map(_facts, coverage.rows))
    return json_text({**totals, **_setting(coverage), "capabilities": capabilities})


def requirements_as_text(coverage: Coverage, *_: object) -> str:
    targets = {target for row in traced_rows(coverage) for target in row.cells}
    coverage = coverage._replace(targets=tuple(sorted(targets)))
    lines = [
        ["requirement", "", "capability", "covered", *map(wording.target_name, coverage.targets)]
    ]
    states = []
    for name, rows in by_requirement(coverage).items():
        states.append(worst_state(rows))
        head = [name, "verified" if states[-1] == "passed" else "not verified"]
        untested = ["(only deprecated tests)", *[""] * (len(coverage.targets) + 1)]
        for line in [_line(row, coverage) for row in rows] or [untested]:
            lines.append([*head, *line])
            head = ["", ""]
    notes = _notes(traced_rows(coverage))
    last = verified_line(states)
    return "\n".join([*wording.aligned(lines), "", *map(printable, notes), last, ""])


def requirements_as_json(coverage: Coverage, *_: object) -> str:
    requirements = [
        {
            "requirement": name,
            "verified": worst_state(rows) == "passed",
            "percent": percent(rows),
            "capabilities": list(map(_facts, rows)),
        }
        for name, rows in by_requirement(coverage).items()
    ]
    return json_text({**_setting(coverage), "requirements": requirements})


def _line(row: CoverageRow, coverage: Coverage) -> list[str]:
    cells = (row.cells.get(target) for target in coverage.targets)
    states = (wording.spaced(cell.state) + "*" * bool(cell.note) if cell else "" for cell in cells)
    return [row.capability.id, f"{percent([row]):>6}%", *states]


def _notes(rows: Sequence[CoverageRow]) -> Iterator[str]:
    """Why cells are as they are, where the state alone does not say. Like reasons share a line."""
    for row in rows:
        targets: dict[tuple[str, str], list[str]] = {}
        for target, cell in row.cells.items():
            told = cell.note
            if cell.reason and (cell.run or cell.state == "error"):
                state = f"{wording.spaced(cell.state)} {blamed_project(cell)}".rstrip()
                run = f" in run {cell.run}" if cell.run else ""
                told = f"{state}{run}: {wording.shortened(cell.reason)}"
            if told:
                targets.setdefault(("*" if cell.note else "-", told), []).append(target)
        for (sign, told), names in targets.items():
            where = ", ".join(map(wording.target_name, names))
            yield f"{sign} {row.capability.id}, {where}: {told}"
        if row.unreached and not all(cell.note for cell in row.cells.values()):  # those name them
            yield f"* {row.capability.id}: {unreached(row)}"


def _setting(coverage: Coverage) -> dict[str, object]:
    facts = {name: getattr(coverage, name) for name in ("project", "commit", "dirty", "targets")}
    return {"at": iso_time(coverage.at), **facts}


def _facts(row: CoverageRow) -> dict[str, object]:
    return {
        "capability": row.capability.id,
        "title": row.capability.title,
        "reference": row.capability.reference,
        "requirements": row.capability.requirements,
        "percent": percent([row]),
        "targets": {
            target: cell._asdict() | {"evidence": [one._asdict() for one in cell.evidence]}
            for target, cell in row.cells.items()
        },
        "unreached": row.unreached,
    }
