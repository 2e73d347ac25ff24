"""Stretches of a text or of bytes, by their offsets."""

from bisect import bisect_right
from collections.abc import Iterable, Sequence

Span = tuple[int, int]  # the end is excluded


def span_at(spans: Sequence[Span], offset: int) -> Span | None:
    """Find the span that holds an offset, among sorted ones that do not overlap."""
    index = bisect_right(spans, (offset + 1,))
    return spans[index - 1] if index and offset < spans[index - 1][1] else None


def joined(spans: Iterable[Span], touching: bool = True) -> tuple[Span, ...]:
    """Sort spans, and merge those that overlap, and by default those that only touch."""
    merged: list[Span] = []
    for start, stop in sorted(spans):
        if merged and start < merged[-1][1] + touching:
            merged[-1] = merged[-1][0], max(stop, merged[-1][1])
        else:
            merged.append((start, stop))
    return tuple(merged)
