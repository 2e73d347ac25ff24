"""All that a port has said, as bytes, text and lines. A step's boundary is only a place in it."""

import re
from array import array
from bisect import bisect_left
from collections.abc import Iterator

from scenario.bench.console.decoder import WHOLE_ESCAPE, decoded_segments, has_codes, has_edits
from scenario.bench.console.text import (
    CUT_ESCAPE,
    ESC,
    ESCAPE,
    LF,
    LONGEST_ESCAPE,
    Text,
    characters,
    segments_outside,
    size_of,
    without_blanks,
)
from scenario.bench.driver import MAX_REPLY_BYTES
from scenario.core.position import Span

KEPT_BYTES = 2 * MAX_REPLY_BYTES
_LONGEST_LINE = 4096  # bytes that are gone back for the start of a line
_LONGEST_OPEN_LINE = 2**17  # bytes of an unfinished line that are given
_MOST_PROMPTS = 8  # the last of a line, after which typing may show
_MOST_READS = 2**16  # whose times are kept apart

_LINE_END = re.compile(rb"(?:\r|%b){0,16}\n|\r" % ESCAPE)
_INCOMPLETE = re.compile(
    rb"%b|\x1b[]PX^_][^\x07\x1b\r\n]{0,512}\x1b?\Z"
    rb"|(?:[\xc2-\xdf]|[\xe0-\xef][\x80-\xbf]?|[\xf0-\xf4][\x80-\xbf]{0,2})\Z" % CUT_ESCAPE
)
# Bytes that are no text, since the line end before them has been counted.
_REST_OF_LINE_END = re.compile(
    rb"(?:(?<=[^\n]\r)\r{0,8}\n)?(?:(?<=\n)(?:(?:%b){0,16}\r(?!\n))+)?" % ESCAPE
)


class Stream:
    """Keeps the latest `KEPT_BYTES`, from the place `start` to the place `end`."""

    def __init__(self) -> None:
        self.start = self.end = 0
        self.heard_at = 0.0  # when the latest byte came
        self.ends_with_line_feed = False
        self.has_ended = False  # so half an escape sequence will stay half
        self._raw = bytearray()
        self._read_ends, self._read_times = array("q"), array("d")
        self._decoded, self._text = (0, 0, 0, False), Text([])

    def add(self, chunk: bytes, moment: float) -> None:
        self._raw += chunk
        self.end += len(chunk)
        self.heard_at, self.ends_with_line_feed = moment, chunk[-1] == LF
        self._read_ends.append(self.end)
        self._read_times.append(moment)
        if (excess := len(self._raw) - KEPT_BYTES) > 0:
            del self._raw[:excess]
            self.start += excess
        if len(self._read_ends) > _MOST_READS:  # the older half is dated less finely
            del self._read_ends[: _MOST_READS // 2 : 2], self._read_times[: _MOST_READS // 2 : 2]

    def raw(self, start: int, stop: int) -> bytes:
        """Give the bytes between two places, as far as they are kept."""
        start, stop = start - self.start, stop - self.start
        return bytes(self._raw[start if start > 0 else 0 : stop if stop > 0 else 0])

    def find(self, sought: bytes, start: int) -> int:
        """Give the place of some bytes, or -1."""
        at = self._raw.find(sought, max(start - self.start, 0))
        return at if at < 0 else self.start + at

    def match(self, pattern: re.Pattern[bytes], place: int) -> bytes:
        """Give the bytes that a pattern matches at a place, if any."""
        match = pattern.match(self._raw, max(place - self.start, 0))
        return bytes(match[0]) if match else b""

    def text(self, start: int, stop: int) -> Text:
        """Give the characters that came between two places, also those that were erased again."""
        wanted = start, stop, self.end, self.has_ended
        if wanted != self._decoded:  # the echo and the reply's end are looked for in the same
            self._decoded, self._text = wanted, self._decode(max(start, self.start), stop)
        return self._text

    def _decode(self, start: int, stop: int) -> Text:
        line_start = self.line_start(start)
        data = self.raw(line_start, stop)
        if (ESC in data or not data.isascii()) and (stop < self.end or not self.has_ended):
            half = _INCOMPLETE.search(data, max(len(data) - LONGEST_ESCAPE, 0))
            data = data[: half.start()] if half else data
        if not has_codes(data):
            return Text([(start, data[start - line_start :])])
        start = self.past_codes(start)
        if not has_edits(data):
            return Text([(start, data[start - line_start :])])
        segments = decoded_segments(data, line_start, with_erased=True)
        return Text(list(segments_outside(segments, [(line_start, start)])))

    def line_start(self, place: int) -> int:
        """Give the place after the line feed before a place. In a very long line, a nearer one."""
        at = max(place - self.start, 0)
        feed = self._raw.rfind(b"\n", max(at - _LONGEST_LINE, 0), at)
        if feed < 0 and at > _LONGEST_LINE:
            return place - LONGEST_ESCAPE
        return self.start + feed + 1

    def past_codes(self, place: int) -> int:
        """Move a place past the rest of the escape sequence or the line end that it lies in."""
        raw, at = self._raw, max(place - self.start, 0)
        escape = raw.rfind(ESC, max(at - LONGEST_ESCAPE, 0), at)
        if escape >= 0 and (whole := WHOLE_ESCAPE.match(raw, escape)):
            at = max(at, whole.end())
        rest = _REST_OF_LINE_END.match(raw, at)
        return self.start + (rest.end() if rest else at)

    def read_of(self, place: int) -> tuple[int, float]:
        """Tell where the read ended that brought the byte before a place, and when that was."""
        number = bisect_left(self._read_ends, place)
        return self._read_ends[number], self._read_times[number]


class Line:
    """The part of a text between two indices. Its `words` are that without blanks."""

    def __init__(
        self, stream: Stream, text: Text, start: int, stop: int, prompt: re.Pattern[str]
    ) -> None:
        self._stream, self._text, self._start, self._prompt = stream, text, start, prompt
        self._shown = text.data[start:stop].removesuffix(b"^M")  # as a terminal may show a CR
        self.words = without_blanks(self._shown)
        self.end = 0  # the place after its line end, if it has one
        self.is_fed = False  # that has an LF. After any other the line may be drawn again
        self.is_erased = False

    @property
    def is_edited(self) -> bool:
        """Whether the cursor has gone back on it."""
        return has_edits(self._stream.raw(self._text.place(self._start), self.end))

    def beginnings(self) -> list[int]:
        """Give the indices of `words` at which typing shows: the first, and those after prompts."""
        shown = characters(self._shown[:_LONGEST_LINE])
        ends = [size_of(shown[: each.end()]) for each in self._prompt.finditer(shown)]
        return [0, *(len(without_blanks(self._shown[:end])) for end in ends[-_MOST_PROMPTS:])]

    def ends_at(self, stop: int) -> bool:
        """Whether nothing came on this line after an index of `words`, wherever it may stand.

        One character that the cursor goes back from is a line editor's mark, and does not count.
        """
        if stop == len(self.words):
            return True
        if len(self._text.segments) == 1:  # so it stands in the order in which it came
            return False
        last = self._place(len(self.words) - 1)
        is_a_mark = stop == len(self.words) - 1 and self._stream.raw(last + 1, last + 2) == b"\b"
        return is_a_mark or last < self._place(stop - 1)

    def span(self, start: int, stop: int) -> Span:
        """Give the stretch of the stream that holds some `words`, and any line end after them."""
        first = self._start + (self._index(start) if start else 0)
        if self.end and not self.is_erased and self.ends_at(stop):
            return self._text.span(first, self._start + len(self._shown))[0], self.end
        return self._text.span(first, self._start + self._index(stop - 1) + 1)

    def span_before(self, at: int) -> Span:
        """Give the stretch of the stream that holds the line before an index of `words`."""
        return self._text.span(self._start, self._start + self._index(at))

    def is_inside_a_word(self, at: int) -> bool:
        index = self._index(at)
        return self._shown[index - 1 : index].isalnum()

    def _place(self, at: int) -> int:
        return self._text.place(self._start + self._index(at))

    def _index(self, at: int) -> int:
        """Turn an index of `words` into one of the line with its blanks."""
        index = at
        while short := at + 1 - len(without_blanks(self._shown[: index + 1])):
            index += short
        return index


class LineReader:
    """Gives each line of a stream once, when nothing can change it any more."""

    def __init__(self, stream: Stream, prompt: re.Pattern[str]) -> None:
        self.start = stream.end  # the place of the first line that is not finished
        self.open_line: Line | None = None  # that line, as far as it has come
        self._stream, self._prompt = stream, prompt
        self._given_to = 0

    def skip_all(self) -> None:
        self.start, self.open_line = self._stream.end, None

    def read(self) -> Iterator[Line]:
        """Yield the lines that have been finished or erased since the last time."""
        stream, self.open_line = self._stream, None
        text, start = stream.text(self.start, stream.end), 0
        while (stop := text.data.find(b"\n", start)) >= 0:
            line, place = Line(stream, text, start, stop, self._prompt), text.place(stop)
            line_end = stream.match(_LINE_END, place)
            if line_end == b"\r" and not text.data[stop + 1 : stop + 256].strip(b" "):
                break  # what follows decides what this CR is
            line.is_fed, line.is_erased = line_end.endswith(b"\n"), not line_end
            line.end, start = place + (len(line_end) or 1), stop + 1
            if line_end:
                self.start = line.end
            if line.end > self._given_to:  # an erased one is met again until its line ends
                self._given_to = line.end
                yield line
        if start < len(text.data):
            self.open_line = Line(stream, text, start, len(text.data), self._prompt)
            self.start = max(self.start, stream.end - _LONGEST_OPEN_LINE)
        # A spinner never ends its line.
        self.start = max(self.start, self._given_to - LONGEST_ESCAPE)
