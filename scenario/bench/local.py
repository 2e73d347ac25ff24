"""The driver for this host: real processes and real serial ports."""

import os
import time
from collections import defaultdict
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Any, Self
from urllib.parse import quote

from msgspec.structs import replace

from scenario.bench import system
from scenario.bench.conversation.alarm import Alarm
from scenario.bench.conversation.open_port import BackgroundReader, OpenPort
from scenario.bench.conversation.talk import Conversation, Owed
from scenario.bench.driver import BenchError, Driver, Passage, RawReply
from scenario.bench.ports import kind_of, open_wire
from scenario.bench.ports.wire import POLL_SECONDS
from scenario.bench.processes import Processes
from scenario.bench.requests import Console, Exchange, OpenSerial, Request
from scenario.bench.transcript import Transcript
from scenario.bench.waiting import Checkpoint, Deadline, milliseconds, never_interrupt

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
        self._owed: defaultdict[str, Owed] = defaultdict(Owed)  # it outlasts a port's closing
        self._vanished: set[str] = set()  # in this case
        self._transcript, self._reader = Transcript(), BackgroundReader()
        self._alarm = self._unwatched = ""  # of a port that has closed since the last reply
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
            if not (len(self._ports) == 1 and isinstance(request, Exchange)):
                self._read_waiting_input()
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
        news = self._take_stock()
        for talk in self._ports.values():
            with talk.port:
                talk.port.alarm.arm()
        return news

    def end_case(self, linger: bool = False) -> RawReply:
        if linger:
            self._hear_out()
        self._end(self._own)
        self._vanished.clear()
        self._promptless = {name for name, talk in self._ports.items() if talk.missed_prompt}
        return self._take_stock()

    def keep(self) -> None:
        self._kept.append(self._own)
        self._own = _Holdings(self.directory)

    def release(self) -> RawReply:
        if self._kept:
            self._end(self._kept[-1])
            self._kept.pop().processes.close()
        return self._with_news(RawReply())

    def follow(self, listener: Callable[[Passage], None]) -> None:
        self._transcript.listener = listener

    def deadline(self, timeout_ms: float) -> Deadline:
        """A time limit that also raises KeyboardInterrupt when the run is interrupted."""
        return Deadline(timeout_ms, self.checkpoint)

    def open_port(self, request: OpenSerial) -> None:
        name = request.port
        if request.implicit and name in self._vanished:
            raise BenchError(f"port {name} was lost, and only open_serial opens it again")
        self._close(name)
        alarm = Alarm(request.fail_on)
        port = OpenPort(name, open_wire(request, self), self._transcript, alarm)
        self._reader.add(port)
        owed = self._owed[name] if kind_of(name).outlives_closing else Owed()
        talk = Conversation(port, request, owed, self.checkpoint)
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
        from scenario.bench.conversation.console import run_command

        talk, prompt_ms = self.port(request.port), request.timeout_ms
        if talk.missed_prompt and talk.port.name in self._promptless:
            prompt_ms = min(prompt_ms, _SECOND_WAIT_MS)
        with talk.port:
            return run_command(talk, request, prompt_ms)

    def describe_ports(self) -> list[dict[str, Any]]:
        """List the serial ports that this host has."""
        from scenario.bench.ports.usb import describe_ports

        return describe_ports()

    def close_ports(self, name: str = "") -> None:
        """Close the port of this name, or all of the case's own."""
        for each in [self.port(name).port.name] if name else list(self._own.ports):
            self._close(each)

    def _read_waiting_input(self) -> None:
        """Read what the devices have said so far, so that it is dated before the next step."""
        for talk in self._ports.values():
            with talk.port:
                talk.port.catch_up()

    def _take_stock(self) -> RawReply:
        """Put an end to what has been heard, between two cases, and report it."""
        self._read_waiting_input()
        self.step_began = time.perf_counter()
        for talk in self._ports.values():
            with talk.port:
                talk.forget()
        disturbed = any(kept.disturbed for kept in self._kept)
        disturbed |= any(talk.port.lost for talk in self._ports.values())
        news = self._with_news(RawReply(disturbed=disturbed))
        self._transcript.begin_case()
        return news

    def _with_news(self, reply: RawReply) -> RawReply:
        """Add what has gone through the ports since the last reply, and any match of fail_on."""
        alarm, unwatched = reply.alarm or self._alarm, self._unwatched
        self._alarm = self._unwatched = ""
        for talk in self._ports.values():
            if talk.silence_ms:
                reply = replace(reply, silence_ms=reply.silence_ms + talk.silence_ms)
                talk.silence_ms = 0
            if talk.settings.fail_on:
                with talk.port:
                    alarm = talk.port.alarm.report() or alarm
                    unwatched = talk.port.alarm.report_trouble() or unwatched
        traffic = self._transcript.collect()
        if not (traffic or alarm or unwatched):
            return reply
        return replace(reply, traffic=reply.traffic + traffic, alarm=alarm, unwatched=unwatched)

    def _hear_out(self) -> None:
        start = time.perf_counter()
        while ports := [talk.port for talk in self._ports.values() if not talk.port.lost]:
            latest, now = max(start, *(port.heard_at for port in ports)), time.perf_counter()
            if now - latest > _LINGER_QUIET or now - start > _LINGER_LONGEST:
                break
            time.sleep(2 * POLL_SECONDS)

    def _outwait_late_replies(self) -> None:
        """Let the replies that are owed go by, as the next run knows nothing of them."""
        for _, late in (each for owed in self._owed.values() for each in owed):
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
            talk.forget()
            self._alarm = self._alarm or talk.port.alarm.report()
            self._unwatched = self._unwatched or talk.port.alarm.report_trouble()
        if talk.port.lost:
            self._vanished.add(name)
