"""Replies from a bench."""

import time
from collections import defaultdict
from collections.abc import Callable
from contextlib import ExitStack
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from scenario.bench.console.decoder import has_edits
from scenario.bench.driver import BenchError, Driver, RawReply
from scenario.bench.requests import (
    DropAbsences,
    Exchange,
    HoldAbsent,
    OpenSerial,
    ReadFile,
    Request,
    Shell,
)
from scenario.bench.waiting import TICK
from scenario.core.position import within
from scenario.results.record import (
    Attachment,
    Expectation,
    RecordedBytes,
    ReplyRecord,
    StepRecord,
    Traffic,
)
from scenario.run.benches import Bench
from scenario.run.execute.masking import ANY_END, SHORTEST_END, Masker
from scenario.run.execute.replies import Answer, BetweenCases, CaseReplies, PortLost, ReplySource
from scenario.run.execute.streams import SecretStream, Transcriber
from scenario.run.plan.preparing import PreparedCase
from scenario.steps.command import Call

if TYPE_CHECKING:
    from scenario.run.execute.live_view import LiveView

_NOTHING = RecordedBytes()


class LiveSource(ReplySource):
    """A bench, which is connected and locked from its first case until it is closed."""

    has_device = True
    _driver: Driver

    def __init__(self, bench: Bench, masker: Masker, root: Path, is_shown: bool = False) -> None:
        """With `is_shown`, what goes through the ports is printed as it happens."""
        super().__init__(bench, masker)
        self.root, self._is_shown = root, is_shown
        self._connection: ExitStack | None = None
        self._view: LiveView | None = None

    @property
    def lost(self) -> str:
        return self._driver.lost

    def import_driver(self) -> None:
        import_module("scenario.bench.remote" if self.bench.command else "scenario.bench.local")

    def connect(self, keeps_waiting: Callable[[str], bool]) -> bool:
        bench = self.bench
        with ExitStack() as connection:
            self._driver = connection.enter_context(bench.connect(self.root))
            while bench.holder and (other := self._driver.lock(bench.name, bench.holder)):
                if not keeps_waiting(other):
                    return False
                time.sleep(4 * TICK)
            if self._is_shown:
                from scenario.run.execute.live_view import LiveView

                self._view = LiveView(self.masker, bench.name)
                self._driver.follow(self._view)
                connection.callback(self._view.flush)
            self._connection = connection.pop_all()
        return True

    def begin_case(self, case: PreparedCase) -> CaseReplies:
        self._learn_secrets(case.masker)
        is_setup = case.result.role == "setup"
        return _LiveReplies(self._driver, self.root, case.masker, self._learn_secrets, is_setup)

    def check_kept_ports(self) -> BetweenCases:
        # To a driver a case begins here, where it hands over what the ports said meanwhile.
        return self._between_cases(self._driver.begin_case())

    def release(self) -> BetweenCases:
        return self._between_cases(self._driver.release())

    def close(self) -> None:
        if self._connection:
            self._connection.close()

    def _learn_secrets(self, masker: Masker) -> None:
        """Mask from now on, wherever anything is shown, all that any case has masked."""
        if new := masker.secrets - self.masker.secrets:
            self.learnt_secrets |= new
            self.masker = self.masker.with_secrets(new)
            if self._view:
                self._view.mask_with(self.masker)
            if self.on_secrets:
                self.on_secrets(self.masker)

    def _between_cases(self, news: RawReply) -> BetweenCases:
        if not (news.alarm or news.unwatched):
            return BetweenCases(news.disturbed)
        transcriber = Transcriber(self.masker)
        transcriber.add(news.traffic)
        alarm = self.masker.text(news.alarm or news.unwatched)
        return BetweenCases(news.disturbed, alarm, transcriber.flush())


class _LiveReplies(CaseReplies):
    """One case on a bench. Once it has ended, a thread that it left behind gets no reply."""

    def __init__(
        self,
        driver: Driver,
        root: Path,
        masker: Masker,
        on_secret: Callable[[Masker], None],
        is_setup: bool,
    ) -> None:
        self._driver, self._masker, self._on_secret = driver, masker, on_secret
        self._root = root
        self._is_setup = is_setup  # so what it opens and starts outlives it
        self._transcriber = Transcriber(masker)
        self._streams = defaultdict[str, SecretStream](SecretStream)  # of replies, by port
        self._has_heard = self._has_timed_out = self._has_ended = False

    def exchange(self, step: StepRecord, call: Call, went_wrong: bool) -> Answer:
        if self._has_ended:
            raise BenchError("the case has ended")
        port, is_cleanup = call.stream, step.kind == "cleanup"
        for request in call.requests:
            if isinstance(request, Exchange):
                self._transcriber.is_binary[port or ""] = not request.text
                if is_cleanup:  # it does not wait for the late reply to a step that went wrong
                    request = replace(request, settle_ms=0)
            elif isinstance(request, Shell):
                self._note_called_scripts(step.script)
            try:
                raw = self._driver.execute(request)
            except BenchError as error:
                if isinstance(request, OpenSerial):
                    self.unopened_port = request.port
                raw = self._reply_of_a_crash(error, port, is_cleanup)
                break
            self._note(raw)
            if raw.failure:
                break
        record = self._host_record(raw) if port is None else self._serial_record(raw, port)
        if self.alarm and not is_cleanup:
            raw = replace(raw, failure=self.alarm)
            record = replace(record, timed_out=False, failure=self.alarm)
        return Answer(raw, record, request=call.requests[-1])

    def hold_absent(self, absence: HoldAbsent, met: Expectation) -> str:
        self.absences += (absence,)
        return self._ask(absence).failure

    def drop_absences(self, keeping: int) -> None:
        self.absences, dropped = self.absences[:keeping], self.absences[keeping:]
        if dropped:
            self._ask(DropAbsences(dropped))

    def fetch(self, path: str) -> Attachment:
        raw = self._ask(ReadFile(path))
        size = len(raw.data)
        if raw.truncated:
            size -= self._masker.reach  # no secret must be left cut in half
        return Attachment(path, raw.data[:size], raw.truncated)

    def mask_with(self, masker: Masker) -> None:
        self._masker = self._transcriber.masker = masker
        self._on_secret(masker)

    def take_transcript(self) -> tuple[Traffic, ...]:
        return self._transcriber.take()

    def end_case(self, went_wrong: bool) -> tuple[Traffic, ...]:
        self._has_ended = True
        # One that the case has made and deleted again is no part of the suite.
        self.scripts = {k: v for k, v in self.scripts.items() if (self._root / k).exists()}
        self.is_silent = self._has_timed_out and not self._has_heard
        if self._is_setup:
            self._driver.keep()
        self._note(self._driver.end_case(linger=went_wrong))
        # The rest of a secret that a timeout broke off may come to the next case.
        return self._transcriber.flush(ANY_END if went_wrong else SHORTEST_END)

    def _ask(self, request: Request) -> RawReply:
        """Carry out a request that is no step's command."""
        if self._has_ended:
            raise BenchError("the case has ended")
        try:
            raw = self._driver.execute(request)
        except BenchError as error:
            self._note(error.arrived or RawReply())
            raise
        self._note(raw)
        return raw

    def _note_called_scripts(self, script: str) -> None:
        from scenario.run.execute.called_scripts import called_scripts, script_digest

        names = called_scripts(script, self._root)
        self.scripts = {**self.scripts, **{one: script_digest(self._root / one) for one in names}}

    def _note(self, raw: RawReply) -> None:
        """Keep what a reply tells of all the ports, besides its own answer."""
        self._transcriber.add(raw.traffic)
        self.alarm = self.alarm or raw.alarm
        self.error = self.error or raw.unwatched
        self.silence_ms += raw.silence_ms
        self._has_timed_out |= raw.silent
        if not self._has_heard:
            self._has_heard = any(not passage.sent for passage in raw.traffic)

    def _reply_of_a_crash(self, error: BenchError, port: str | None, is_cleanup: bool) -> RawReply:
        """Give what a device said if it crashed and then dropped off its bus. Else raise."""
        self._note(error.arrived or RawReply())
        if not error.arrived or port is None:
            raise error
        if is_cleanup or not self.alarm:
            raise PortLost(str(error), self._serial_record(error.arrived, port, lost=True))
        return error.arrived

    def _host_record(self, raw: RawReply) -> ReplyRecord:
        """Make the record of a reply that is not a port's, such as a script's."""
        timed_out = bool(raw.failure) and raw.exit_code is None

        def recorded(data: bytes, truncated: bool) -> RecordedBytes:
            head = SHORTEST_END if truncated or timed_out else 0
            return RecordedBytes(data, self._masker.spans(data, head), truncated)

        return ReplyRecord(
            recorded(raw.data, raw.truncated),
            raw.elapsed_ms,
            recorded(raw.stderr, raw.stderr_truncated),
            raw.exit_code,
            timed_out=timed_out,
            details=raw.details,
            failure="" if timed_out else raw.failure,
        )

    def _serial_record(self, raw: RawReply, port: str, lost: bool = False) -> ReplyRecord:
        """Make the record of a port's reply. A secret may lie across either of its ends."""
        before = RecordedBytes(raw.before) if raw.before else _NOTHING
        output = RecordedBytes(raw.data, truncated=raw.truncated)
        after = RecordedBytes(raw.after) if raw.after else _NOTHING
        if self._masker:
            stream, read = self._streams[port], raw.before + raw.data
            # The rest of a secret that is broken off here may come to the next case.
            head = ANY_END if raw.failure or lost else SHORTEST_END
            spans = stream.spans(self._masker, read + raw.after, head)
            stream.advance(self._masker, read)
            before = replace(before, masked=within(spans, 0, len(raw.before)))
            output = replace(output, masked=within(spans, len(raw.before), len(read)))
            after = replace(after, masked=within(spans, len(read), len(read) + len(raw.after)))
        return ReplyRecord(
            output,
            raw.elapsed_ms,
            exit_code=raw.exit_code,
            before=before,
            after=after,
            timed_out=bool(raw.failure),
            lost=lost,
            doubtful=raw.doubtful,
            applies_edits=has_edits(raw.data),
        )
