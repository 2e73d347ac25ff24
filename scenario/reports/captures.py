"""Captured bytes as hex or text, cut into the pieces that a report styles."""

from collections.abc import Iterable, Sequence
from itertools import pairwise

from scenario.reports.wording import counted
from scenario.results.record import Capture, Span, Step

Piece = tuple[str, str]  # the text, and "", "masked", "gap", or the style of a mark
Mark = tuple[Span, str]

CONTEXT_BYTES = 32


def is_binary(step: Step) -> bool:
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
    kept = [(0, size)]
    if size > limit:
        kept = [(0, limit // 2), (size - limit // 2, size)]
        kept += [(start - CONTEXT_BYTES, start + CONTEXT_BYTES) for (start, _), _ in marks]
    visible = [hidden for hidden in capture.masked if any(_meet(hidden, part) for part in kept)]
    styled = [*((span, "masked") for span in visible), *marks]
    edges = {0, size, *_edges(kept, size), *_edges((span for span, _ in styled), size)}

    found: list[Piece] = []
    for part in pairwise(sorted(edges)):
        start, end = part
        style = next((style for span, style in styled if _meet(span, part)), "")
        if not any(_meet(span, part) for span in kept):
            found.append((f"[{counted(end - start, 'byte')} not shown]", "gap"))
        elif not binary:
            found.append((data[start:end].decode(errors="backslashreplace"), style))
        elif style == "masked":
            found.append((" ".join(["**"] * (end - start)), style))
        else:
            found.append((data[start:end].hex(" "), style))
    return [*found, ("[truncated]", "gap")] if capture.truncated else found


def as_line(capture: Capture, binary: bool) -> str:
    return (" " if binary else "").join(text for text, _ in pieces(capture, binary, 256))


def _meet(one: Span, other: Span) -> bool:
    return one[0] < other[1] and other[0] < one[1]


def _edges(spans: Iterable[Span], size: int) -> Iterable[int]:
    return (edge for span in spans for edge in span if 0 < edge < size)
