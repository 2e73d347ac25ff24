"""Calling the functions of a Python procedure, and leaving nothing of it behind."""

import gc
import re
import sys
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, chdir, contextmanager, suppress
from functools import partial
from typing import TYPE_CHECKING, Any, ClassVar

from scenario.run.execute.case_run import CaseRun
from scenario.run.execute.masking import Masker
from scenario.run.execute.procedure import Activity, Procedure
from scenario.run.python import open_files
from scenario.run.python.children import ChildProcesses, end_all_children
from scenario.run.python.compiling import ACTED, ASSERTED, ESCAPING, OPERANDS, Operands
from scenario.run.python.importing import Importer, refusing_unhashed_modules
from scenario.run.python.threads import ThreadWatch
from scenario.steps.expect.values import as_text, without_line_end
from scenario.steps.placeholders import NAME, Unusable
from scenario.suite.loading import Program

if TYPE_CHECKING:
    from logging import Logger, LogRecord


OnException = Callable[[BaseException], None]


class ProcedureCaller:
    """Calls a procedure's functions, and keeps it loaded for as long as they need that.

    That of a test is loaded for one case, and that of a package from its setup to its teardown.
    """

    _has_unloaded_a_package = False

    def __init__(self, program: Program, on_exception: OnException) -> None:
        """`on_exception` is given each exception that leaves one of its functions."""
        self._program, self._on_exception = program, on_exception
        self._module: _LoadedModule | None = None
        self.has_runaway_thread = False

    def call_functions(self, run: CaseRun) -> None:
        """Call the function of a test, or those of a setup or a teardown. None can raise."""
        role = run.case.result.role
        if role == "setup" and ProcedureCaller._has_unloaded_a_package:
            gc.collect()  # that module was too old for the collection after its teardown
        # The block ends with a collection of what was made in it, so the module is made there.
        with open_files.written_at_the_end():
            if self._module is None:
                self._module = _LoadedModule(self._program, run.case.masker, self._on_exception)
            self._module.call_functions(run)
            if role != "setup":
                self.has_runaway_thread, self._module = self._module.has_runaway_thread, None
                ProcedureCaller._has_unloaded_a_package |= role == "teardown"

    def unload(self) -> None:
        """Let go of a package's procedure that has had no teardown."""
        if self._module:
            self._module.unload()
            self._module, ProcedureCaller._has_unloaded_a_package = None, True


class _LoadedModule:
    """A procedure in this process: its modules, loaded afresh, and its threads and processes."""

    _never_ending: ClassVar[list[ExitStack]] = []  # the masking for threads that have run away

    def __init__(self, program: Program, masker: Masker, on_exception: OnException) -> None:
        self._program, self._masker, self._on_exception = program, masker, on_exception
        self._importer = Importer(program)
        self._builtins = self._importer.builtins
        self._children = ChildProcesses(self._importer, masker)
        self._threads = ThreadWatch(self._builtins, self._children.report)
        self._builtins.update(
            {OPERANDS: partial(Operands, masker), ESCAPING: self._threads.escaping}
        )
        self._while_loaded = ExitStack()
        self.has_runaway_thread = False
        if masker:  # for as long as it is loaded, since a setup's thread may log during any case
            self._builtins["print"] = partial(_print_masked, masker.text)
            self._while_loaded.enter_context(_masking_logs(masker.text))

    def call_functions(self, run: CaseRun) -> None:
        role, activity = run.case.result.role, Activity(run)
        procedure = Procedure(run, activity)
        self._builtins.update({ACTED: activity.acted, ASSERTED: activity.asserted})
        for name in run.case.job.variant.functions:
            if run.allows("cleanup" if role == "teardown" else "action"):
                self._call(name, run, procedure, activity)
        run.settle_exit_code(quietly=True)
        if role != "setup":
            activity.thread_errors += self.unload()
        activity.note_thread_errors()
        run.forget_exceptions()  # their frames hold the module

    def unload(self) -> list[BaseException]:
        """Let go of the modules, and end the processes. Gives what went wrong unseen in either."""
        threads, processes = self._threads.still_running(), self._children.end()
        lost = self._threads.take_lost(self._children.errors_of_pools())
        errors = [*self._children.take_reported(), *lost]
        if running := [*threads, *processes]:
            reason = f"its {running[0]} is still running; join it before the procedure ends"
            errors.append(Unusable(reason))
        self._importer.close()
        self.has_runaway_thread = bool(threads)
        if threads:  # which may still log
            self._never_ending.append(self._while_loaded)
        else:
            self._while_loaded.close()
        return errors

    def _call(self, name: str, run: CaseRun, procedure: Procedure, activity: Activity) -> None:
        role = run.case.result.role
        try:
            with (
                self._surroundings(activity),
                procedure.cleanup() if role == "teardown" else run.stop.interruptible(),
            ):
                try:
                    run.stop.check()
                    returned = getattr(self._importer.load(self._program.path), name)(procedure)
                except BaseException as error:
                    run.note(error)  # before any fault that the surroundings find
                    raise
                if returned is False:
                    raise Unusable("the procedure returned False; use assert or t.expect to fail")
                if role == "setup":
                    activity.settle()
                    run.capture(_values_in(returned))
        except BaseException as error:  # `sys.exit(0)` is no pass either
            run.note(error)
            self._on_exception(error)

    @contextmanager
    def _surroundings(self, activity: Activity) -> Iterator[None]:
        """Set the process up for the procedure, and afterwards put back what it has changed."""
        path = sys.path.copy()
        try:
            with (
                chdir("."),
                refusing_unhashed_modules(self._program.root),
                self._threads.catching(activity.thread_errors.append),
                self._children.watching(),
                _masking_warnings(self._masker),
            ):
                yield
        finally:
            sys.path = path


def end_process() -> None:
    """Do what is left to do for the procedures, before a worker's process exits."""
    open_files.close_all()
    end_all_children()


def _values_in(returned: object) -> dict[str, str]:
    """Read what a setup returns, as the parameters of what follows it."""
    if returned is None:
        return {}
    if not (isinstance(returned, Mapping) and all(re.fullmatch(NAME, str(k)) for k in returned)):
        raise Unusable('a setup returns nothing, or values by name, as in {"FIRMWARE": version}')
    return {name: _as_parameter(value) for name, value in returned.items()}


def _as_parameter(value: object) -> str:
    if isinstance(value, bytes | bytearray):
        return value.hex()
    return str(without_line_end(as_text(value)))


def _print_masked(mask: Callable[[str], str], /, *values: object, **how: Any) -> None:
    """Print with no secret. Under pytest nothing else masks a setup's thread between two cases."""
    is_shown = how.get("file") in (None, sys.stdout, sys.stderr)
    print(*(mask(str(value)) if is_shown else value for value in values), **how)


@contextmanager
def _masking_warnings(masker: Masker) -> Iterator[None]:
    """Mask each warning as it is given. pytest keeps them, and prints them only at its end."""
    usual = warnings.showwarning

    def show(message: Warning | str, category: type[Warning], *place: Any, **more: Any) -> None:
        if masker.holds_secret(str(message)):
            message = masker.text(str(message))
        usual(message, category, *place, **more)

    if masker:
        warnings.showwarning = show
    try:
        yield
    finally:
        warnings.showwarning = usual


@contextmanager
def _masking_logs(mask: Callable[[str], str]) -> Iterator[None]:
    """Mask each record before any handler sees it."""
    import logging

    usual = logging.Logger.handle

    def handle(logger: "Logger", record: "LogRecord") -> None:
        with suppress(TypeError, ValueError):  # a bad format is for the handler to report
            record.msg, record.args = record.getMessage(), ()
        if record.exc_info:
            text = logging.Formatter().formatException(record.exc_info)
            if mask(text) != text:
                record.exc_info, record.exc_text = None, text
        for name, value in vars(record).items():  # with those of `extra`
            if not isinstance(value, int | float) and mask(text := str(value)) != text:
                setattr(record, name, mask(text))
        usual(logger, record)

    logging.Logger.handle = handle  # type: ignore[assignment]
    try:
        yield
    finally:
        logging.Logger.handle = usual  # type: ignore[method-assign]
