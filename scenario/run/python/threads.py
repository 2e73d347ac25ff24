"""A procedure's threads and tasks: what they raise is not lost, and none outlives its case."""

import mmap
import os
import sys
import threading
import time
from traceback import extract_tb, walk_stack, walk_tb
from types import FrameType

_OWN_STACKS = ("asyncio.events", "multiprocessing.process")  # what is above these cannot catch
_GRACE = 0.1  # seconds for a thread that has been told to stop

runaways: list[str] = []  # the threads that cases have left running in this process


class ThreadWatch:
    """Watches the code that has these `builtins`, wherever it runs."""

    def __init__(self, builtins: object) -> None:
        self._builtins = builtins
        self._home, self._before = threading.current_thread(), set(threading.enumerate())
        self._escaped: dict[int, tuple[Exception, FrameType]] = {}
        self._pid, self._from_children = os.getpid(), mmap.mmap(-1, 1024)  # shared with forks

    def escaping(self) -> None:
        """Note an exception that leaves a function, if a thread or a task has no more of its own.

        A pool or an event loop then takes it, and may never give it back.
        """
        frame, error = sys._getframe(1), sys.exception()
        elsewhere = threading.current_thread() is not self._home
        for caller, _ in walk_stack(frame.f_back):
            if caller.f_globals.get("__name__") in _OWN_STACKS:
                elsewhere = True
                break
            if self._can_catch(caller):
                return
        if elsewhere and isinstance(error, Exception):
            self._escaped[id(error)] = error, frame
        if isinstance(error, AssertionError) and elsewhere and os.getpid() != self._pid:
            words = str(error) or extract_tb(error.__traceback__)[-1].line
            data = f"in a child process: {words}".encode(errors="backslashreplace")
            self._from_children[:] = data[:1024].ljust(1024, b"\0")

    def take(self, error: BaseException | None) -> bool:
        """Whether an exception has escaped. If so, it is the caller's to report."""
        return self._escaped.pop(id(error), None) is not None

    def lost(self) -> list[Exception]:
        """The exceptions that escaped and never came back, as by a future's `result()`."""
        escaped, self._escaped = self._escaped, {}
        lost = [error for error, frame in escaped.values() if self._last_seen(error) is frame]
        if words := self._from_children[:].rstrip(b"\0").decode(errors="replace"):
            lost.append(AssertionError(words))
        return lost

    def still_running(self) -> list[str]:
        """The names of the threads that are in the watched code, or on their way to it."""
        end = time.monotonic() + _GRACE
        started = [thread for thread in threading.enumerate() if thread not in self._before]
        for thread in started:
            if not thread.daemon or self._is_ours(thread):  # a pool's may have work waiting
                thread.join(max(0, end - time.monotonic()))
        others = (thread for thread in threading.enumerate() if thread is not self._home)
        names = [thread.name for thread in others if self._is_ours(thread)]
        runaways.extend(names)
        return names

    def _is_ours(self, thread: threading.Thread) -> bool:
        if not (top := sys._current_frames().get(thread.ident or 0)):
            return False
        held = (thread.run, getattr(thread, "_target", None), getattr(thread, "function", None))
        functions = (getattr(one, "func", one) for one in held)  # perhaps partial ones
        marks = [getattr(function, "__builtins__", None) for function in functions]
        marks += (frame.f_builtins for frame, _ in walk_stack(top))
        return any(mark is self._builtins for mark in marks)

    def _last_seen(self, error: Exception) -> FrameType | None:
        frames = (frame for frame, _ in walk_tb(error.__traceback__))
        return next(filter(self._can_catch, frames), None)

    def _can_catch(self, frame: FrameType) -> bool:
        """Whether it is the watched code's, and no lambda or comprehension."""
        name = frame.f_code.co_name
        return frame.f_builtins is self._builtins and (name == "<module>" or name[0] != "<")
