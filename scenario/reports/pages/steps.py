"""A result's steps, made ready for its card. Work done here is far quicker than in a template."""

from base64 import b64encode
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from scenario.core.position import Position
from scenario.reports import captures, comparisons, wording
from scenario.reports.pages.markdown import plain, without_marks
from scenario.results.record import Expectation, Result, StepRecord

HEX_BYTES, TEXT_BYTES = 1024, 8192  # shown of one capture
_WORST_FIRST = ("failed", "error", "not_run", "passed", "waived")


class ShownBytes(NamedTuple):
    label: str
    binary: bool
    pieces: list[captures.Piece]


class ShownCheck(NamedTuple):
    style: str
    subject: str
    expected: str
    agreed: str  # the start of the actual value, as far as it is the expected one
    actual: str
    reason: str


class ShownStep(NamedTuple):
    step: StepRecord
    caption: str
    reason: str
    wire: list[ShownBytes]
    checks: list[ShownCheck]
    files: list[tuple[str, str, str]]  # each attachment's name, size and contents in base64


class StepSection(NamedTuple):
    """The steps that carry out one markdown step."""

    parents: list[tuple[int, str]]  # the headings above it that begin here, with their depths
    path: tuple[str, ...]
    described: Position[str]
    outcome: str
    steps: list[ShownStep]


def sections_of(result: Result) -> Iterator[StepSection]:
    previous: tuple[str, ...] = ()
    placed = zip(wording.headings_of(result.steps), result.steps, strict=True)
    for (path, described), group in groupby(placed, lambda pair: pair[0]):
        steps = [step for _, step in group]
        parents = [
            (n, text) for n, text in enumerate(path[:-1]) if path[: n + 1] != previous[: n + 1]
        ]
        outcome = min((step.outcome for step in steps), key=_WORST_FIRST.index)
        yield StepSection(parents, path, described, outcome, list(map(_shown, steps)))
        previous = path


def _shown(step: StepRecord) -> ShownStep:
    checks = [_check(judged, wording.step_timed_out(step)) for judged in step.expectations]
    files = [
        (file.name, wording.size_of(file), b64encode(file.data).decode())
        for file in step.attachments
    ]
    reason = wording.further_reason(step)
    return ShownStep(step, _caption(step), reason, list(_wire(step)), checks, files)


def _caption(step: StepRecord) -> str:
    facts = [f"step {step.ordinal}", wording.step_outcome(step)]
    if step.kind != "action":
        facts.insert(1, step.kind)
    if step.attempts > 1:
        facts.append(
            f"logged {step.attempts} times" if step.logged else f"{step.attempts} attempts"
        )
    if step.reply and step.reply.elapsed_ms is not None:
        facts.append(wording.duration(step.reply.elapsed_ms))
    if step.reply and step.reply.exit_code is not None:
        facts.append(f"exit {step.reply.exit_code}")
    return " · ".join(facts)


def _check(judged: Expectation, timed_out: bool) -> ShownCheck:
    subject, expected, actual = comparisons.comparison(judged)
    if timed_out:  # half a reply is no wrong value
        return ShownCheck("not_run", subject, expected, "", actual, "of an incomplete reply")
    agreed = 0 if judged.passed else comparisons.agreeing(expected.removeprefix("0x"), actual)
    agreed = agreed if agreed >= 8 else 0
    style = "met" if judged.passed else "unmet"
    return ShownCheck(style, subject, expected, actual[:agreed], actual[agreed:], judged.reason)


def _wire(step: StepRecord) -> Iterator[ShownBytes]:
    """All that a step sent and received."""
    display = captures.display_of(step)
    binary = display.is_binary(step.options)
    limit = HEX_BYTES if binary else TEXT_BYTES
    if step.request.data:
        yield ShownBytes("sent", binary, captures.pieces(step.request, binary, limit))
    elif step.script:
        yield ShownBytes(display.script_label, False, [(step.script, "")])
    if (logged := without_marks(step.logged)) and step.step and logged != plain(step.step[-1]):
        yield ShownBytes("logged", False, [(logged, "")])
    if not (reply := step.reply):
        return
    for name, value in reply.details.items():
        yield ShownBytes(name, False, [(wording.shortened(str(value)), "")])
    unmarked: Sequence[captures.Mark] = ()
    for label, capture, marks in (
        ("waiting", reply.before, unmarked),
        (display.output_label, reply.output, captures.marks_on(reply.output, step, limit)),
        ("after", reply.after, unmarked),
        ("stderr", reply.stderr, captures.marks_on(reply.stderr, step, limit)),
    ):
        if capture.data:
            yield ShownBytes(label, binary, captures.pieces(capture, binary, limit, marks))
