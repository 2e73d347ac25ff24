"""A card: one line about a result, which unfolds to its whole story."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import NamedTuple

from markupsafe import Markup

from scenario.core.templating import render
from scenario.reports import overview, transcript, wording
from scenario.reports.pages import markdown, steps
from scenario.results.record import Capability, Result, Run

TROUBLE = ("failed", "flaky", "error")
TRANSCRIPT_LINES, TRANSCRIPT_LINES_OF_A_PASS = 5000, 200


class Card(NamedTuple):
    anchor: str
    state: str  # an outcome, or a state of coverage
    capability: Capability
    target: str
    case: str  # what tells it from the other cards of its capability
    reason: str
    aside: str = ""  # how long it took, or the run that it is from
    timed_out: bool = False
    cases: int = 1  # how many it stands for
    story: Callable[[], tuple[Run, Result]] | None = None  # read only when the card is drawn

    @property
    def word(self) -> str:
        return "timed out" if self.timed_out else wording.spaced(self.state)

    @property
    def style(self) -> str:
        return f"{self.state} timed_out" if self.timed_out else self.state


def drawn(cards: Iterable[Card], unfolded: int = 0, titled: bool = True) -> Iterator[Markup]:
    """Draw cards one by one, the first few of them unfolded."""
    for number, card in enumerate(cards):
        run, result = card.story() if card.story else (None, None)
        yield Markup(
            render(
                "reports/result.html.j2",
                card=card,
                title=markdown.inline(card.capability.title) if titled else "",
                reason=wording.shortened(markdown.without_marks(card.reason), 700),
                open=number < unfolded,
                result=result,
                sections=result and steps.sections_of(result),
                transcript=result and _transcript(result),
                facts=run and result and _facts(run, result),
                inline=markdown.inline,
            )
        )


def _transcript(result: Result) -> str:
    count = TRANSCRIPT_LINES_OF_A_PASS if result.outcome == "passed" else TRANSCRIPT_LINES
    return "\n".join(transcript.end_of(result, count))


def _facts(run: Run, result: Result) -> list[tuple[str, object]]:
    capability = result.capability
    facts: Mapping[str, object] = {
        "Capability": capability.id,
        "Defined at": capability.source.path and capability.source,
        "Requirements": ", ".join(capability.requirements),
        "Variant": result.variant,
        "Priority": result.role == "case" and capability.priority,
        "Suites": ", ".join(capability.suites),
        "Known failure": result.known,
        "Project": result.project,
        "Bench": result.bench,
        "Started": result.started and wording.moment(result.started),
        "Commit": wording.commit_name(run),
        "Labels": wording.values_line(dict(overview.labels_of(run))),
        "Parameters": wording.values_line(result.parameters),
        "Replaced by --param": ", ".join(result.overridden),
        "Procedure hash": result.procedure_hash,
    }
    return [(name, value) for name, value in facts.items() if value]
