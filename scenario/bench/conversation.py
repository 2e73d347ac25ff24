"""Cutting the stream of bytes from a port into replies."""

import time

from scenario.bench.commands import MAX_REPLY_BYTES, Reply, SerialWrite
from scenario.bench.lines import Line
from scenario.bench.waiting import TICK, Deadline, milliseconds

_NOTHING = memoryview(b"")


class Conversation:
    """An open port, and the bytes from it that no reply has taken yet."""

    def __init__(self, line: Line) -> None:
        self.line = line
        self._unread = b""

    def exchange(self, command: SerialWrite, deadline: Deadline) -> Reply:
        before = bytearray()
        if command.payload and not self._set_aside(before, deadline):
            failure = f"the device sent without a pause for {command.timeout_ms} ms"
            return Reply(command.timeout_ms, failure=failure, before=bytes(before))

        arrival = _Arrival(command)
        arrival.add(self._unread)
        failure = self._converse(command, arrival, deadline)
        self._unread = bytes(arrival.after)
        return Reply(
            milliseconds(arrival.start, time.perf_counter() if failure else arrival.latest),
            bytes(arrival.data),
            arrival.size > len(arrival.data),
            failure,
            before=bytes(before),
            after=self._unread,
        )

    def _set_aside(self, stale: bytearray, deadline: Deadline) -> bool:
        """Take all that is waiting, lest it pass for the answer. False if it never ends."""
        stale += self._unread
        self._unread = b""
        while incoming := self.line.transfer(_NOTHING, 0)[1]:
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
            sent, incoming = self.line.transfer(outgoing, wait)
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
