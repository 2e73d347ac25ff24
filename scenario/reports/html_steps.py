"""A result's steps, made ready for the page. Work done here is far quicker than in a template."""

from collections.abc import Iterator
from itertools import groupby
from operator import attrgetter
from typing import NamedTuple

from scenario.reports import captures, wording
from scenario.results.record import Location, Result, StepOutcome, StepRecord

HEX_BYTES, TEXT_BYTES = 1024, 8192  # shown of one capture
_WORST_FIRST = ("failed", "error", "not_run", "passed")

Line = tuple[str, bool, list[captures.Piece]]  # a label, whether spaces part the pieces, and those


class ShownStep(NamedTuple):
    step: StepRecord
    caption: str
    wire: list[Line]
    checks: list[tuple[bool, str, str, str, str]]
    reason: str


class Section(NamedTuple):
    """The steps that carry out one markdown step."""

    parents: list[tuple[int, str]]  # the headings above it that begin here, with their depths
    path: tuple[str, ...]
    described: Location
    outcome: StepOutcome
    steps: list[ShownStep]


def sections_of(result: Result) -> Iterator[Section]:
    previous: tuple[str, ...] = ()
    for (path, described), group in groupby(result.steps, attrgetter("step", "described")):
        steps = list(map(_shown, group))
        parents = [
            (n, text) for n, text in enumerate(path[:-1]) if path[: n + 1] != previous[: n + 1]
        ]
        outcome = min((shown.step.outcome for shown in steps), key=_WORST_FIRST.index)
        yield Section(parents, path, described, outcome, steps)
        previous = path


def _shown(step: StepRecord) -> ShownStep:
    checks = [(e.passed, *wording.comparison(e), e.reason) for e in step.expectations]
    return ShownStep(step, _caption(step), list(_wire(step)), checks, wording.further_reason(step))


def _caption(step: StepRecord) -> str:
    facts = [f"step {step.ordinal}", wording.spaced(step.outcome)]
    if step.kind != "action":
        facts.insert(1, step.kind)
    if step.reply:
        if step.reply.elapsed_ms is not None:
            facts.append(wording.duration(step.reply.elapsed_ms))
        if step.reply.exit_code is not None:
            facts.append(f"exit {step.reply.exit_code}")
    return " · ".join(facts)


def _wire(step: StepRecord) -> Iterator[Line]:
    """All that a step sent and received."""
    binary = captures.is_binary(step)
    limit = HEX_BYTES if binary else TEXT_BYTES
    if step.request.data:
        yield "sent", binary, captures.pieces(step.request, binary, limit)
    elif step.script:
        yield "port" if step.command.endswith("_serial") else "script", False, [(step.script, "")]
    if not (reply := step.reply):
        return
    unmet_first = sorted(step.expectations, key=lambda judged: judged.passed)
    marks = [(e.span, "met" if e.passed else "unmet") for e in unmet_first if e.span]
    for label, capture, styles in (
        ("waiting", reply.before, []),
        ("stdout" if step.command == "shell" else "reply", reply.output, marks),
        ("after", reply.after, []),
        ("stderr", reply.stderr, []),
    ):
        if capture.data:
            yield label, binary, captures.pieces(capture, binary, limit, styles)
