"""A run as one page."""

from collections.abc import Iterator, Sequence
from functools import partial

from scenario.reports import steps, wording
from scenario.reports.formats import DrawnResults
from scenario.reports.pages.page import (
    Card,
    Grid,
    GridCell,
    GridGroup,
    GridRow,
    PageHeading,
    cell_of,
    page_of,
)
from scenario.reports.run_text import remarks, tested
from scenario.results.record import Result, Run
from scenario.results.verdict import flaky, rank, tally, verdict, went_wrong


def as_html(run: Run, drawn: DrawnResults | None = None) -> Iterator[str]:
    drawn = drawn or DrawnResults()
    cards = [
        _card(run, position, result, drawn)
        for position, result in enumerate((*run.results, *run.setups))
    ]
    cases, setups = cards[: len(run.results)], cards[len(run.results) :]
    faulty = [card for card in (*setups, *cases) if went_wrong(card.state)]
    others = [card for card in cases if card.state in ("passed", "skipped")]
    sections = {
        "Failures and errors": sorted(faulty, key=_urgency),
        "Known failures": [card for card in cases if card.state == "known"],
        "Other results" if len(others) < len(cases) else "Results": others,
        "Setup and teardown of packages": [card for card in setups if not went_wrong(card.state)],
    }
    return page_of(_heading(run), _grid(run, cases), sections)


def _heading(run: Run) -> PageHeading:
    counts = tally(run.results)
    benches = sorted({result.bench for result in run.results} - {""})
    facts = [
        ("Started", wording.moment(run.started)),
        ("Duration", run.finished and wording.duration((run.finished - run.started) * 1000)),
        ("Project", run.project),
        ("Benches" if len(benches) > 1 else "Bench", ", ".join(benches)),
        ("Commit", wording.commit_name(run.commit, run.dirty)),
        ("TE's log", run.log and run.log.name),
        ("Set by --param", wording.values_line(run.pinned)),
        *tested(run),
    ]
    caveats = [f"This run was {caveat}." for caveat in wording.caveats(run)]
    caveats += (remark[0].upper() + remark[1:] for remark in remarks(run))
    lead = wording.counts_line(counts)
    title, headline = f"Run {run.id}: {lead}", f"Test run {run.id}"
    return PageHeading(title, headline, lead, counts, facts, run.version, verdict(run), caveats)


def _card(run: Run, position: int, result: Result, drawn: DrawnResults) -> Card:
    name, is_case = wording.case_name(result), result.role == "case"
    return Card(
        anchor=f"r{position}",
        state=result.outcome,
        capability=result.capability,
        target=wording.target_name(result.target) if is_case else "",
        case=name if is_case else f"{name}, {result.capability.id}",
        reason=wording.reason_of(result),
        aside=wording.duration(result.elapsed_ms) if result.elapsed_ms else "",
        timed_out=_timed_out(result),
        details=partial(drawn.part, "html", run, position, result),
    )


def _timed_out(result: Result) -> bool:
    """Whether a result failed for want of an answer, and not for a wrong one."""
    if result.outcome != "failed":
        return False
    first = next((step for step in result.steps if went_wrong(step.outcome)), None)
    return first is not None and steps.timed_out(first)


def _urgency(card: Card) -> int:
    """The key that sorts the worst first, and leaves passes and skips in the order of the plan."""
    return min(rank(card.state), rank("passed"))


def _grid(run: Run, cases: Sequence[Card]) -> Grid:
    """A row for each capability, the worst first."""
    flaky_cells = {
        (result.capability.id, wording.target_name(result.target)) for result in flaky(run.results)
    }
    by_capability: dict[str, list[Card]] = {}
    for card in cases:
        by_capability.setdefault(card.capability.id, []).append(card)
    groups = sorted(by_capability.values(), key=lambda cards: min(map(_urgency, cards)))
    rows = [_row(cards, flaky_cells) for cards in groups]
    return Grid("Capability", sorted({card.target for card in cases}), [GridGroup(rows)])


def _row(cards: Sequence[Card], flaky_cells: set[tuple[str, str]]) -> GridRow:
    name = cards[0].capability.id
    by_target: dict[str, list[Card]] = {}
    for card in cards:
        by_target.setdefault(card.target, []).append(card)
    cells = {target: _cell(own, (name, target) in flaky_cells) for target, own in by_target.items()}
    return GridRow(cards[0].title, name, cells)


def _cell(cards: Sequence[Card], is_flaky: bool) -> GridCell:
    lead = min(cards, key=lambda card: (rank(card.state), not card.reason))
    steps_left_out = lead.reason if lead.state == "passed" else ""
    return cell_of(cards, lead, "flaky" if is_flaky else steps_left_out)
