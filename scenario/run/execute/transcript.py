"""From what a bench says went through its ports to a transcript with no secret in it."""

import re
from bisect import bisect_right
from collections.abc import Iterable
from functools import cached_property
from itertools import accumulate

from scenario.bench.driver import Passage
from scenario.bench.screen import ESCAPE
from scenario.core.position import Span, joined
from scenario.results.record import Capture, Traffic
from scenario.run.execute.masking import SHORTEST_END, Masker, starred

# What a terminal may put into the middle of a word: colours, and the breaks of a line that wraps.
_INSERTED = re.compile(rb"(?:\x1b(?:\[[0-?]*)?\Z|%b| ?[\r\n]| \Z|[\0\x08])+" % ESCAPE)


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


def stream_spans(masker: Masker, data: bytes, head: int = 0, tail: int = 0) -> tuple[Span, ...]:
    """Find the secrets in what a device sent, also those that its terminal has broken up."""
    spans = masker.spans(data, head, tail)
    if not masker or (unbroken := _Unbroken(data)).data == data:
        return spans
    if head and data.endswith(b"\n"):  # a finished line is not likely to go on
        head = max(head, SHORTEST_END)
    found = masker.spans(unbroken.data, head, tail)
    return joined([*spans, *((unbroken.place(a), unbroken.place(b - 1) + 1) for a, b in found)])


class Transcriber:
    """Masks each direction of each port as one stream, wherever the steps have cut it.

    Bytes that may be the start of a secret are held back until more has come.
    """

    def __init__(self, masker: Masker) -> None:
        self._masker = masker
        self._origin: float | None = None
        self._binary: dict[str, bool] = {}
        self._waiting: list[Traffic] = []
        self._context: dict[tuple[str, bool], bytes] = {}  # the end of what each stream has given

    def mask_with(self, masker: Masker) -> None:
        self._masker = masker

    def speaks(self, port: str, binary: bool) -> None:
        """Note how a port's traffic is to be shown from now on."""
        self._binary[port] = binary

    def add(self, passages: Iterable[Passage]) -> None:
        for each in passages:
            if self._origin is None:
                self._origin = each.at_ms
            at_ms, binary = round(each.at_ms - self._origin, 3), self._binary.get(each.port, False)
            self._waiting.append(
                Traffic(each.port, each.sent, at_ms, Capture(each.data), binary, each.skipped)
            )

    def take(self, broken_off: int = 0) -> tuple[Traffic, ...]:
        """Give what has been added. With `broken_off`, nothing is held back.

        That is then the fewest bytes of a secret's start that are masked at a stream's end.
        """
        waiting, self._waiting = self._waiting, []
        if not self._masker:
            return tuple(waiting)
        streams: dict[tuple[str, bool], list[Traffic]] = {}
        done: list[Traffic] = []
        for each in waiting:
            if each.skipped:
                for key in ((each.port, False), (each.port, True)):
                    done += self._masked(key, streams.pop(key, []), SHORTEST_END)
                    self._context.pop(key, None)
                done.append(each)
            else:
                streams.setdefault((each.port, each.sent), []).append(each)
        for key, run in streams.items():
            done += self._masked(key, run, broken_off)
        places = {id(each): at for at, each in enumerate(waiting)}
        done.sort(key=lambda each: (each.at_ms, places.get(id(each), len(places))))
        return tuple(each._replace(port=self._masker.text(each.port)) for each in done)

    def _masked(self, key: tuple[str, bool], run: list[Traffic], broken_off: int) -> list[Traffic]:
        context = self._context.get(key, b"")
        data = b"".join([context, *(each.data.data for each in run)])
        spans = stream_spans(self._masker, data, broken_off, 0 if context else SHORTEST_END)
        sure = len(data) if broken_off else max(len(context), self._undecided_from(data))
        self._context[key] = data[:sure][-self._masker.reach :]
        stars, stops = starred(data, spans), [stop for _, stop in spans]
        done, start = [], len(context)
        for each in run:
            stop = start + len(each.data.data)
            if start < (end := min(stop, sure)):
                own = []
                for first, last in spans[bisect_right(stops, start) : bisect_right(stops, end) + 1]:
                    if first < end:
                        own.append((max(first, start) - start, min(last, end) - start))
                done.append(each._replace(data=Capture(stars[start:end], tuple(own))))
            if stop > sure:
                self._waiting.append(each._replace(data=Capture(data[max(start, sure) : stop])))
            start = stop
        return done

    def _undecided_from(self, data: bytes) -> int:
        """Where the bytes begin that more bytes could make a secret of."""
        end = data[-self._masker.reach :]
        start, unbroken = len(end) - self._masker.begun(end), _Unbroken(end)
        if size := self._masker.begun(unbroken.data):
            start = min(start, unbroken.place(len(unbroken.data) - size))
        return len(data) - len(end) + start


def transcribed(passages: Iterable[Passage], masker: Masker) -> tuple[Traffic, ...]:
    """Make a transcript of traffic that belongs to no case."""
    transcriber = Transcriber(masker)
    transcriber.add(passages)
    return transcriber.take(SHORTEST_END)
