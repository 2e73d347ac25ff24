"""The grid of capabilities by targets, whose cells lead to cards."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from scenario.reports import wording
from scenario.reports.pages.cards import Card
from scenario.reports.pages.markdown import without_marks


class GridLink(NamedTuple):
    style: str
    href: str
    name: str
    reason: str


class GridCell(NamedTuple):
    text: str
    lead: GridLink  # to the card that stands for them all
    links: Sequence[GridLink]
    note: str


class GridRow(NamedTuple):
    title: str
    id: str
    cells: Mapping[str, GridCell]  # by column
    href: str = ""
    share: str = ""  # how much of it is covered
    note: str = ""
    mark: str = ""  # such as "pending"


class GridGroup(NamedTuple):
    rows: Sequence[GridRow]
    heading: str = ""
    anchor: str = ""
    state: str = ""
    verdict: str = ""


class Grid(NamedTuple):
    noun: str  # what a row is
    columns: Sequence[str]
    groups: Sequence[GridGroup]
    has_share: bool = False


def cell_of(cards: Sequence[Card], lead: Card, note: str = "", page: str = "") -> GridCell:
    """The cell of one capability on one target. `page` has the cards, if this one does not."""
    alike = [card for card in cards if card.state == lead.state]
    text = lead.word if all(card.word == lead.word for card in alike) else lead.state
    count, total = (sum(card.cases for card in some) for some in (alike, cards))
    if total > 1 and (count < total or lead.story):
        share = (
            f"{count:,} of {total:,}"
            if count < total
            else "both"
            if total == 2
            else f"all {total:,}"
        )
        text = f"{share} {'erred' if text == 'error' else wording.spaced(text)}"
    links = [_link(card, page) for card in cards] if any(card.story for card in cards) else []
    return GridCell(text, _link(lead, page), links, note and wording.shortened(note))


def _link(card: Card, page: str) -> GridLink:
    reason = card.reason and wording.shortened(without_marks(card.reason))
    return GridLink(card.style, f"{page}#{card.anchor}", f"{card.case}: {card.word}", reason)
