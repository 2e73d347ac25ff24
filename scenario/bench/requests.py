"""The half of each command that runs on the bench, as plain data that can travel to an agent."""

import json
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar, Literal

from msgspec import Struct

from scenario.bench.driver import DEFAULT_IDLE_MS, DEFAULT_TIMEOUT_MS, BenchError, RawReply
from scenario.core.tables import PluginTable

if TYPE_CHECKING:
    from scenario.bench.local import LocalDriver

MAX_FILE_BYTES = 16 * 2**20


class Request(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """Something to do on a bench. Its fields may be of any type that msgspec can convert."""

    name: ClassVar[str]  # its name in REQUESTS, by which an agent finds the class

    def perform(self, bench: "LocalDriver") -> RawReply:
        """Do it, on the bench's own host. Raises BenchError if the bench is at fault."""
        raise NotImplementedError

    @property
    def only_reads(self) -> bool:
        """Whether it only reads a port, and so cannot be what made a device speak."""
        return False

    @property
    def longest_ms(self) -> float:
        """How long it may take. An agent that takes a minute longer is given up."""
        return getattr(self, "timeout_ms", 0)


class OpenSerial(Request, frozen=True):
    """Open a port, closing it first if it is open."""

    name = "open_serial"

    port: str
    baudrate: int = 115200
    bytesize: int = 8
    parity: str = "N"  # N, E, O, M or S
    stopbits: float = 1
    rtscts: bool = False
    dtr: bool | None = None  # None leaves the line as the system sets it
    rts: bool | None = None
    prompt_pattern: str = ""  # makes the port a console
    exit_code_from: bytes = b""  # what to type there to learn a command's status
    fail_on: tuple[str, ...] = ()  # patterns
    idle_ms: int = DEFAULT_IDLE_MS  # how long it is heard for what is forbidden before it closes
    wait_ms: int = 0  # for a port that is missing
    implicit: bool = False  # no step asked for it, so it does not reopen a port that vanished
    script: str = ""  # what a `pty:` port runs, if its values are to travel in `variables`
    variables: Mapping[str, str] = {}

    def perform(self, bench: "LocalDriver") -> RawReply:
        bench.open_port(self)
        return RawReply()

    @property
    def longest_ms(self) -> float:
        return self.wait_ms


class LengthField(Struct, frozen=True, forbid_unknown_fields=True):
    """A number inside a reply. With `plus`, it is the reply's whole length."""

    at: int
    size: int = 1
    order: Literal["big", "little"] = "big"
    plus: int = 0


class Exchange(Request, frozen=True, kw_only=True):
    """How a reply is read. With no other ending, it ends at the prompt, or else at silence."""

    until: bytes = b""
    until_pattern: str = ""
    length: int | LengthField = 0
    until_gone: bool = False  # the reply ends as the port goes away, which is then no error
    listen_ms: int = 0  # the reply is all that arrives in this time
    idle_ms: int = DEFAULT_IDLE_MS  # how long a silence lasts
    idle_ends: bool = False  # silence ends the reply although it has another ending
    text: bool = False  # endings and the echo are looked for in what a person would read
    drops_echo: bool = False
    pace_ms: int = 0  # a pause after each byte written
    settle_ms: int = 10_000  # how long a write first waits for a reply that is owed
    timeout_ms: int = DEFAULT_TIMEOUT_MS

    @property
    def stops_at_fail_on(self) -> bool:
        """Whether a match ends its wait. A cleanup, which waits for no late reply, goes on."""
        return self.settle_ms > 0

    @property
    def longest_ms(self) -> float:
        return self.settle_ms + self.timeout_ms + self.listen_ms + self.idle_ms


class SerialWrite(Exchange, frozen=True):
    """Write to a port and read one reply. An empty payload takes all that is unread."""

    name = "serial_write"

    payload: bytes
    port: str = ""  # as it was opened; may be left out while only one is open
    wants_reply: bool = True

    def perform(self, bench: "LocalDriver") -> RawReply:
        talk = bench.port(self.port)
        with talk.port:
            if self.payload or not self.wants_reply:
                return talk.write(self, self.payload, self.wants_reply)
            return talk.read(self, bench.step_began, fresh_only=False)

    @property
    def only_reads(self) -> bool:
        return not self.payload

    @property
    def longest_ms(self) -> float:
        return super().longest_ms + self.pace_ms * len(self.payload)


class SerialRead(Exchange, frozen=True):
    """Read one reply, from what has come since the start of the last step that was no read."""

    name = "serial_read"

    port: str = ""

    def perform(self, bench: "LocalDriver") -> RawReply:
        talk = bench.port(self.port)
        with talk.port:
            return talk.read(self, bench.step_began, fresh_only=True)

    @property
    def only_reads(self) -> bool:
        return True


class Console(Exchange, frozen=True):
    """Type a line at a port's prompt. The reply is the output, with no echo and no prompt."""

    name = "console"

    line: bytes
    port: str = ""
    newline: bytes = b"\r"

    def perform(self, bench: "LocalDriver") -> RawReply:
        return bench.type_at_prompt(self)

    @property
    def longest_ms(self) -> float:
        return 2 * (super().longest_ms + self.pace_ms * len(self.line))  # the status is asked too


class HoldAbsent(Request, frozen=True):
    """Forbid a port to say something that was absent from its latest reply, until it is next used.

    The reply has a `failure` if the absence reaches back to where it does not hold.
    """

    name = "hold_absent"

    port: str
    claim: str  # what the step expected, in words
    text: bytes = b""  # what is forbidden in the text,
    data: bytes = b""  # or else in the bytes
    is_line: bool = False  # the text is forbidden only as a whole line
    reaches_back: bool = False  # over all that the case has left unread

    def perform(self, bench: "LocalDriver") -> RawReply:
        talk = bench.port(self.port)
        with talk.port:
            return RawReply(failure=talk.absences.hold(self))

    @property
    def only_reads(self) -> bool:
        return True


class DropAbsences(Request, frozen=True):
    """Stop holding some absences, if they have not ended yet."""

    name = "drop_absences"

    absences: tuple[HoldAbsent, ...]

    def perform(self, bench: "LocalDriver") -> RawReply:
        for absence in self.absences:
            with (
                suppress(BenchError),
                (talk := bench.port(absence.port)).port,
            ):  # unless it is closed
                talk.absences.drop(absence)
        return RawReply()

    @property
    def only_reads(self) -> bool:
        return True


class CloseSerial(Request, frozen=True):
    """Close one port, or by default all of the case's own."""

    name = "close_serial"

    port: str = ""

    def perform(self, bench: "LocalDriver") -> RawReply:
        bench.close_ports(self.port)
        return RawReply()


class Shell(Request, frozen=True):
    """Run a script with `-e`. Values travel in `variables`, which are added to its environment.

    A command that fails inside a pipeline is the reply's `failure`, and gives it its exit code.
    """

    name = "shell"

    script: str
    variables: Mapping[str, str] = {}
    timeout_ms: int = DEFAULT_TIMEOUT_MS
    private: bool = False  # the script holds a secret, so it stays off the command line

    def perform(self, bench: "LocalDriver") -> RawReply:
        from scenario.bench.shell.running import run_script

        return run_script(self, bench)


class ReadFile(Request, frozen=True):
    """Read the start of a file. A relative path counts from where scripts run."""

    name = "read_file"

    path: str

    def perform(self, bench: "LocalDriver") -> RawReply:
        path = Path(bench.directory or "", self.path).expanduser()
        if not path.is_file():  # reading a pipe or a device might never end
            raise BenchError(f"there is no file {self.path} on the bench")
        with path.open("rb") as file:
            return RawReply(data=file.read(MAX_FILE_BYTES), truncated=bool(file.read(1)))

    @property
    def only_reads(self) -> bool:
        return True


class GetSystemInfo(Request, frozen=True):
    """Describe the bench's host, as a JSON object."""

    name = "get_system_info"

    def perform(self, bench: "LocalDriver") -> RawReply:
        import platform

        facts = {
            "hostname": platform.node(),
            "system": platform.system(),
            "release": platform.release(),
            "machine": platform.machine(),
            "python": platform.python_version(),
        }
        return RawReply(data=json.dumps(facts).encode())


class GetSerialPorts(Request, frozen=True):
    """List the bench's serial ports, as JSON."""

    name = "get_serial_ports"

    def perform(self, bench: "LocalDriver") -> RawReply:
        return RawReply(data=json.dumps(bench.describe_ports()).encode())


class DriverCall(Request, frozen=True):
    """A request that stands for a method of the driver, so that an agent can call it."""

    @property
    def only_reads(self) -> bool:
        return True


class Lock(DriverCall, frozen=True):
    name = "lock"

    bench: str
    holder: str

    def perform(self, bench: "LocalDriver") -> RawReply:
        return RawReply(failure=bench.lock(self.bench, self.holder))


class BeginCase(DriverCall, frozen=True):
    name = "begin_case"

    def perform(self, bench: "LocalDriver") -> RawReply:
        return bench.begin_case()


class EndCase(DriverCall, frozen=True):
    name = "end_case"

    linger: bool = False

    def perform(self, bench: "LocalDriver") -> RawReply:
        return bench.end_case(self.linger)


class Keep(DriverCall, frozen=True):
    name = "keep"

    def perform(self, bench: "LocalDriver") -> RawReply:
        bench.keep()
        return RawReply()


class Release(DriverCall, frozen=True):
    name = "release"

    def perform(self, bench: "LocalDriver") -> RawReply:
        return bench.release()


_OF_PORTS = (OpenSerial, SerialWrite, SerialRead, Console, HoldAbsent, DropAbsences, CloseSerial)
_OF_THE_HOST = (Shell, ReadFile, GetSystemInfo, GetSerialPorts)
_OF_THE_DRIVER = (Lock, BeginCase, EndCase, Keep, Release)

REQUESTS: PluginTable[type[Request]] = PluginTable(
    "request",
    "scenario.requests",
    Request,
    {request.name: request for request in (*_OF_PORTS, *_OF_THE_HOST, *_OF_THE_DRIVER)},
)
