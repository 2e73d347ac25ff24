"""The driver for this host: real processes and real serial ports."""

import os
import time
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self
from urllib.parse import quote

from msgspec.structs import replace

from scenario.bench import system
from scenario.bench.console.conversation import Conversation
from scenario.bench.console.forbidden import News
from scenario.bench.console.open_port import BackgroundReader
from scenario.bench.driver import BenchError, Driver, Passage, RawReply
from scenario.bench.ports import kind_of, open_wire
from scenario.bench.ports.wire import POLL_SECONDS, NotStarted
from scenario.bench.processes import Processes
from scenario.bench.requests import Console, Exchange, OpenSerial, Request, SerialWrite
from scenario.bench.transcript import Transcript
from scenario.bench.waiting import Checkpoint, Deadline, milliseconds, never_interrupt

if TYPE_CHECKING:
    from scenario.bench.console.command_line import CommandLine

_LINGER_QUIET = 0.15  # seconds of silence that end the listening after a failure
_LINGER_LONGEST = 1.0  # seconds after which it ends anyway
_SECOND_WAIT_MS = 1000  # for a prompt that the case before has waited for in vain
_LAST_SETTLE = 1.0  # seconds after a timeout for which a run that ends still holds its bench


class _Holdings:
    """The ports and processes of the present case, or those that one `keep` has kept."""

    def __init__(self, directory: Path | None) -> None:
        self.processes = Processes(directory)
        self.ports: dict[str, Conversation] = {}
        self.disturbed = False  # one of its ports was closed


class LocalDriver(Driver):
    """Performs requests on this host. It is also the `bench` that each request is handed."""

    lost = ""  # unlike an agent, this host cannot go away

    def __init__(
        self, directory: Path | None = None, checkpoint: Checkpoint = never_interrupt
    ) -> None:
        self.directory = directory
        self.checkpoint = checkpoint
        self.held = ExitStack()  # is closed when the driver ends
        self.step_began = time.perf_counter()  # of the latest request that did not only read
        self._own = _Holdings(directory)
        self._kept: list[_Holdings] = []
        self._ports: dict[str, Conversation] = {}  # all that are open, whoever holds them
        self._command_lines: dict[str, CommandLine] = {}  # of the open ports that have run one
        self._unanswered: dict[str, Conversation] = {}  # closed ports with a reply still to come
        self._vanished: set[str] = set()  # in this case
        self._transcript, self._reader = Transcript(), BackgroundReader()
        self._news = News()  # of all ports, since the last reply
        self._is_setup = False  # the case that is ending
        self._follows_setup = False  # so the next case may read what has come so far
        self._promptless: set[str] = set()  # the last case ended waiting for their first prompt

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with self.held:
            self.end_case()
            while self._kept:
                self.release()
            self.processes.close()
            self._outwait_late_replies()

    @property
    def processes(self) -> Processes:
        return self._own.processes

    def execute(self, request: Request) -> RawReply:
        self.checkpoint()
        if not request.only_reads:
            # A write reads what is waiting on its own port by itself.
            if len(self._ports) > 1 or not isinstance(request, Exchange):
                self._begin_step(request)
            self.step_began = time.perf_counter()
            if self._promptless and not isinstance(request, Console):
                self._promptless.clear()  # this may be what wakes the device
        start = time.perf_counter()
        try:
            reply = request.perform(self)
            if reply.elapsed_ms == 0:
                reply = replace(reply, elapsed_ms=milliseconds(start, time.perf_counter()))
        except BenchError as error:
            if (news := self._with_news(error.arrived or RawReply())) != RawReply():
                error.arrived = news
            raise
        except Exception as error:  # a plugin's, or a library's: it costs one case
            raise BenchError(f"{request.name} raised {type(error).__name__}: {error}") from error
        return self._with_news(reply)

    def lock(self, bench: str, holder: str) -> str:
        """Take a lock that the system frees when its holder dies."""
        # The file is never removed: a run could then lock the old one, and another the new.
        path = system.SHARED_FOLDER / f"scenario-bench-{quote(bench, safe='')}.lock"
        try:
            with ExitStack() as opened:
                file = opened.enter_context(os.fdopen(system.open_shared(path), "r+b", buffering=0))
                is_ours = system.try_lock(file.fileno())
                file.seek(0)
                if not is_ours:
                    return file.read(500).decode(errors="replace") or "another run"
                opened.callback(system.unlock, file.fileno())
                file.truncate()
                file.write(holder.encode(errors="replace"))
                self.held.push(opened.pop_all())
                return ""
        except OSError as error:
            raise BenchError(f"cannot take the lock: {error}") from error

    def begin_case(self) -> RawReply:
        news = self._take_stock(is_between_cases=True)
        for talk in self._ports.values():
            with talk.port:
                talk.fail_on.arm()
        return news

    def end_case(self, linger: bool = False) -> RawReply:
        if linger:
            self._hear_out()
        try:
            if not linger:
                self._hear_last_words(list(self._own.ports.values()))
        finally:
            self._end(self._own)
        self._vanished.clear()
        self._promptless = {
            name for name, one in self._command_lines.items() if one.has_missed_prompt
        }
        self._follows_setup, self._is_setup = self._is_setup, False
        return self._take_stock(is_between_cases=False)

    def keep(self) -> None:
        self._is_setup = True
        self._kept.append(self._own)
        self._own = _Holdings(self.directory)

    def release(self) -> RawReply:
        if self._kept:
            try:
                self._hear_last_words(list(self._kept[-1].ports.values()))
            finally:
                self._end(self._kept[-1])
                self._kept.pop().processes.close()
        return self._with_news(RawReply(), is_between_cases=True)

    def follow(self, listener: Callable[[Passage], None]) -> None:
        self._transcript.listener = listener

    def deadline(self, timeout_ms: float) -> Deadline:
        """A time limit that also raises KeyboardInterrupt when the run is interrupted."""
        return Deadline(timeout_ms, self.checkpoint)

    def open_port(self, request: OpenSerial) -> None:
        name = request.port
        if request.implicit and name in self._vanished:
            raise BenchError(f"port {name} was lost, and only open_serial opens it again")
        if name in self._ports:
            self.close_ports(name)
        wire, earlier = open_wire(request, self), self._unanswered.pop(name, None)
        talk = Conversation(request, wire, self._transcript, self._news, self.checkpoint, earlier)
        self._reader.add(talk.port)
        self._ports[name] = self._own.ports[name] = talk
        self._vanished.discard(name)

    def port(self, name: str = "") -> Conversation:
        """The open port of this name, or the only one."""
        if name in self._ports:
            return self._ports[name]
        if name or not self._ports:
            raise BenchError(f"port {name} is not open" if name else "no port is open")
        if len(self._ports) > 1:
            raise BenchError(f"several ports are open; set port to one of {', '.join(self._ports)}")
        return next(iter(self._ports.values()))

    def type_at_prompt(self, request: Console) -> RawReply:
        """Run a command at a console. A prompt that is likely to be wrong is not awaited twice."""
        talk, prompt_ms = self.port(request.port), request.timeout_ms
        name = talk.port.name
        if name not in self._command_lines:
            from scenario.bench.console.command_line import CommandLine

            self._command_lines[name] = CommandLine(talk)
        command_line = self._command_lines[name]
        if command_line.has_missed_prompt and name in self._promptless:
            prompt_ms = min(prompt_ms, _SECOND_WAIT_MS)
        with talk.port:
            return command_line.run(request, prompt_ms)

    def describe_ports(self) -> list[dict[str, Any]]:
        """List the serial ports that this host has."""
        from scenario.bench.ports.usb import describe_ports

        return describe_ports()

    def close_ports(self, name: str = "") -> None:
        """Close the port of this name, or all of the case's own."""
        talks = [self.port(name)] if name else list(self._own.ports.values())
        self._hear_last_words(talks)
        for talk in talks:
            self._close(talk.port.name)

    def _begin_step(self, request: Request) -> None:
        """Read what the devices have said so far, so that it lies before the next step."""
        own_port = request.port if isinstance(request, SerialWrite | Console) else None
        for name, talk in self._ports.items():
            with talk.port:
                talk.begin_step(is_elsewhere=name != own_port)

    def _hear_last_words(self, talks: list[Conversation]) -> None:
        """Before ports close, give their devices a moment to say what is forbidden."""
        began = time.perf_counter()
        for talk in talks:
            if talk.fail_on.is_armed or talk.absences.held:
                with talk.port:
                    talk.listen(talk.settings.idle_ms - milliseconds(began, time.perf_counter()))

    def _take_stock(self, is_between_cases: bool) -> RawReply:
        """Put an end to what has been heard, as a case ends or before one begins, and report it."""
        for talk in self._ports.values():
            with talk.port:
                talk.port.catch_up()
                talk.end_case(keeps_unread=self._follows_setup)
            self._report_if_not_started(talk)
        self.step_began = time.perf_counter()
        disturbed = any(kept.disturbed for kept in self._kept)
        disturbed |= any(talk.port.lost for talk in self._ports.values())
        news = self._with_news(RawReply(disturbed=disturbed), is_between_cases)
        self._transcript.begin_case()
        return news

    def _with_news(self, reply: RawReply, is_between_cases: bool = False) -> RawReply:
        """Add what has gone through the ports since the last reply, and any forbidden word."""
        for talk in self._ports.values():
            if talk.silence_ms:
                reply = replace(reply, silence_ms=reply.silence_ms + talk.silence_ms)
                talk.silence_ms = 0
            if talk.fail_on.is_armed:
                with talk.port:
                    talk.fail_on.search_open_line()
        alarm, unwatched = self._news.take(is_between_cases)
        traffic, alarm = self._transcript.collect(), reply.alarm or alarm
        if not (traffic or alarm or unwatched):
            return reply
        return replace(reply, traffic=reply.traffic + traffic, alarm=alarm, unwatched=unwatched)

    def _hear_out(self) -> None:
        start = time.perf_counter()
        while streams := [talk.stream for talk in self._ports.values() if not talk.port.lost]:
            latest, now = max(start, *(each.heard_at for each in streams)), time.perf_counter()
            if now - latest > _LINGER_QUIET or now - start > _LINGER_LONGEST:
                break
            time.sleep(2 * POLL_SECONDS)

    def _outwait_late_replies(self) -> None:
        """Let the replies that are owed go by, as the next run knows nothing of them."""
        for _, late in (each for talk in self._unanswered.values() for each in talk.owed):
            overdue = time.perf_counter() - late.began - late.request.timeout_ms / 1000
            if overdue >= 0:  # or else its step was interrupted
                time.sleep(max(0, min(_LAST_SETTLE, late.request.settle_ms / 1000) - overdue))

    def _end(self, holdings: _Holdings) -> None:
        for name in list(holdings.ports):
            self._close(name)
        holdings.processes.end_all()

    def _close(self, name: str) -> None:
        if not (talk := self._ports.pop(name, None)):
            return
        for holdings in (self._own, *self._kept):
            if holdings.ports.pop(name, None):
                holdings.disturbed = holdings is not self._own
        with talk.port:
            talk.port.catch_up()
            talk.port.close()
            talk.end_case()
        self._command_lines.pop(name, None)
        if (talk.owed or talk.is_at_question) and kind_of(name).outlives_closing:
            self._unanswered[name] = talk
        if talk.port.lost:
            self._vanished.add(name)
        self._report_if_not_started(talk)

    def _report_if_not_started(self, talk: Conversation) -> None:
        if isinstance(talk.port.lost, NotStarted):
            self._news.unwatched.append(f"port {talk.port.name}: {talk.port.lost}")
