"""`fail_on`: watching all that a device says for words that fail the case."""

import re
import time
from collections.abc import Sequence

from scenario.bench.conversation.echo import Echo, visible
from scenario.bench.conversation.endings import PATTERN_REACH
from scenario.bench.patterns import PatternTooSlow, bounded
from scenario.bench.screen import Screen, characters

_QUICK_REACH = 2048  # bytes; a match that begins further back waits for the next full search
_MOST_BYTES = 8 * PATTERN_REACH
_LINE_PATIENCE = 0.25  # seconds of silence after which an unfinished line is judged as it stands


class Alarm:
    """Goes off once, until it is armed again. The echo of what was typed does not set it off."""

    def __init__(self, patterns: Sequence[str]) -> None:
        self._patterns = [bounded(re.compile(pattern, re.MULTILINE)) for pattern in patterns]
        self._armed = bool(patterns)
        self._message = self._trouble = ""
        self._screen = Screen()
        self._floor = self._searched = 0  # nothing before the floor counts any more
        self._echo: Echo | None = None
        self._stray = b""  # what was typed, if its echo may yet come behind a log line
        self._heard_at = 0.0

    def hear(self, chunk: bytes, moment: float) -> None:
        if not self._armed:
            return
        self._heard_at = moment
        screen = self._screen
        screen.add(chunk)
        if self._echo:
            self._echo.follow(screen)
            if self._echo.decided:
                self._pass_over_echo()
        if not self._echo:
            self._search(screen.text.rfind(b"\n", self._searched) + 1)
            if len(screen.raw) > _MOST_BYTES:
                is_long = len(screen.text) - self._searched > _QUICK_REACH
                self._search(len(screen.text) if is_long else self._searched, in_full=True)
                self._forget()

    def expect_echo(self, typed: bytes) -> None:
        if self._armed:
            self.finish()
            self._echo = Echo(typed, len(self._screen.text))
            self._stray = visible(typed) if len(typed.split()) > 1 else b""

    def finish(self) -> None:
        """Judge all that was heard, without waiting for the end of its line."""
        if self._echo and self._echo.whole:
            self._floor = len(self._screen.text)
        self._echo = None
        self._search(len(self._screen.text), in_full=True)
        self._forget()

    def rings(self) -> bool:
        """Whether it has gone off, and that is not reported yet."""
        is_behind = self._armed and self._searched < len(self._screen.text) and not self._echo
        if is_behind and time.perf_counter() - self._heard_at > _LINE_PATIENCE:
            self._search(len(self._screen.text), may_go_on=True)
        return bool(self._message)

    def report(self) -> str:
        """The reason for a case to fail, if there is a new one."""
        if not self.rings():
            return ""
        message, self._message = self._message, ""
        return message

    def report_trouble(self) -> str:
        """Tell why the port is no longer watched, if that is new."""
        trouble, self._trouble = self._trouble, ""
        return trouble

    def arm(self) -> None:
        if not self._armed:
            self._armed, self._screen, self._echo = bool(self._patterns), Screen(), None
            self._floor = self._searched = 0

    def _pass_over_echo(self) -> None:
        if self._echo and self._echo.found:
            self._floor, self._searched, self._stray = self._echo.end, self._echo.end, b""
        self._echo = None

    def _search(self, stop: int, in_full: bool = False, may_go_on: bool = False) -> None:
        """Look for the patterns. If the line `may_go_on`, ignore a match that more could undo."""
        if not self._armed or stop <= (self._floor if in_full else self._searched):
            return
        start = max(self._floor, 0 if in_full else self._searched - _QUICK_REACH)
        lead = min(start, 1)  # one character more, so that ^ knows whether a line begins
        heard = bytes(self._screen.text[start - lead : stop])
        if self._stray and self._stray in visible(heard):
            heard = b"\n".join(line for line in heard.split(b"\n") if visible(line) != self._stray)
        text = characters(heard)
        self._searched = self._searched if may_go_on else stop
        for pattern in self._patterns:
            try:
                found = pattern.search(text, lead)
                if found and may_go_on:
                    found = pattern.search(text + "a", lead)
            except PatternTooSlow as error:
                self._armed, self._trouble = False, f"fail_on cannot be watched for: {error}"
                return
            if found:
                self._armed = False
                self._message = f"the device said what fail_on names: {pattern.pattern}"
                return

    def _forget(self) -> None:
        """Keep only what a later match could begin in."""
        if len(self._screen.raw) <= 2 * PATTERN_REACH:
            return
        old, self._screen = self._screen, Screen()
        kept = max(self._floor - 1, self._searched - PATTERN_REACH, 0)
        self._screen.add(bytes(old.raw[max(old.place(kept), len(old.raw) - 2 * PATTERN_REACH) :]))
        dropped = len(old.text) - len(self._screen.text)
        self._floor, self._searched = int(dropped > 0), max(0, self._searched - dropped)
