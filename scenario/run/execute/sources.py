"""Where a procedure's replies come from, and the one source that is a bench."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, Protocol

from msgspec.structs import replace

from scenario.bench.driver import BenchError, Driver, RawReply
from scenario.bench.requests import Exchange, ReadFile, Request
from scenario.core.position import Span
from scenario.results.record import Attachment, Capture, ReplyRecord, StepRecord, Traffic
from scenario.run.execute.masking import SHORTEST_END, Masker, within
from scenario.run.execute.transcript import Transcriber, stream_spans
from scenario.steps.command import Call


class Answer(NamedTuple):
    """The reply to one action."""

    raw: RawReply  # what is judged
    record: ReplyRecord  # what is kept, with the spans of its secrets marked
    replayed: bool = False  # so `raw` has stars where `record` has


class PortLost(BenchError):
    """A port vanished in the middle of an exchange."""

    def __init__(self, message: str, record: ReplyRecord) -> None:
        super().__init__(message)
        self.record = record  # of the device's last words


class ReplySource(Protocol):
    """A bench, or a stored run in its place."""

    is_stored: bool
    alarm: str  # why the case fails whatever else happens: a device said what `fail_on` names
    silence_ms: float  # spent on seeing that a device had finished its replies

    def mask_with(self, masker: Masker) -> None:
        """Use this masker from now on, as the case has captured a part of a secret."""

    def fetch(self, path: str) -> Attachment:
        """Get a file from the bench, or raise BenchError."""

    def doubts(self, attempt: Sequence[StepRecord]) -> bool:
        """Whether a failed attempt might not have been the last, had there been a bench."""

    def exchange(self, step: StepRecord, call: Call, troubled: bool) -> Answer:
        """Get the reply to a call, or raise BenchError. A `troubled` case can no longer pass."""

    def transcript(self) -> tuple[Traffic, ...]:
        """Take what has gone through the ports since the last time, with its secrets masked."""

    def finish(self, troubled: bool) -> tuple[Traffic, ...]:
        """End the case, and take the last of its transcript. May raise BenchError."""


def needs_bench(reason: str) -> str:
    return f"needs a bench: {reason}"


class Live:
    """Gets replies from a bench. With `keeps`, what the case opens and starts outlives it.

    `tell` is given each new masker, for what is shown of the ports outside this case's result.
    """

    is_stored = False

    def __init__(
        self, driver: Driver, masker: Masker, tell: Callable[[Masker], None], keeps: bool
    ) -> None:
        self._tell = tell
        self.alarm = ""
        self.silence_ms = 0.0
        self._driver, self._masker, self._keeps = driver, masker, keeps
        self._transcriber = Transcriber(masker)
        self._heard: dict[str, bytes] = {}  # the last bytes read from each port

    def exchange(self, step: StepRecord, call: Call, troubled: bool) -> Answer:
        cleans = step.kind == "cleanup"
        try:
            for request in call.requests:
                if isinstance(request, Exchange):
                    self._transcriber.speaks(call.stream or "", binary=not request.text)
                    request = replace(request, settle_ms=0) if cleans else request
                raw = self._execute(request)
        except BenchError as error:
            if not error.arrived or call.stream is None:
                raise
            if cleans or not self.alarm:
                record = self._serial_record(error.arrived, call.stream, lost=True)
                raise PortLost(str(error), record) from error
            raw = error.arrived  # it crashed, and then dropped off the bus
        if call.stream is not None:
            record = self._serial_record(raw, call.stream)
        else:
            cut = bool(raw.failure) and raw.exit_code is None
            output = self._capture(raw.data, raw.truncated, cut)
            stderr = self._capture(raw.stderr, raw.stderr_truncated, cut)
            record = ReplyRecord(output, raw.elapsed_ms, stderr, raw.exit_code, details=raw.details)
            record = record._replace(timed_out=cut, failure="" if cut else raw.failure)
        if self.alarm and not cleans:
            raw = replace(raw, failure=self.alarm)
            record = record._replace(timed_out=False, failure=self.alarm)
        return Answer(raw, record)

    def mask_with(self, masker: Masker) -> None:
        self._masker = masker
        self._transcriber.mask_with(masker)
        self._tell(masker)

    def transcript(self) -> tuple[Traffic, ...]:
        return self._transcriber.take()

    def finish(self, troubled: bool) -> tuple[Traffic, ...]:
        if self._keeps:
            self._driver.keep()
        last = self._driver.end_case(linger=troubled)
        self._note(last)
        # The rest of a secret that a timeout broke off may come to the next case.
        return self._transcriber.take(broken_off=1 if troubled else SHORTEST_END)

    def _execute(self, request: Request) -> RawReply:
        try:
            self._note(raw := self._driver.execute(request))
        except BenchError as error:
            self._note(error.arrived or RawReply())
            raise
        return raw

    def _note(self, raw: RawReply) -> None:
        self._transcriber.add(raw.traffic)
        self.alarm = self.alarm or raw.alarm
        self.silence_ms += raw.silence_ms

    def fetch(self, path: str) -> Attachment:
        raw = self._execute(ReadFile(path))
        # No secret must be left cut in half.
        size = len(raw.data) - self._masker.reach * raw.truncated
        return Attachment(path, raw.data[:size], raw.truncated)

    def doubts(self, attempt: Sequence[StepRecord]) -> bool:
        return False

    def _capture(self, data: bytes, truncated: bool, timed_out: bool) -> Capture:
        head = SHORTEST_END if truncated or timed_out else 0
        return Capture(data, self._masker.spans(data, head), truncated)

    def _serial_record(self, raw: RawReply, port: str, lost: bool = False) -> ReplyRecord:
        """Mark the secrets in a reply. One may lie across its end, so the stream is searched."""
        spans: tuple[Span, ...] = ()
        heard = self._heard.get(port, b"")
        if self._masker:
            read = heard + raw.before + raw.data
            # The rest of a secret that is broken off here may come to the next case.
            head = 1 if raw.failure or lost else SHORTEST_END
            spans = stream_spans(self._masker, read + raw.after, head, 0 if heard else SHORTEST_END)
            self._heard[port] = read[-self._masker.reach :]
        start, parts = len(heard), []
        for data in (raw.before, raw.data, raw.after):
            parts.append(Capture(data, spans and within(spans, start, start + len(data))))
            start += len(data)
        before, output, after = parts
        return ReplyRecord(
            output._replace(truncated=True) if raw.truncated else output,
            raw.elapsed_ms,
            exit_code=raw.exit_code,
            before=before,
            after=after,
            timed_out=bool(raw.failure),
            lost=lost,
        )
