"""Where a procedure's replies come from: a bench, or a stored run."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

from scenario.bench.driver import BenchError, Driver, RawReply
from scenario.bench.requests.read_file import ReadFile
from scenario.results.record import Attachment, Capture, ReplyRecord, StepRecord
from scenario.run.execute.masking import SHORTEST_END, Masker, Span, within
from scenario.run.execute.redaction import redacted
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

    def fetch(self, path: str) -> Attachment:
        """Get a file from the bench, or raise BenchError."""

    def doubts(self, attempt: Sequence[StepRecord]) -> bool:
        """Whether a failed attempt might not have been the last, had there been a bench."""

    def exchange(self, step: StepRecord, call: Call, troubled: bool) -> Answer:
        """Get the reply to a call, or raise BenchError. A `troubled` case can no longer pass."""


def needs_bench(reason: str) -> str:
    return f"needs a bench: {reason}"


class Live:
    """Gets replies from a bench."""

    is_stored = False

    def __init__(self, driver: Driver, masker: Masker) -> None:
        self._driver, self._masker = driver, masker
        self._heard: dict[str, bytes] = {}  # the last bytes read from each port

    def exchange(self, step: StepRecord, call: Call, troubled: bool) -> Answer:
        try:
            for request in call.requests:
                raw = self._driver.execute(request)
        except BenchError as error:
            if error.arrived and call.stream is not None:
                record = self._serial_record(error.arrived, call.stream, lost=True)
                raise PortLost(str(error), record) from error
            raise
        if call.stream is not None:
            return Answer(raw, self._serial_record(raw, call.stream))
        cut = bool(raw.failure) and raw.exit_code is None
        output = self._capture(raw.data, raw.truncated, cut)
        stderr = self._capture(raw.stderr, raw.stderr_truncated, cut)
        record = ReplyRecord(output, raw.elapsed_ms, stderr, raw.exit_code, details=raw.details)
        return Answer(raw, record._replace(timed_out=cut, failure="" if cut else raw.failure))

    def fetch(self, path: str) -> Attachment:
        raw = self._driver.execute(ReadFile(path))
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
            spans = self._masker.spans(read + raw.after, head, 0 if heard else SHORTEST_END)
            self._heard[port] = read[-self._masker.reach :]
        start, parts = len(heard), []
        for data in (raw.before, raw.data, raw.after):
            parts.append(Capture(data, spans and within(spans, start, start + len(data))))
            start += len(data)
        before, output, after = parts
        output = output._replace(truncated=True) if raw.truncated else output
        return ReplyRecord(
            output,
            raw.elapsed_ms,
            before=before,
            after=after,
            timed_out=bool(raw.failure),
            lost=lost,
        )


class Replay:
    """Gives a stored reply only to the command that it answered, after the same ones before it."""

    is_stored = True

    def __init__(self, steps: Sequence[StepRecord], masker: Masker) -> None:
        self._steps = steps
        self._files = [file for step in steps for file in step.attachments]
        self._masker = masker
        self._left = [step for step in steps if step.command and step.outcome != "not_run"][::-1]

    def exchange(self, step: StepRecord, call: Call, troubled: bool) -> Answer:
        while troubled and _cleans(step) and self._left and not _cleans(self._left[-1]):
            self._left.pop()  # that run went further than this one
        if not self._left or (_cleans(self._left[-1]) and not _cleans(step)):
            raise BenchError(needs_bench("this step never ran"))
        stored = self._left.pop()
        if not _same_command(stored, redacted(step, self._masker)):
            raise BenchError(needs_bench("this step's command has changed"))
        if (reply := stored.reply) is None or reply.lost:
            raise BenchError(needs_bench(f"this step got no reply: {stored.reason}"))
        raw = RawReply(
            reply.elapsed_ms,
            reply.output.data,
            reply.output.truncated,
            (stored.reason or "timed out") if reply.timed_out else reply.failure,
            reply.exit_code,
            reply.stderr.data,
            reply.stderr.truncated,
            details=reply.details,
        )
        return Answer(raw, reply, replayed=True)

    def fetch(self, path: str) -> Attachment:
        name = self._masker.text(path)
        if not (file := next((file for file in self._files if file.name == name), None)):
            raise BenchError(needs_bench(f"that run did not keep {path}"))
        self._files.remove(file)
        return file

    def doubts(self, attempt: Sequence[StepRecord]) -> bool:
        """Only the last attempt is stored, so a failure stands only if it is that very one."""
        stored = {step.ordinal: _verdicts(step) for step in self._steps}
        return any(stored.get(step.ordinal) != _verdicts(step) for step in attempt)


def _verdicts(step: StepRecord) -> object:
    judged = [(one.extractor, one.pattern, one.matcher, one.expected) for one in step.expectations]
    return step.outcome, judged, step.reason


def _cleans(step: StepRecord) -> bool:
    return step.kind == "cleanup"


def _same_command(stored: StepRecord, step: StepRecord) -> bool:
    if (stored.command, stored.options) != (step.command, step.options):
        return False
    if step.request.data and not (stored.request.masked or step.request.masked):
        return stored.request == step.request  # however the bytes are spelt
    return stored.script == step.script
