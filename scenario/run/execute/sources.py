"""Where a procedure's replies come from: a bench, or a stored run."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

from msgspec.structs import replace

from scenario.bench.driver import BenchError, RawReply
from scenario.bench.requests import Request
from scenario.bench.requests.serial_write import SerialWrite
from scenario.bench.requests.shell import Shell
from scenario.results.record import Capture, ReplyRecord, StepRecord
from scenario.run.execute.masking import SHORTEST_END, Masker, Span, starred, within

_NOTHING = Capture()


class Answer(NamedTuple):
    raw: RawReply  # what is judged
    record: ReplyRecord  # what is kept
    replayed: bool = False  # so `raw` has stars where `record` has


class PortLost(BenchError):
    def __init__(self, message: str, record: ReplyRecord) -> None:
        super().__init__(message)
        self.record = record  # of the device's last words


class CaseDriver(Protocol):
    def execute(self, command: Request, cleanup: bool = False) -> RawReply:
        """Carry out one request. A Ctrl-C that came before it does not stop a `cleanup`."""


class ReplySource(Protocol):
    def exchange(self, step: StepRecord, commands: Sequence[Request], troubled: bool) -> Answer:
        """Raises BenchError. `troubled` says that the procedure can no longer pass."""


def capture(data: bytes, spans: tuple[Span, ...], truncated: bool = False) -> Capture:
    if not (data or truncated):
        return _NOTHING
    return Capture(starred(data, spans) if spans else data, spans, truncated)


def needs_bench(reason: str) -> str:
    return f"needs a bench: {reason}"


class Live:
    def __init__(self, driver: CaseDriver, masker: Masker) -> None:
        self._driver, self._masker = driver, masker
        self._heard: dict[str, bytes] = {}  # the last bytes read from each port

    def exchange(self, step: StepRecord, commands: Sequence[Request], troubled: bool) -> Answer:
        try:
            for command in commands:
                raw = self._driver.execute(self._off_the_command_line(command), _cleans(step))
        except BenchError as error:
            if error.arrived and isinstance(command, SerialWrite):
                record = self._serial_record(error.arrived, command.port, lost=True)
                raise PortLost(str(error), record) from error
            raise
        if isinstance(command, SerialWrite):
            return Answer(raw, self._serial_record(raw, command.port))
        cut = bool(raw.failure)
        output = self._capture(raw.data, raw.truncated, cut)
        stderr = self._capture(raw.stderr, raw.stderr_truncated, cut)
        return Answer(
            raw, ReplyRecord(output, raw.elapsed_ms, stderr, raw.exit_code, timed_out=cut)
        )

    def _capture(self, data: bytes, truncated: bool, timed_out: bool) -> Capture:
        head = SHORTEST_END if truncated or timed_out else 0
        return capture(data, self._masker.spans(data, head), truncated)

    def _serial_record(self, raw: RawReply, port: str, lost: bool = False) -> ReplyRecord:
        """A secret may lie across the end of a reply, so the port's stream is masked as one."""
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
            parts.append(capture(data, spans and within(spans, start, start + len(data))))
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

    def _off_the_command_line(self, command: Request) -> Request:
        """Python may have written a secret into a script's own text."""
        if isinstance(command, Shell) and self._masker.text(command.script) != command.script:
            variables = {**command.variables, "SCENARIO_SCRIPT": command.script}
            return replace(command, script='eval "$SCENARIO_SCRIPT"', variables=variables)
        return command


class Replay:
    """Gives a stored reply only to the command that it answered, after the same ones before it."""

    def __init__(self, steps: Sequence[StepRecord]) -> None:
        self._left = [step for step in steps if step.command and step.outcome != "not_run"][::-1]

    def exchange(self, step: StepRecord, commands: Sequence[Request], troubled: bool) -> Answer:
        while troubled and _cleans(step) and self._left and not _cleans(self._left[-1]):
            self._left.pop()  # that run went further than this one
        if not self._left or (_cleans(self._left[-1]) and not _cleans(step)):
            raise BenchError(needs_bench("this step never ran"))
        stored = self._left.pop()
        if not _same_command(stored, step):
            raise BenchError(needs_bench("this step's command has changed"))
        if (reply := stored.reply) is None or reply.lost:
            raise BenchError(needs_bench(f"this step got no reply: {stored.reason}"))
        raw = RawReply(
            reply.elapsed_ms,
            reply.output.data,
            reply.output.truncated,
            (stored.reason or "timed out") if reply.timed_out else "",
            reply.exit_code,
            reply.stderr.data,
            reply.stderr.truncated,
        )
        return Answer(raw, reply, replayed=True)


def _cleans(step: StepRecord) -> bool:
    return step.kind == "cleanup"


def _same_command(stored: StepRecord, step: StepRecord) -> bool:
    if (stored.command, stored.options) != (step.command, step.options):
        return False
    if step.command == "serial_write" and not (stored.request.masked or step.request.masked):
        return stored.request == step.request  # however the bytes are spelt
    return stored.script == step.script
