"""A result's steps made ready for any report: their bytes, their checks and their transcript."""

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, groupby, pairwise
from operator import attrgetter
from typing import NamedTuple

from scenario.bench.console.text import Text, without_codes
from scenario.core.position import NOWHERE, Position, Span
from scenario.reports.wording import counted, printable, shortened, spaced
from scenario.results.record import (
    Attachment,
    Expectation,
    RecordedBytes,
    Result,
    StepRecord,
    Traffic,
)
from scenario.steps.command import Display
from scenario.steps.commands import COMMANDS


class ShownStep:
    """One step of a result, with what every format says of it."""

    def __init__(
        self, record: StepRecord, heading: tuple[str, ...], described: Position[str]
    ) -> None:
        self.record = record
        self.heading = heading  # the markdown step that it stands under, after those above it
        self.described = described  # where that step is
        self.timed_out = timed_out(record)
        self.display = display_of(record)
        self.is_binary = self.display.is_binary(record.options)

    @property
    def title(self) -> str:
        return " > ".join(self.heading) or self.record.command

    @property
    def outcome(self) -> str:
        return "timed out" if self.timed_out else spaced(self.record.outcome)

    @property
    def reason(self) -> str:
        """The step's reason, unless an unmet expectation says it already."""
        return "" if self.record.mismatch else self.record.reason

    @property
    def details(self) -> list[tuple[str, str]]:
        """What else a plugin's command answered, by name."""
        details = self.record.reply.details if self.record.reply else {}
        return [(name, shortened(str(value))) for name, value in details.items()]

    @property
    def checks(self) -> list["Check"]:
        return [check_of(judged, self.timed_out) for judged in self.record.expectations]

    def highlights(self, recorded: RecordedBytes, limit: int) -> list["Highlight"]:
        """The recorded bytes that the step's expectations read, the unmet ones first.

        If there are more than `limit` bytes, an unmet expectation's own text is looked for.
        """
        is_output = self.record.reply is not None and recorded is self.record.reply.output
        met, unmet = [], []
        for judged in self.record.expectations:
            span = judged.span if is_output else None
            if not judged.passed and len(recorded.data) > limit:
                span = _narrowed(span, recorded.data, judged.expected, limit)
            if span and judged.passed:
                met.append(Highlight(span, "met"))
            elif span:
                unmet.append(Highlight(span, "unmet"))
        return unmet + met

    def short_form(self, recorded: RecordedBytes, is_binary: bool) -> str:
        """A few lines of the step's request or reply, which keep what was wrong in it."""
        unmet = [one for one in self.highlights(recorded, _SHORT_BYTES) if one.style == "unmet"]
        pieces = pieces_of(recorded, is_binary, _SHORT_BYTES, unmet)
        if is_binary:
            return " ".join(piece.text for piece in pieces)
        if b"\n" not in recorded.data:
            return "".join(piece.text for piece in pieces)
        text = "".join(f"\n{one.text}\n" if one.style == "gap" else one.text for one in pieces)
        lines = split_lines(text)
        if len(recorded.data) > _SHORT_BYTES:
            lines = [line for line in lines if line]
        return "\n".join(lines)


def shown_steps(result: Result) -> list[ShownStep]:
    """A result's steps. A cleanup that only trails a markdown step is headed "Cleanup"."""
    steps = list(result.steps)
    carried_out = set()
    if any(step.kind == "cleanup" for step in steps):
        carried_out = {(step.step, step.described) for step in steps if step.kind != "cleanup"}
    shown = []
    for step in steps:
        if step.kind == "cleanup" and step.step and (step.step, step.described) in carried_out:
            shown.append(ShownStep(step, ("Cleanup",), NOWHERE))
        else:
            shown.append(ShownStep(step, step.step, step.described))
    return shown


def timed_out(step: StepRecord) -> bool:
    """Whether a step failed for want of an answer, and not for a wrong one."""
    return step.outcome == "failed" and step.reply is not None and step.reply.timed_out


def display_of(step: StepRecord) -> Display:
    """How a step's command wants to be shown. That of a plugin may be gone by now."""
    command = COMMANDS.get(step.command) if step.command else None
    return command.display if command else Display()


def size_of(file: Attachment) -> str:
    size = counted(len(file.data), "byte")
    return f"its first {size}" if file.truncated else size


def split_lines(text: str) -> list[str]:
    """Split a device's text at its line ends, whichever returns go with them."""
    return re.split(r"\r*\n\r?", text)


# Recorded bytes

_SHORT_BYTES = 256  # in the short form of a request or a reply
_HEX_AROUND, _TEXT_AROUND = 32, 160  # bytes that are kept on each side of a highlight, at most


class Highlight(NamedTuple):
    span: Span
    style: str  # "met", "unmet", "masked" or "gap"


class Piece(NamedTuple):
    text: str
    style: str = ""  # that of a highlight, if it has one


def as_text(data: bytes | bytearray) -> str:
    return data.decode(errors="backslashreplace")


def as_hex(recorded: RecordedBytes) -> str:
    """All the digits, with `**` for a masked byte, which would otherwise read as 2a."""
    digits = bytearray(recorded.data.hex(), "ascii")
    for start, end in recorded.masked:
        digits[2 * start : 2 * end] = b"**" * len(recorded.data[start:end])
    return digits.decode()


def pieces_of(
    recorded: RecordedBytes, is_binary: bool, limit: int, highlights: Sequence[Highlight] = ()
) -> list[Piece]:
    """Cut recorded bytes where their style changes.

    A long one keeps `limit` bytes, half at each end, and the start of each highlight. Where
    highlights overlap, the first one styles the bytes.
    """
    data, size = recorded.data, len(recorded.data)
    if 0 < size <= limit and not (highlights or recorded.masked or recorded.truncated):
        return [Piece(_spelt(data, "", is_binary))]
    gaps = _gaps(data, is_binary, limit, highlights) if size > limit else []
    masks = [Highlight(span, "masked") for span in recorded.masked if not _style_of(span, gaps)]
    highlights = [*gaps, *masks, *highlights]
    edges = {0, size}
    for highlight in highlights:
        edges.update(highlight.span)
    pieces = []
    for start, end in pairwise(sorted(edges)):
        if end <= size:
            style = _style_of((start, end), highlights)
            pieces.append(Piece(_spelt(data[start:end], style, is_binary), style))
    if recorded.truncated:
        pieces.append(Piece("[truncated]", "gap"))
    return pieces


def _narrowed(span: Span | None, data: bytes, expected: str, limit: int) -> Span | None:
    """Replace a span that is missing or too long to show by the place of the expected text."""
    if span:
        start, end = span
        if end - start <= limit:
            return span
    text = expected.encode(errors="replace")
    start = data.find(text)
    return (start, start + len(text)) if text and start >= 0 else span


def _gaps(
    data: bytes, is_binary: bool, limit: int, highlights: Sequence[Highlight]
) -> list[Highlight]:
    """The stretches of a long request or reply that are not shown."""
    kept = [(len(data) - limit // 2, len(data))]
    for highlight in highlights:
        start, _ = highlight.span
        kept.append(_around(data, is_binary, start))
    gaps, shown_to = [], limit // 2
    for start, end in sorted(kept):
        if start > shown_to:
            gaps.append(Highlight((shown_to, start), "gap"))
        shown_to = max(shown_to, end)
    return gaps


def _around(data: bytes, is_binary: bool, at: int) -> Span:
    """The bytes that are kept around a place: in text, its line."""
    if is_binary:
        return at - _HEX_AROUND, at + _HEX_AROUND
    start, end = max(at - _TEXT_AROUND, 0), at + _TEXT_AROUND
    line_start, line_end = data.rfind(b"\n", start, at) + 1, data.find(b"\n", at, end) + 1
    return line_start or start, line_end or end


def _style_of(span: Span, highlights: Sequence[Highlight]) -> str:
    """The style of the first highlight that covers all of the span."""
    start, end = span
    for (first, last), style in highlights:
        if first <= start and end <= last:
            return style
    return ""


def _spelt(data: bytes, style: str, is_binary: bool) -> str:
    if style == "gap":
        return f"[{counted(len(data), 'byte')} not shown]"
    if not is_binary:
        return as_text(data)
    return " ".join(["**"] * len(data)) if style == "masked" else data.hex(" ")


# Expectations

_LONG_VALUE = 200  # characters; of a longer value only a part is shown
_HEX = r"[0-9a-f]+"
_CUT_VALUE_END = r"\.\.\. \(([0-9][0-9,]*) characters\)\Z"  # of a value that was stored in part


class Check(NamedTuple):
    """An expectation in words, with the parts of both values that matter."""

    state: str  # "met", "unmet", or "not_run" for one that got only half a reply
    subject: str  # what was compared, and how
    expected: str
    actual: str
    reason: str

    def __str__(self) -> str:
        reason = f" ({self.reason})" if self.reason else ""
        return f"{self.subject}: expected {self.expected}, actual {self.actual}{reason}"


def check_of(judged: Expectation, is_incomplete: bool = False) -> Check:
    pattern = f" ~ {judged.pattern}" if judged.pattern else ""
    subject = f"{judged.extractor}{pattern} {judged.matcher}"
    unit = f" {judged.unit}" if judged.unit else ""
    expected, actual = _excerpts(judged)
    actual = "(not there)" if judged.actual is None else actual + unit
    if is_incomplete:
        return Check("not_run", subject, expected + unit, actual, "of an incomplete reply")
    state = "met" if judged.passed else "unmet"
    return Check(state, subject, expected + unit, actual, judged.reason)


def mismatch(judged: Expectation) -> str:
    """One line that says how an expectation was not met."""
    return str(check_of(judged))


def common_start(one: str, other: str) -> int:
    """How many characters two texts begin with alike."""
    differing = (at for at, (a, b) in enumerate(zip(one, other, strict=False)) if a != b)
    return next(differing, min(len(one), len(other)))


def where_to_look(expected: str, actual: str) -> int:
    """The place in a long actual value at which it leaves the expected one, or holds it."""
    alike = common_start(_spelt_like(expected, actual), actual)
    return alike if alike > _LONG_VALUE // 2 else max(actual.find(expected), 0)


def _spelt_like(expected: str, actual: str) -> str:
    """Drop the `0x` and the spaces of expected hex, which an actual value never has."""
    digits = re.sub(r"0x|[\s:]", "", expected.lower())
    return digits if re.fullmatch(_HEX, actual) and re.fullmatch(_HEX, digits) else expected


def _excerpts(judged: Expectation) -> tuple[str, str]:
    """The expected and the actual value, or of long ones the parts that matter."""
    expected, actual = judged.expected, judged.actual or ""
    if len(expected) <= _LONG_VALUE and len(actual) <= _LONG_VALUE:
        return shortened(expected), shortened(actual)
    offset, size = judged.actual_from, len(actual)
    if cut := re.compile(_CUT_VALUE_END).search(actual, max(size - 40, 0)):
        actual = actual[len("...") if offset else 0 : cut.start()]
        size = int(cut[1].replace(",", ""))
    expected = _spelt_like(expected, actual)
    alike = common_start(expected[offset:], actual)
    if alike > _LONG_VALUE // 2:
        start = (alike - _LONG_VALUE // 5) // 2 * 2  # even, to keep a byte's digits together
        wanted = _excerpt(expected[offset + start :], offset + start, len(expected))
        return wanted, _excerpt(actual[start:], offset + start, size)
    start, end = 0, len(actual)
    found = actual.find(expected)
    if expected and found >= 0:  # show the line that holds it
        start = max(actual.rfind("\n", 0, found) + 1, found - _LONG_VALUE // 2)
        end = f"{actual}\n".index("\n", found + len(expected))
    return _excerpt(expected, 0, len(expected)), _excerpt(actual[start:end], offset + start, size)


def _excerpt(part: str, start: int, size: int) -> str:
    """One line for the part of a value of `size` characters that begins at `start`."""
    if size == len(part) <= _LONG_VALUE:
        return shortened(part)
    part = part[:_LONG_VALUE]
    before = "..." if start else ""
    after = "..." if start + len(part) < size else ""
    return f"{before}{printable(part)}{after} ({size:,} characters)"


# The transcript

_HEX_BYTES, _TEXT_BYTES = 24, 200  # in a line
_TEXT_LINE = re.compile(rb"(?=[\s\S])([^\n]{0,%d}[\x80-\xbf]{0,3})\n?" % _TEXT_BYTES)


class TranscriptLine(NamedTuple):
    at_ms: float  # of its first byte
    port: str
    sent: bool
    text: str
    is_gap: bool = False  # the text only says how much is missing here

    def plain(self, with_port: bool = False) -> str:
        """The line with its time in seconds, and `>` if it was sent or `<` if it was heard."""
        port = f"{shortened(self.port)} " if with_port else ""
        return f"{self.at_ms / 1000:7.3f} {port}{'>' if self.sent else '<'} {self.text}"


def transcript_of(result: Result) -> list[Traffic]:
    """All of a result's traffic, in order."""
    traffic = [each for step in result.steps for each in step.transcript]
    traffic += result.transcript
    return sorted(traffic, key=attrgetter("at_ms"))  # what may begin a secret is recorded late


def transcript_lines(transcript: Iterable[Traffic]) -> Iterator[TranscriptLine]:
    """Cut traffic into lines as a person would read them. They may hold control characters."""
    for (port, sent, is_binary, is_gap), group in groupby(transcript, _kind_of_traffic):
        traffic = list(group)
        if is_gap:
            lines = [(gap.at_ms, f"[{counted(gap.skipped, 'byte')} not kept]") for gap in traffic]
        elif is_binary:
            lines = _hex_lines(traffic)
        else:
            lines = _text_lines(traffic)
        for at_ms, text in lines:
            yield TranscriptLine(at_ms, port, sent, text, is_gap)


def transcript_end(result: Result, count: int) -> list[str]:
    """The last `count` lines of a result's transcript, after `...` if there were more."""
    traffic = transcript_of(result)
    start, room = len(traffic), 4 * _TEXT_BYTES * count
    while start > 0 and room > 0:
        start -= 1
        room -= len(traffic[start].data.data) + 8
    end = traffic[start:]
    has_several_ports = len({each.port for each in end}) > 1
    lines = [line.plain(has_several_ports) for line in transcript_lines(end)]
    return ["    ...", *lines[-count:]] if start > 0 or len(lines) > count else lines


def _kind_of_traffic(traffic: Traffic) -> tuple[str, bool, bool, bool]:
    return traffic.port, traffic.sent, traffic.binary, traffic.skipped > 0


def _hex_lines(traffic: Iterable[Traffic]) -> list[tuple[float, str]]:
    lines = []
    for each in traffic:
        digits = as_hex(each.data)
        for at in range(0, len(digits), 2 * _HEX_BYTES):
            lines.append((each.at_ms, " ".join(re.findall("..", digits[at : at + 2 * _HEX_BYTES]))))
    return lines


def _text_lines(traffic: Sequence[Traffic]) -> list[tuple[float, str]]:
    if len(traffic) == 1:  # as most are; then no line need be traced back to find its time
        (only,) = traffic
        texts = _TEXT_LINE.findall(without_codes(only.data.data))
        return [(only.at_ms, as_text(text)) for text in texts]
    text = Text([(0, b"".join(each.data.data for each in traffic))])
    ends = list(accumulate(len(each.data.data) for each in traffic))
    lines = []
    for line in _TEXT_LINE.finditer(text.data):
        first = traffic[bisect_right(ends, text.place(line.start()))]
        lines.append((first.at_ms, as_text(line[1])))
    return lines
