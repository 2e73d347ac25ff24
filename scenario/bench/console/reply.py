"""One reply as it comes in: where in the stream it begins, after any echo, and where it ends."""

import re
import time
from collections.abc import Sequence
from math import inf

from scenario.bench.console.echo import Echo
from scenario.bench.console.echoes import Echoes
from scenario.bench.console.endings import Cut, Length, ReplyEnding, Window
from scenario.bench.console.text import Text, bytes_outside, without_blanks
from scenario.bench.driver import MAX_REPLY_BYTES
from scenario.bench.patterns import PatternTooSlow
from scenario.bench.requests import Exchange
from scenario.core.position import Span, joined, within

PATIENCE = 0.5  # seconds that a device is given to do what it is likely to do
_STEP = 2**16  # bytes of a backlog that are searched at a time
_NO_TEXT = Text([])
_RETURN_OF_LF_CR = re.compile(rb"(?<=[^\r]\n)\r")


class PendingReply:
    """Call `look` when bytes have come, and `end_if_due` when none has until `due`."""

    def __init__(
        self,
        request: Exchange,
        endings: Sequence[ReplyEnding],
        echoes: Echoes,
        origin: int,
        echo: Echo | bytes | None = None,
    ) -> None:
        """Wait for a reply from the place `origin` on. `echo` is bytes if it is binary."""
        self.request, self.echo, self.began = request, echo, time.perf_counter()
        self._endings, self._echoes, self._stream = endings, echoes, echoes.stream
        self.origin = self.start = origin  # `start` moves past an echo that is surely ours,
        self._search_start = origin  # and this also past one that is doubtful
        self._seen_to = self._searched_to = origin
        self.cut: Cut | None = None  # its end. Until it `has_ended`, a later echo cancels that
        self.has_ended = self._is_echo_given_up = False
        self.needs_echo = False  # nothing counts until the echo has come
        self.due = self.began + request.listen_ms / 1000 if request.listen_ms else inf
        self.is_due_fixed = request.listen_ms > 0  # it is due even if more comes
        self._head = b""  # its first bytes, once there are too many to keep

    @property
    def is_empty(self) -> bool:
        return self._stream.end <= self.origin

    def look(self) -> None:
        """Search what has come since the last time."""
        stream, request = self._stream, self.request
        if self.has_ended or stream.end == self._seen_to:
            return
        self._seen_to = stream.end
        self._echoes.follow()
        is_past_echo = self._move_past_echo()
        if stream.end - self.start > MAX_REPLY_BYTES and not self._head:
            self._head = self._data(self.start + MAX_REPLY_BYTES)
        if request.listen_ms or request.until_gone:
            return
        self.due, self.is_due_fixed = inf, False
        if not is_past_echo and (self.needs_echo or isinstance(self.echo, bytes)):
            return
        cut = self.cut = self.cut or self._search(is_silent=False)
        patience = 0.0 if is_past_echo else self._patience()
        if cut is None:
            self.due = stream.heard_at + max(request.idle_ms / 1000, patience)
        elif not is_past_echo and self._must_wait_for_echo(cut, patience):
            self.cut, self._searched_to = None, self._search_start
        elif patience:
            self.due, self.is_due_fixed = stream.read_of(cut.end)[1] + patience, True
        else:
            self.has_ended = True

    def end_if_due(self) -> float:
        """End the reply if it was waiting for `due`. Gives the ms of silence that this took."""
        self.due, silence_ms = inf, 0.0
        if self.request.listen_ms:
            self.end_here()
        elif not self.cut and (cut := self.search_at_silence()):
            self.cut, silence_ms = cut, self.request.idle_ms
        self.has_ended = self.cut is not None
        return silence_ms

    def end_here(self) -> None:
        """End the reply with all that has come."""
        self.cut, self.has_ended = Cut(self._stream.end), True

    def end_with_port(self, is_orderly: bool) -> None:
        """End the reply, if it is complete now that the port is gone."""
        if self.request.until_gone:
            self.end_here()
        elif is_orderly and not self.request.listen_ms:
            self.stop_awaiting_echo()
            self.end_if_due()

    def stop_awaiting_echo(self) -> None:
        """Give up on an echo that has not come, at the timeout or as the port goes."""
        self._is_echo_given_up = True
        if isinstance(self.echo, bytes) and not self._move_past_echo():
            self.echo = None  # what began like it is the answer
        self.due = min(self.due, self._stream.heard_at + self.request.idle_ms / 1000)

    def search_at_silence(self) -> Cut | None:
        """Look for the place where the reply ends if nothing more comes."""
        if self.cut or self.is_empty or self.request.until_gone or self._lacks_echo():
            return self.cut
        # In the end, what began like an echo is the answer of a device that is not known to echo.
        if self._echoes.under_way() and (self._echoes.device_echoes or not self._is_echo_given_up):
            return None
        if self._search_start > self.start and not self._has_text_from(self._search_start):
            self._search_start = self.start  # nothing has followed, so that may be the answer
            self._searched_to = self.start
        elif self._searched_to < self._search_start + _STEP:
            self._searched_to = self._search_start  # what was doubtful then may not be now
        cut = self._search(is_silent=True)
        if not cut and (self.request.idle_ends or not self._endings) and self._has_begun():
            return Cut(self._stream.end)
        return cut

    def data(self, stop: int) -> tuple[bytes, bool, tuple[Span, ...]]:
        """Give the reply up to a place, whether that is only its start, and its doubtful parts."""
        if self._head and stop - self.start > MAX_REPLY_BYTES:
            data, stop, is_cut = self._head, self.start + MAX_REPLY_BYTES, True
        elif self.start < self._stream.start:
            return b"", True, ()  # its start is lost, so no part of it is known to be its start
        else:
            data, is_cut = self._data(stop), False
        if not (doubtful := self._echoes.doubtful(is_final=True)):
            return data, is_cut, ()
        ours = self._ours(stop)
        moved = [(_shifted(start, ours), _shifted(end, ours)) for start, end in joined(doubtful)]
        return data, is_cut, within(moved, self.start, self.start + len(data))

    def is_met_by_doubtful_text(self) -> bool:
        """Whether the reply would have ended, were all that may be our words the device's."""
        doubtful = self._echoes.doubtful(is_final=True)
        if not doubtful or self._lacks_echo() or not self._has_begun():
            return False
        start = max(self.start, min(doubtful)[0] - _STEP)
        text = self._stream.text(start, start + 4 * _STEP).without(self._echoes.ours)
        window = Window(self._stream, self.start, start, text, is_silent=True)
        return any(each.needs_text and each.find(window) for each in self._endings)

    def shortfall(self) -> str:
        """Say why the reply is not complete at the timeout."""
        request, in_time = self.request, f"within {self.request.timeout_ms} ms"
        size, endings = self._stream.end - self.start, self._endings
        if request.until_gone:
            return f"the port did not go away {in_time}"
        if self.is_empty:
            return f"no reply {in_time}"
        if self._lacks_echo():
            lack = "the device did not repeat the command as it was typed"
            if not self._echoes.doubtful(is_final=True):
                lack += "; to use it with no echo, set echo: keep"
        elif self.echo and not self._has_begun():
            keep = "if the device answers with what it was sent, set echo: keep"
            return f"no reply {in_time}: only the echo arrived; {keep}"
        elif endings and isinstance(length := endings[0], Length):
            lack = f"{size} of {length.wanted} bytes arrived"
            lack = lack if length.wanted else f"{size} bytes arrived, too few to hold the length"
        elif request.until or request.until_pattern:
            key = "until" if request.until else "until_pattern"
            lack = f"{size} bytes arrived without the end that `{key}` names"
        elif endings:
            lack = f"{size} bytes arrived without the prompt"
        else:
            lack = f"{size} bytes arrived with no pause of {request.idle_ms} ms"
        return f"no complete reply {in_time}: {lack}"

    # The echo

    def _move_past_echo(self) -> bool:
        """Move the start, and that of the search, past the echo. False while that may yet come."""
        echo, stream = self.echo, self._stream
        start, search_start, is_past = self.origin, 0, True
        if isinstance(echo, bytes):
            heard = stream.raw(start, start + len(echo))
            is_past = heard == echo or not echo.startswith(heard)
            start += len(echo) if heard == echo else 0
        elif echo and not echo.end:
            is_past = False
        elif echo and echo.is_sure:
            start = max(start, echo.end)
            start += len(stream.match(_RETURN_OF_LF_CR, start))
        elif echo and self._echoes.device_echoes is not False:
            search_start = echo.end
        if self.request.text and not self.request.length:  # a frame may begin with any byte
            start = stream.past_codes(start)
        search_start = max(search_start, start)
        if (start != self.start or search_start != self._search_start) and not self._head:
            self.start, self.cut = start, None
            self._search_start = self._searched_to = search_start
        return is_past

    def _must_wait_for_echo(self, cut: Cut, patience: float) -> bool:
        """Whether an echo is under way that the reply would end in, or is likely to follow."""
        if not (under_way := self._echoes.under_way()):
            return False
        echo_start, _ = under_way
        return patience > 0 or echo_start < cut.end

    def _patience(self) -> float:
        """Give the seconds for which an echo that has not come holds back the reply's end."""
        echoes, echo = self._echoes, self.echo
        if not (isinstance(echo, Echo) and echo.typed):
            return 0
        if echoes.are_likely:
            return PATIENCE
        if echo.stretches:
            may_go_on = echoes.device_echoes is None and echo.is_beyond_chance(echo.size)
            return min(self.request.idle_ms / 1000, PATIENCE) if may_go_on else 0
        has_only_blank_lines = echo.is_first and self.cut and self.cut.end <= echoes.lines.start
        return PATIENCE if has_only_blank_lines else 0

    def _lacks_echo(self) -> bool:
        return self.needs_echo and isinstance(self.echo, Echo) and not self.echo.end

    def _has_begun(self) -> bool:
        """Whether the device has said anything of its own."""
        stream, echoes = self._stream, self._echoes
        if not echoes.typed or stream.end - self.start > _STEP:
            return stream.end > self.start
        ours = [*echoes.ours, *echoes.doubtful(is_final=True)]
        return bool(stream.text(self.start, stream.end).without(ours).data)

    def _has_text_from(self, place: int) -> bool:
        return bool(without_blanks(self._stream.text(place, place + _STEP).data))

    def _ours(self, stop: int) -> tuple[Span, ...]:
        """Give the echoes of later lines that lie inside the reply, with their prompts."""
        echoes, start = self._echoes, self.start
        if self.request.length or not any(end > start for _, end in echoes.ours):
            return ()
        prompts = [span for span in echoes.prompts if span[1] < stop]
        return joined((max(a, start), b) for a, b in [*echoes.ours, *prompts] if b > start)

    def _data(self, stop: int) -> bytes:
        data = self._stream.raw(self.start, stop)
        ours = self._ours(stop) if self._echoes.ours else ()
        return bytes_outside(data, self.start, ours) if ours else data

    # The end

    def _search(self, is_silent: bool) -> Cut | None:
        """Look for the earliest end in what has not been searched."""
        stream = self._stream
        while True:
            stop, first = min(stream.end, max(self._searched_to, stream.start) + _STEP), None
            for ending in self._endings:
                cut = self._find(ending, stop, is_silent and stop == stream.end)
                if cut and (first is None or cut.end < first.end):
                    first = cut
            if first:
                return first
            self._searched_to = stop
            if stop == stream.end:
                return None

    def _find(self, ending: ReplyEnding, stop: int, is_silent: bool) -> Cut | None:
        stream, echoes, searched_to = self._stream, self._echoes, self._searched_to
        start = first = self._search_start if ending.needs_text else self.start
        if searched_to - ending.reach > first:
            start = max(first, min(searched_to - ending.reach, stream.line_start(searched_to) - 1))
        text = _NO_TEXT
        if ending.needs_text:
            text = stream.text(start, stop).without(echoes.ours and echoes.ours_after(start))
            # A mere line end is no evidence of anything, so it serves once no other has come.
            is_excused = ending.is_blank and (is_silent or echoes.device_echoes is False)
            doubtful = () if is_excused else echoes.doubtful(is_final=is_silent)
            if doubtful and ending.could_be_met_by(echoes.typed):
                text = text.without(doubtful)
        try:
            return ending.find(Window(stream, first, start, text, is_silent))
        except PatternTooSlow:
            self.end_here()  # or it would be waited for as a late reply
            raise


def _shifted(place: int, cut_out: tuple[Span, ...]) -> int:
    """Tell where a place lies once some stretches before it are cut out."""
    return place - sum(min(stop, place) - start for start, stop in cut_out if start < place)
