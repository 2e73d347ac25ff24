"""A run as one page that needs nothing else."""

from collections.abc import Iterator
from typing import NamedTuple

from scenario.reports import captures, wording
from scenario.results.record import Capability, Outcome, Result, Run, Step
from scenario.results.verdict import tally, verdict, worst
from scenario.templating import render

UNFOLDED = 10  # failures that are open when the page loads
HEX_BYTES, TEXT_BYTES = 1024, 8192  # shown of one capture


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
        targets=list(dict.fromkeys(result.target for result in run.results)),
        grid=_grid(run),
        faulty=sorted(faulty, key=lambda entry: entry[1].outcome != "failed"),
        others=[entry for entry in numbered if entry[1].outcome in ("passed", "skipped")],
        unfolded=UNFOLDED,
        words=wording,
        outline=_outline,
        wire=_wire,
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


def _outline(result: Result) -> Iterator[tuple[list[tuple[int, str]], Step]]:
    """Each step after the markdown headings that begin at it, with their depths."""
    previous = Step(0, "passed")
    for step in result.steps:
        path, shared = step.step, 0
        while shared < min(len(path), len(previous.step)) and path[shared] == previous.step[shared]:
            shared += 1
        if path and shared == len(path) and step.described != previous.described:
            shared -= 1  # the same words again, or back in a parent after its sub-steps
        yield list(enumerate(path))[shared:], step
        previous = step


def _wire(step: Step) -> Iterator[tuple[str, str, list[captures.Piece]]]:
    """The label, the separator and the pieces of all that a step sent and received."""
    binary = captures.is_binary(step)
    separator, limit = (" ", HEX_BYTES) if binary else ("", TEXT_BYTES)
    if step.request.data:
        yield "sent", separator, captures.pieces(step.request, binary, limit)
    elif step.script:
        yield "script" if step.command == "shell" else "given", "", [(step.script, "")]
    if not (reply := step.reply):
        return
    unmet_first = sorted(step.expectations, key=lambda judged: judged.passed)
    marks = [(e.span, "met" if e.passed else "unmet") for e in unmet_first if e.span]
    for label, capture in (
        ("waiting", reply.before),
        ("stdout" if step.command == "shell" else "reply", reply.output),
        ("after", reply.after),
        ("stderr", reply.stderr),
    ):
        if capture.data:
            styles = marks if label in ("stdout", "reply") else ()
            yield label, separator, captures.pieces(capture, binary, limit, styles)
