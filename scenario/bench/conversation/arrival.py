"""One reply as it comes in, in bounded memory and linear time."""

import re
import time

from scenario.bench.conversation.echo import Echo, SoughtEcho
from scenario.bench.conversation.endings import PATTERN_REACH, Cut, Length, View, rules_of
from scenario.bench.conversation.strays import StrayEcho, Strays
from scenario.bench.driver import MAX_REPLY_BYTES
from scenario.bench.patterns import PatternTooSlow
from scenario.bench.requests import Exchange
from scenario.bench.screen import ESCAPE, Screen

# Seconds for an echo to follow what would else be the reply, from a device that may well echo.
ECHO_PATIENCE = 0.5
_LINE_END = re.compile(rb"\r+\n|\n\r?|\r")
_RETURN_AFTER_IT = re.compile(rb"(?:%b)+\r(?!\n)" % ESCAPE)  # as bash leaves its line editor
_STRAYS_END = re.compile(rb"\r*\n|\r+(?=[^\r\n])")
_STRAYS_REACH = 2**16  # bytes of a reply in which they are looked for
_KEPT_PAST_CAP = 2 * PATTERN_REACH


class Arrival:
    """Finds where the answer begins, after any echo, and where it ends."""

    def __init__(
        self,
        request: Exchange,
        prompt: re.Pattern[str] | None = None,
        echo: Echo | bytes | None = None,
        leftover: bytes = b"",
        strays: Strays | None = None,
    ) -> None:
        """`echo` is bytes if it is binary. `leftover` would complete the last reply's line end."""
        self.request, self.echo = request, echo
        self.began = self.latest = self.ended_at = time.perf_counter()
        self.ended = False
        self.cut: Cut | None = None
        self.due: float | None = None  # when it ends, unless more comes
        self.punctual = bool(request.listen_ms)  # it ends then even if more comes
        self.screen = Screen()
        self.size = 0  # of all that has come
        self._rules = rules_of(request, prompt)
        by_event = request.listen_ms or request.until_gone
        self._by_silence = not by_event and (request.idle_ends or not self._rules)
        self._as_text = bool(request.text or request.until_pattern or prompt)
        self._leftover, self._strays = leftover, strays
        self._strayless = 0  # the text up to here holds no stray echo
        self._raw_start = self._text_start = self._seen_raw = self._seen_text = 0
        self._head: tuple[bytes, bytes] | None = None  # past the cap: the echo and the start
        if request.listen_ms:
            self.due = self.began + request.listen_ms / 1000

    @property
    def echoed(self) -> bool:
        return isinstance(self.echo, Echo) and self.echo.found

    def add(self, chunk: bytes, moment: float) -> None:
        if self._as_text:
            self.screen.add(chunk)
        else:
            self.screen.raw += chunk
        self.size += len(chunk)
        self.latest = moment
        try:
            self._look()
        except PatternTooSlow:
            self.accept()  # or it would be waited for as a late reply
            raise
        room = 2 * _KEPT_PAST_CAP if self._head else MAX_REPLY_BYTES + _KEPT_PAST_CAP
        if not self.ended and len(self.screen.raw) - max(0, self._raw_start) > room:
            self._drop_the_middle()

    def accept(self) -> None:
        """End the reply, as it is due."""
        self.ended = True
        if self.cut is None:
            self.cut, self.ended_at = Cut(len(self.screen.raw)), self.latest
            if isinstance(self.echo, Echo) and self.echo.whole and not self.echo.decided:
                self._raw_start = len(self.screen.raw)

    def give_up_on_echo(self) -> None:
        """Take what looked like the start of an echo for the answer, as no more of it came."""
        if isinstance(self.echo, Echo) and not (self.echo.decided or self.echo.whole):
            self.echo.decided = True
        elif isinstance(self.echo, bytes):
            self.echo = None
        else:
            return
        self._look()

    def rest(self) -> bytes:
        """What came after the reply's end."""
        return bytes(self.screen.raw[self.cut.end :]) if self.ended and self.cut else b""

    def parts(self, with_prompt: bool = True) -> tuple[bytes, bytes, bytes, bool]:
        """What came before the answer, the answer, what came after it, and whether it was cut."""
        raw, start, end = self.screen.raw, self._raw_start, len(self.screen.raw)
        if self.ended and self.cut:
            end = self.cut.end
            if self.cut.prompt is not None and not with_prompt:
                end = _before_colours(raw, start, self.cut.prompt)
        if self._head:
            return *self._head, b"", True
        start, stop = min(start, end), min(end, start + MAX_REPLY_BYTES)
        return bytes(raw[:start]), bytes(raw[start:stop]), bytes(raw[end:]), stop < end

    def shortfall(self) -> str:
        """Why the reply is not complete at the timeout."""
        request, echo, within = self.request, self.echo, f"within {self.request.timeout_ms} ms"
        size = self.size - (len(self._head[0]) if self._head else self._raw_start)
        if request.until_gone:
            return f"the port did not go away {within}"
        if not self.size:
            return f"no reply {within}"
        if isinstance(echo, SoughtEcho) and echo.certain and not echo.found:
            lack = "the device did not repeat the command; if its echo is off, set echo: keep"
        elif not self._has_begun() or (isinstance(echo, Echo) and echo.midway and not echo.decided):
            keep = "if the device answers with what it was sent, set echo: keep"
            return f"no reply {within}: only the echo arrived; {keep}"
        elif request.length and isinstance(rule := self._rules[0], Length):
            lack = f"{size} of {rule.wanted} bytes arrived"
            lack = lack if rule.wanted else f"{size} bytes arrived, too few to hold the length"
        elif request.until or request.until_pattern:
            key = "until" if request.until else "until_pattern"
            lack = f"{size} bytes arrived without the end that `{key}` names"
        elif self._rules:
            lack = f"{size} bytes arrived without the prompt"
        else:
            lack = f"{size} bytes arrived with no pause of {request.idle_ms} ms"
        return f"no complete reply {within}: {lack}"

    def _look(self) -> None:
        """Decide anew where the answer begins and ends."""
        echo, settled = self.echo, self._find_start()
        stray = self._leave_out_strays() if settled and self._strays else None
        if self.request.listen_ms:
            return
        earlier, self.cut, self.due, self.punctual = self.cut, None, None, False
        if not settled and (not isinstance(echo, Echo) or echo.midway or _is_certain(echo)):
            return
        if stray and stray.whole:
            return
        screen, cut = self.screen, self._first_cut()
        if stray and cut:
            cut = Cut(cut.end, sure=False, prompt=cut.prompt)
        elif not (cut and cut.sure):
            self._seen_raw, self._seen_text = len(screen.raw), len(screen.text)
            if self._by_silence and self._has_begun():
                cut = Cut(len(screen.raw), sure=False)
        if cut is None:
            return
        if not earlier or earlier.end != cut.end:
            self.ended_at = self.latest
        self.cut, self.ended = cut, cut.sure and settled
        self.due = self.latest + self.request.idle_ms / 1000
        if stray or (not settled and isinstance(echo, SoughtEcho)):
            self.punctual = cut.sure
            self.due = max(0 if cut.sure else self.due, self.ended_at + ECHO_PATIENCE)

    def _first_cut(self) -> Cut | None:
        view = View(self.screen, self._raw_start, self._text_start)
        first = None
        for rule in self._rules:
            cut = rule.find(view, self._seen_raw, self._seen_text)
            if cut and (first is None or (not cut.sure, cut.end) < (not first.sure, first.end)):
                first = cut
        return first

    def _leave_out_strays(self) -> StrayEcho | None:
        """Take the stray echoes out of the answer. Gives the one that may be under way."""
        assert self._strays is not None
        if self._strayless < self._text_start:
            self._strayless = self._text_start
            self._strays.pass_over(bytes(self.screen.text[: self._text_start]))
        while (start := self._strayless) < min(len(self.screen.text), _STRAYS_REACH):
            screen, stop = self.screen, self.screen.text.find(b"\n", start)
            line = screen.text[start : stop if stop >= 0 else start + _STRAYS_REACH]
            if stray := self._strays.find(bytes(line), finished=stop >= 0):
                cut = self._first_cut()
                if cut and cut.sure and cut.end <= screen.place(start + stray.at):
                    break  # it comes after the reply
                if stop < 0 or not (end := _STRAYS_END.match(screen.raw, screen.place(stop))):
                    return stray
                self._strays.strike(stray)
                self.screen, self._seen_raw, self._seen_text = Screen(), 0, 0
                self.screen.add(bytes(screen.raw[: screen.place(start)] + screen.raw[end.end() :]))
            elif stop < 0:
                break
            else:
                self._strayless = stop + 1
        return None

    def _find_start(self) -> bool:
        """Move the answer's start past the echo. False while that may yet come."""
        echo, screen = self.echo, self.screen
        start = int(self._leftover != b"" and screen.raw.startswith(self._leftover))
        text_start, settled = start, True
        if isinstance(echo, bytes):
            settled = len(screen.raw) >= len(echo) or not echo.startswith(screen.raw)
            start = len(echo) if screen.raw.startswith(echo) else 0
        elif echo:
            echo.follow(screen)
            settled = echo.decided
            if echo.found:
                start = _past(_LINE_END, screen.raw, screen.place(echo.end - 1))
                if not self.request.length:
                    start = _past(_RETURN_AFTER_IT, screen.raw, start)
                text_start = echo.end
        if self._head is None and (start, text_start) != (self._raw_start, self._text_start):
            self._raw_start, self._text_start = start, text_start
            self._seen_raw = self._seen_text = 0
        return settled

    def _has_begun(self) -> bool:
        if self.echoed:
            return len(self.screen.text) > self._text_start
        return len(self.screen.raw) > self._raw_start

    def _drop_the_middle(self) -> None:
        raw, start = self.screen.raw, self._raw_start
        tail = bytes(raw[-_KEPT_PAST_CAP:])
        if self._head is None:
            self._head = bytes(raw[:start]), bytes(memoryview(raw)[start : start + MAX_REPLY_BYTES])
        self.echo, self._strays, self.cut, self.screen = None, None, None, Screen()
        self.screen.add(tail)
        self._raw_start = start + len(tail) - len(raw)  # below 0, so that a length still holds
        self._text_start, self._seen_raw, self._seen_text = 0, len(tail), len(self.screen.text)


def _past(pattern: re.Pattern[bytes], raw: bytearray, start: int) -> int:
    return match.end() if (match := pattern.match(raw, start)) else start


def _is_certain(echo: Echo) -> bool:
    return isinstance(echo, SoughtEcho) and echo.certain and not echo.found


def _before_colours(raw: bytearray, start: int, prompt: int) -> int:
    """Where a prompt begins, with the escape sequences that lead up to it on its line."""
    line = max(raw.rfind(b"\n", start, prompt), raw.rfind(b"\r", start, prompt), start - 1) + 1
    return prompt if Screen.of(bytes(raw[line:prompt])).text else line
