"""Cutting the stream of bytes from a port into replies."""

import time

from scenario.bench.driver import MAX_REPLY_BYTES, BenchError, RawReply
from scenario.bench.ports import Wire, kind_of
from scenario.bench.requests.serial_write import SerialWrite
from scenario.bench.system import PORT_ERRORS
from scenario.bench.waiting import TICK, Checkpoint, Deadline, milliseconds, never_interrupt

# A reply that is late is waited out: until the port has been this quiet, but no longer than that.
QUIET_MS, MAX_DRAIN_MS = 1000, 3000

_NOTHING = memoryview(b"")


class Conversation:
    """An open port, and the bytes from it that no reply has taken yet."""

    def __init__(self, port: str, line: Wire) -> None:
        self._port, self._line = port, line
        self._unread = b""
        self._owed = False  # a reply did not come in time, and may yet

    def exchange(self, command: SerialWrite, checkpoint: Checkpoint) -> RawReply:
        before, arrival = bytearray(), None
        try:
            if self._owed and command.payload and command.wants_reply:
                self._drain(before, checkpoint)
            deadline = Deadline(command.timeout_ms, checkpoint)
            if command.payload and not self._set_aside(before, deadline):
                failure = f"the device sent without a pause for {command.timeout_ms} ms"
                return RawReply(command.timeout_ms, failure=failure, before=bytes(before))
            arrival = _Arrival(command)
            arrival.add(self._unread)
            self._owed |= command.wants_reply
            failure = self._converse(command, arrival, deadline)
        except PORT_ERRORS as error:
            arrived = (arrival or _Arrival(command)).reply(before)
            raise BenchError(f"port {self._port} was lost: {error}", arrived) from error
        if command.wants_reply:
            self._owed = bool(failure)
        self._unread = bytes(arrival.after)
        return arrival.reply(before, failure)

    def close(self) -> None:
        """Whoever opens the port next must not get our reply. A simulator takes it along."""
        try:
            if self._owed and kind_of(self._port).outlives_closing:
                self._drain(bytearray(), never_interrupt)
        finally:
            self._line.close()

    def _drain(self, late: bytearray, checkpoint: Checkpoint) -> None:
        limit, quiet = Deadline(MAX_DRAIN_MS, checkpoint), Deadline(QUIET_MS, checkpoint)
        late += self._unread
        self._unread, self._owed = b"", False
        while not (quiet.passed() or limit.passed()):
            if incoming := self._line.transfer(_NOTHING, quiet.next_wait())[1]:
                late += incoming[: MAX_REPLY_BYTES - len(late)]
                quiet = Deadline(QUIET_MS, checkpoint)

    def _set_aside(self, stale: bytearray, deadline: Deadline) -> bool:
        """Take all that is waiting, lest it pass for the answer. False if it never ends."""
        stale += self._unread
        self._unread = b""
        while incoming := self._line.transfer(_NOTHING, 0)[1]:
            stale += incoming[: MAX_REPLY_BYTES - len(stale)]
            if deadline.passed():
                return False
        return True

    def _converse(self, command: SerialWrite, arrival: "_Arrival", deadline: Deadline) -> str:
        """Write and read together, as a device that echoes stops reading once we do."""
        outgoing = memoryview(command.payload)
        while outgoing or not arrival.ended:
            # The silence that ends a reply may run past the deadline; the reply itself may not.
            silence_left = None if outgoing else arrival.silence_left()
            wait = deadline.next_wait() if silence_left is None else min(TICK, silence_left)
            sent, incoming = self._line.transfer(outgoing, wait)
            outgoing = outgoing[sent:]
            arrival.add(incoming, sent)
            if not outgoing and (arrival.ended or (silence_left == 0 and not incoming)):
                break
            if deadline.passed() and (incoming or silence_left is None):
                if outgoing:
                    return f"the port did not take the whole payload in {command.timeout_ms} ms"
                return arrival.shortfall()
        return ""


class _Arrival:
    """One reply as it comes in, in bounded memory and linear time."""

    def __init__(self, command: SerialWrite) -> None:
        self._command = command
        self._tail = b""  # where an `until` that spans two chunks would begin
        self.start = self.latest = time.perf_counter()
        self.data = bytearray()
        self.after = bytearray()
        self.size = 0
        self.ended = not command.wants_reply

    def add(self, chunk: bytes, sent: int = 0) -> None:
        if sent or (chunk and not self.ended):
            self.latest = time.perf_counter()
        if not chunk:
            return
        end = 0 if self.ended else self._end_in(chunk)
        if end is not None:
            self.ended = True
            self.after += chunk[end:][: MAX_REPLY_BYTES - len(self.after)]
            chunk = chunk[:end]
        self.data += chunk[: MAX_REPLY_BYTES - len(self.data)]
        self.size += len(chunk)

    def reply(self, before: bytearray, failure: str = "") -> RawReply:
        return RawReply(
            milliseconds(self.start, time.perf_counter() if failure else self.latest),
            bytes(self.data),
            self.size > len(self.data),
            failure,
            before=bytes(before),
            after=bytes(self.after),
        )

    def silence_left(self) -> float | None:
        """Seconds until silence ends the reply, if it has begun and silence is what ends it."""
        if self._command.until or self._command.length or not self.size:
            return None
        return max(0, self.latest + self._command.idle_ms / 1000 - time.perf_counter())

    def shortfall(self) -> str:
        command = self._command
        if not self.size:
            return f"no reply within {command.timeout_ms} ms"
        if command.length:
            lack = f"{self.size} of {command.length} bytes arrived"
        elif command.until:
            lack = f"{self.size} bytes arrived without the end that `until` names"
        else:
            lack = f"{self.size} bytes arrived with no pause of {command.idle_ms} ms"
        return f"no complete reply within {command.timeout_ms} ms: {lack}"

    def _end_in(self, chunk: bytes) -> int | None:
        until, length = self._command.until, self._command.length
        ends = []
        if length and self.size + len(chunk) >= length:
            ends.append(length - self.size)
        if until:
            window = self._tail + chunk
            if (found := window.find(until)) >= 0:
                ends.append(found + len(until) - len(self._tail))
            self._tail = window[-len(until) :]
        return min(ends, default=None)
