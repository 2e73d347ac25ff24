"""A procedure's threads and tasks: what they raise is not lost, and none outlives its case."""

import os
import sys
import threading
import time
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from itertools import islice
from traceback import walk_stack, walk_tb
from types import CoroutineType, FrameType
from typing import Any

from scenario.steps.placeholders import Unusable

_CHILD = "multiprocessing.process"
# Nothing that is above these on a stack can catch what is raised below them.
_OWN_STACKS = ("asyncio.events", "concurrent.futures._base", _CHILD)
_ONLY_STOPPING = ("CancelledError", "Cancelled", "GeneratorExit", "KeyboardInterrupt")
GRACE_SECONDS = 0.1  # for a thread or a process that has been told to stop


class ThreadWatch:
    """Watches the code that has these `builtins`, wherever it runs."""

    def __init__(
        self, builtins: object, report: Callable[[BaseException], None], pid: int = 0
    ) -> None:
        """In any other process than `pid`, by default this one, a fault is given to `report`."""
        self._builtins, self._report, self._pid = builtins, report, pid or os.getpid()
        self._home, self._before = threading.current_thread(), set(threading.enumerate())
        self._escaped: dict[int, tuple[BaseException, FrameType | None]] = {}

    @contextmanager
    def catching(self, raised: Callable[[BaseException], None]) -> Iterator[None]:
        """Catch exceptions where Python drops them, whoever's function has raised them.

        Those that can no longer be caught go to `raised` at once. The others may end up lost.
        """
        from concurrent.futures import Future  # which a run of case files does without

        def thread_died(usual: Callable[[Any], object], death: Any) -> None:
            is_known = self._escaped.pop(id(death.exc_value), None)
            if _is_fault(death.exc_value) and (is_known or death.thread not in self._before):
                raised(death.exc_value)
            else:
                usual(death)

        def ignored(usual: Callable[[Any], object], event: Any) -> None:
            frame = getattr(_coroutine_of(event), "cr_frame", None)
            if frame and frame.f_builtins is self._builtins:
                raised(Unusable(str(event.exc_value)))
            elif isinstance(event.exc_value, AssertionError) and self._last_seen(event.exc_value):
                raised(event.exc_value)
            else:
                usual(event)

        def future_made(future: Future[object]) -> None:
            make_future(future)
            asker = caller_outside("concurrent")
            if asker and asker.f_builtins is self._builtins:
                vars(future)["set_exception"] = partial(self._fail, future.set_exception)

        make_future = Future.__init__
        with warnings.catch_warnings(), ExitStack() as undo:
            warnings.filterwarnings("error", "coroutine .* was never awaited")
            for owner, name, hook in (
                (threading, "excepthook", partial(thread_died, threading.excepthook)),
                (sys, "unraisablehook", partial(ignored, sys.unraisablehook)),
                (Future, "__init__", future_made),
            ):
                undo.callback(setattr, owner, name, getattr(owner, name))
                setattr(owner, name, hook)
            yield

    def escaping(self) -> None:
        """Note an exception that leaves a function, if a thread or a task has no more of its own.

        A pool or an event loop then takes it, and may never give it back.
        """
        frame, error = sys._getframe(1), sys.exception()
        taker = "" if threading.current_thread() is self._home else "a thread"
        for caller, _ in islice(walk_stack(frame), 1, None):
            if _module(caller) in _OWN_STACKS:
                taker = _module(frame.f_back or caller)
                break
            if self._can_catch(caller):
                return
        if not (taker and error and _is_fault(error)):
            return
        self._escaped[id(error)] = error, frame
        # A pool of processes hands an exception back, where it may be caught.
        if os.getpid() != self._pid and (isinstance(error, AssertionError) or taker == _CHILD):
            self._report(error)

    def take_lost(self, held: Iterable[BaseException]) -> list[BaseException]:
        """Take the exceptions that escaped and never came back, as by a future's `result()`.

        `held` are those that a pool has for the watched code.
        """
        escaped = {id(error): (error, None) for error in held} | self._escaped
        self._escaped = {}
        return [error for error, frame in escaped.values() if self._last_seen(error) is frame]

    def still_running(self) -> list[str]:
        """Name the threads that are in the watched code, or on their way to it."""
        end = time.monotonic() + GRACE_SECONDS
        started = [thread for thread in threading.enumerate() if thread not in self._before]
        for thread in started:
            if not thread.daemon or self._is_ours(thread):  # a pool's may have work waiting
                thread.join(max(0, end - time.monotonic()))
        others = (thread for thread in threading.enumerate() if thread is not self._home)
        return [f"thread {thread.name}" for thread in others if self._is_ours(thread)]

    def _fail(self, set_exception: Callable[[BaseException], None], error: BaseException) -> None:
        """Set the exception of a future that the watched code has asked for."""
        if _is_fault(error):
            self._escaped[id(error)] = error, self._last_seen(error)
        set_exception(error)

    def _is_ours(self, thread: threading.Thread) -> bool:
        if not (top := sys._current_frames().get(thread.ident or 0)):
            return False
        is_in_it = any(frame.f_builtins is self._builtins for frame, _ in walk_stack(top))
        return is_in_it or is_to_run(thread, self._builtins)

    def _last_seen(self, error: BaseException) -> FrameType | None:
        frames = (frame for frame, _ in walk_tb(error.__traceback__))
        return next(filter(self._can_catch, frames), None)

    def _can_catch(self, frame: FrameType) -> bool:
        """Whether it is the watched code's, and no lambda or comprehension."""
        name = frame.f_code.co_name
        return frame.f_builtins is self._builtins and (name == "<module>" or name[0] != "<")


def is_to_run(runner: object, builtins: object) -> bool:
    """Whether a thread or a process was given a function of the code that has these `builtins`."""
    held = (getattr(runner, name, None) for name in ("run", "_target", "function"))
    functions = (getattr(one, "func", one) for one in held)  # perhaps partial ones
    return any(getattr(function, "__builtins__", None) is builtins for function in functions)


def caller_outside(*packages: str) -> FrameType | None:
    """Find who has called the calling function, by way of these packages or modules."""
    inside = tuple(f"{package}." for package in packages)
    callers = (frame for frame, _ in walk_stack(sys._getframe(2)))
    return next((one for one in callers if not f"{_module(one)}.".startswith(inside)), None)


def _coroutine_of(event: Any) -> object:
    """Give the coroutine that an ignored exception is about, if any.

    From Python 3.14 on it is not in the event, but only among the locals of what warned of it.
    """
    held = [one for frame, _ in walk_tb(event.exc_traceback) for one in frame.f_locals.values()]
    is_warning = isinstance(event.exc_value, RuntimeWarning)
    candidates = [event.object, *held] if is_warning else [event.object]
    return next((one for one in candidates if isinstance(one, CoroutineType)), None)


def _is_fault(error: BaseException) -> bool:
    """Whether an exception says more than that its thread or task is to stop."""
    if isinstance(error, SystemExit):
        return bool(error.code)
    return type(error).__name__ not in _ONLY_STOPPING


def _module(frame: FrameType) -> str:
    return str(frame.f_globals.get("__name__"))
