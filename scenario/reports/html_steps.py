"""A result's steps, made ready for the page. Work done here is far quicker than in a template."""

from collections.abc import Iterator
from typing import NamedTuple

from scenario.reports import captures, wording
from scenario.results.record import Result, Step

HEX_BYTES, TEXT_BYTES = 1024, 8192  # shown of one capture

Line = tuple[str, bool, list[captures.Piece]]  # a label, whether spaces part the pieces, and those


class ShownStep(NamedTuple):
    step: Step
    headings: list[tuple[int, str]]  # the markdown steps that begin here, with their depths
    caption: str
    wire: list[Line]
    checks: list[tuple[bool, str, str, str, str]]
    reason: str


def steps_of(result: Result) -> Iterator[ShownStep]:
    previous = Step(0, "passed")
    for step in result.steps:
        checks = [(e.passed, *wording.comparison(e), e.reason) for e in step.expectations]
        headings, reason = _headings(step, previous), wording.further_reason(step)
        yield ShownStep(step, headings, _caption(step), list(_wire(step)), checks, reason)
        previous = step


def _headings(step: Step, previous: Step) -> list[tuple[int, str]]:
    path, shared = step.step, 0
    while shared < min(len(path), len(previous.step)) and path[shared] == previous.step[shared]:
        shared += 1
    if path and shared == len(path) and step.described != previous.described:
        shared -= 1  # the same words again, or back in a parent after its sub-steps
    return list(enumerate(path))[shared:]


def _caption(step: Step) -> str:
    facts = [f"step {step.ordinal}", wording.spaced(step.outcome)]
    if step.kind != "action":
        facts.insert(1, step.kind)
    if step.reply:
        facts.append(wording.duration(step.reply.elapsed_ms))
        if step.reply.exit_code is not None:
            facts.append(f"exit {step.reply.exit_code}")
    return " · ".join(facts)


def _wire(step: Step) -> Iterator[Line]:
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
