"""Captured bytes as hex or text, cut into the pieces that a report styles."""

import re
from collections.abc import Sequence
from itertools import pairwise

from scenario.core.spans import Span
from scenario.reports.wording import counted
from scenario.results.record import Capture, StepRecord
from scenario.steps.command import Display
from scenario.steps.commands import COMMANDS

Piece = tuple[str, str]  # the text, and "", "masked", "gap", or the style of a mark
Mark = tuple[Span, str]

CONTEXT_BYTES = 32
LINE_BYTES = 160  # at most this much of a marked line is kept on each side of the mark


def display_of(step: StepRecord) -> Display:
    """How a step's command wants to be shown. That of a plugin may be gone by now."""
    command = COMMANDS.get(step.command) if step.command else None
    return command.display if command else Display()


def marks_on(capture: Capture, step: StepRecord, limit: int) -> list[Mark]:
    """The bytes of a capture that a step's expectations read, the unmet ones first.

    Of a capture too long to show, the place that holds an unmet expectation's own text is marked.
    """
    marks: list[Mark] = []
    for judged in sorted(step.expectations, key=lambda judged: judged.passed):
        span = judged.span if step.reply and capture is step.reply.output else None
        if (
            not judged.passed
            and len(capture.data) > limit
            and (not span or span[1] - span[0] > limit)
        ):
            text = judged.expected.encode(errors="replace")
            if text and (at := capture.data.find(text)) >= 0:
                span = at, at + len(text)
        if span:
            marks.append((span, "met" if judged.passed else "unmet"))
    return marks


def as_text(capture: Capture) -> str:
    return capture.data.decode(errors="backslashreplace")


def as_hex(capture: Capture) -> str:
    """All the digits, with `**` for a masked byte, which would otherwise read as 2a."""
    digits = bytearray(capture.data.hex(), "ascii")
    for start, end in capture.masked:
        digits[2 * start : 2 * end] = b"**" * len(capture.data[start:end])
    return digits.decode()


def pieces(capture: Capture, binary: bool, limit: int, marks: Sequence[Mark] = ()) -> list[Piece]:
    """Cut a capture where its style changes.

    A long one keeps `limit` bytes, half at each end, and the start of each mark. Where marks
    overlap, the first one styles the bytes.
    """
    data, size = capture.data, len(capture.data)
    gaps = _gaps(data, binary, limit, marks) if size > limit else []
    masks = [(span, "masked") for span in capture.masked if not _within(span, gaps)]
    styled = [*gaps, *masks, *marks]
    edges = sorted({0, size, *(edge for span, _ in styled for edge in span if edge < size)})
    found = []
    for start, end in pairwise(edges):
        style = _within((start, end), styled)
        found.append((_spelt(data[start:end], style, binary), style))
    return [*found, ("[truncated]", "gap")] if capture.truncated else found


def as_line(capture: Capture, binary: bool, step: StepRecord) -> str:
    """A short form of one of a step's captures, with what was wrong in it."""
    unmet = [mark for mark in marks_on(capture, step, 256) if mark[1] == "unmet"]
    found = pieces(capture, binary, 256, unmet)
    if binary or b"\n" not in capture.data:
        return (" " if binary else "").join(text for text, _ in found)
    text = "".join(f"\n{text}\n" if style == "gap" else text for text, style in found)
    lines = re.split(r"\r*\n\r?", text)
    return "\n".join(line for line in lines if line or len(capture.data) <= 256)


def _around(data: bytes, binary: bool, at: int) -> Span:
    """The bytes that are kept around a place: in text, its line."""
    if binary:
        return at - CONTEXT_BYTES, at + CONTEXT_BYTES
    start, end = max(at - LINE_BYTES, 0), at + LINE_BYTES
    return data.rfind(b"\n", start, at) + 1 or start, data.find(b"\n", at, end) + 1 or end


def _gaps(data: bytes, binary: bool, limit: int, marks: Sequence[Mark]) -> list[Mark]:
    size, kept = len(data), [_around(data, binary, start) for (start, _), _ in marks]
    gaps, shown_to = [], limit // 2
    for start, end in sorted([*kept, (size - limit // 2, size)]):
        if start > shown_to:
            gaps.append(((shown_to, start), "gap"))
        shown_to = max(shown_to, end)
    return gaps


def _within(span: Span, marks: Sequence[Mark]) -> str:
    """The style of the first mark that covers all of the span."""
    for (start, end), style in marks:
        if start <= span[0] and span[1] <= end:
            return style
    return ""


def _spelt(data: bytes, style: str, binary: bool) -> str:
    if style == "gap":
        return f"[{counted(len(data), 'byte')} not shown]"
    if not binary:
        return data.decode(errors="backslashreplace")
    return " ".join(["**"] * len(data)) if style == "masked" else data.hex(" ")
