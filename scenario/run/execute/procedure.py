"""The object through which a Python procedure reaches the bench."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from typing import Literal, NoReturn, TypedDict, TypeVar, Unpack

from scenario.run.execute.rendering import Action, Check, names_of, render_step, unjudged
from scenario.run.execute.reply import Reply
from scenario.run.execute.session import Session
from scenario.run.execute.sources import needs_bench
from scenario.run.execute.tracker import Tracker, Unfinished
from scenario.run.model import Instruction
from scenario.spec.model import collapse
from scenario.steps.commands import check_keys
from scenario.steps.expect.values import Hex, Integer, as_text
from scenario.steps.model import Assertion
from scenario.steps.placeholders import Unusable, names_in
from scenario.steps.targets import ANY, Target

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


class Procedure:
    """Commands and expectations. A failure or an error counts even if its exception is caught."""

    def __init__(self, session: Session, tracker: Tracker, target: Target) -> None:
        self.target = target
        self.params: Mapping[str, str] = _Params(session)
        self._session, self._tracker = session, tracker

    def step(self, text: str) -> AbstractContextManager[None]:
        """The markdown step with this text. Nest them as the markdown does."""
        return self._tracker.step(collapse(text))

    def cleanup(self) -> AbstractContextManager[None]:
        """For a `finally` block. What goes wrong in it is an error, never a product's failure."""
        return self._tracker.cleanup()

    def shell(self, script: str, *, timeout_ms: int | None = None) -> Reply:
        """Run a script with `sh -e`. Its placeholders are filled in as data, never as code."""
        arguments = {"command": "shell", "script": script, "timeout_ms": timeout_ms}
        instruction = Instruction(0, (), _fields(arguments))
        binding = self._session.binding
        binding.require(names_of(instruction))
        step, fields, variables, _ = render_step(
            instruction, binding.values, binding.without(binding.secrets)
        )
        return self._command("shell", step.script, step.options, fields, variables)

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
            wanted = tuple(self._expected(item, extractor) for item in expected)
        else:
            wanted = self._expected(expected, extractor)
        assertion, step = Assertion(0, extractor, matcher, wanted, pattern), self._tracker.here()
        self._session.expect_more(step, Check(assertion, unjudged(assertion, step.source)))

    def todo(self) -> NoReturn:
        """The stub's marker: a variant that holds it is skipped."""
        raise Unfinished

    def _expected(self, value: object, extractor: str) -> str:
        self._refuse_placeholders(value)
        return _as_written(value, extractor)

    def _refuse_placeholders(self, text: object) -> None:
        """Whoever knows case files would take it for filled in, and the step would test nothing."""
        binding = self._session.binding
        for name in names_in(text) if isinstance(text, str) else ():
            if name in binding.values or name in binding.unset:
                raise self._session.refusal(
                    f'only t.shell fills in placeholders: write t.params["{name}"] for ${name}, '
                    "or give bytes for that very text"
                )

    def _literally(self, command: str, arguments: Mapping[str, object]) -> Reply:
        self._refuse_placeholders(arguments.get("script"))
        fields = _fields(arguments)
        check_keys(command, fields)
        options = {key: str(text) for key, text in fields.items()}
        return self._command(command, options.pop("script", ""), options, fields)

    def _command(
        self,
        command: str,
        script: str,
        options: Mapping[str, str],
        fields: Mapping[str, str],
        variables: Mapping[str, str] = {},
    ) -> Reply:
        """`script` and `options` are for the record, `fields` and `variables` for the bench."""
        self._tracker.settle()
        record = self._tracker.here(command, script, options)
        try:
            return Reply(self._session.perform(Action(record, fields, variables)), self._session)
        except KeyboardInterrupt as interrupt:
            self._tracker.noted = interrupt
            self._session.stop(interrupt)
            raise


class _NoValue(Unusable, KeyError):
    __str__ = Unusable.__str__


class _Params(Mapping[str, str]):
    def __init__(self, session: Session) -> None:
        self._session, self._binding = session, session.binding

    def __getitem__(self, name: str) -> str:
        if name not in self._binding.values:
            raise _NoValue(self._binding.why_absent(name))
        if name in self._binding.made_up:
            raise self._session.refusal(needs_bench(f"the procedure reads the secret {name}"))
        return self._binding.values[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._binding.values)

    def __len__(self) -> int:
        return len(self._binding.values)


def _fields(arguments: Mapping[str, object]) -> dict[str, str]:
    return {key: _text(value) for key, value in arguments.items() if value is not None}


def _text(value: object) -> str:
    return Hex(value.hex()) if isinstance(value, bytes | bytearray) else as_text(value)


def _as_written(value: object, extractor: str) -> str:
    """As a case file would write it. On hex, 0x90 is the byte and not the digits 144."""
    on_hex = extractor.strip().startswith("reply.hex")
    if isinstance(value, bytes | bytearray):
        return f"0x{value.hex()}" if on_hex and value else value.decode(errors="surrogateescape")
    if on_hex and isinstance(value, int):
        if value < 0:
            raise Unusable("hex is never negative: give the bytes, such as 0xff for -1")
        return Integer(f"0x{value.to_bytes((value.bit_length() + 7) // 8 or 1).hex()}")
    return as_text(value)
