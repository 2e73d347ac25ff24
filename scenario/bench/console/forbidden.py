"""Words that a device must not say: those of `fail_on`, and those that a step found absent."""

import re
import time
from collections.abc import Iterable, Sequence

from scenario.bench.console.decoder import decode
from scenario.bench.console.echoes import Echoes
from scenario.bench.console.endings import PATTERN_REACH, SAMPLES, spans_of_prompts
from scenario.bench.console.stream import KEPT_BYTES, Stream
from scenario.bench.console.text import Text, bytes_outside, characters, size_of, without_blanks
from scenario.bench.driver import FAIL_ON_MATCHED, IN_DOUBT, BenchError
from scenario.bench.patterns import (
    PatternTooSlow,
    bounded,
    earliest_start,
    fail_on_pattern,
    repeats,
)
from scenario.bench.requests import HoldAbsent

ABSENCE_BROKEN = (  # follows its claim
    ", but the device said it beside that step's reply; if it is to come, let a later step read it"
)
_QUICK_REACH = 2048  # bytes; a match that begins further back waits for the next full search
_LONGEST_MATCH = KEPT_BYTES // 4  # of `fail_on`; the search for one may grow to twice that
_LINE_PATIENCE = 0.25  # seconds of silence after which an unfinished line is judged as it stands
_TOO_MUCH = f"more than {KEPT_BYTES >> 20} MiB were left unread"


class News:
    """What the ports have to report that belongs to no one reply. Any thread may add to it."""

    def __init__(self) -> None:
        self.alarms: list[str] = []  # why the case fails
        self.late_alarms: list[str] = []  # the same, of a case that has ended
        self.unwatched: list[str] = []  # why it cannot be told whether the case fails

    def take(self, is_between_cases: bool = False) -> tuple[str, str]:
        """Take the first alarm, and the first reason why one may have been missed."""
        if is_between_cases:
            self.alarms += _taken(self.late_alarms)
        if not (self.alarms or self.unwatched):
            return "", ""
        return next(iter(_taken(self.alarms)), ""), next(iter(_taken(self.unwatched)), "")


def _taken(messages: list[str]) -> list[str]:
    return [messages.pop(0) for _ in range(len(messages))]


class _InDoubt(Exception):
    """A forbidden word came, but only in what may be our own words."""


def _is_said(
    pattern: re.Pattern[str], text: Text, echoes: Echoes, start: int, is_final: bool
) -> bool:
    """Whether the device has said what a pattern names, from an index of a text on.

    Raises _InDoubt if that cannot be told, and this is the final word.
    """
    if not (match := pattern.search(characters(text.without(echoes.asides).data), start)):
        return False
    words = without_blanks(match[0].encode(errors="surrogateescape"))
    if words not in without_blanks(echoes.typed) and not pattern.search(characters(echoes.typed)):
        return True  # we did not type it, even if it lies in what looks like an echo
    text, is_settled = text.without(echoes.ours), is_final and not echoes.under_way()
    if not pattern.search(characters(text.data), start):
        return False
    if pattern.search(characters(text.without(echoes.doubtful(is_settled)).data), start):
        return True
    if is_settled:
        raise _InDoubt
    return False


class FailOn:
    """Watches all that a device says. It matches once, until it is armed again."""

    def __init__(self, patterns: Sequence[str], echoes: Echoes, news: News) -> None:
        self._patterns = {text: bounded(fail_on_pattern(text)) for text in patterns}
        self._echoes, self._stream, self._news = echoes, echoes.stream, news
        self.has_patterns, self.is_armed, self._has_matched = bool(patterns), False, False
        self._start = 0  # no match begins before this place
        self._searched_to = self._fully_searched_to = 0
        self._kept_from = 0  # where the next full search begins, so that it misses no long match
        self.arm()

    def arm(self) -> None:
        if not self.is_armed:
            self.is_armed, self._has_matched = self.has_patterns, False
            self._start = self._searched_to = self._fully_searched_to = self._stream.end

    def search_finished_lines(self) -> None:
        """Search the lines that have been finished since the last time."""
        stream = self._stream
        # As much must be new as is searched again, which keeps the time linear.
        kept = self._fully_searched_to - max(self._kept_from, self._start)
        if stream.end - self._fully_searched_to > max(kept, PATTERN_REACH):
            self._search_fully(max(stream.line_start(stream.end), stream.end - _QUICK_REACH))
        elif (stop := self._after_last_line_end(self._searched_to)) > self._searched_to:
            self._search(self._searched_to - _QUICK_REACH, stop)

    def search_open_line(self) -> None:
        """Search the unfinished line too, if the device has paused in it."""
        stream = self._stream
        is_behind = self.is_armed and self._searched_to < stream.end
        if is_behind and time.perf_counter() - stream.heard_at > _LINE_PATIENCE:
            self._search(self._searched_to - _QUICK_REACH, stream.end, may_go_on=True)

    def has_matched(self) -> bool:
        """Whether the device has said what a pattern names, and that is not reported yet."""
        self.search_open_line()
        return self._has_matched and bool(self._news.alarms)

    def finish(self) -> None:
        """Judge all that was heard, without waiting for the end of its line."""
        stream = self._stream
        if self.is_armed and stream.end > self._start:
            self._search_fully(stream.end, is_final=True)

    def finish_before_write(self) -> None:
        """Finish, and never search again what holds an echo, as echoes are now forgotten."""
        self.finish()
        start = self._after_last_line_end(max(self._start, self._stream.end - _QUICK_REACH))
        self._start = max([start, *(stop for _, stop in self._echoes.ours_after(start))])

    def _after_last_line_end(self, start: int) -> int:
        new = self._stream.raw(start, self._stream.end)
        return start + max(new.rfind(b"\n"), new.rfind(b"\r")) + 1

    def _search_fully(self, stop: int, is_final: bool = False) -> None:
        """Search all that a match could have begun in, and note how much of it still could."""
        start = max(self._kept_from, self._start)
        self._search(start, stop, is_final)
        self._fully_searched_to, self._kept_from = stop, max(start, stop - PATTERN_REACH)
        if self.is_armed and start < self._kept_from and any(map(repeats, self._patterns.values())):
            try:
                self._keep_begun_matches(start, stop)
            except PatternTooSlow as error:
                self._give_up(error)

    def _keep_begun_matches(self, start: int, stop: int) -> None:
        """Go back for each match that more text could complete. Raises PatternTooSlow."""
        text = self._stream.text(start, stop).without(self._echoes.ours)
        context = text.context_size(start) if start > self._start else 0
        said = characters(text.data)
        for written, pattern in self._patterns.items():
            if (at := earliest_start(pattern, said, context)) < len(said):
                before = text.place(size_of(said[: at - 1])) if at else start  # as its context
                self._kept_from = min(self._kept_from, before)
            if stop - self._kept_from > _LONGEST_MATCH:
                raise PatternTooSlow(
                    f"a match of {written} may have begun over {_LONGEST_MATCH >> 20} MiB ago; "
                    "put a bound on what it repeats, as in .{0,5000}"
                )

    def _give_up(self, reason: PatternTooSlow) -> None:
        self.is_armed = False
        self._news.unwatched.append(f"fail_on cannot be watched for: {reason}")

    def _search(
        self, start: int, stop: int, is_final: bool = False, may_go_on: bool = False
    ) -> None:
        """Look for the patterns. If the line `may_go_on`, ignore a match that more could undo."""
        texts = [self._stream.text(max(start, self._start), stop)]
        context = texts[0].context_size(start) if start > self._start else 0
        if may_go_on:
            texts.append(Text([*texts[0].segments, (stop, SAMPLES[-1].encode())]))
        else:
            self._searched_to = stop
        for written, pattern in self._patterns.items():
            try:
                self._echoes.follow()
                if all(_is_said(pattern, one, self._echoes, context, is_final) for one in texts):
                    self.is_armed, self._has_matched = False, True
                    self._news.alarms.append(FAIL_ON_MATCHED + written)
                    return
            except _InDoubt:
                self._news.unwatched.append(f"what fail_on names has come, and {IN_DOUBT}")
            except PatternTooSlow as error:
                self._give_up(error)
                return


def listen_again(traffic: Iterable[tuple[bool, bool, bytes]], patterns: Sequence[str]) -> News:
    """Watch stored traffic for patterns.

    Each item tells whether it was sent and whether its echo is to be left out, and has the bytes.
    """
    stream, news = Stream(), News()
    echoes = Echoes(stream, None)
    fail_on, has_heard = FailOn(patterns, echoes, news), False
    for is_sent, drops_echo, data in traffic:
        if not (data and fail_on.is_armed):
            continue
        if not is_sent:
            stream.add(data, 0)
            fail_on.search_finished_lines()
            has_heard = True
        elif drops_echo:
            if has_heard and stream.ends_with_line_feed and not echoes.is_one_due:
                fail_on.finish_before_write()
                echoes.forget(keeps_awaited=True)
            echoes.follow()
            echoes.expect(data)
    stream.has_ended = True
    fail_on.finish()
    return news


class Absences:
    """What steps have found absent from the latest reply. It must stay so in what no step reads."""

    def __init__(self, echoes: Echoes, prompt: re.Pattern[str] | None, news: News) -> None:
        self.held: list[HoldAbsent] = []
        self.start = 0  # the place from which they hold
        self._echoes, self._stream, self._prompt, self._news = echoes, echoes.stream, prompt, news
        self._are_late = False  # their case has ended
        self._case_start = 0
        self._unread: list[bytes] = []  # what the case has skipped, without our words
        self._unread_size = 0
        self._last_unread = 0, 0  # the span of the last of that

    def hold(self, absence: HoldAbsent) -> str:
        """Hold an absence from now on. If it reaches back to where it does not hold, say so."""
        if absence.reaches_back:
            if self._is_unread(absence):
                return "the device said it earlier in this case, and no step has read that"
            start, stop = self._last_unread
            if stop == self.start:  # the reply may have begun inside the word
                self.start = max(start, stop - _QUICK_REACH)
        self.held.append(absence)
        return ""

    def drop(self, absence: HoldAbsent) -> None:
        if absence in self.held:
            self.held.remove(absence)

    def note_unread(self, start: int, stop: int) -> None:
        """Note that no step reads the bytes between two places."""
        start = max(start, self._case_start)
        if stop <= start:
            return
        self._unread_size += KEPT_BYTES if start < self._stream.start else 0
        self._unread_size += stop - start
        if self._unread_size > KEPT_BYTES:
            self._unread.clear()
        elif start == self._last_unread[1] and self._unread:
            self._unread[-1] += self._device_bytes(start, stop)
        else:
            self._unread.append(self._device_bytes(start, stop))
        self._last_unread = start, stop

    def end_at(self, stop: int) -> None:
        """Judge the absences up to a place, and hold them no longer."""
        if self.held:
            self._judge(stop)
        self.held, self._are_late = [], False

    def end_case(self) -> None:
        """Judge what has come. The absences go on holding, but no longer for a case to fail."""
        end = self._stream.end
        if self.held:
            self._judge(end)
        self.start, self._are_late = max(self.start, end - _QUICK_REACH), bool(self.held)
        self._case_start, self._unread, self._unread_size = end, [], 0

    def _judge(self, stop: int) -> None:
        """Report the first absence that does not hold up to a place."""
        news = self._news
        alarms = news.late_alarms if self._are_late else news.alarms
        unwatched = news.late_alarms if self._are_late else news.unwatched
        for absence in self.held:
            try:
                if self.start < self._stream.start:
                    unwatched.append(f"{absence.claim}, but then {_TOO_MUCH}")
                elif self._is_broken(absence, stop):
                    alarms.append(absence.claim + ABSENCE_BROKEN)
                else:
                    continue
            except _InDoubt:
                unwatched.append(f"{absence.claim}; it has come, and {IN_DOUBT}")
            self.held = []
            return

    def _is_broken(self, absence: HoldAbsent, stop: int) -> bool:
        self._echoes.follow()
        if absence.data:
            return absence.data in self._device_bytes(self.start, stop)
        text = self._without_prompts(self._stream.text(self.start, stop))
        return _is_said(pattern_of(absence), text, self._echoes, 0, is_final=True)

    def _is_unread(self, absence: HoldAbsent) -> bool:
        if self._unread_size > KEPT_BYTES:
            raise BenchError(f"{_TOO_MUCH}, so it cannot be told whether this was among them")
        if absence.data:
            return any(absence.data in data for data in self._unread)
        text = self._without_prompts(decode(b"\n".join(self._unread), with_erased=True))
        return pattern_of(absence).search(characters(text.data)) is not None

    def _device_bytes(self, start: int, stop: int) -> bytes:
        return bytes_outside(self._stream.raw(start, stop), start, self._echoes.ours_after(start))

    def _without_prompts(self, text: Text) -> Text:
        return text.without(spans_of_prompts(self._prompt, text)) if self._prompt else text


def pattern_of(absence: HoldAbsent) -> re.Pattern[str]:
    """Give the pattern that finds the text which an absence forbids."""
    words = re.escape(characters(absence.text))
    return re.compile(f"^{words}$" if absence.is_line else words, re.MULTILINE)
