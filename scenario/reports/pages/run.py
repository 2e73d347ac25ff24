"""A run as one page."""

from collections.abc import Iterator, Sequence

from scenario.reports import overview, wording
from scenario.reports.pages import markdown
from scenario.reports.pages.cards import Card
from scenario.reports.pages.grid import Grid, GridCell, GridGroup, GridRow, cell_of
from scenario.reports.pages.page import Heading, page_of
from scenario.results.record import Result, Run
from scenario.results.verdict import flaky, tally, verdict

_WORST_FIRST = ("failed", "error", "known", "passed", "skipped")
_RANKS = {"failed": 0, "error": 1, "known": 2}  # the others keep the order of the plan


def as_html(run: Run) -> Iterator[str]:
    cases = [_card(run, at, result) for at, result in enumerate(run.results)]
    setups = [_card(run, at, result) for at, result in enumerate(run.setups, len(cases))]
    faulty = sorted((card for card in (*setups, *cases) if _rank(card) < 2), key=_rank)
    others = [card for card in cases if card.state not in _RANKS]
    sections = {
        "Failures and errors": faulty,
        "Known failures": [card for card in cases if card.state == "known"],
        "Other results" if len(others) < len(cases) else "Results": others,
        "Setup and teardown of packages": [card for card in setups if _rank(card) >= 2],
    }
    return page_of(_heading(run), _grid(run, cases), sections)


def _heading(run: Run) -> Heading:
    counts = tally(run.results)
    benches = sorted({result.bench for result in run.results} - {""})
    facts = [
        ("Started", wording.moment(run.started)),
        ("Duration", run.finished and wording.duration((run.finished - run.started) * 1000)),
        ("Project", run.project),
        ("Benches" if benches[1:] else "Bench", ", ".join(benches)),
        ("Commit", wording.commit_name(run)),
        ("TE's log", run.log and run.log.name),
        ("Set by --param", wording.values_line(run.pinned)),
        *overview.tested(run),
    ]
    caveats = [f"This run was {caveat}." for caveat in overview.caveats(run)]
    caveats += (remark[0].upper() + remark[1:] for remark in overview.remarks(run))
    line = wording.counts_line(counts)
    title, headline = f"Run {run.id}: {line}", f"Test run {run.id}"
    return Heading(title, headline, line, counts, facts, run.version, verdict(run), caveats)


def _card(run: Run, position: int, result: Result) -> Card:
    return Card(
        f"r{position}",
        result.outcome,
        result.capability,
        wording.target_name(result.target) if result.role == "case" else "",
        wording.case_name(result) + f", {result.capability.id}" * (result.role != "case"),
        wording.reason_of(result),
        wording.duration(result.elapsed_ms) if result.elapsed_ms else "",
        wording.timed_out(result),
        story=lambda: (run, result),
    )


def _rank(card: Card) -> int:
    return _RANKS.get(card.state, len(_RANKS))


def _grid(run: Run, cases: Sequence[Card]) -> Grid:
    """A row for each capability, those with trouble first."""
    unsteady = {(one.capability.id, wording.target_name(one.target)) for one in flaky(run.results)}
    grouped: dict[str, dict[str, list[Card]]] = {}
    for card in cases:
        grouped.setdefault(card.capability.id, {}).setdefault(card.target, []).append(card)
    ranked = []
    for name, by_target in grouped.items():
        cells = {t: _cell(cards, (name, t) in unsteady) for t, cards in by_target.items()}
        own = [card for cards in by_target.values() for card in cards]
        row = GridRow(markdown.inline(own[0].capability.title), name, cells)
        ranked.append((min(map(_rank, own)), row))
    rows = [row for _, row in sorted(ranked, key=lambda pair: pair[0])]
    return Grid("Capability", sorted({card.target for card in cases}), [GridGroup(rows)])


def _cell(cards: Sequence[Card], is_flaky: bool) -> GridCell:
    lead = min(cards, key=lambda card: (_WORST_FIRST.index(card.state), not card.reason))
    left_out = lead.reason if lead.state == "passed" else ""
    return cell_of(cards, lead, "flaky" if is_flaky else left_out)
