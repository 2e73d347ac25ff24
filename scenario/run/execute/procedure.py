"""The object through which a Python procedure reaches the bench."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from functools import partial
from os import PathLike, fspath
from typing import Any, NoReturn, TypeVar, Unpack

from scenario.run.execute.judging import measured
from scenario.run.execute.polling import poll
from scenario.run.execute.reply import Reply
from scenario.run.execute.serial_options import (
    ConsoleOptions,
    PortSettings,
    ReadOptions,
    WriteOptions,
)
from scenario.run.execute.session import Session
from scenario.run.execute.sources import Answer, needs_bench
from scenario.run.execute.tracker import Ended, Tracker, Waived
from scenario.run.model import NOT_IMPLEMENTED, Ending
from scenario.spec.model import collapse
from scenario.steps.expect.matchers import matcher_named
from scenario.steps.expect.values import as_text
from scenario.steps.model import Action, Assertion
from scenario.steps.placeholders import Unusable, names_in
from scenario.steps.targets import ANY, Target

T = TypeVar("T")
Function = TypeVar("Function", bound=Callable[["Procedure"], object])
Value = str | bytes | bytearray | float | bool | None


def variant(
    *, protocol: str = ANY, device_type: str = ANY, oem: str = ANY, known_failure: str = ""
) -> Callable[[Function], Function]:
    """Mark a function as the procedure for a target. The mark is read from the source."""
    return lambda function: function


class Procedure:
    """Commands and expectations. A failure or an error counts even if its exception is caught."""

    def __init__(self, session: Session, tracker: Tracker, target: Target) -> None:
        self.target = target
        self.params: Mapping[str, str] = _Params(session)
        self._session, self._tracker = session, tracker

    def step(self, text: str) -> AbstractContextManager[None]:
        """Begin the markdown step with this text. Nest them as the markdown does."""
        return self._tracker.step(collapse(text))

    def cleanup(self) -> AbstractContextManager[None]:
        """Begin cleanup, in a `finally` block. A fault in it is never the product's."""
        return self._tracker.of_kind("cleanup")

    def setup(self) -> AbstractContextManager[None]:
        """Begin to prepare the bench. What goes wrong in this block is an error, not a failure."""
        return self._tracker.of_kind("setup")

    def skip(self, reason: str) -> NoReturn:
        """End the case as skipped, as a precondition is not met. `finally` blocks still run."""
        raise Ended(Ending("skipped", reason))

    def not_applicable(self, reason: str) -> None:
        """Leave the step that this is in, which does not apply. The result shows the reason."""
        self._tracker.settle()
        self._tracker.waive(reason, self._tracker.source())
        raise Waived

    def shell(
        self, script: str, *, values: Mapping[str, object] = {}, timeout_ms: int | None = None
    ) -> Reply:
        """Run a script with `sh -e`. Parameters and `values` fill its placeholders, as data."""
        return self._filling("shell", script, values, timeout_ms=timeout_ms)

    def get_system_info(self) -> Reply:
        """Describe the bench's host, in `.json`."""
        return self.command("get_system_info")

    def get_serial_ports(self) -> Reply:
        """List the bench's serial ports, in `.json`."""
        return self.command("get_serial_ports")

    def open_serial(self, port: str | None = None, **settings: Unpack[PortSettings]) -> Reply:
        """Open a port, by default the parameter SERIAL_PORT."""
        return self.command("open_serial", port, **settings)

    def serial_write(
        self, script: str | bytes, *, port: str | None = None, **options: Unpack[WriteOptions]
    ) -> Reply:
        """Write bytes, or a string in the `encoding`, and read one reply."""
        return self.command("serial_write", script, port=port, **options)

    def serial_read(self, *, port: str | None = None, **options: Unpack[ReadOptions]) -> Reply:
        """Read one reply, from what has come since the last command began that was no read."""
        return self.command("serial_read", port=port, **options)

    def console(
        self, script: str, *, port: str | None = None, **options: Unpack[ConsoleOptions]
    ) -> Reply:
        """Type a line at the port's prompt. The reply is its output alone."""
        return self.command("console", script, port=port, **options)

    def close_serial(self, port: str | None = None) -> Reply:
        """Close a port, by default all that the case has opened."""
        return self.command("close_serial", port)

    def command(self, name: str, script: object = None, /, **keys: object) -> Reply:
        """Run any command, such as a plugin's, with the keys that it has in a case file."""
        keys = {"script": script, **keys}
        self._refuse_placeholders(keys["script"])
        return self._command(name, keys, literal=True)

    def expect(
        self, extractor: str, matcher: str, expected: Value | Sequence[Value], *, pattern: str = ""
    ) -> None:
        """Judge the latest reply, and raise AssertionError if it is not as expected."""
        wanted = self._expected(matcher, expected)
        assertion = Assertion(0, extractor, matcher, wanted, pattern, self._tracker.source())
        self._tracker.judgements += 1
        self._session.expect(assertion, self._tracker.kind)

    def measure(
        self,
        name: str,
        value: Value,
        matcher: str,
        expected: Value | Sequence[Value],
        *,
        unit: str = "",
    ) -> None:
        """Judge a value that the procedure has worked out, and record it under a name."""
        self._tracker.settle()
        self._tracker.judgements += 1
        ledger, source = self._session.ledger, self._tracker.source()
        assertion = Assertion(0, name, matcher, self._expected(matcher, expected), source=source)
        ledger.verified = True
        ledger.conclude(measured(ledger.blank(self._tracker.kind, source), assertion, value, unit))

    def poll(self, attempt: Callable[[], T], *, every_ms: float, for_ms: float) -> T:
        """Call a function until it holds or the time is up, and give what it returns.

        It holds if it returns something true, or if it returns None and all that it judged held.
        """

        def judged_attempt() -> T:
            before = self._tracker.judgements
            result = attempt()
            if not (result or (result is None and self._tracker.judgements > before)):
                raise AssertionError(f"the function that is polled returned {result!r}")
            self._session.ledger.verified = True
            return result

        self._tracker.settle()
        return poll(self._tracker, judged_attempt, every_ms, for_ms)

    def attach(self, path: str | PathLike[str]) -> None:
        """Keep a file from the bench with the result."""
        try:
            self._tracker.settle()
        finally:  # it is wanted most when the script before it has failed
            self._act({"attach": fspath(path)}, literal=True)

    def todo(self) -> NoReturn:
        """Mark a stub: a variant that holds this is skipped."""
        raise Ended(NOT_IMPLEMENTED)

    def perform(self, action: Action) -> Answer | None:
        """Carry out an action. Every command of either language goes through here."""
        attempt = partial(self._session.perform, action, self._tracker.kind)
        retry = self._session.retry_of(action)
        return poll(self._tracker, attempt, **retry) if retry else attempt()

    def _command(self, name: str, keys: Mapping[str, object], literal: bool) -> Reply:
        fields = {"command": name, **{key: v for key, v in keys.items() if v is not None}}
        answer = self._act(fields, literal)
        assert answer is not None
        return Reply(answer, self._session)

    def _filling(
        self, name: str, script: str, values: Mapping[str, object], **keys: object
    ) -> Reply:
        """Run a command whose script has placeholders."""
        session, usual = self._session, self._session.binding
        names = set(names_in(script))
        for unused in values.keys() - names:
            raise session.ledger.refusal(
                f"the script has no placeholder ${{{unused}}} for its value"
            )
        session.relied_on.update(names - values.keys())
        session.binding = usual.with_values({key: as_text(v) for key, v in values.items()})
        try:
            return self._command(name, {"script": script, **keys}, literal=False)
        finally:
            session.binding = usual

    def _act(self, fields: Mapping[str, object], literal: bool) -> Answer | None:
        self._tracker.settle()
        ordinal, source = self._session.ledger.count + 1, self._tracker.source()
        return self.perform(Action(ordinal, fields, source=source, literal=literal))

    def _expected(self, matcher: str, expected: object) -> object:
        """Make a tuple of the values for a matcher that takes several. Any other list is JSON."""
        if isinstance(expected, list | tuple | set):
            expected = (list if matcher_named(matcher).takes == 1 else tuple)(expected)
        for item in expected if isinstance(expected, tuple) else (expected,):
            self._refuse_placeholders(item)
        return expected

    def _refuse_placeholders(self, text: object) -> None:
        """Refuse `$NAME` where it would be taken for filled in, and the step would test nothing."""
        binding = self._session.binding
        for name in names_in(text) if isinstance(text, str) else ():
            if name in binding.values or name in binding.unset:
                raise self._session.ledger.refusal(
                    f'only t.shell fills in placeholders: write t.params["{name}"] for ${name}, '
                    "or give bytes for that very text"
                )


class _NoValue(Unusable, KeyError):
    __str__ = Unusable.__str__


class _Params(Mapping[str, str]):
    def __init__(self, session: Session) -> None:
        self._session, self._binding = session, session.binding

    def __getitem__(self, name: str) -> str:
        if name not in self._binding.values:
            raise _NoValue(self._binding.why_absent(name))
        if name in self._binding.made_up:
            raise self._session.ledger.refusal(
                needs_bench(f"the procedure reads the secret {name}")
            )
        self._session.relied_on.add(name)
        return self._binding.values[name]

    def get(self, name: str, default: Any = None) -> Any:
        """Give a value, and note it if `--param` has replaced the default that the code gives."""
        value, binding = super().get(name, default), self._session.binding
        if name in binding.only_pinned and default and value != as_text(default):
            self._session.binding = binding._replace(overridden=binding.overridden | {name})
        return value

    def __iter__(self) -> Iterator[str]:
        return iter(self._binding.values)

    def __len__(self) -> int:
        return len(self._binding.values)
