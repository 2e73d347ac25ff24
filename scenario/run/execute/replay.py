"""Replies from a stored run, for `rejudge`."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from hashlib import sha256
from itertools import chain

from scenario.bench.console.forbidden import ABSENCE_BROKEN, listen_again, pattern_of
from scenario.bench.driver import BenchError
from scenario.bench.requests import Exchange, HoldAbsent, OpenSerial
from scenario.reports.steps import transcript_of
from scenario.results.record import Attachment, Expectation, Result, StepRecord, Traffic
from scenario.run.benches import LOCAL
from scenario.run.execute.masking import Masker
from scenario.run.execute.redaction import masked_step
from scenario.run.execute.replies import Answer, CaseReplies, ReplySource, needs_bench
from scenario.run.model import Case, Job
from scenario.run.plan.preparing import PreparedCase, SetupState
from scenario.run.python.sealing import seal
from scenario.steps.binding import Binding
from scenario.steps.command import Call


class StoredSource(ReplySource):
    """A stored run in the place of a bench. The process that connects to it can touch nothing."""

    def __init__(self, stored: Sequence[Result], masker: Masker) -> None:
        """`stored` are that run's results with their steps, by position."""
        super().__init__(LOCAL, masker)
        self._stored = stored
        self._refusals: list[str] = []  # of what the present procedure tried to touch
        self._replies: dict[int, _StoredReplies] = {}  # of the setups, by position

    def connect(self, keeps_waiting: Callable[[str], bool]) -> bool:
        seal(self._refusals)
        return True

    def bind(self, case: Case, state: SetupState) -> Binding:
        assert case.job is not None
        return stored_binding(case.job, self._stored[case.position], state.values)

    def begin_case(self, case: PreparedCase) -> CaseReplies:
        self._refusals.clear()
        replies = _StoredReplies(self._stored[case.position], case.masker, self._refusals)
        if case.result.role == "setup":
            self._replies[case.position] = replies
        setups = (self._replies.get(position) for position in case.result.setups)
        if case.result.role != "teardown" and any(one and one.new_fail_on for one in setups):
            replies.error = needs_bench("the fail_on of its setup has changed")
        return replies


def stored_binding(job: Job, old: Result, captured: Mapping[str, str] = {}) -> Binding:
    """Bind today's values of the case file, that run's other values, and made-up secrets."""
    given = {name: value for name, value in old.parameters.items() if name not in old.from_case}
    today = job.bind({**given, **captured})
    names = {*today.values, *today.unset}
    secrets = frozenset(names & {*old.secrets, *job.hidden})
    values = {**today.values, **{name: _made_up(name) for name in secrets}}
    return Binding(values, secrets, frozenset((*old.from_bench, *captured)), made_up=secrets)


def _made_up(name: str) -> str:
    """Make up a secret of digits, which can stand in hex, in text or in a sum."""
    return f"8{int(sha256(name.encode()).hexdigest(), 16) % 10**15:015}"


class _StoredReplies(CaseReplies):
    """Gives a stored reply only to the command that it answered, after the same ones before it."""

    is_stored = True

    def __init__(self, stored: Result, masker: Masker, refusals: Sequence[str]) -> None:
        self._stored, self._masker, self._refusals = stored, masker, refusals
        ran = [step for step in stored.steps if step.command and step.outcome != "not_run"]
        self._left = ran[::-1]  # the next one last
        self._files = [file for step in stored.steps for file in step.attachments]
        self._transcript: tuple[Traffic, ...] = ()
        self._latest: StepRecord | None = None  # the stored step whose reply is being judged
        self._echo_keeping_ports: set[str] = set()
        self.new_fail_on: dict[str, tuple[str, ...]] = {}  # by port, where it has changed

    def exchange(self, step: StepRecord, call: Call, went_wrong: bool) -> Answer:
        while went_wrong and _is_cleanup(step) and self._left and not _is_cleanup(self._left[-1]):
            self._transcript += self._left.pop().transcript  # that run went further than this one
        if not self._left or (_is_cleanup(self._left[-1]) and not _is_cleanup(step)):
            raise BenchError(needs_bench("this step never ran"))
        stored, step = self._left.pop(), masked_step(step, self._masker)
        self._latest = stored
        self._transcript += stored.transcript
        if not _same_command(stored, step):
            raise BenchError(needs_bench("this step's command has changed"))
        request = call.requests[-1]
        if isinstance(request, OpenSerial) and stored.options != step.options:
            if self._stored.alarm:
                raise BenchError(needs_bench("that run ended at a fail_on that has changed"))
            self.new_fail_on[self._masker.text(request.port)] = request.fail_on
        if isinstance(request, Exchange) and not request.drops_echo and call.sent:
            self._echo_keeping_ports.add(self._masker.text(call.stream or ""))
        if (reply := stored.reply) is None or reply.lost:
            raise BenchError(needs_bench(f"this step got no reply: {stored.reason}"))
        if reply.failure == self._stored.alarm:
            self.alarm = self.alarm or reply.failure
        failure = (stored.reason or "timed out") if reply.timed_out else reply.failure
        return Answer(reply.as_raw(call.stream is not None, failure), reply, True, request)

    def hold_absent(self, absence: HoldAbsent, met: Expectation) -> str:
        """Give an absence its stored verdict. A new one holds if its word was said nowhere near."""
        self.absences += (absence,)
        assert self._latest is not None
        for old in self._latest.expectations:
            if _asks(old) == _asks(met):
                return "" if old.passed else old.reason
        around = _traffic_around(self._stored, self._latest, absence.reaches_back)
        traffic = [each for each in around if each.port == self._masker.text(absence.port)]
        if absence.data:
            may_be_said = absence.data in b"".join(t.data.data for t in traffic if not t.sent)
        else:
            may_be_said = any(self._listen_again(traffic, [pattern_of(absence).pattern]))
        if may_be_said or not _is_complete(traffic):
            raise BenchError(needs_bench("the device may have said this beside the reply"))
        return ""

    def mask_with(self, masker: Masker) -> None:
        self._masker = masker

    def fetch(self, path: str) -> Attachment:
        name = self._masker.text(path)
        if not (file := next((file for file in self._files if file.name == name), None)):
            raise BenchError(needs_bench(f"that run did not keep {path}"))
        self._files.remove(file)
        return file

    def might_hold_later(self, attempt: Sequence[StepRecord]) -> bool:
        """Whether an attempt differs from the stored one. Only the last of a retry is stored."""
        stored = {step.ordinal: _verdicts(step) for step in self._stored.steps}
        return any(stored.get(step.ordinal) != _verdicts(step) for step in attempt)

    def take_transcript(self) -> tuple[Traffic, ...]:
        taken, self._transcript = self._transcript, ()
        return taken

    def end_case(self, went_wrong: bool) -> tuple[Traffic, ...]:
        if self._refusals:  # one counts even if the procedure has caught it
            self.error = self._refusals[0]
        stored = self._stored
        claim, is_of_an_absence, _ = stored.alarm.partition(ABSENCE_BROKEN)
        if is_of_an_absence and all(claim != absence.claim for absence in self.absences):
            self.error = needs_bench("that run ended at a not_contains that has changed")
        whole = transcript_of(stored)
        alarms = (self._heard_again(whole, *watched) for watched in self.new_fail_on.items())
        self.alarm = stored.alarm or next(filter(None, alarms), "")
        return self.take_transcript() + stored.transcript

    def _heard_again(
        self, transcript: Iterable[Traffic], port: str, patterns: Sequence[str]
    ) -> str:
        """Watch a stored transcript for other patterns than it was watched for."""
        traffic = [each for each in transcript if each.port == port]
        message, trouble = self._listen_again(traffic, patterns)
        if trouble and not message:
            raise BenchError(trouble)
        if not message and patterns and not (traffic and _is_complete(traffic)):
            reason = "fail_on has changed, and not all that was said is stored"
            raise BenchError(needs_bench(reason))
        return message

    def _listen_again(self, traffic: Iterable[Traffic], patterns: Sequence[str]) -> tuple[str, str]:
        """Give why some traffic fails its case, and why that cannot be told."""
        passages = (
            (each.sent, not (each.binary or each.port in self._echo_keeping_ports), each.data.data)
            for each in traffic
        )
        return listen_again(passages, patterns).take()


def _is_complete(traffic: Iterable[Traffic]) -> bool:
    return all(each.sent or not (each.skipped or each.data.masked) for each in traffic)


def _traffic_around(result: Result, step: StepRecord, reaches_back: bool) -> Iterator[Traffic]:
    """Yield the traffic of a step and what follows, up to the next write on each port."""
    at = next(at for at, one in enumerate(result.steps) if one is step)
    for one in result.steps[0 if reaches_back else at : at + 1]:
        yield from one.transcript
    written: set[str] = set()
    for each in chain(*(one.transcript for one in result.steps[at + 1 :]), result.transcript):
        if each.sent:
            written.add(each.port)
        if each.port not in written:
            yield each


def _asks(expectation: Expectation) -> tuple[str, ...]:
    return expectation.extractor, expectation.pattern, expectation.matcher, expectation.expected


def _verdicts(step: StepRecord) -> object:
    judged = list(map(_asks, step.expectations))
    return step.outcome, judged, step.reason


def _is_cleanup(step: StepRecord) -> bool:
    return step.kind == "cleanup"


def _same_command(stored: StepRecord, step: StepRecord) -> bool:
    if (stored.command, _but_fail_on(stored.options)) != (step.command, _but_fail_on(step.options)):
        return False
    if step.request.data and not (stored.request.masked or step.request.masked):
        return stored.request == step.request  # however the bytes are spelt
    return stored.script == step.script


def _but_fail_on(options: Mapping[str, str]) -> dict[str, str]:
    return {key: value for key, value in options.items() if key != "fail_on"}
