"""A page of results, for a run or for coverage: a heading, a filter, a grid and the cards.

A card is one line about a result, which unfolds to its details. The grid's cells lead to cards.
"""

from base64 import b64encode
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import groupby
from typing import Any, NamedTuple

from markupsafe import Markup

from scenario.core.position import Position
from scenario.core.templating import render, stream
from scenario.reports import wording
from scenario.reports.pages import markdown
from scenario.reports.steps import (
    Check,
    ShownStep,
    common_start,
    pieces_of,
    shown_steps,
    size_of,
    transcript_end,
)
from scenario.results.record import (
    Attachment,
    Capability,
    RecordedBytes,
    ReplyRecord,
    Result,
    Run,
)
from scenario.results.verdict import went_wrong, worst

_MOST_UNFOLDED = 10  # how many of the first cards may be open when the page loads
_LONGEST_REASON = 700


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
    details: Callable[[], str] | None = None  # gives their HTML, when the card's turn comes

    @property
    def word(self) -> str:
        return "timed out" if self.timed_out else wording.spaced(self.state)

    @property
    def style(self) -> str:
        return f"{self.state} timed_out" if self.timed_out else self.state

    @property
    def title(self) -> Markup:
        return markdown.inline(self.capability.title)

    @property
    def short_reason(self) -> str:
        return wording.shortened(markdown.without_marks(self.reason), _LONGEST_REASON)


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
    amount: str = ""  # how much of a C test has run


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


class PageHeading(NamedTuple):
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


def page_of(
    heading: PageHeading, grid: Grid, sections: Mapping[str, Sequence[Card]]
) -> Iterator[str]:
    """Yield the page in pieces. Each card's details are read in their turn, and then forgotten."""
    states = Counter(card.state for cards in sections.values() for card in cards if card.target)
    first_section = next(iter(sections.values()), ())
    unfolded = [
        card.anchor
        for card in first_section[:_MOST_UNFOLDED]
        if card.details and (went_wrong(card.state) or card.state == "flaky")
    ]
    pieces = stream(
        "reports/results.html.j2",
        page=heading,
        grid=grid,
        tally={state: states[state] for state in (*heading.counts, *states)},
        unfolded=unfolded,
        sections={title: cards for title, cards in sections.items() if cards},
    )
    return map(wording.printable_lines, pieces)


def cell_of(cards: Sequence[Card], lead: Card, note: str = "", page: str = "") -> GridCell:
    """The cell of one capability on one target. `page` has the cards, if this one does not."""
    links = [_link(card, page) for card in cards] if any(card.details for card in cards) else []
    note = wording.shortened(note) if note else ""
    return GridCell(_cell_text(cards, lead), _link(lead, page), links, note)


def _cell_text(cards: Sequence[Card], lead: Card) -> str:
    """The lead card's state, and how many of the cases are in it, such as `2 of 3 failed`."""
    alike = [card for card in cards if card.state == lead.state]
    word = lead.word if all(card.word == lead.word for card in alike) else lead.state
    count, total = sum(card.cases for card in alike), sum(card.cases for card in cards)
    if count < total:
        share = f"{count:,} of {total:,}"
    elif total > 1 and lead.details:
        share = "both" if total == 2 else f"all {total:,}"
    else:
        return word
    return f"{share} {'erred' if word == 'error' else wording.spaced(word)}"


def _link(card: Card, page: str) -> GridLink:
    reason = wording.shortened(markdown.without_marks(card.reason)) if card.reason else ""
    return GridLink(card.style, f"{page}#{card.anchor}", f"{card.case}: {card.word}", reason)


# The details of one result

_TRANSCRIPT_LINES, _TRANSCRIPT_LINES_OF_A_PASS = 5000, 200
_HEX_BYTES, _TEXT_BYTES = 1024, 8192  # shown of one request or reply
_LEAST_DIMMED = 8  # a wrong value's right start is dimmed from this many characters on


class _StepSection(NamedTuple):
    """The steps that carry out one markdown step."""

    parents: list[tuple[int, str]]  # the headings above it that begin here, with their depths
    heading: tuple[str, ...]
    described: Position[str]
    outcome: str
    is_open: bool
    steps: Markup


def details_of(run: Run, result: Result, with_intent: bool = True) -> str:
    """The HTML that a result's card unfolds to. `with_intent` adds what its test is to verify."""
    count = _TRANSCRIPT_LINES_OF_A_PASS if result.outcome == "passed" else _TRANSCRIPT_LINES
    return render(
        "reports/details.html.j2",
        result=result,
        with_intent=with_intent and bool(result.capability.title),
        went_wrong=went_wrong(result.outcome),
        sections=_sections(result),
        transcript="\n".join(transcript_end(result, count)),
        facts=_facts(run, result),
        inline=markdown.inline,
    )


def _facts(run: Run, result: Result) -> list[tuple[str, object]]:
    capability = result.capability
    facts: Mapping[str, object] = {
        "Capability": capability.id,
        "Defined at": capability.source if capability.source.path else "",
        "Requirements": ", ".join(capability.requirements),
        "Variant": result.variant,
        "Priority": capability.priority if result.role == "case" else "",
        "Suites": ", ".join(capability.suites),
        "Known failure": result.known,
        "Project": result.project,
        "Bench": result.bench,
        "Started": wording.moment(result.started) if result.started else "",
        "Commit": wording.commit_name(run.commit, run.dirty),
        "Labels": wording.values_line(dict(wording.labels_of(run))),
        "Parameters": wording.values_line(result.parameters),
        "Replaced by --param": ", ".join(result.overridden),
        "Replaced by the bench": ", ".join(result.bench_values),
        "Procedure hash": result.procedure_hash,
    }
    return [(name, value) for name, value in facts.items() if value]


def _sections(result: Result) -> Iterator[_StepSection]:
    previous: tuple[str, ...] = ()
    groups = groupby(shown_steps(result), lambda step: (step.heading, step.described))
    for (heading, described), group in groups:
        steps = list(group)
        parents = [
            (depth, text)
            for depth, text in enumerate(heading[:-1])
            if heading[: depth + 1] != previous[: depth + 1]
        ]
        outcome = worst(step.record.outcome for step in steps)
        # Where something went wrong, all else is folded out of its way.
        is_open = (
            went_wrong(outcome)
            or outcome == "waived"
            or (result.outcome == "passed" and bool(steps[0].record.command))
        )
        html = Markup("".join(map(_step_html, steps)))
        yield _StepSection(parents, heading, described, outcome, is_open, html)
        previous = heading


# One step. A run has thousands, and a template takes far longer to draw them.
# Nothing is escaped here unasked: each text of a record must go through `_escaped`.


def _step_html(step: ShownStep) -> str:
    record = step.record
    rows = [_row("reason", "why", _escaped(step.reason))] if step.reason else []
    rows += _sent_rows(step)
    if record.reply:
        rows += _reply_rows(step, record.reply)
    rows += map(_check_row, step.checks)
    for name, value in record.captured.items():
        rows.append(_text_row("captured", f"{name}={value}"))
    rows += map(_attachment_row, record.attachments)
    return (
        f'<div class="step {_escaped(record.outcome)}">\n'
        f"<p><b>{_escaped(record.command)}</b> <small>{_escaped(_caption(step))}</small> "
        f'<small class="place">{_escaped(record.source)}</small></p>\n'
        f"<dl>\n{''.join(rows)}</dl>\n</div>\n"
    )


def _caption(step: ShownStep) -> str:
    record, reply = step.record, step.record.reply
    facts = [wording.step_name(record)]
    if record.kind != "action":
        facts.append(record.kind)
    facts.append(step.outcome)
    if record.attempts > 1:
        count = record.attempts
        facts.append(f"logged {count} times" if record.logged else f"{count} attempts")
    if reply and reply.elapsed_ms is not None:
        facts.append(wording.duration(reply.elapsed_ms))
    if reply and reply.exit_code is not None:
        facts.append(f"exit {reply.exit_code}")
    return " · ".join(facts)


def _sent_rows(step: ShownStep) -> list[str]:
    record, rows = step.record, []
    if record.request.data:
        rows.append(_bytes_row("sent", step, record.request))
    elif record.script:
        rows.append(_text_row(step.display.script_label, record.script))
    if record.logged and record.step:
        logged = markdown.without_marks(record.logged)
        if logged and logged != markdown.plain(record.step[-1]):
            rows.append(_text_row("logged", logged))
    return rows


def _reply_rows(step: ShownStep, reply: ReplyRecord) -> list[str]:
    rows = [_text_row(name, value) for name, value in step.details]
    if reply.before.data:
        rows.append(_bytes_row("waiting", step, reply.before))
    if reply.output.data:
        rows.append(_bytes_row(step.display.output_label, step, reply.output, is_judged=True))
    if reply.after.data:
        rows.append(_bytes_row("after", step, reply.after))
    if reply.stderr.data:
        rows.append(_bytes_row("stderr", step, reply.stderr, is_judged=True))
    return rows


def _bytes_row(
    label: str, step: ShownStep, recorded: RecordedBytes, is_judged: bool = False
) -> str:
    limit = _HEX_BYTES if step.is_binary else _TEXT_BYTES
    highlights = step.highlights(recorded, limit) if is_judged else []
    parts = []
    for text, style in pieces_of(recorded, step.is_binary, limit, highlights):
        tag = "mark" if style in ("met", "unmet") else "span"
        html = _escaped(text)
        parts.append(f'<{tag} class="{style}">{html}</{tag}>' if style else html)
    if step.is_binary:
        return _row(label, "bytes hex", " ".join(parts) + " ")
    return _row(label, "bytes", "".join(parts))


def _text_row(label: str, text: str) -> str:
    return _row(label, "bytes", _escaped(text))


def _row(label: str, style: str, html: str) -> str:
    return f'<dt>{_escaped(label)}</dt><dd class="{style}">{html}</dd>\n'


def _check_row(check: Check) -> str:
    actual = _escaped(check.actual)
    if check.state == "unmet":
        right = common_start(check.expected.removeprefix("0x"), check.actual)
        if right >= _LEAST_DIMMED:
            start, rest = _escaped(check.actual[:right]), _escaped(check.actual[right:])
            actual = f'<span class="same">{start}</span>{rest}'
    reason = f" ({_escaped(check.reason)})" if check.reason else ""
    return (
        f'<dt class="{check.state}">check</dt><dd><code>{_escaped(check.subject)}</code>: '
        f"<i>expected</i> <code>{_escaped(check.expected)}</code>, "
        f"<i>actual</i> <samp>{actual}</samp>{reason}</dd>\n"
    )


def _attachment_row(file: Attachment) -> str:
    name, data = _escaped(file.name), b64encode(file.data).decode()
    link = f'<a download="{name}" href="data:application/octet-stream;base64,{data}">{name}</a>'
    return f"<dt>attached</dt><dd>{link} <small>{size_of(file)}</small></dd>\n"


def _escaped(value: object) -> str:
    """Escape as the templates do, but with no Markup to make, which is most of their cost."""
    text = str(value).replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    return text.replace('"', "&#34;").replace("'", "&#39;")
