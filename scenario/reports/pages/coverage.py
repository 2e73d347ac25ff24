"""Coverage as one page that holds its evidence, and the parts of it that the site shows."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from itertools import groupby
from urllib.parse import quote

from scenario import __version__
from scenario.reports import wording
from scenario.reports.coverage import (
    ResultReader,
    blamed_project,
    how_much_ran,
    summary,
    traced_rows,
    unreached,
    verdict_on,
    verified_line,
    worst_state,
)
from scenario.reports.pages import markdown
from scenario.reports.pages.page import (
    Card,
    Grid,
    GridCell,
    GridGroup,
    GridRow,
    PageHeading,
    cell_of,
    details_of,
    page_of,
)
from scenario.results.coverage import (
    STATES,
    Coverage,
    CoverageRow,
    Evidence,
    by_requirement,
    percent,
    state_counts,
)

_MOST_ALIKE = 12  # of more combinations that passed or never ran, one card stands for all
_MEANINGS = {
    "passed": "The last attempt passed, and nothing was edited since. Only this counts as covered.",
    "failed": "The product failed in the last attempt.",
    "flaky": "It both passed and failed within the last run.",
    "error": "The last attempt gave no answer, or the test cannot run as it is written.",
    "known": "It failed in the last attempt, as it is known to.",
    "stale": "The last attempt says nothing of the test as it is written today.",
    "skipped": "The last attempt was skipped.",
    "never_run": "The test could run on the target, but never has.",
    "not_implemented": "The test is pending, or still a stub.",
    "no_variant": "No variant fits the target.",
}


def as_html(coverage: Coverage, read: ResultReader) -> Iterator[str]:
    cards = _numbered_cards(coverage, read)
    rows = [row_of(row, cards[id(row)]) for row in coverage.rows]
    grid = Grid("Capability", columns_of(coverage.rows), [GridGroup(rows)], has_share=True)
    return _page(_heading(coverage), grid, list(cards.values()))


def requirements_as_html(coverage: Coverage, read: ResultReader) -> Iterator[str]:
    traced = coverage._replace(rows=traced_rows(coverage))
    cards, tests = _numbered_cards(traced, read), by_requirement(coverage)
    groups = [
        group_of(name, rows, [row_of(row, cards[id(row)]) for row in rows])
        for name, rows in tests.items()
    ]
    headline = verified_line([group.state for group in groups])
    heading = _heading(traced)._replace(
        title=headline,
        headline=headline,
        counts=tally_of(groups),
        grid_title="Requirements by target",
    )
    grid = Grid("Requirement", columns_of(traced.rows), groups, has_share=True)
    return _page(heading, grid, list(cards.values()))


def cards_of(
    row: CoverageRow, read: ResultReader, prefix: str = "e", with_intent: bool = True
) -> list[Card]:
    """A card for each piece of evidence in a row; on each target the worst comes first."""

    def details(run: int, position: int) -> str:
        return details_of(*read(run, position), with_intent)

    cards: list[Card] = []
    for target, cell in row.cells.items():
        for evidence, cases in _with_counts(cell.evidence):
            name = wording.name_on(target, evidence.combination)
            origin = {"run": evidence.run, "project": evidence.project}
            card = Card(
                anchor=f"{prefix}{len(cards)}",
                state=evidence.state,
                capability=row.capability,
                target=wording.target_name(target),
                case=f"{name} and {cases - 1:,} more combinations" if cases > 1 else name,
                reason=evidence.reason,
                aside=", ".join(f"{word} {value}" for word, value in origin.items() if value),
                cases=cases,
            )
            if evidence.run and evidence.position is not None:
                card = card._replace(details=partial(details, evidence.run, evidence.position))
            cards.append(card)
    return cards


def _with_counts(evidence: Sequence[Evidence]) -> Iterator[tuple[Evidence, int]]:
    """Yield each piece of evidence that gets a card, with how many it stands for."""
    for (state, _, run), group in groupby(evidence, lambda one: (one.state, one.reason, one.run)):
        alike = list(group)
        if (run is None or state == "passed") and len(alike) > _MOST_ALIKE:
            yield alike[0], len(alike)
        else:
            yield from ((one, 1) for one in alike)


def row_of(row: CoverageRow, cards: Sequence[Card], page: str = "") -> GridRow:
    """A row of the grid. `page` has its cards, if this one does not."""
    cells: dict[str, GridCell] = {}
    by_target = groupby(cards, lambda card: card.target)
    for (target, group), cell in zip(by_target, row.cells.values(), strict=True):
        own = list(group)
        worst = own[0]
        note = blamed_project(cell) or (cell.reason if worst.details else "") or cell.note
        shown = cell_of(own, worst, markdown.without_marks(note), page)
        cells[target] = shown._replace(amount=how_much_ran(cell))
    title, note = row.capability.title, markdown.plain(unreached(row))
    share = f"{percent([row])}%"
    return GridRow(markdown.inline(title), row.capability.id, cells, page, share, note)


def group_of(requirement: str, tests: Sequence[CoverageRow], rows: Sequence[GridRow]) -> GridGroup:
    """The rows of one requirement's tests, under its name and its verdict."""
    state = worst_state(tests)
    return GridGroup(rows, requirement, anchor_of(requirement), state, verdict_on(state))


def tally_of(requirements: Sequence[GridGroup]) -> dict[str, int]:
    """How many requirements are in each state."""
    counts = Counter(group.state for group in requirements)
    return {state: counts[state] for state in _MEANINGS}


def anchor_of(requirement: str) -> str:
    return "req-" + quote(requirement.upper(), safe="", errors="replace")


def columns_of(rows: Sequence[CoverageRow]) -> list[str]:
    return list(map(wording.target_name, sorted({target for row in rows for target in row.cells})))


def meanings_of(rows: Sequence[CoverageRow]) -> Mapping[str, str]:
    """What the states that are found in these rows mean."""
    found = {one.state for row in rows for cell in row.cells.values() for one in cell.evidence}
    return {state: meaning for state, meaning in _MEANINGS.items() if state in found}


def _numbered_cards(coverage: Coverage, read: ResultReader) -> dict[int, list[Card]]:
    """Each row's cards, by the row's identity, since two broken tests may share an id."""
    numbered = enumerate(coverage.rows)
    return {id(row): cards_of(row, read, f"c{number}-") for number, row in numbered}


def _heading(coverage: Coverage) -> PageHeading:
    share = percent(coverage.rows)
    facts = [
        ("Project", coverage.project or "all"),
        ("Date", wording.moment(coverage.at)),
        ("Commit", wording.commit_name(coverage.commit, coverage.dirty)),
    ]
    return PageHeading(
        f"Coverage: {share}%",
        f"{share}% covered",
        f"{summary(coverage)}, counting each test once on each target",
        state_counts(coverage.rows),
        facts,
        __version__,
        meanings=meanings_of(coverage.rows),
    )


def _page(heading: PageHeading, grid: Grid, rows: Sequence[Sequence[Card]]) -> Iterator[str]:
    order: Sequence[str] = STATES
    cards = [card for row in rows for card in row]
    cards.sort(key=lambda card: order.index(card.state))
    sections = {
        "What is not covered, and why": [card for card in cards if card.state != "passed"],
        "What passed": [card for card in cards if card.state == "passed"],
    }
    return page_of(heading, grid, sections)
