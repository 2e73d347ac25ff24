"""The driver for a bench behind an agent, reached through ssh or any other command."""

import subprocess
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from io import RawIOBase
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Self, cast

from msgspec.structs import replace

from scenario.bench import protocol, system
from scenario.bench.driver import BenchError, Driver, Passage, RawReply
from scenario.bench.link import Link, LinkLost, Message
from scenario.bench.processes import Output
from scenario.bench.requests import BeginCase, EndCase, Keep, Lock, Release, Request
from scenario.bench.waiting import Checkpoint, Deadline, never_interrupt

# For an agent that keeps up its heartbeat but is stuck, say in a USB driver.
OVERDUE_MS = 60_000


def ssh_command(destination: str) -> tuple[str, ...]:
    # In batch mode ssh refuses what it would have asked about, instead of waiting for an answer.
    # It would also refuse our command if the user's settings gave one of their own.
    options = ("-o", "BatchMode=yes", "-o", "RemoteCommand=none")
    return ("ssh", "-T", *options, "--", destination, "scenario agent")


class AgentDriver(Driver):
    """One connection for a whole run. It is never made again, so no command is sent twice."""

    def __init__(
        self,
        command: Sequence[str],
        directory: Path | None = None,
        checkpoint: Checkpoint = never_interrupt,
    ) -> None:
        self.lost = ""  # why the agent is out of reach, once it is
        self._command = command
        self._directory = directory
        self._checkpoint = checkpoint
        self._inbox: SimpleQueue[Message | LinkLost] = SimpleQueue()
        self._asked = 0
        self._listener: Callable[[Passage], None] | None = None

    def __enter__(self) -> Self:
        self._connect()
        try:
            self._check_greeting()
        except BaseException:
            self._disconnect()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self._disconnect()

    def execute(self, request: Request) -> RawReply:
        self._checkpoint()
        if self.lost:
            raise BenchError(self.lost)
        self._asked += 1
        fields = protocol.encode(request)
        try:
            self._link.send({"id": self._asked, "command": request.name, "fields": fields})
            return self._reply(Deadline(request.longest_ms + OVERDUE_MS, self._checkpoint))
        except KeyboardInterrupt:
            self._link.send({"interrupt": self._asked})
            raise
        except (LinkLost, protocol.Garbage) as error:
            raise self._give_up("lost the agent", error) from error

    def lock(self, bench: str, holder: str) -> str:
        return self.execute(Lock(bench, holder)).failure

    def begin_case(self) -> RawReply:
        return self._between_cases(BeginCase())

    def end_case(self, linger: bool = False) -> RawReply:
        return self.execute(EndCase(linger))

    def keep(self) -> None:
        self.execute(Keep())

    def release(self) -> RawReply:
        return self._between_cases(Release())

    def follow(self, listener: Callable[[Passage], None]) -> None:
        self._listener = listener
        self._link.send({"follow": True})

    def _between_cases(self, request: Request) -> RawReply:
        """Make a request that belongs to no case. A lost agent shows in `lost`, and not here."""
        try:
            return self.execute(request)
        except BenchError as error:
            return RawReply(unwatched="" if self.lost else str(error))

    def _deliver(self, message: Message | LinkLost) -> None:
        if self._listener and not isinstance(message, LinkLost) and "passage" in message:
            self._listener(protocol.decode(Passage, message["passage"]))
        else:
            self._inbox.put(message)

    def _connect(self) -> None:
        self._errors = Output()
        try:
            self._process = subprocess.Popen(
                self._command,
                bufsize=0,
                cwd=self._directory,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=self._errors.descriptor,
                **system.OWN_GROUP,  # Ctrl-C must leave it alive for the cleanup steps
            )
        except (OSError, ValueError) as error:
            self._errors.finish()
            raise BenchError(f"cannot start the agent: {error}") from error
        self._input = cast(RawIOBase, self._process.stdin)
        write = partial(protocol.write_message, self._input)
        self._link = Link(self._incoming(), write, self._deliver)

    def _incoming(self) -> Iterator[Message]:
        with cast(RawIOBase, self._process.stdout) as output:
            yield from protocol.read_messages(output, banner=True)

    def _check_greeting(self) -> None:
        try:
            greeting = self._receive(Deadline(OVERDUE_MS, self._checkpoint))
        except LinkLost as error:
            raise self._give_up("cannot reach the agent", error) from error
        if greeting.get("protocol") != protocol.VERSION:
            raise BenchError(
                f"version mismatch: the agent (scenario {greeting.get('version')}) speaks protocol "
                f"{greeting.get('protocol')}, not {protocol.VERSION}; "
                "install the same release on both hosts"
            )

    def _reply(self, deadline: Deadline) -> RawReply:
        """The answer to the latest request, with the news in those to interrupted ones."""
        missed = RawReply()
        while True:
            answer = self._receive(deadline)
            if type(answer.get("id")) is not int or not 0 < answer["id"] <= self._asked:
                raise protocol.Garbage("an answer to nothing that was asked")
            reply = protocol.decode(RawReply, answer.get("reply", "error" in answer and {}))
            if missed.traffic or missed.alarm or missed.unwatched:
                reply = replace(
                    reply,
                    traffic=missed.traffic + reply.traffic,
                    alarm=missed.alarm or reply.alarm,
                    unwatched=missed.unwatched or reply.unwatched,
                )
            if answer["id"] == self._asked:
                break
            missed = reply
        if "error" in answer:
            raise BenchError(str(answer["error"]), None if reply == RawReply() else reply)
        return reply

    def _receive(self, deadline: Deadline) -> Message:
        while not deadline.passed():
            with suppress(Empty):
                message = self._inbox.get(timeout=deadline.next_wait())
                if isinstance(message, LinkLost):
                    raise message
                return message
        raise LinkLost("its answer is long overdue")

    def _give_up(self, what: str, error: Exception) -> BenchError:
        said = self._disconnect()
        status = self._process.returncode
        cause = str(error) or f"{self._command[0]} ended with status {status}"
        if status == 127 and "scenario" in said:
            cause = "scenario is not installed there, or not on the PATH of a remote command"
        self.lost = f"{what}: {cause}" + (f" ({said})" if said else "")
        return BenchError(self.lost)

    def _disconnect(self) -> str:
        """End the agent's input, which makes it tidy up. Returns the last lines of its errors."""
        self._link.close()
        self._input.close()
        try:
            self._process.wait(3)
        except subprocess.TimeoutExpired:
            system.kill_tree(self._process.pid)
            self._process.wait()
        lines = self._errors.finish()[0].decode(errors="replace").splitlines()
        return "; ".join([line for line in lines if line.strip()][-2:])
