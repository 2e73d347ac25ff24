"""Replies from a stored run, for `rejudge`."""

from collections.abc import Iterable, Mapping, Sequence

from scenario.bench.conversation.alarm import Alarm
from scenario.bench.driver import BenchError, RawReply
from scenario.bench.requests import OpenSerial
from scenario.reports.steps import transcript_of
from scenario.results.record import Attachment, Result, StepRecord, Traffic
from scenario.run.execute.masking import Masker
from scenario.run.execute.redaction import redacted
from scenario.run.execute.sources import Answer, needs_bench
from scenario.steps.command import Call


class Replay:
    """Gives a stored reply only to the command that it answered, after the same ones before it."""

    is_stored = True
    silence_ms = 0.0

    def __init__(self, stored: Result, masker: Masker) -> None:
        self.alarm = ""
        self._stored, self._masker = stored, masker
        ran = (step for step in stored.steps if step.command and step.outcome != "not_run")
        self._left = list(ran)[::-1]
        self._files = [file for step in stored.steps for file in step.attachments]
        self._transcript: tuple[Traffic, ...] = ()
        self.new_fail_on: dict[str, tuple[str, ...]] = {}  # by port, where it has changed

    def exchange(self, step: StepRecord, call: Call, troubled: bool) -> Answer:
        while troubled and _cleans(step) and self._left and not _cleans(self._left[-1]):
            self._transcript += self._left.pop().transcript  # that run went further than this one
        if not self._left or (_cleans(self._left[-1]) and not _cleans(step)):
            raise BenchError(needs_bench("this step never ran"))
        stored, step = self._left.pop(), redacted(step, self._masker)
        self._transcript += stored.transcript
        if not _same_command(stored, step):
            raise BenchError(needs_bench("this step's command has changed"))
        opening = call.requests[-1]
        if isinstance(opening, OpenSerial) and stored.options != step.options:
            if self._stored.alarm:
                raise BenchError(needs_bench("that run ended at a fail_on that has changed"))
            self.new_fail_on[self._masker.text(opening.port)] = opening.fail_on
        if (reply := stored.reply) is None or reply.lost:
            raise BenchError(needs_bench(f"this step got no reply: {stored.reason}"))
        if reply.failure == self._stored.alarm:
            self.alarm = self.alarm or reply.failure
        raw = RawReply(
            reply.elapsed_ms,
            reply.output.data,
            reply.output.truncated,
            (stored.reason or "timed out") if reply.timed_out else reply.failure,
            reply.exit_code,
            reply.stderr.data,
            reply.stderr.truncated,
            details=reply.details,
            from_port=call.stream is not None,
        )
        return Answer(raw, reply, replayed=True)

    def mask_with(self, masker: Masker) -> None:
        self._masker = masker

    def fetch(self, path: str) -> Attachment:
        name = self._masker.text(path)
        if not (file := next((file for file in self._files if file.name == name), None)):
            raise BenchError(needs_bench(f"that run did not keep {path}"))
        self._files.remove(file)
        return file

    def doubts(self, attempt: Sequence[StepRecord]) -> bool:
        """Whether an attempt differs from the stored one. Only the last of a retry is stored."""
        stored = {step.ordinal: _verdicts(step) for step in self._stored.steps}
        return any(stored.get(step.ordinal) != _verdicts(step) for step in attempt)

    def transcript(self) -> tuple[Traffic, ...]:
        taken, self._transcript = self._transcript, ()
        return taken

    def finish(self, troubled: bool) -> tuple[Traffic, ...]:
        stored = self._stored
        whole = transcript_of(stored)
        alarms = (_heard_again(whole, *watched) for watched in self.new_fail_on.items())
        self.alarm = stored.alarm or next(filter(None, alarms), "")
        return self.transcript() + stored.transcript


def _heard_again(transcript: Iterable[Traffic], port: str, patterns: Sequence[str]) -> str:
    """Watch a stored transcript for other patterns than it was watched for."""
    alarm, complete, any_traffic = Alarm(patterns), True, False
    for each in (each for each in transcript if each.port == port):
        any_traffic = True
        complete &= each.sent or not (each.skipped or each.data.masked)
        if not each.sent:
            alarm.hear(each.data.data, 0)
        elif not each.binary:
            alarm.expect_echo(each.data.data)
    alarm.finish()
    if not (message := alarm.report()) and patterns and not (complete and any_traffic):
        raise BenchError(needs_bench("fail_on has changed, and not all that was said is stored"))
    return message


def _verdicts(step: StepRecord) -> object:
    judged = [(one.extractor, one.pattern, one.matcher, one.expected) for one in step.expectations]
    return step.outcome, judged, step.reason


def _cleans(step: StepRecord) -> bool:
    return step.kind == "cleanup"


def _same_command(stored: StepRecord, step: StepRecord) -> bool:
    if (stored.command, _but_fail_on(stored.options)) != (step.command, _but_fail_on(step.options)):
        return False
    if step.request.data and not (stored.request.masked or step.request.masked):
        return stored.request == step.request  # however the bytes are spelt
    return stored.script == step.script


def _but_fail_on(options: Mapping[str, str]) -> dict[str, str]:
    return {key: value for key, value in options.items() if key != "fail_on"}
