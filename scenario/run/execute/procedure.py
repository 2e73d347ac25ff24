"""What a Python procedure is written with: its decorators, and the object `t`."""

import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from os import PathLike, fspath
from types import FrameType
from typing import Any, NoReturn, TypeVar, Unpack, overload

from msgspec.structs import replace

from scenario.core.position import NOWHERE, Position
from scenario.run.execute.case_run import CaseRun, Ended, Waived
from scenario.run.execute.judging import measured
from scenario.run.execute.procedure_reply import ExitCode, Reply
from scenario.run.execute.replies import Answer, needs_bench
from scenario.run.model import NOT_IMPLEMENTED, Ending
from scenario.spec.model import collapse
from scenario.steps.actions import Retry
from scenario.steps.expect.matchers import matcher_named
from scenario.steps.expect.values import as_text
from scenario.steps.model import Action, Assertion
from scenario.steps.placeholders import Unusable, names_in
from scenario.steps.serial_keys import ConsoleOptions, PortSettings, ReadOptions, WriteOptions
from scenario.steps.targets import ANY

T = TypeVar("T")
Function = TypeVar("Function", bound=Callable[["Procedure"], object])
Comparable = str | bytes | bytearray | float | bool | None


def variant(
    *,
    protocol: str = ANY,
    device_type: str = ANY,
    oem: str = ANY,
    known_failure: str | Mapping[str, object] = "",
) -> Callable[[Function], Function]:
    """Mark a function as the procedure for a target. The mark is read from the source."""
    return lambda function: function


@overload
def setup(function: Function, /) -> Function: ...
@overload
def setup() -> Callable[[Function], Function]: ...
def setup(function: object = None, /) -> object:
    """Mark a function to run before a package's cases. A mapping that it returns is for them."""
    return function or setup


@overload
def teardown(function: Function, /) -> Function: ...
@overload
def teardown() -> Callable[[Function], Function]: ...
def teardown(function: object = None, /) -> object:
    """Mark a function to run after a package's cases, whatever happened."""
    return function or teardown


class Activity:
    """What a procedure's own code has done. The calls that are compiled into it report here."""

    def __init__(self, run: CaseRun) -> None:
        self._run = run
        self.statements = 0  # that have run inside a step
        self.judgements = 0  # the asserts and expectations that have run
        self.thread_errors: list[BaseException] = []  # raised in its threads, and not yet recorded

    def acted(self) -> None:
        """Note that a statement inside a step runs."""
        self.statements += 1

    def asserted(self) -> None:
        """Note that an `assert` runs."""
        self.statements += 1
        self.judgements += 1
        self._run.is_verified |= bool(self._run.step_path)

    def settle(self) -> None:
        """Raise what ought to end the procedure here, unless it is already on its way out."""
        run, is_leaving = self._run, sys.exception() is not None
        run.settle_exit_code(quietly=is_leaving)
        if not is_leaving:
            self.note_thread_errors()
        if run.stop.level and not run.allows("cleanup" if is_leaving else run.kind):
            raise run.interruption()

    def note_thread_errors(self) -> None:
        while self.thread_errors:
            self._run.note(self.thread_errors.pop(0))


class Procedure:
    """Commands and expectations. A failure or an error counts even if its exception is caught."""

    def __init__(self, run: CaseRun, activity: Activity) -> None:
        self.target = run.case.job.target
        self.params: Mapping[str, str] = _Params(run)
        self._run, self._activity = run, activity

    @contextmanager
    def step(self, text: str) -> Iterator[None]:
        """Begin the markdown step with this text. Nest them as the markdown does."""
        run, activity = self._run, self._activity
        activity.settle()
        outer = run.step_path, run.described
        step_count, statements = run.step_count, activity.statements
        run.enter((*run.step_path, collapse(text)), self._call_site)
        try:
            yield
            activity.settle()
            if run.step_count == step_count:  # nothing was recorded in it, so the step itself is
                step = run.new_step(self._running_line())
                has_acted = activity.statements > statements
                run.record(replace(step, outcome="passed") if has_acted else step)
        except Waived:
            pass
        except BaseException as error:
            run.note(error)
            raise
        finally:
            run.step_path, run.described = outer

    def cleanup(self) -> AbstractContextManager[None]:
        """Begin cleanup, in a `finally` block. A fault in it is never the product's."""
        return self._of_kind("cleanup")

    def setup(self) -> AbstractContextManager[None]:
        """Begin to prepare the bench. What goes wrong in this block is an error, not a failure."""
        return self._of_kind("setup")

    def skip(self, reason: str) -> NoReturn:
        """End the case as skipped, as a precondition is not met. `finally` blocks still run."""
        raise Ended(Ending("skipped", reason))

    def not_applicable(self, reason: str) -> None:
        """Leave the step that this is in, which does not apply. The result shows the reason."""
        self._activity.settle()
        self._run.waive(reason, self._running_line())
        raise Waived

    def shell(
        self, script: str, *, values: Mapping[str, object] = {}, timeout_ms: int | None = None
    ) -> Reply:
        """Run a script with `sh -e`. Parameters and `values` fill its placeholders, as data."""
        return self._shell(script, values, timeout_ms)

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
        self,
        extractor: str,
        matcher: str,
        expected: Comparable | Sequence[Comparable],
        *,
        pattern: str = "",
    ) -> None:
        """Judge the latest reply, and raise AssertionError if it is not as expected."""
        wanted = self._expected(matcher, expected)
        assertion = Assertion(0, extractor, matcher, wanted, pattern, self._running_line())
        self._activity.judgements += 1
        self._run.expect(assertion)

    def measure(
        self,
        name: str,
        value: Comparable,
        matcher: str,
        expected: Comparable | Sequence[Comparable],
        *,
        unit: str = "",
    ) -> None:
        """Judge a value that the procedure has worked out, and record it under a name."""
        self._activity.settle()
        self._activity.judgements += 1
        source = self._running_line()
        assertion = Assertion(0, name, matcher, self._expected(matcher, expected), source=source)
        self._run.is_verified = True
        if isinstance(value, ExitCode):
            value = value.judged()
        self._run.conclude(measured(self._run.new_step(source), assertion, value, unit))

    def poll(self, attempt: Callable[[], T], *, every_ms: float, for_ms: float) -> T:
        """Call a function until it holds or the time is up, and give what it returns.

        It holds if it returns something true, or if it returns None and all that it judged held.
        """

        def judged_attempt() -> T:
            before = self._activity.judgements
            result = attempt()
            if not (result or (result is None and self._activity.judgements > before)):
                raise AssertionError(f"the function that is polled returned {result!r}")
            self._run.is_verified = True
            return result

        self._activity.settle()
        return self._run.poll(judged_attempt, Retry(every_ms, for_ms))

    def attach(self, path: str | PathLike[str]) -> None:
        """Keep a file from the bench with the result."""
        try:
            self._activity.settle()
        finally:  # it is wanted most when the script before it has failed
            self._perform({"attach": fspath(path)}, literal=True)

    def todo(self) -> NoReturn:
        """Mark a stub: a variant that holds this is skipped."""
        raise Ended(NOT_IMPLEMENTED)

    @contextmanager
    def _of_kind(self, kind: str) -> Iterator[None]:
        """Be in a block whose actions are all of one kind."""
        run = self._run
        is_cleanup = kind == "cleanup" or run.case.result.role == "teardown"
        with run.stop.interruptible(is_cleanup):
            if kind == "cleanup":
                if pending := sys.exception():
                    run.note(pending)
                run.settle_exit_code(quietly=True)
            else:
                self._activity.settle()
            outer, run.kind = run.kind, kind
            try:
                yield
                run.settle_exit_code()
            except BaseException as error:
                run.note(error)
                raise
            finally:
                run.kind = outer

    def _call_site(self) -> tuple[int, ...]:
        return tuple(frame.f_lasti for frame in self._own_frames())

    def _shell(self, script: str, values: Mapping[str, object], timeout_ms: int | None) -> Reply:
        """Run a script, with `values` among the parameters for as long as that takes."""
        run, usual = self._run, self._run.binding
        names = set(names_in(script))
        for name in values:
            if name not in names:
                raise run.refuse(f"the script has no placeholder ${{{name}}} for its value")
        texts = {name: as_text(value) for name, value in values.items()}
        run.binding = usual.with_values(texts, run.keep_secret(texts))
        try:
            return self._command("shell", {"script": script, "timeout_ms": timeout_ms}, False)
        finally:
            run.binding = usual

    def _command(self, name: str, keys: Mapping[str, object], literal: bool) -> Reply:
        given = {key: value for key, value in keys.items() if value is not None}
        answer = self._perform({"command": name, **given}, literal)
        assert answer is not None
        return Reply(answer, self._run)

    def _perform(self, fields: Mapping[str, object], literal: bool) -> Answer | None:
        run = self._run
        self._activity.settle()
        action = Action(run.step_count + 1, fields, source=self._running_line(), literal=literal)
        return run.perform_with_retry(action) if "retry" in fields else run.perform(action)

    def _own_frames(self) -> Iterator[FrameType]:
        """Yield the frames of the procedure's own files, from the innermost."""
        frame: FrameType | None = sys._getframe(1)
        while frame:
            if frame.f_code.co_filename in self._run.case.files:
                yield frame
            frame = frame.f_back

    def _running_line(self) -> Position[str]:
        """Give the line of the procedure that is running."""
        for frame in self._own_frames():
            return Position(self._run.case.files[frame.f_code.co_filename], frame.f_lineno)
        return NOWHERE

    def _expected(self, matcher: str, expected: object) -> object:
        """Make a tuple of the values for a matcher that takes several. Any other list is JSON."""
        if isinstance(expected, list | tuple | set):
            expected = (list if matcher_named(matcher).takes == 1 else tuple)(expected)
        for item in expected if isinstance(expected, tuple) else (expected,):
            self._refuse_placeholders(item)
        return expected

    def _refuse_placeholders(self, text: object) -> None:
        """Refuse `$NAME` where it would be taken for filled in, and the step would test nothing."""
        if not isinstance(text, str):
            return
        binding = self._run.binding
        for name in names_in(text):
            if name in binding.values or name in binding.unset:
                raise self._run.refuse(
                    f'only t.shell fills in placeholders: write t.params["{name}"] for ${name}, '
                    "or give bytes for that very text"
                )


class _NoValue(Unusable, KeyError):
    __str__ = Unusable.__str__


class _Params(Mapping[str, str]):
    def __init__(self, run: CaseRun) -> None:
        self._run, self._binding = run, run.binding

    def __getitem__(self, name: str) -> str:
        if name not in self._binding.values:
            raise _NoValue(self._binding.why_absent(name))
        if name in self._binding.made_up:
            raise self._run.refuse(needs_bench(f"the procedure reads the secret {name}"))
        return self._binding.values[name]

    def get(self, name: str, default: Any = None) -> Any:
        """Give a value, and note a default as the test's own, which others may have replaced."""
        value, binding = super().get(name, default), self._run.binding
        if default not in (None, ""):
            if name in binding.only_pinned and value != as_text(default):
                binding = binding._replace(overridden=binding.overridden | {name})
            self._run.binding = binding._replace(own=binding.own | {name})
        return value

    def __iter__(self) -> Iterator[str]:
        return iter(self._binding.values)

    def __len__(self) -> int:
        return len(self._binding.values)
