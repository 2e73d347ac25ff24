"""Words that a device must not say: those of `fail_on`, and those that a step found absent."""

import re
import time
from collections.abc import Iterable, Sequence

from scenario.bench.console.decoder import decode
from scenario.bench.console.echoes import Echoes
from scenario.bench.console.endings import PATTERN_REACH, spans_of_prompts
from scenario.bench.console.stream import KEPT_BYTES, Stream
from scenario.bench.console.text import Text, bytes_outside, characters, without_blanks
from scenario.bench.driver import IN_DOUBT, BenchError
from scenario.bench.patterns import PatternTooSlow, bounded
from scenario.bench.requests import HoldAbsent

_QUICK_REACH = 2048  # bytes; a match that begins further back waits for the next full search
_LINE_PATIENCE = 0.25  # seconds of silence after which an unfinished line is judged as it stands
_TOO_MUCH = f"more than {KEPT_BYTES >> 20} MiB were left unread"


class News:
    """What the ports have to report that belongs to no one reply. Any thread may add to it."""

    def __init__(self) -> None:
        self.alarms: list[str] = []  # why the case fails
        self.late_alarms: list[str] = []  # the same, of a case that has ended
        self.unwatched: list[str] = []  # why it cannot be told whether the case fails

    def take(self, is_between_cases: bool = False) -> tuple[str, str]:
        """Take the first alarm, and the first reason for which there may be none."""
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
    pattern: re.Pattern[str], text: Text, echoes: Echoes, lead: int, is_final: bool
) -> bool:
    """Whether the device has said what a pattern names. May raise _InDoubt if that `is_final`."""
    text = text.without(echoes.ours)
    if not (match := pattern.search(characters(text.data), lead)):
        return False
    words = without_blanks(match[0].encode(errors="surrogateescape"))
    if words not in without_blanks(echoes.typed) and not pattern.search(characters(echoes.typed)):
        return True
    under_way = echoes.under_way()
    doubtful = echoes.doubtful(is_final and not under_way)
    if pattern.search(characters(text.without(doubtful).data), lead):
        return True
    if is_final and not under_way:
        raise _InDoubt
    return False


class FailOn:
    """Watches all that a device says. It goes off once, until it is armed again."""

    def __init__(self, patterns: Sequence[str], echoes: Echoes, news: News) -> None:
        self._patterns = [bounded(re.compile(pattern, re.MULTILINE)) for pattern in patterns]
        self._echoes, self._stream, self._news = echoes, echoes.stream, news
        self.is_watching = bool(patterns)
        self.is_armed = self._has_rung = False
        self._floor = self._searched = self._fully_searched = 0
        self.arm()

    def arm(self) -> None:
        if not self.is_armed:
            self.is_armed, self._has_rung = bool(self._patterns), False
            self._floor = self._searched = self._fully_searched = self._stream.end

    def hear(self) -> None:
        """Search the lines that have been finished since the last time."""
        stream = self._stream
        if stream.end - self._fully_searched > PATTERN_REACH:
            stop = max(stream.line_start(stream.end), stream.end - _QUICK_REACH)
            self._search(self._fully_searched - PATTERN_REACH, stop)
            self._fully_searched = stop
            return
        new = stream.raw(self._searched, stream.end)
        if size := max(new.rfind(b"\n"), new.rfind(b"\r")) + 1:
            self._search(self._searched - _QUICK_REACH, self._searched + size)

    def finish(self) -> None:
        """Judge all that was heard, without waiting for the end of its line."""
        stream = self._stream
        if self.is_armed and stream.end > self._floor:
            self._search(self._fully_searched - PATTERN_REACH, stream.end, is_final=True)
            self._fully_searched = stream.end

    def pass_over(self) -> None:
        """Finish, and let no later match begin in a line that has ended."""
        self.finish()
        self._floor = max(self._floor, self._stream.line_start(self._stream.end))

    def rings(self) -> bool:
        """Whether it has gone off, and that is not reported yet."""
        stream = self._stream
        is_behind = self.is_armed and self._searched < stream.end
        if is_behind and time.perf_counter() - stream.heard_at > _LINE_PATIENCE:
            self._search(self._searched - _QUICK_REACH, stream.end, may_go_on=True)
        return self._has_rung and bool(self._news.alarms)

    def _search(
        self, start: int, stop: int, is_final: bool = False, may_go_on: bool = False
    ) -> None:
        """Look for the patterns. If the line `may_go_on`, ignore a match that more could undo."""
        self._echoes.follow()
        lead = int(start > self._floor)  # one character more, so that ^ knows whether a line begins
        texts = [self._stream.text(max(start, self._floor), stop)]
        if may_go_on:
            texts.append(Text([*texts[0].pieces, (stop, b"a")]))
        else:
            self._searched = stop
        for pattern in self._patterns:
            try:
                if all(_is_said(pattern, text, self._echoes, lead, is_final) for text in texts):
                    self.is_armed, self._has_rung = False, True
                    self._news.alarms.append(
                        f"the device said what fail_on names: {pattern.pattern}"
                    )
                    return
            except _InDoubt:
                self._news.unwatched.append(f"what fail_on names has come, and {IN_DOUBT}")
            except PatternTooSlow as error:
                self.is_armed = False
                self._news.unwatched.append(f"fail_on cannot be watched for: {error}")
                return


def listen_again(
    traffic: Iterable[tuple[bool, bool, bytes]], patterns: Sequence[str]
) -> tuple[str, str]:
    """Watch stored traffic for patterns, and give what `News.take` gives.

    Each item tells whether it was sent and whether it is text, and has the bytes.
    """
    stream, news = Stream(), News()
    echoes = Echoes(stream, None)
    fail_on = FailOn(patterns, echoes, news)
    for is_sent, is_text, data in traffic:
        if not is_sent:
            if data:
                stream.add(data, 0)
            if fail_on.is_armed:
                fail_on.hear()
        elif is_text:
            echoes.expect(data)
    stream.has_ended = True
    fail_on.finish()
    return news.take()


class Absences:
    """What steps have found absent from the latest reply. It must stay so in what no step reads."""

    def __init__(self, echoes: Echoes, prompt: re.Pattern[str] | None, news: News) -> None:
        self.held: list[HoldAbsent] = []
        self.start = 0  # the place from which they hold
        self._echoes, self._stream, self._prompt, self._news = echoes, echoes.stream, prompt, news
        self._are_late = False  # their case has ended
        self._case_start = 0
        self._unread: bytearray | None = (
            bytearray()
        )  # what the case has passed over, if not too much

    def hold(self, absence: HoldAbsent) -> str:
        """Hold an absence from now on. If it reaches back to where it does not hold, say so."""
        if not (absence.text or absence.data):
            self.held = []
            return ""
        if absence not in self.held:
            self.held.append(absence)
        if not absence.reaches_back:
            return ""
        if self._unread is None:
            raise BenchError(f"{_TOO_MUCH}, so it cannot be told whether this was among them")
        unread = bytes(self._unread)
        if absence.data:
            is_there = absence.data in unread
        else:
            text = self._without_prompts(decode(unread, with_erased=True))
            is_there = bool(pattern_of(absence).search(characters(text.data)))
        if not is_there:
            return ""
        self.held.remove(absence)
        return "the device said it earlier in this case, and no step has read that"

    def pass_over(self, start: int, stop: int) -> None:
        """End the absences at `stop`, since no step reads the bytes from `start` to there."""
        if self.held:
            self.judge(stop)
            self.held, self._are_late = [], False
        start = max(start, self._case_start)
        if stop > start and self._unread is not None:
            if start < self._stream.start or len(self._unread) + stop - start > KEPT_BYTES:
                self._unread = None
            else:
                self._unread += self._device_bytes(start, stop) + b"\n"

    def end_case(self) -> None:
        """Judge what has come. The absences go on holding, but no longer for a case to fail."""
        if self.held:
            self.judge(self._stream.end)
        self._are_late = bool(self.held)
        self._case_start, self._unread = self._stream.end, bytearray()

    def judge(self, stop: int) -> None:
        """Report the first absence that does not hold up to a place."""
        news = self._news
        if self.start < self._stream.start:
            news.unwatched.append(f"{self.held[0].claim}, but then {_TOO_MUCH}")
            self.held = []
        for absence in self.held:
            try:
                if not self._is_broken(absence, stop):
                    continue
                said = f"{absence.claim}, but the device said it beside that step's reply"
                said += "; if it is to come, let a later step read it"
                (news.late_alarms if self._are_late else news.alarms).append(said)
            except _InDoubt:
                news.unwatched.append(f"{absence.claim}; it has come, and {IN_DOUBT}")
            self.held = []
            return

    def _is_broken(self, absence: HoldAbsent, stop: int) -> bool:
        if absence.data:
            return absence.data in self._device_bytes(self.start, stop)
        self._echoes.follow()
        text = self._without_prompts(self._stream.text(self.start, stop))
        return _is_said(pattern_of(absence), text, self._echoes, 0, is_final=True)

    def _device_bytes(self, start: int, stop: int) -> bytes:
        return bytes_outside(self._stream.raw(start, stop), start, self._echoes.ours)

    def _without_prompts(self, text: Text) -> Text:
        return text.without(spans_of_prompts(self._prompt, text)) if self._prompt else text


def pattern_of(absence: HoldAbsent) -> re.Pattern[str]:
    """Give the pattern that finds the text which an absence forbids."""
    words = re.escape(characters(absence.text))
    return re.compile(f"^{words}$" if absence.is_line else words, re.MULTILINE)
