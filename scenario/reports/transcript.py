"""What went through a case's ports, as lines of text or of hex."""

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, groupby
from typing import NamedTuple

from scenario.bench.screen import Screen
from scenario.reports import captures, wording
from scenario.results.record import Capture, Result, Traffic

END_LINES = 20  # a failure shows this many
_HEX_BYTES, _TEXT_BYTES = 24, 200  # in a line
_TEXT_LINE = re.compile(rb"(?=[\s\S])([^\n]{0,%d}[\x80-\xbf]{0,3})\n?" % _TEXT_BYTES)


class TranscriptLine(NamedTuple):
    at_ms: float  # of its first byte
    port: str
    sent: bool
    text: str
    is_gap: bool = False  # the text only says how much is missing here


def transcript_of(result: Result) -> list[Traffic]:
    """All of a result's traffic, in order."""
    whole = [each for step in result.steps for each in step.transcript] + [*result.transcript]
    return sorted(whole, key=lambda each: each.at_ms)  # what may begin a secret is recorded late


def lines_of(transcript: Iterable[Traffic]) -> Iterator[TranscriptLine]:
    """Text is shown as a person would read it. It may still hold control characters."""
    for (port, sent, binary, is_gap), run in groupby(
        transcript, lambda each: (each.port, each.sent, each.binary, bool(each.skipped))
    ):
        if is_gap:
            for gap in run:
                size = wording.counted(gap.skipped, "byte")
                yield TranscriptLine(gap.at_ms, port, sent, f"[{size} not kept]", is_gap=True)
        else:
            for at_ms, text in _hex_lines(run) if binary else _text_lines(list(run)):
                yield TranscriptLine(at_ms, port, sent, text)


def plain(line: TranscriptLine, with_port: bool = False) -> str:
    """A line with its time in seconds, and `>` for what was sent or `<` for what was heard."""
    port = f"{wording.shortened(line.port)} " if with_port else ""
    return f"{line.at_ms / 1000:7.3f} {port}{'>' if line.sent else '<'} {line.text}"


def end_of(result: Result, count: int = END_LINES) -> list[str]:
    """The last lines of a result's transcript, after `...` if there were more."""
    whole, end, room = transcript_of(result), [], 4 * _TEXT_BYTES * count
    while whole and room > 0:
        end.append(whole.pop())
        room -= len(end[-1].data.data) + 8
    several = len({each.port for each in end}) > 1
    lines = [plain(line, several) for line in lines_of(reversed(end))]
    return ["    ...", *lines[-count:]] if whole or len(lines) > count else lines


def _hex_lines(run: Iterable[Traffic]) -> Iterator[tuple[float, str]]:
    for each in run:
        digits = captures.as_hex(each.data)
        for at in range(0, len(digits), 2 * _HEX_BYTES):
            yield each.at_ms, " ".join(re.findall("..", digits[at : at + 2 * _HEX_BYTES]))


def _text_lines(run: Sequence[Traffic]) -> Iterator[tuple[float, str]]:
    screen = Screen.of(b"".join(each.data.data for each in run))
    ends = list(accumulate(len(each.data.data) for each in run))
    for line in _TEXT_LINE.finditer(screen.text):
        first = run[bisect_right(ends, screen.place(line.start()))]
        yield first.at_ms, captures.as_text(Capture(bytes(line[1])))
