"""Captured bytes as hex or text, cut into the pieces that a report styles."""

from collections.abc import Sequence
from itertools import pairwise

from scenario.reports.wording import counted
from scenario.results.record import Capture, Span, StepRecord

Piece = tuple[str, str]  # the text, and "", "masked", "gap", or the style of a mark
Mark = tuple[Span, str]

CONTEXT_BYTES = 32


def is_binary(step: StepRecord) -> bool:
    return step.command == "serial_write" and step.options.get("encoding") != "text"


def as_text(capture: Capture) -> str:
    return capture.data.decode(errors="backslashreplace")


def as_hex(capture: Capture) -> str:
    """All the digits, with `**` for a masked byte, which would otherwise read as 2a."""
    digits = bytearray(capture.data.hex(), "ascii")
    for start, end in capture.masked:
        digits[2 * start : 2 * end] = b"**" * len(capture.data[start:end])
    return digits.decode()


def pieces(capture: Capture, binary: bool, limit: int, marks: Sequence[Mark] = ()) -> list[Piece]:
    """A long capture keeps `limit` bytes, half at each end, and the start of each mark.

    Where marks overlap, the first one styles the bytes.
    """
    data, size = capture.data, len(capture.data)
    gaps = _gaps(size, limit, marks) if size > limit else []
    masks = [(span, "masked") for span in capture.masked if not _within(span, gaps)]
    styled = [*gaps, *masks, *marks]
    edges = sorted({0, size, *(edge for span, _ in styled for edge in span if edge < size)})
    found = []
    for start, end in pairwise(edges):
        style = _within((start, end), styled)
        found.append((_spelt(data[start:end], style, binary), style))
    return [*found, ("[truncated]", "gap")] if capture.truncated else found


def as_line(capture: Capture, binary: bool) -> str:
    return (" " if binary else "").join(text for text, _ in pieces(capture, binary, 256))


def _gaps(size: int, limit: int, marks: Sequence[Mark]) -> list[Mark]:
    kept = [(start - CONTEXT_BYTES, start + CONTEXT_BYTES) for (start, _), _ in marks]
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
