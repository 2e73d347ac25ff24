"""A page of results: a heading, a filter, a grid and the cards. It needs no other file."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from scenario.core.templating import stream
from scenario.reports import wording
from scenario.reports.pages.cards import TROUBLE, Card, drawn
from scenario.reports.pages.grid import Grid

UNFOLDED = 10  # how many of the first cards may be open when the page loads


class Heading(NamedTuple):
    title: str
    headline: str
    lead: str
    counts: Mapping[Any, int]
    facts: Sequence[tuple[str, object]]
    version: str
    verdict: str = ""
    caveats: Sequence[str] = ()
    grid_title: str = "Capabilities by target"
    meanings: Mapping[str, str] = {}


def page_of(heading: Heading, grid: Grid, sections: Mapping[str, Sequence[Card]]) -> Iterator[str]:
    """Yield the page in pieces. Each card is drawn when its turn comes, and then forgotten."""
    cases = [card for cards in sections.values() for card in cards if card.target]
    states = Counter(card.state for card in cases)
    first = next(iter(sections.values()), ())
    trouble = [card for card in first[:UNFOLDED] if card.state in TROUBLE and card.story]
    pieces = stream(
        "reports/results.html.j2",
        page=heading,
        grid=grid,
        tally={state: states[state] for state in (*heading.counts, *states)},
        first_trouble=trouble and trouble[0].anchor,
        sections=[
            (title, drawn(cards, len(trouble) if cards is first else 0))
            for title, cards in sections.items()
            if cards
        ],
    )
    return map(wording.printable_lines, pieces)
