"""The processes that a procedure starts: a fault in one is not lost, and none outlives its case."""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from functools import cache, partial
from pathlib import Path
from traceback import extract_tb
from types import FrameType
from typing import Any

from scenario.bench import system
from scenario.bench.processes import Guard
from scenario.run.execute.masking import Masker
from scenario.run.host.stopping import spare_forked_children
from scenario.run.python.compiling import ACTED, ASSERTED, ESCAPING, OPERANDS, Operands
from scenario.run.python.importing import Importer
from scenario.run.python.threads import GRACE_SECONDS, ThreadWatch, caller_outside, is_to_run
from scenario.steps.placeholders import Unusable
from scenario.suite.loading import Program

_guard = cache(Guard)  # one serves all procedures, and starts with their first process


class ChildProcesses:
    """Watches the processes of one loaded procedure."""

    def __init__(self, importer: Importer, masker: Masker) -> None:
        self._importer, self._masker = importer, masker
        self._started: list[subprocess.Popen[Any]] = []
        self._others = set(_of_multiprocessing())
        self._running_our_code: set[Any] = set()  # processes of `multiprocessing`
        self._jobs: list[Any] = []  # that the procedure has given to its pools
        self._imported: set[str] = set()
        self._hooks = ExitStack()
        # A child writes its fault here. The file exists only if there is one.
        folder = os.environ.get("TEMP" if sys.platform == "win32" else "TMPDIR") or "/tmp"
        self._report_path = os.path.join(folder, f"scenario-{os.urandom(12).hex()}")
        self.report = partial(_report, self._report_path)
        importer.on_import = self._on_import
        spare_forked_children()

    @contextmanager
    def watching(self) -> Iterator[None]:
        """Note each process that the procedure's own code starts with `subprocess`, in a block."""
        usual = subprocess.Popen.__init__

        def start(process: "subprocess.Popen[Any]", *arguments: Any, **options: Any) -> None:
            usual(process, *arguments, **options)
            if self._is_ours(caller_outside("subprocess")):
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
        if not all(map(_is_done, self._jobs)):
            unfinished.append("pool")
        for child in set(_of_multiprocessing(self._running_our_code)) - self._others:
            child.join(max(0, end - time.monotonic()))
            if child.is_alive():
                child.kill()
                unfinished.append(f"process {child.name}")
        self._hooks.close()
        return unfinished

    def errors_of_pools(self) -> Iterator[BaseException]:
        """Yield the exceptions that the results of `multiprocessing`'s pools hold."""
        for job in self._jobs:
            own = getattr(job, "_success", True), getattr(job, "_value", None)
            yield from (value for ok, value in [*getattr(job, "_items", [own])] if not ok)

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
        """Hook into `multiprocessing` once the procedure can use it."""
        package = name.partition(".")[0]
        if package not in ("multiprocessing", "concurrent") or package in self._imported:
            return
        if not self._imported:
            self._let_children_load()
        if package == "multiprocessing":
            self._watch_daemons_and_pools()
        self._imported.add(package)

    def _let_children_load(self) -> None:
        """Let the children that are not forked load the procedure's modules."""
        from multiprocessing import spawn

        usual = spawn.get_preparation_data
        self._hooks.callback(setattr, spawn, "get_preparation_data", usual)
        spawn.get_preparation_data = lambda name: {
            **usual(name),
            f"scenario {id(self)}": self._modules_for_a_child(),
        }

    def _watch_daemons_and_pools(self) -> None:
        from multiprocessing import pool, process

        def starting(child: object) -> None:
            if is_to_run(child, self._importer.builtins):  # it forgets its target as it starts
                self._running_our_code.add(child)

        def making(job: object) -> None:
            if self._is_ours(caller_outside("multiprocessing", __name__)):
                self._jobs.append(job)

        def terminating(ended: Any) -> None:
            if self._is_ours(caller_outside(__name__)):  # on purpose, and not by leaving a `with`
                self._jobs = [job for job in self._jobs if _is_done(job) or job._pool is not ended]

        self._before(process.BaseProcess, "start", starting)
        self._before(pool.ApplyResult, "__init__", making)
        self._before(pool.IMapIterator, "__init__", making)
        self._before(pool.Pool, "terminate", terminating)

    def _before(self, owner: type, method: str, note: Callable[[Any], None]) -> None:
        """Have a function called with each object, before one of its methods."""
        usual = getattr(owner, method)

        def noting(instance: object, *arguments: Any, **options: Any) -> Any:
            note(instance)
            return usual(instance, *arguments, **options)

        self._hooks.callback(setattr, owner, method, usual)
        setattr(owner, method, noting)

    def _is_ours(self, frame: FrameType | None) -> bool:
        return frame is not None and frame.f_builtins is self._importer.builtins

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


def _is_done(job: Any) -> bool:
    return bool(job.ready()) if hasattr(job, "ready") else job._job not in job._cache


def _of_multiprocessing(daemons: Collection[object] = ()) -> list[Any]:
    """List the live processes of `multiprocessing`, but for other daemons and an idle pool's."""
    module = sys.modules.get("multiprocessing")
    if module is None:
        return []
    pools = sys.modules.get("concurrent.futures.process")
    idle = {
        process
        for manager in (pools._threads_wakeups if pools else ())
        if all(item.future.done() for item in [*manager.pending_work_items.values()])
        for process in manager.processes.values()
    }
    live = module.active_children()
    return [one for one in live if one in daemons or not (one.daemon or one in idle)]
