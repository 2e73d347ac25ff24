"""Our words are no evidence: sorting what a port says into ours, the device's, and doubtful."""

import re
from collections import deque
from itertools import islice

from scenario.bench.console.echo import SOLID, Echo, Stretch, solid_runs
from scenario.bench.console.stream import Line, LineReader, Stream
from scenario.bench.console.text import without_blanks, without_codes
from scenario.core.position import Span, joined

_REACH = 2**16  # bytes in which an echo is looked for, after the write or a sign of it
_OVERLAP = 64  # bytes that are looked at again, as such a sign may lie across two reads
_REDRAW_REACH = 2**12  # bytes after a whole echo in which it may be drawn again
_MOST_UNECHOED = 64  # typed lines in a row that may have had no echo
_NOT_BLANK = re.compile(rb"[^\0- \x7f]")
_WORD = re.compile(rb"\w+")
_ANY_PROMPT = re.compile(r"^\S*[$#>] ")  # is taken for one, on a port that has none


class Echoes:
    """Follows a stream, and keeps the stretches of it that repeat what was typed."""

    def __init__(self, stream: Stream, prompt: re.Pattern[str] | None) -> None:
        self.stream, self._has_prompt = stream, prompt is not None
        self.lines = LineReader(stream, prompt or _ANY_PROMPT)
        self.device_echoes: bool | None = None  # None until it has shown, or if it may have changed
        self.typed = b""  # the lines whose echoes are looked for
        self.ours: list[Span] = []
        self.prompts: list[Span] = []  # that stand before those
        self.asides: list[Span] = []  # answers to us that are no step's reply, and their prompts
        self._doubtful: list[Span] = []
        self._awaited: deque[Echo] = deque()
        self._newest: Echo | None = None  # the first of the latest write, while it is awaited
        self._whole: Echo | None = None  # the latest that has come
        self._may_be_redrawn = False  # that one, as no other line has followed it
        self._followed_to = self._written_at = self._looked_for_from = stream.end

    @property
    def are_likely(self) -> bool:
        return self._has_prompt if self.device_echoes is None else self.device_echoes

    def expect(self, payload: bytes) -> Echo | None:
        """Note a write, and give the echo of its first line."""
        typed = written = without_codes(payload)
        if not self._awaited:
            self.lines.skip_all()
        elif self._awaited[-1].typed == without_blanks(begun := self.typed.rpartition(b"\n")[2]):
            self._awaited.pop()  # this write goes on with its line
            typed = begun + written
        self._written_at = self._looked_for_from = self.stream.end
        self.typed = self.typed[-_REACH:] + written
        echoes = [Echo(words, self._has_prompt) for words in _lines_of(typed)]
        if not echoes and b"\n" in typed and not self._awaited:
            echoes = [Echo(b"", self._has_prompt)]
        while len(self._awaited) > _MOST_UNECHOED and not self.device_echoes:
            self._awaited.popleft()
        self._awaited += echoes
        self._newest = echoes[0] if echoes else None
        return self._newest

    def forget(self, keeps_awaited: bool) -> None:
        """Forget the echoes that have come, and perhaps stop waiting for the others."""
        if keeps_awaited and self.device_echoes is not False:
            self.follow()
        else:
            self.typed, self._newest, self._whole = b"", None, None
            self._awaited.clear()
            self.lines.skip_all()
        self.ours, self.prompts, self.asides, self._doubtful = [], [], [], []

    def set_aside(self, spans: list[Span]) -> None:
        """Make some of the device's words no part of any reply, nor of a forbidden match."""
        self.asides += spans
        self.ours = sorted(self.ours + spans)

    def ours_after(self, place: int) -> list[Span]:
        """Give the spans of ours that end after a place."""
        at = len(self.ours)
        while at and self.ours[at - 1][1] > place - _REDRAW_REACH:
            at -= 1
        return [span for span in self.ours[at:] if span[1] > place]

    @property
    def last_end(self) -> int:
        """The place after the latest echo that has come whole."""
        return self._whole.end if self._whole else 0

    @property
    def is_one_due(self) -> bool:
        """Whether the device echoes, and has yet to repeat a line."""
        return bool(self.device_echoes and self._awaited)

    def note_no_echo(self) -> None:
        """Note an answer that had no echo. The first after one that had may be to a password."""
        self.device_echoes = None if self.device_echoes else False

    def follow(self) -> None:
        """Sort the lines that have come since the last time."""
        stream, lines = self.stream, self.lines
        if stream.end == self._followed_to or not (self._awaited or self._whole):
            return
        if stream.end > self._looked_for_from + _REACH and not self.is_one_due:
            self._reach_for_late_echo()
        self._followed_to = stream.end
        if self._is_within_reach() and not self._skip_plain_answer():
            for line in lines.read():
                self._sort(line)
                if not self._is_within_reach():
                    break
        if not self._is_within_reach():
            lines.open_line = None

    def doubtful(self, is_final: bool = False) -> list[Span]:
        """Give what may be ours. Until it `is_final`, that is all that may yet become an echo."""
        spans = self._doubtful.copy()
        for echo in self._candidates():
            if echo.stretches or echo.is_long or self.lines.open_line or self.device_echoes:
                spans += self._parts_of(echo, is_final)
        if not is_final and self._whole and (again := self._begun_again()):
            spans.append(again)
        return spans

    def under_way(self) -> Span | None:
        """Give the end of the last, unfinished line, if it may be the beginning of an echo."""
        if not self.lines.open_line:
            return None
        for echo in self._candidates():
            if (stretch := self._open_stretch(echo)) and stretch.ends_its_line:
                return stretch.span
        return self._begun_again()

    def _is_within_reach(self) -> bool:
        reach = _REACH if self._awaited else _REDRAW_REACH + len(self.typed)
        return self.is_one_due or self.lines.start <= self._looked_for_from + reach

    def _reach_for_late_echo(self) -> None:
        """Look for an echo again if a few of its characters in a row have just come."""
        stream, start = self.stream, max(self._followed_to - _OVERLAP, self._written_at)
        signs = [run for one in self._candidates() for run in solid_runs(one.typed) or [one.typed]]
        words = without_blanks(stream.text(start, stream.end).data) if signs else b""
        if any(sign and sign in words for sign in signs):
            if not self._is_within_reach():
                self.lines.start = max(self.lines.start, stream.line_start(start))
            self._looked_for_from = stream.end

    def _skip_plain_answer(self) -> bool:
        """Pass over whole lines at once if no echo can begin in them. That is only for speed."""
        stream, awaited = self.stream, self._awaited
        if len(awaited) != 1 or self.are_likely or self._whole or not stream.ends_with_line_feed:
            return False
        words = without_blanks(stream.text(self.lines.start, stream.end).data)
        if not awaited[0].cannot_begin_in(words):
            return False
        awaited[0].is_first = False
        self.lines.skip_all()
        return True

    def _sort(self, line: Line) -> None:
        whole, may_be_redrawn = self._whole, self._may_be_redrawn
        self._may_be_redrawn &= line.is_erased or not line.words
        if whole and may_be_redrawn and whole.is_drawn_again_in(line):
            self._claim(whole, line.span(0, len(line.words)))
            whole.end, self._may_be_redrawn = line.end, not line.is_fed
        elif self._awaited:
            self._align(line)
        elif whole and line.words.endswith(whole.typed):
            # What was typed ahead shows once at once, and again when the device reads it.
            start = len(line.words) - len(whole.typed)
            if start and start in line.beginnings():
                self._claim(whole, line.span(start, len(line.words)))
                self.prompts.append(line.span_before(start))

    def _align(self, line: Line) -> None:
        candidates = self._candidates()
        if len(self._awaited) > 1:  # some lines may have had no echo
            endings = {line.words[start:] for start in line.beginnings()}
            exact = (one for one in islice(self._awaited, _MOST_UNECHOED) if one.typed in endings)
            candidates = [*islice(exact, 1)] or candidates
        for echo in candidates:
            echo.take(line, self.device_echoes)
            if echo.end or not echo.typed:
                self._close(echo)
                if 0 < echo.end < line.end:  # it has ended before this line
                    self._sort(line)
                break

    def _candidates(self) -> list[Echo]:
        """Give the echoes that may come next: the oldest, and that of the latest write."""
        if not self._awaited:
            return []
        oldest, newest = self._awaited[0], self._newest
        return [oldest, newest] if newest and newest is not oldest else [oldest]

    def _close(self, echo: Echo) -> None:
        """Stop looking for an echo, and for those that should have come before it."""
        closed = None
        while closed is not echo:
            closed = self._awaited.popleft()
            if closed is self._newest:
                self._newest = None
            if not closed.end and closed.is_beyond_chance(closed.size):
                self._doubtful += (stretch.span for stretch in closed.stretches)
        for stretch in echo.stretches:
            if echo.is_sure:
                self.ours.append(stretch.span)
            else:
                self._doubtful += stretch.unchanged_spans
            if stretch.follows_prompt and echo.is_sure:
                self.prompts.append(stretch.line.span_before(stretch.start))
        if echo.stretches and not echo.is_sure:
            self._doubtful += self._scraps_of(echo, echo.end)
        if echo.stretches:
            self._whole, self._may_be_redrawn, self._looked_for_from = echo, True, echo.end
            if echo.is_sure:
                self.device_echoes = True

    def _claim(self, echo: Echo, span: Span) -> None:
        (self.ours if echo.is_sure else self._doubtful).append(span)

    def _parts_of(self, echo: Echo, is_final: bool) -> list[Span]:
        """Give what may be ours of an echo that is not whole."""
        stretches, size, is_growing = echo.stretches, echo.size, False
        if begun := self._open_stretch(echo):
            stretches, size = [*stretches, begun], size + begun.size
            is_growing = begun.ends_its_line and (not is_final or begun.size == len(echo.typed))
        is_plausible = not is_final or self.are_likely or echo.is_mostly_in(size)
        is_doubtful = is_growing or (is_plausible and echo.is_beyond_chance(size))
        spans = [span for each in stretches for span in each.unchanged_spans] if is_doubtful else []
        if is_final and echo is self._newest and (echo.is_long or self.device_echoes):
            scraps = self._scraps_of(echo, self.stream.end)
            if self.device_echoes or echo.is_mostly_in(sum(b - a for a, b in scraps)):
                spans += scraps
        return spans

    def _open_stretch(self, echo: Echo) -> Stretch | None:
        line = self.lines.open_line
        return echo.stretch_in(line, self.device_echoes) if line and line.words else None

    def _begun_again(self) -> Span | None:
        """Give the part of the unfinished line that may be the latest echo, drawn again."""
        line, whole = self.lines.open_line, self._whole
        if line and whole:
            if self._may_be_redrawn and whole.may_be_drawn_again_in(line):
                return line.span(0, len(line.words))
            for start in line.beginnings()[1:]:
                if line.words[start:] and whole.typed.startswith(line.words[start:]):
                    return line.span(start, len(line.words))
        return None

    def _scraps_of(self, echo: Echo, stop: int) -> tuple[Span, ...]:
        """Find what is left of an echo too mangled to be followed: any few characters in a row.

        Of a device that is known to echo, any word that was typed counts too.
        """
        text = self.stream.text(self._written_at, min(stop, self._written_at + _REACH))
        typed, words = echo.typed, without_blanks(text.data)
        scraps: list[Span] = []
        if self.device_echoes:
            typed_words = set(_WORD.findall(self.typed))
            scraps += (word.span() for word in _WORD.finditer(text.data) if word[0] in typed_words)
        typed_runs = solid_runs(typed)
        if any(run in words for run in typed_runs):
            indices = [each.start() for each in _NOT_BLANK.finditer(text.data)]
            found = (at for at in range(len(words)) if words[at : at + SOLID] in typed_runs)
            runs = joined((at, at + SOLID) for at in found)
            scraps += ((indices[start], indices[end - 1] + 1) for start, end in runs)
        return tuple(text.span(*scrap) for scrap in joined(scraps))


def _lines_of(typed: bytes) -> list[bytes]:
    """Give the lines of what was typed that are not blank, each without its blanks."""
    return [words for line in typed.split(b"\n") if (words := without_blanks(line))]
