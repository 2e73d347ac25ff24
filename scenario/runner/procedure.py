"""The object through which every procedure, in Python or from a case file, reaches the bench."""

import sys
import traceback
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import Literal, NoReturn, TypedDict, TypeVar, Unpack

from scenario.cases.commands import check_keys
from scenario.cases.model import Assertion
from scenario.cases.placeholders import Unusable
from scenario.cases.targets import ANY, Target
from scenario.cases.values import Hex, Integer, as_text
from scenario.model import collapse
from scenario.results.record import Position, Step
from scenario.runner.recipes import Checklist, Instruction, Outline, StepPath
from scenario.runner.rendering import Action, Check, names_of, render_step, unjudged
from scenario.runner.reply import Reply
from scenario.runner.session import INTERRUPTED, Session, StepErred, StepFailed

Function = TypeVar("Function", bound=Callable[["Procedure"], object])
Value = str | bytes | bytearray | float | bool | None


def variant(
    *, protocol: str = ANY, device_type: str = ANY, oem: str = ANY
) -> Callable[[Function], Function]:
    """Mark a function as the procedure for a target. The mark is read from the source."""
    return lambda function: function


class Exchange(TypedDict, total=False):
    """How a serial payload is written, and how its reply ends."""

    encoding: Literal["hex", "text"]
    until: str | bytes
    length: int
    idle_ms: int
    reply: Literal["none", "read"]
    timeout_ms: int


class Line(Exchange, total=False):
    """A serial port's settings, and its defaults for `serial_write`."""

    baudrate: int
    bytesize: int
    parity: str
    stopbits: float
    rtscts: bool
    dtr: bool
    rts: bool


class Unfinished(BaseException):
    """`t.todo()` was reached."""


class Procedure:
    """Commands and expectations. A failure or an error counts even if its exception is caught."""

    def __init__(
        self,
        session: Session,
        target: Target,
        params: Mapping[str, str],
        outline: Outline = (),
        files: Mapping[str, str] = {},
    ) -> None:
        self.target = target
        self.params = params
        self._session = session
        self._files = files  # the procedure's own, as Python names them and as records do
        self._checklist = Checklist(outline)
        self._path: StepPath = ()
        self._described = Position()
        self._kind = "action"
        self._noted: BaseException | None = None

    @contextmanager
    def step(self, text: str) -> Iterator[None]:
        """The markdown step with this text. Nest them as the markdown does."""
        self._settle()
        outer, count, source = (self._path, self._described), self._session.count, self._caller()
        self._path = (*self._path, collapse(text))
        self._described = self._checklist.enter(self._path)
        try:
            yield
            self._settle()
            if self._session.count == count:
                self._session.record(self._record(source)._replace(outcome="passed"))
        except BaseException as error:
            self.note(error)
            raise
        finally:
            self._path, self._described = outer

    @contextmanager
    def cleanup(self) -> Iterator[None]:
        """For a `finally` block. What goes wrong in it is an error, never a product's failure."""
        if pending := sys.exception():
            self.note(pending)
        with suppress(StepFailed):
            self._session.settle()
        outer, self._kind = self._kind, "cleanup"
        try:
            yield
            self._session.settle()
        except BaseException as error:
            self.note(error)
            raise
        finally:
            self._kind = outer

    def shell(self, script: str, *, timeout_ms: int | None = None) -> Reply:
        """Run a script with `sh -e`. Its placeholders are filled in as data, never as code."""
        fields = _fields({"command": "shell", "script": script, "timeout_ms": timeout_ms})
        instruction = Instruction(0, (), fields)
        binding = self._session.binding
        binding.require(names_of(instruction))
        action = render_step(instruction, binding.values, binding.without(binding.secrets))
        return self._command(action)

    def get_system_info(self) -> Reply:
        return self._literally("get_system_info", {})

    def get_serial_ports(self) -> Reply:
        return self._literally("get_serial_ports", {})

    def open_serial(self, port: str | None = None, **settings: Unpack[Line]) -> Reply:
        """Open a port, by default the parameter SERIAL_PORT."""
        return self._literally("open_serial", {"script": port, **settings})

    def serial_write(
        self, script: str | bytes, *, port: str | None = None, **options: Unpack[Exchange]
    ) -> Reply:
        """Write bytes, or a string in the `encoding`, and read one reply."""
        return self._literally("serial_write", {"script": script, "port": port, **options})

    def close_serial(self, port: str | None = None) -> Reply:
        """Close a port, by default all."""
        return self._literally("close_serial", {"script": port})

    def expect(
        self, extractor: str, matcher: str, expected: Value | Sequence[Value], *, pattern: str = ""
    ) -> None:
        """Judge the latest reply, and raise AssertionError if it is not as expected."""
        wanted: str | tuple[str, ...]
        if matcher in ("between", "one_of") and isinstance(expected, list | tuple | set):
            wanted = tuple(_expected(item, extractor) for item in expected)
        else:
            wanted = _expected(expected, extractor)
        assertion, source = Assertion(0, extractor, matcher, wanted, pattern), self._caller()
        self._session.expect_more(
            self._record(source), Check(assertion, unjudged(assertion, source))
        )

    def todo(self) -> NoReturn:
        """The stub's marker: a variant that holds it is skipped."""
        raise Unfinished

    def perform(self, action: Action) -> None:
        """Carry out a case file's step, with all its assertions."""
        if action.record.command:
            self._session.perform(action)
        else:
            self._session.expect(action.record, action.checks)
        self._session.settle()

    def note(self, error: BaseException) -> None:
        """Record an exception of the procedure's own as a step, once."""
        if isinstance(error, KeyboardInterrupt):
            self._session.stop(error)
        if error is self._noted or isinstance(error, StepFailed | StepErred | Unfinished):
            return
        self._noted = error
        with suppress(StepFailed):
            self._session.settle()
        frames = traceback.extract_tb(error.__traceback__)
        own = [frame for frame in frames if frame.filename in self._files]
        source = Position(self._files[own[-1].filename], own[-1].lineno or 0) if own else Position()
        if isinstance(error, AssertionError):
            reason = str(error) or (own and own[-1].line) or "an assert failed"
            step = self._record(source)._replace(outcome="failed", reason=reason)
        else:
            step = self._record(source)._replace(outcome="error", reason=_wording(error))
        self._session.record(step._replace(reason=self._session.masker.text(step.reason)))

    def close(self) -> None:
        """Record the markdown's steps that were never entered."""
        with suppress(StepFailed):
            self._session.settle()
        for place, path in self._checklist.left():
            self._session.record(Step(self._session.count + 1, "not_run", path, described=place))

    def _literally(self, command: str, arguments: Mapping[str, object]) -> Reply:
        fields = _fields(arguments)
        check_keys(command, fields)
        options = {key: str(text) for key, text in fields.items()}
        record = Step(0, "not_run", (), "action", command, options.pop("script", ""), options)
        return self._command(Action(record, fields))

    def _command(self, action: Action) -> Reply:
        self._settle()
        if self._session.abort and not (sys.exception() or self._kind == "cleanup"):
            raise self._session.abort
        given = action.record
        record = self._record(self._caller())._replace(
            command=given.command, script=given.script, options=given.options
        )
        try:
            return Reply(self._session.perform(action._replace(record=record)), self._session)
        except KeyboardInterrupt as interrupt:
            self._noted = interrupt
            self._session.stop(interrupt)
            raise

    def _settle(self) -> None:
        """In a `finally` block, an earlier script's failure must not stop the next command."""
        with suppress(*[StepFailed] if sys.exception() else []):
            self._session.settle()

    def _record(self, source: Position) -> Step:
        ordinal, path = self._session.count + 1, tuple(map(self._session.masker.text, self._path))
        return Step(ordinal, "not_run", path, self._kind, source=source, described=self._described)

    def _caller(self) -> Position:
        frame = sys._getframe()
        while frame.f_back and frame.f_code.co_filename not in self._files:
            frame = frame.f_back
        return Position(self._files.get(frame.f_code.co_filename, ""), frame.f_lineno)


def _fields(arguments: Mapping[str, object]) -> dict[str, str]:
    return {key: _text(value) for key, value in arguments.items() if value is not None}


def _text(value: object) -> str:
    return Hex(value.hex()) if isinstance(value, bytes | bytearray) else as_text(value)


def _expected(value: object, extractor: str) -> str:
    """As a case file would write it. On hex, 0x90 is the byte and not the digits 144."""
    on_hex = extractor.strip().startswith("reply.hex")
    if isinstance(value, bytes | bytearray):
        return f"0x{value.hex()}" if on_hex and value else value.decode(errors="surrogateescape")
    if on_hex and isinstance(value, int):
        return Integer(f"0x{value.to_bytes((value.bit_length() + 7) // 8 or 1).hex()}")
    return as_text(value)


def _wording(error: BaseException) -> str:
    if isinstance(error, KeyboardInterrupt):
        return INTERRUPTED
    return str(error) if isinstance(error, Unusable) else f"{type(error).__name__}: {error}"
