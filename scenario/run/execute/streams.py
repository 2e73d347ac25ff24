"""Masking a stream of bytes however it is cut, and making the transcript of a case's ports."""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property
from itertools import accumulate

from msgspec.structs import replace

from scenario.bench.console.decoder import decode, has_edits
from scenario.bench.console.text import ESCAPE
from scenario.bench.driver import Passage
from scenario.core.position import Span, joined, within
from scenario.results.record import RecordedBytes, Traffic
from scenario.run.execute.masking import SHORTEST_END, Masker, starred

# What a terminal may put into the middle of a word: colours, and the breaks of a line that wraps.
_INSERTED = re.compile(rb"(?:\x1b(?:\[[0-?]*)?\Z|%b| ?[\r\n]| \Z|[\0\a\x08\x0e\x0f])+" % ESCAPE)


class SecretStream:
    """Finds the secrets in a stream that is shown piece by piece. One may lie across two pieces.

    What comes `from_a_port` may begin in the middle of a secret, and its terminal may break one up.
    """

    def __init__(self, from_a_port: bool = True) -> None:
        self._from_a_port = from_a_port
        self._shown = b""  # the end of what has gone before

    def spans(self, masker: Masker, coming: bytes, head: int = 0) -> tuple[Span, ...]:
        """Find the secrets in the bytes that come next.

        If the stream breaks off after them, `head` is the fewest bytes of a secret's start to mask.
        """
        data = self._shown + coming
        tail = SHORTEST_END if self._from_a_port and not self._shown else 0
        spans = masker.spans(data, head, tail)
        if self._from_a_port and (unbroken := _Unbroken(data)).data != data:
            if head and data.endswith(b"\n"):  # a finished line is not likely to go on
                head = max(head, SHORTEST_END)
            found = masker.spans(unbroken.data, head, tail)
            places = [
                (unbroken.place(start), unbroken.place(stop - 1) + 1) for start, stop in found
            ]
            spans = joined([*spans, *places])
        if self._from_a_port and has_edits(data):  # a secret may be spelt only by writing over
            text = decode(data, with_erased=True)
            spans = joined([*spans, *(text.span(*span) for span in masker.spans(text.data))])
        return within(spans, len(self._shown), len(data))

    def count_decided(self, masker: Masker, coming: bytes) -> int:
        """Count the next bytes, up to those that more bytes could make a secret of."""
        end = (self._shown + coming)[-masker.reach :]
        undecided = masker.begun(end)
        if self._from_a_port:
            unbroken = _Unbroken(end)
            if size := masker.begun(unbroken.data):
                undecided = max(undecided, len(end) - unbroken.place(len(unbroken.data) - size))
        return max(0, len(coming) - undecided)

    def advance(self, masker: Masker, shown: bytes) -> None:
        """Go on past bytes that have been shown."""
        self._shown = (self._shown + shown)[-masker.reach - 1 :]


class _Unbroken:
    """A device's bytes without what its terminal may have inserted."""

    def __init__(self, raw: bytes) -> None:
        self._raw, self.data = raw, _INSERTED.sub(b"", raw)

    def place(self, index: int) -> int:
        """Where a byte of `data` was."""
        starts, shifts = self._shifts
        return index + shifts[bisect_right(starts, index)]

    @cached_property
    def _shifts(self) -> tuple[list[int], list[int]]:
        breaks = [each.span() for each in _INSERTED.finditer(self._raw)]
        shifts = [0, *accumulate(stop - start for start, stop in breaks)]
        return [start - shifts[at] for at, (start, _) in enumerate(breaks)], shifts


class Transcriber:
    """Masks each direction of each port as one stream, wherever the steps have cut it.

    Bytes that may be the start of a secret are held back until more has come.
    """

    def __init__(self, masker: Masker) -> None:
        self.masker = masker
        self.is_binary: dict[str, bool] = {}  # by port: how its traffic is shown from now on
        self._origin: float | None = None
        self._waiting: list[Traffic] = []
        self._streams = defaultdict[tuple[str, bool], SecretStream](SecretStream)

    def add(self, passages: Iterable[Passage]) -> None:
        for each in passages:
            if self._origin is None:
                self._origin = each.at_ms
            at_ms = round((each.at_ms - self._origin) * 1000) / 1000
            binary = self.is_binary.get(each.port, False)
            self._waiting.append(
                Traffic(each.port, each.sent, at_ms, RecordedBytes(each.data), binary, each.skipped)
            )

    def take(self) -> tuple[Traffic, ...]:
        """Give what has been added, but for what may be the start of a secret."""
        return self._take(head=0)

    def flush(self, head: int = SHORTEST_END) -> tuple[Traffic, ...]:
        """Give all that is left. At its end, this many bytes of a secret's start are masked."""
        return self._take(head)

    def _take(self, head: int) -> tuple[Traffic, ...]:
        waiting, self._waiting = self._waiting, []
        if not self.masker:
            return tuple(waiting)
        pieces: dict[tuple[str, bool], list[Traffic]] = {}
        done: list[Traffic] = []
        for each in waiting:
            if each.skipped:
                for key in ((each.port, False), (each.port, True)):
                    done += self._masked(key, pieces.pop(key, []), SHORTEST_END)
                    self._streams.pop(key, None)
                done.append(each)
            else:
                pieces.setdefault((each.port, each.sent), []).append(each)
        for key, own in pieces.items():
            done += self._masked(key, own, head)
        places = {id(each): at for at, each in enumerate(waiting)}
        done.sort(key=lambda each: (each.at_ms, places.get(id(each), len(places))))
        return tuple(replace(each, port=self.masker.text(each.port)) for each in done)

    def _masked(self, key: tuple[str, bool], pieces: list[Traffic], head: int) -> list[Traffic]:
        """Mask the pieces of one stream. What is not decided yet goes back to wait."""
        stream, data = self._streams[key], b"".join(each.data.data for each in pieces)
        spans = stream.spans(self.masker, data, head)
        decided = len(data) if head else stream.count_decided(self.masker, data)
        stream.advance(self.masker, data[:decided])
        stars, stops = starred(data, spans), [stop for _, stop in spans]
        done, start = [], 0
        for each in pieces:
            stop = start + len(each.data.data)
            end = min(stop, decided)
            if start < end:
                nearby = spans[bisect_right(stops, start) : bisect_right(stops, end) + 1]
                done.append(
                    replace(each, data=RecordedBytes(stars[start:end], within(nearby, start, end)))
                )
            if stop > decided:
                self._waiting.append(
                    replace(each, data=RecordedBytes(data[max(start, decided) : stop]))
                )
            start = stop
        return done
