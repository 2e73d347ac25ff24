"""Writing to an open port and reading its replies, so that each is the answer to its own write."""

import re
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from scenario.bench.console.echo import Echo
from scenario.bench.console.echoes import Echoes
from scenario.bench.console.endings import Cut, endings_of
from scenario.bench.console.forbidden import Absences, FailOn, News
from scenario.bench.console.open_port import NOTHING, OpenPort
from scenario.bench.console.reply import PendingReply
from scenario.bench.console.stream import Stream
from scenario.bench.console.text import CR, LF
from scenario.bench.driver import IN_DOUBT, BenchError, RawReply
from scenario.bench.patterns import PatternTooSlow, bounded
from scenario.bench.ports.wire import HungUp, Wire
from scenario.bench.requests import Exchange, OpenSerial
from scenario.bench.transcript import Transcript
from scenario.bench.waiting import TICK, Checkpoint, Deadline, milliseconds

CONTEXT_BYTES = 2**16  # of what was read before a reply, this much is reported with it
_CONTROL_CHARACTER = re.compile(rb"[^\r\n\x20-\xff]")
_CURSOR_QUERY = b"\x1b[6n"


class Conversation:
    """The exchanges on one open port. Call its methods only inside `with conversation.port:`."""

    def __init__(
        self,
        settings: OpenSerial,
        wire: Wire,
        transcript: Transcript,
        news: News,
        checkpoint: Checkpoint,
        earlier: "Conversation | None" = None,
    ) -> None:
        """Begin to read a port. An `earlier` conversation on it has left something unanswered."""
        self.settings, self.checkpoint = settings, checkpoint
        pattern = settings.prompt_pattern
        self.prompt = bounded(re.compile(pattern, re.MULTILINE)) if pattern else None
        self.stream: Stream = earlier.stream if earlier else Stream()
        self.stream.has_ended = False
        self.echoes = Echoes(self.stream, self.prompt)
        self.fail_on = FailOn(settings.fail_on, self.echoes, news)
        self.absences = Absences(self.echoes, self.prompt, news)
        self.port = OpenPort(settings.port, wire, transcript, self.stream, self.fail_on)
        # The replies that did not come in time and may yet, each with the payload that asked for it
        self.owed: deque[tuple[bytes, PendingReply]] = earlier.owed if earlier else deque()
        self.silence_ms = 0.0  # spent on seeing that replies had ended, and not reported yet

        # Places in the stream
        self.read_to = self.stream.end  # all before this was read or passed over
        self.step_start = self.read_to  # of the latest step that did not only read
        self.write_start = self.read_to  # of the latest write
        self.other_step_start: int | None = None  # of the latest step elsewhere, since that write
        self._reported_to = self.read_to

        # A reply has timed out in an unfinished line. That counts as a write after a reopening too.
        self.is_at_question: bool = earlier is not None and earlier.is_at_question
        self.has_written = self.is_at_question
        self.latest_prompt: Cut | None = None  # that has come since the latest write
        self.latest_echo: Echo | bytes | None = None
        self.has_typed_a_line = False  # with the latest write, and not just some keys
        self._is_answered = True  # or else the latest write has left its reply to the next read

    def write(self, request: Exchange, payload: bytes, wants_reply: bool) -> RawReply:
        """Write, and read the answer. Nothing that came before the write is a part of it."""
        interrupts = bool(self.owed) and self._interrupts(request, payload)
        if self.owed and not interrupts:
            self.settle(request)
        deadline = self.deadline(request, len(payload))
        if not self.catch_up(deadline):
            failure = f"the device sent without a pause for {request.timeout_ms} ms"
            return self.unanswered(request.timeout_ms, failure)
        self.skip_unread()
        pending, is_out_of_turn = self.expect_reply(request, payload), bool(self.owed)
        if not wants_reply:
            pending.end_here()
        self._is_answered = wants_reply
        reply = self.reply_of(pending, self.receive(pending, deadline, payload))
        if is_out_of_turn and wants_reply and pending.has_ended:
            self._answered_out_of_turn(request, payload, interrupts)
        return reply

    def read(self, request: Exchange, step_began: float, fresh_only: bool) -> RawReply:
        """Read on without writing. `step_began` is when the last step began that was no read."""
        if request.until_gone and fresh_only and self.port.lost_at < step_began:
            raise self._loss(RawReply(), ", earlier than the step before this one")
        unread_from = self.read_to
        self._skip_to(max(self.read_to, self.step_start) if fresh_only else self.read_to)
        follows_write = not self._is_answered and self.read_to <= self.write_start
        echo = self.latest_echo if follows_write and request.drops_echo else None
        pending = self.pending_reply(request, self.read_to, echo)
        pending.began, self._is_answered = step_began, True
        if failure := self.receive(pending, self.deadline(request)):
            failure += self._where_it_came(pending, unread_from)
        reply = self.reply_of(pending, failure)
        if pending.has_ended and reply.data:
            self.owed.clear()  # the device has moved on
        return reply

    def pending_reply(
        self, request: Exchange, start: int, echo: Echo | bytes | None = None
    ) -> PendingReply:
        return PendingReply(request, endings_of(request, self.prompt), self.echoes, start, echo)

    def expect_reply(self, request: Exchange, payload: bytes) -> PendingReply:
        """Note a write that is about to be made, and give the reply that it is to get."""
        echo: Echo | bytes | None = None
        if request.drops_echo:
            echo = self.echoes.expect(payload) if request.text else payload
        self.write_start = self.step_start = self.stream.end
        self.has_written, self.is_at_question, self._is_answered = True, False, True
        self.latest_echo, self.has_typed_a_line = echo, CR in payload or LF in payload
        self.latest_prompt = self.other_step_start = None
        return self.pending_reply(request, self.write_start, echo)

    def receive(self, pending: PendingReply, deadline: Deadline, payload: bytes = b"") -> str:
        """Write a payload and read its reply, or note that as owed. Returns what went wrong."""
        request = pending.request
        try:
            return self.converse(pending, deadline, payload)
        finally:
            if pending.has_ended and pending.cut:
                self.read_to = pending.cut.end
                if pending.cut.prompt is not None:
                    self.latest_prompt = pending.cut
            else:
                self.read_to = self.stream.end
                if not (request.listen_ms or request.until_gone or self.port.lost):
                    self.owed.append((payload, pending))
                    self.is_at_question = self.has_written and not self.stream.ends_with_line_feed

    def reply_of(self, pending: PendingReply, failure: str, stop: int | None = None) -> RawReply:
        """Make the reply that has been received. Its output ends at `stop`, if that is given."""
        stream, echo, end = self.stream, pending.echo, self.read_to
        stop = end if stop is None else stop
        start = min(pending.start, stop)
        data, is_cut, doubtful = pending.data(stop)
        if pending.has_ended and end > pending.origin:
            read_end, ended_at = stream.read_of(end)
        else:
            read_end, ended_at = end, time.perf_counter()
        if pending.request.until_gone:
            ended_at = time.perf_counter()
        reply = RawReply(
            milliseconds(pending.began, ended_at) if ended_at >= pending.began else None,
            data,
            is_cut,
            failure and failure + self._cursor_query(),
            before=self._unreported(start),
            after=stream.raw(stop, read_end) if read_end > stop and not is_cut else b"",
            from_port=True,
            doubtful=doubtful,
            silent=bool(failure) and pending.is_empty,
        )
        self._reported_to = end
        if self.port.lost and (failure or not pending.has_ended):
            raise self._loss(reply)
        if failure and not self.fail_on.has_matched() and pending.is_met_by_doubtful_text():
            raise BenchError(f"what ends the reply has come, and {IN_DOUBT}", reply)
        self.absences.start = pending.origin  # what precedes an echo may be the answer after all
        if start > pending.origin and isinstance(echo, Echo) and not echo.is_first:
            self.absences.note_unread(pending.origin, start)
        if isinstance(echo, Echo) and echo.typed and data and not failure:
            is_answer_after_echo = echo.is_sure or 0 < echo.end < end
            if not is_answer_after_echo:
                self.echoes.note_no_echo()
        return reply

    def unanswered(self, elapsed_ms: float, failure: str, is_silent: bool = False) -> RawReply:
        """Make the reply of a step that did not get as far as its write."""
        self._skip_to(self.stream.end)
        before = self._unreported(self.stream.end)
        reply = RawReply(
            elapsed_ms, failure=failure + self._cursor_query(), before=before, silent=is_silent
        )
        if self.port.lost:
            raise self._loss(reply)
        return reply

    def converse(self, pending: PendingReply, deadline: Deadline, payload: bytes = b"") -> str:
        """Write and read together, as a device that echoes stops reading once we do.

        Returns what went wrong, or nothing once the payload is gone and the reply has ended.
        """
        port, fail_on, request = self.port, self.fail_on, pending.request
        if payload and not self.send(payload, request.pace_ms, deadline):
            if port.lost:
                return "the port was lost"
            return f"the port did not take the whole payload in {request.timeout_ms} ms"
        is_overtime = False  # the silence that would end the reply may run past the timeout
        while True:
            pending.look()
            if port.lost and not pending.has_ended:
                pending.end_with_port(is_orderly=isinstance(port.lost, HungUp))
            if pending.has_ended:
                return ""
            if port.lost:
                return "the port was lost"
            if fail_on.has_patterns and request.stops_at_fail_on and fail_on.has_matched():
                return "the wait ended at a match of fail_on"
            if deadline.passed() and not (request.listen_ms or is_overtime):
                pending.stop_awaiting_echo()
                is_overtime = pending.search_at_silence() is not None
                if not is_overtime:
                    return pending.shortfall()
            longest = TICK if request.listen_ms or is_overtime else deadline.next_wait()
            left = pending.due - time.perf_counter()
            has_come = port.transfer(NOTHING, min(longest, max(left, 0)))[1]
            if is_overtime and has_come:
                return f"no complete reply within {request.timeout_ms} ms: it was still arriving"
            if left <= 0 and (pending.is_due_fixed or not has_come):
                self.silence_ms += pending.end_if_due()
                if is_overtime and not pending.has_ended:
                    return pending.shortfall()

    def settle(self, request: Exchange) -> None:
        """Wait for the replies that are owed, lest one pass for the answer to the next write."""
        if self.owed and request.settle_ms:
            deadline = Deadline(request.settle_ms, self.checkpoint)
            while self.owed:
                self.converse(self.owed[0][1], deadline)
                self._drop_first_owed()

    def catch_up(self, deadline: Deadline) -> bool:
        """Read all that the device has said. False if it never stops."""
        while not self.port.catch_up():
            if deadline.passed():
                return False
        return True

    @contextmanager
    def aside(self) -> Iterator[None]:
        """Be in an exchange that is no step's. What comes during it stays unread."""
        read_to, absences_start = self.read_to, self.absences.start
        yield
        self.read_to = self.step_start = read_to
        self.absences.start = absences_start

    def skip_unread(self) -> None:
        """Leave all that has come unread, as a write is to follow."""
        self._skip_to(self.stream.end)
        if self.fail_on.is_armed:
            self.fail_on.finish_before_write()
        echo_may_come = self.owed or not self._is_answered
        self.echoes.forget(keeps_awaited=bool(echo_may_come))

    def begin_step(self, is_elsewhere: bool) -> None:
        """Note that a step begins that is no read. One elsewhere may reset the device."""
        self.port.catch_up()
        self.step_start = self.stream.end
        if is_elsewhere:
            self.other_step_start = self.stream.end

    def end_case(self, keeps_unread: bool = False) -> None:
        """Judge all that has come, and make it a thing of the past."""
        end = self.stream.end
        self._take_late_replies()
        self.fail_on.finish()
        self.absences.end_case()
        self.step_start, self._is_answered = end, True
        if not keeps_unread:
            self.read_to = self._reported_to = end

    def deadline(self, request: Exchange, payload_size: int = 0) -> Deadline:
        return Deadline(request.timeout_ms + request.pace_ms * payload_size, self.checkpoint)

    def send(self, payload: bytes, pace_ms: int, deadline: Deadline) -> bool:
        """Write a payload, and read meanwhile. False if the port does not take all of it."""
        port, outgoing = self.port, memoryview(payload)
        while True:
            sent, _ = port.transfer(outgoing[:1] if pace_ms else outgoing, TICK)
            outgoing = outgoing[sent:]
            if sent and pace_ms:
                self.listen(pace_ms)
            if not outgoing:
                return True
            if port.lost or deadline.passed():
                return False

    def listen(self, duration_ms: float) -> None:
        """Read for a time, or until the port is gone."""
        deadline = Deadline(duration_ms, self.checkpoint)
        while self.port.is_open and not deadline.passed():
            self.port.transfer(NOTHING, deadline.next_wait())

    def _skip_to(self, stop: int) -> None:
        """Leave the bytes up to a place unread. A late reply among them counts as received."""
        if self.owed:
            self._take_late_replies()
        if stop > self.read_to or self.absences.held:
            self.absences.end_at(stop)
            self.absences.note_unread(self.read_to, stop)
            self.read_to = stop

    def _take_late_replies(self) -> None:
        while self.owed:
            late = self.owed[0][1]
            with suppress(PatternTooSlow):  # its step is over
                late.look()
                if not late.has_ended and late.due < time.perf_counter():
                    late.end_if_due()
            if not late.has_ended:
                return
            self._drop_first_owed()

    def _drop_first_owed(self) -> None:
        """Stop waiting for the oldest late reply. The next one cannot begin before its end."""
        _, late = self.owed.popleft()
        if self.owed and late.cut and late.cut.end > self.owed[0][1].origin:
            payload, old = self.owed[0]
            self.owed[0] = payload, self.pending_reply(old.request, late.cut.end, old.echo)
            self.owed[0][1].began = old.began

    def _loss(self, reply: RawReply, when: str = "") -> BenchError:
        return BenchError(f"port {self.port.name} was lost{when}: {self.port.lost}", reply)

    def _unreported(self, stop: int) -> bytes:
        """Give the end of what came before a place and was in no reply."""
        start = max(self._reported_to, stop - CONTEXT_BYTES)
        self._reported_to = stop
        return self.stream.raw(start, stop) if stop > start else b""

    def _cursor_query(self) -> str:
        """Give the words for a timeout after a question that only a terminal would answer."""
        if self.stream.find(_CURSOR_QUERY, min(self.write_start, self.stream.end - 64)) < 0:
            return ""
        return "; the device has asked for the cursor's position, and may be waiting for the answer"

    def _where_it_came(self, pending: PendingReply, unread_from: int) -> str:
        """Give the words for a read that has timed out although its text came before it began."""
        request, stream = pending.request, self.stream
        if not (request.until or request.until_pattern) or unread_from >= pending.origin:
            return ""
        earlier = self.pending_reply(request, max(unread_from, stream.start))
        earlier.look()
        if not (cut := earlier.search_at_silence()):
            return ""
        ago_ms = max(milliseconds(stream.read_of(cut.end)[1], pending.began), 0)
        return (
            f"; it came {ago_ms:.0f} ms before the step before this one began"
            '; to read from there, use serial_write with script: ""'
        )

    def _interrupts(self, request: Exchange, payload: bytes) -> bool:
        """Whether a write is only a control character, such as Ctrl-C, amid text."""
        is_text = request.text or self.owed[0][1].request.text
        return is_text and bool(_CONTROL_CHARACTER.fullmatch(payload))

    def _answered_out_of_turn(self, request: Exchange, payload: bytes, interrupts: bool) -> None:
        """A write that did not wait got a reply, which may be the late one with its own to come."""
        asked, first = self.owed.popleft()
        if interrupts:
            self.owed.clear()
            return
        own = Exchange(idle_ms=request.idle_ms)
        if asked == payload:  # a device that takes this long will have caught up in as long again
            lag_ms = min(1000 * (time.perf_counter() - first.began), first.request.settle_ms)
            own = Exchange(listen_ms=round(lag_ms) + 100)
            self.owed.clear()
        self.owed.append((payload, PendingReply(own, [], self.echoes, self.read_to)))
