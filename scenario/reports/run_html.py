"""A run as one page that needs nothing else."""

from typing import NamedTuple

from scenario.core.templating import render
from scenario.core.workers import for_each
from scenario.reports import wording
from scenario.reports.html_steps import sections_of
from scenario.results.record import Capability, Outcome, Run
from scenario.results.verdict import tally, verdict, worst

UNFOLDED = 10  # failures that are open when the page loads


class Cell(NamedTuple):
    """The results of one capability on one target: several where there is a matrix."""

    outcome: Outcome
    link: int  # the position of a result with that outcome
    positions: list[int]
    passed: int
    note: str  # the markdown steps that a pass left out


def as_html(run: Run) -> str:
    order = sorted(range(len(run.results)), key=lambda at: _rank(run.results[at].outcome))
    counts = tally(run.results)
    faulty = counts["failed"] + counts["error"]
    unfolded = order[: min(faulty, UNFOLDED)]
    cards = for_each(lambda at: _card(run, at, at in unfolded), order, len(order))
    page = render(
        "reports/run.html.j2",
        run=run,
        verdict=verdict(run),
        counts=counts,
        benches=sorted({result.bench for result in run.results} - {""}),
        targets=sorted({result.target for result in run.results}),
        grid=_grid(run),
        faulty=cards[:faulty],
        others=cards[faulty:],
        words=wording,
    )
    return wording.printable_lines(page)


def _rank(outcome: Outcome) -> int:
    return {"failed": 0, "error": 1}.get(outcome, 2)


def _card(run: Run, position: int, unfolded: bool) -> str:
    result = run.results[position]
    return render(
        "reports/result.html.j2",
        run=run,
        position=position,
        result=result,
        sections=sections_of(result),
        open=unfolded,
        words=wording,
    )


def _grid(run: Run) -> list[tuple[Capability, dict[str, Cell]]]:
    """A row for each capability, those with trouble first."""
    rows: dict[str, tuple[Capability, dict[str, list[int]]]] = {}
    for position, result in enumerate(run.results):
        _, positions = rows.setdefault(result.capability.id, (result.capability, {}))
        positions.setdefault(result.target, []).append(position)
    grid = [
        (capability, {target: _cell(run, group) for target, group in positions.items()})
        for capability, positions in rows.values()
    ]
    return sorted(grid, key=lambda row: min(_rank(cell.outcome) for cell in row[1].values()))


def _cell(run: Run, positions: list[int]) -> Cell:
    outcomes = [run.results[position].outcome for position in positions]
    outcome = worst(outcomes)
    link = positions[outcomes.index(outcome)]
    note = max(run.results[at].reason for at in positions) if outcome == "passed" else ""
    return Cell(outcome, link, positions, outcomes.count("passed"), note)
