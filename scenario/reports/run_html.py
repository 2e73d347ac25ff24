"""A run as one page that needs nothing else."""

from typing import NamedTuple

from scenario.reports import wording
from scenario.reports.html_steps import sections_of
from scenario.results.record import Capability, Outcome, Run
from scenario.results.verdict import tally, verdict, worst
from scenario.templating import render

UNFOLDED = 10  # failures that are open when the page loads


class Cell(NamedTuple):
    """The results of one capability on one target: several where there is a matrix."""

    outcome: Outcome
    link: int  # the position of a result with that outcome
    positions: list[int]
    passed: int


def as_html(run: Run) -> str:
    numbered = list(enumerate(run.results))
    faulty = [entry for entry in numbered if entry[1].outcome in ("failed", "error")]
    page = render(
        "reports/run.html.j2",
        run=run,
        verdict=verdict(run),
        counts=tally(run.results),
        benches=sorted({result.bench for result in run.results} - {""}),
        targets=sorted({result.target for result in run.results}),
        grid=_grid(run),
        faulty=sorted(faulty, key=lambda entry: entry[1].outcome != "failed"),
        others=[entry for entry in numbered if entry[1].outcome in ("passed", "skipped")],
        unfolded=UNFOLDED,
        words=wording,
        sections_of=sections_of,
    )
    return wording.printable_lines(page)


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
    rank = {"failed": 0, "error": 1}
    return sorted(grid, key=lambda row: min(rank.get(c.outcome, 2) for c in row[1].values()))


def _cell(run: Run, positions: list[int]) -> Cell:
    outcomes = [run.results[position].outcome for position in positions]
    outcome = worst(outcomes)
    return Cell(outcome, positions[outcomes.index(outcome)], positions, outcomes.count("passed"))
