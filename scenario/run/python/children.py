"""The processes that a procedure starts: a fault in one is not lost, and none outlives its case."""

import os
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from functools import cache, partial
from pathlib import Path
from traceback import extract_tb, walk_stack
from typing import Any

from scenario.bench import system
from scenario.bench.processes import Guard
from scenario.run.execute.masking import Masker
from scenario.run.host.stopping import spare_forked_children
from scenario.run.python.compiling import ACTED, ASSERTED, ESCAPING, OPERANDS, Operands
from scenario.run.python.importing import Importer
from scenario.run.python.threads import GRACE_SECONDS, ThreadWatch
from scenario.steps.placeholders import Unusable
from scenario.suite.loading import Program

_guard = cache(Guard)  # one serves all procedures, and starts with their first process


class ChildProcesses:
    """Watches the processes of one loaded procedure."""

    def __init__(self, importer: Importer, masker: Masker) -> None:
        self._importer, self._masker = importer, masker
        self._started: list[subprocess.Popen[Any]] = []
        self._others = set(_of_multiprocessing())
        self._spawn_hook: ExitStack | None = None
        # A child writes its fault here. The file exists only if there is one.
        folder = os.environ.get("TEMP" if sys.platform == "win32" else "TMPDIR") or "/tmp"
        self._report_path = os.path.join(folder, f"scenario-{os.urandom(12).hex()}")
        self.report = partial(_report, self._report_path)
        importer.on_import = self._on_import
        spare_forked_children()

    @contextmanager
    def watching(self) -> Iterator[None]:
        """Note each process that the procedure's own code starts with `subprocess`, in a block."""
        usual, builtins = subprocess.Popen.__init__, self._importer.builtins

        def start(process: "subprocess.Popen[Any]", *arguments: Any, **options: Any) -> None:
            callers = (frame for frame, _ in walk_stack(sys._getframe(1)))
            caller = next(one for one in callers if one.f_globals.get("__name__") != "subprocess")
            usual(process, *arguments, **options)
            if caller.f_builtins is builtins:
                self._started.append(process)
                _guard().watch(process.pid)

        subprocess.Popen.__init__ = start  # type: ignore[assignment]
        try:
            yield
        finally:
            subprocess.Popen.__init__ = usual  # type: ignore[method-assign]

    def end(self) -> list[str]:
        """Kill the processes that still run, and name those that might yet have found a fault."""
        end, unfinished = time.monotonic() + GRACE_SECONDS, []
        while self._started:
            process = self._started.pop()
            try:
                process.wait(max(0, end - time.monotonic()))
            except subprocess.TimeoutExpired:
                system.kill_tree(process.pid)
                with suppress(PermissionError, subprocess.TimeoutExpired):  # as under sudo
                    process.kill()
                    process.wait(2)
            _guard().forget(process.pid)
        for child in set(_of_multiprocessing()) - self._others:
            child.join(max(0, end - time.monotonic()))
            if child.is_alive():
                child.kill()
                unfinished.append(f"process {child.name}")
        if self._spawn_hook:
            self._spawn_hook.close()
        return unfinished

    def take_reported(self) -> list[BaseException]:
        """Take the fault that a child has reported, if any."""
        try:
            words = Path(self._report_path).read_text(errors="replace")
        except FileNotFoundError:
            return []
        os.remove(self._report_path)
        kind = AssertionError if words.startswith("AssertionError: ") else Unusable
        return [kind(f"in a child process: {words.removeprefix('AssertionError: ')}")]

    def _on_import(self, name: str) -> None:
        """Let the children of `multiprocessing` load the procedure's modules, if not forked."""
        if name.partition(".")[0] in ("multiprocessing", "concurrent") and not self._spawn_hook:
            from multiprocessing import spawn

            usual = spawn.get_preparation_data
            self._spawn_hook = ExitStack()
            self._spawn_hook.callback(setattr, spawn, "get_preparation_data", usual)
            spawn.get_preparation_data = lambda name: {
                **usual(name),
                f"scenario {id(self)}": self._modules_for_a_child(),
            }

    def _modules_for_a_child(self) -> "_LoadedOnArrival":
        names = {path: module.__name__ for path, module in self._importer.modules.items()}
        program = self._importer.program
        return _LoadedOnArrival((program, names, self._masker, self._report_path, os.getpid()))


class _LoadedOnArrival:
    """Calls `_load_in_child` where it is unpickled, which is before the child reads its target."""

    def __init__(self, arguments: tuple[object, ...]) -> None:
        self._arguments = arguments

    def __reduce__(self) -> tuple[Any, ...]:
        return _load_in_child, self._arguments


def _load_in_child(
    program: Program, names: Mapping[Path, str], masker: Masker, report_path: str, parent: int
) -> None:
    importer, report = Importer(program, names), partial(_report, report_path)
    importer.builtins.update(dict.fromkeys((ACTED, ASSERTED), lambda: None))
    importer.builtins[OPERANDS] = partial(Operands, masker)
    importer.builtins[ESCAPING] = ThreadWatch(importer.builtins, report, parent).escaping
    try:
        for path in names:
            importer.load(path)
    except BaseException as error:
        report(error)
        raise


def _report(path: str, error: BaseException) -> None:
    """Leave word of a child's fault for its parent. The first one counts."""
    words = str(error) or extract_tb(error.__traceback__)[-1].line
    flags = os.O_WRONLY | os.O_CREAT | os.O_EXCL
    with suppress(FileExistsError), open(os.open(path, flags, 0o600), "wb") as file:
        file.write(f"{type(error).__name__}: {words}".encode(errors="backslashreplace"))


def end_all_children() -> None:
    """Kill what procedures have started in other ways, such as through a library."""
    system.kill_descendants()
    if _guard.cache_info().currsize:
        _guard().close()


def _of_multiprocessing() -> list[Any]:
    """List the live processes of `multiprocessing` that are neither daemons nor a pool's."""
    module = sys.modules.get("multiprocessing")
    if module is None:
        return []
    pools = sys.modules.get("concurrent.futures.process")
    pooled = {
        process
        for manager in (pools._threads_wakeups if pools else ())
        for process in manager.processes.values()
    }
    return [one for one in module.active_children() if not (one.daemon or one in pooled)]
