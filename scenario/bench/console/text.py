"""A device's text, in which every character keeps the place of the byte that it came from."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence

from scenario.core.position import Span, joined

STRING_END = rb"[^\x07\x1b\r\n]{0,512}(?:\x07|\x1b\\)"
ESCAPE = (
    rb"\x1b(?:\[[0-?]{0,64}[ -/]{0,4}[@-~]"  # colours and cursor movements
    rb"|[]PX^_]%b"  # a window's title and other strings
    rb"|[ -/]{0,4}[0-~])" % STRING_END
)
CUT_ESCAPE = rb"\x1b(?:\[[0-?]{0,64}[ -/]{0,4}|[ -/]{0,4})\Z"
LONGEST_ESCAPE = 600
ESC, LF, CR = 0x1B, 0x0A, 0x0D

_ESCAPES = re.compile(rb"%b|%b" % (CUT_ESCAPE, ESCAPE))
_LINE_FEED = re.compile(rb"(?<!\r)\r*+\n\r*|\n\r*|(?<!\r)\r++\Z")
_BETWEEN_WORDS = re.compile(rb"(?:[\r\n]|%b|%b)+" % (CUT_ESCAPE, ESCAPE))
_BLANKS = bytes(range(0x21)) + b"\x7f"

# Some bytes of a stream, after the place of the first. They read as `without_codes` gives them.
Segment = tuple[int, bytes]


def without_codes(data: bytes) -> bytes:
    """Take the escape sequences out of some bytes, and make each line end an LF.

    A run of line ends makes a line for each LF in it, or for each CR if it has no LF.
    """
    if ESC in data:
        data = _ESCAPES.sub(b"", data)
    if CR not in data:
        return data
    if CR not in (usual := data.replace(b"\r\n", b"\n")):
        return usual
    return _LINE_FEED.sub(b"\n", data).replace(b"\r", b"\n")


def without_blanks(text: bytes) -> bytes:
    """Take out what a terminal adds and drops as it wraps a line and draws it again."""
    return text.translate(None, _BLANKS)


def characters(data: bytes) -> str:
    """Decode so that `size_of` gives the bytes back, whatever they are."""
    return data.decode(errors="surrogateescape")


def size_of(text: str) -> int:
    return len(text) if text.isascii() else len(text.encode(errors="surrogateescape"))


class Text:
    """What some segments of a stream say, as `data`. An index counts the bytes of that."""

    __slots__ = ("_places", "_plain_size", "_starts", "data", "segments")

    def __init__(self, segments: Sequence[Segment]) -> None:
        self.segments = segments
        if len(segments) == 1:
            self.data = without_codes(raw := segments[0][1])
            self._plain_size = len(raw) if self.data is raw else 0  # so far, it is the bytes
        else:
            self._plain_size = 0
            self.data = b"".join([without_codes(data) for _, data in segments])
        self._starts: list[int] = []  # from each of these indices on, the places run on by one
        self._places: list[int] = []

    def place(self, index: int) -> int:
        """Give the place in the stream of the byte at an index."""
        if index < self._plain_size:
            return self.segments[0][0] + index
        run = self._run_of(index)
        return self._places[run] + index - self._starts[run]

    def span(self, start: int, stop: int) -> Span:
        """Give the stretch of the stream that holds the text between two indices."""
        if stop <= start:
            return (self.place(start),) * 2
        if len(self.segments) == 1:
            return self.place(start), self.place(stop - 1) + 1
        # What was written over lies in the stream in another order than on its line.
        runs = self._starts[self._run_of(start) + 1 : self._run_of(stop - 1) + 1]
        first = min(map(self.place, [start, *runs]))
        return first, max(self.place(end - 1) for end in [*runs, stop]) + 1

    def context_size(self, start: int) -> int:
        """Count the characters that only tell whether a line begins, if it was cut out at `start`.

        That is the first, unless it stands so far on that a match may begin with it.
        """
        first = next((place for place, size in self._runs() if size), None)
        return int(first is not None and first <= start + LONGEST_ESCAPE)

    def without(self, spans: Sequence[Span]) -> "Text":
        """Leave out the characters that came from some stretches of the stream."""
        return Text(list(segments_outside(self.segments, spans))) if spans else self

    def _run_of(self, index: int) -> int:
        if not self._starts:
            self._starts.append(0)
            self._places.append(self.segments[0][0] if self.segments else 0)
            start = 0
            for place, size in self._runs():
                self._starts.append(start)
                self._places.append(place)
                start += size
        return bisect_right(self._starts, index) - 1

    def _runs(self) -> Iterator[tuple[int, int]]:
        """Yield the place and the size of each stretch of the stream that is in the text."""
        for place, data in self.segments:
            for start, stop in _kept_spans(data):
                yield place + start, stop - start


def segments_outside(segments: Sequence[Segment], spans: Sequence[Span]) -> Iterator[Segment]:
    """Cut some stretches of the stream out of segments."""
    spans = joined(spans)
    stops = [stop for _, stop in spans]
    for place, data in segments:
        kept, end = place, place + len(data)
        for number in range(bisect_right(stops, place), len(spans)):
            start, stop = spans[number]
            if start >= end:
                break
            if start > kept:
                yield kept, data[kept - place : start - place]
            kept = stop
        if kept < end:
            yield kept, data[kept - place :]


def bytes_outside(data: bytes, place: int, spans: Sequence[Span]) -> bytes:
    """Cut some stretches of the stream out of the bytes that begin at `place`."""
    return b"".join(kept for _, kept in segments_outside([(place, data)], spans))


def _kept_spans(data: bytes) -> Iterator[Span]:
    """Yield the stretches of bytes that `without_codes` keeps. A line end is its first byte."""
    start = 0
    for gap in _BETWEEN_WORDS.finditer(data):
        if gap[0] in (b"\n", b"\r\n"):
            yield start, gap.start() + 1
        else:
            yield start, gap.start()
            ends = [at for at in range(*gap.span()) if data[at] in b"\r\n"]
            if feeds := [at for at in ends if data[at] == LF]:
                ends[1:] = feeds[1:]
            elif gap.end() == len(data):
                del ends[1:]
            yield from ((at, at + 1) for at in ends)
        start = gap.end()
    if start < len(data):
        yield start, len(data)
