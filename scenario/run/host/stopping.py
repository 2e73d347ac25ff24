"""The one place that decides when work is stopped, and how much of it.

A first stop ends the action under way, and lets cleanup and teardown run. A second ends the cleanup
or teardown that is under way. At a third the controller kills its workers. A stop is a signal, or a
fault such as a full disk.
"""

import os
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

from scenario.bench.waiting import STOP_SIGNALS

CLEAN_UP, GIVE_UP, KILL = 1, 2, 3  # the levels of a stop
_ANYTHING = KILL + 1  # a stop that interrupts even the writing of results, should that hang
INTERRUPTED = "interrupted"

# A wrapper such as `timeout` or `uv run` passes on a signal that its child has got already.
_SAME_STOP_SECONDS = 0.5


class Stopped(KeyboardInterrupt):
    """Ends the action under way. To a procedure it is Ctrl-C, whatever its cause."""


class Stop:
    """Counts the stops of one process, and raises Stopped once for each, where that is allowed.

    Nothing is interrupted outside `interruptible`. So a stop that comes while a record is written,
    or between two cases, waits for the next action.
    """

    def __init__(self) -> None:
        self.level = 0
        self.cause: BaseException | None = None  # what the run ends with
        # While this is above 0, nothing is interrupted. It is no context manager, since a signal
        # could come between the call of one and its first line.
        self.deferrals = 0
        self._interrupts_from = _ANYTHING  # the lowest level that may interrupt what is being done
        self._raised = 0  # the highest level that has interrupted something
        self._signals, self._counted_at = 0, float("-inf")
        self._passed_on = 0  # signals that we have sent ourselves, and not yet got
        self._thread = threading.get_ident()

    @property
    def reason(self) -> str:
        return str(self.cause or "") or INTERRUPTED

    def request(self, level: int = CLEAN_UP, cause: BaseException | None = None) -> None:
        """Ask for a stop. A fault outweighs a signal as its cause."""
        self.level = max(self.level, level)
        if self.cause is None or (cause and isinstance(self.cause, KeyboardInterrupt)):
            self.cause = cause or KeyboardInterrupt()

    def pass_on(self, level: int) -> None:
        """Take over the controller's level on some thread, and wake the one that does the work."""
        self.request(level)
        self._passed_on += 1
        if hasattr(signal, "pthread_kill"):
            signal.pthread_kill(self._thread, signal.SIGTERM)
        else:
            signal.raise_signal(signal.SIGINT)

    def check(self) -> None:
        """Raise Stopped if a stop is due."""
        is_due = self.level > self._raised and self.level >= self._interrupts_from
        if is_due and not self.deferrals and threading.get_ident() == self._thread:
            self._raised = self.level
            raise Stopped(self.reason)

    @contextmanager
    def interruptible(self, is_cleanup: bool = False) -> Iterator[None]:
        """Let a stop interrupt a block. For cleanup, it takes a second one."""
        outer = self._interrupts_from
        try:
            self._interrupts_from = GIVE_UP if is_cleanup else CLEAN_UP
            yield
        finally:
            self._interrupts_from = outer

    @contextmanager
    def heeding_signals(self) -> Iterator[None]:
        """Take Ctrl-C, a cancelled CI job and a closed terminal for stops, in a block.

        A signal that is ignored, as under nohup, stays so.
        """
        terminals = [descriptor for descriptor in (1, 2) if os.isatty(descriptor)]

        def handle(number: int, _: object) -> None:
            if number == getattr(signal, "SIGHUP", None):
                usual[number] = signal.SIG_IGN  # it comes from both the shell and the system
                _lead_nowhere(terminals)
                self.request(CLEAN_UP)
            elif self._passed_on:
                self._passed_on -= 1
            elif time.monotonic() > self._counted_at + _SAME_STOP_SECONDS:
                self._signals, self._counted_at = self._signals + 1, time.monotonic()
                self.request(self._signals)
            self.check()

        usual = {number: signal.signal(number, handle) for number in _signals_to_heed()}
        try:
            yield
        finally:
            for number, handler in usual.items():
                signal.signal(number, handler)


@cache
def spare_forked_children() -> None:
    """Let signals do the usual in each process that this one forks from now on.

    With our handlers, a procedure's child would take `terminate()` for a stop, or ignore it.
    """
    if not hasattr(os, "register_at_fork"):
        return
    forking = threading.local()

    def block() -> None:  # Python drops a signal that reaches a child before it has been set up
        forking.blocked = signal.pthread_sigmask(signal.SIG_BLOCK, STOP_SIGNALS)

    def unblock() -> None:
        signal.pthread_sigmask(signal.SIG_SETMASK, forking.blocked)

    def drop_our_handlers() -> None:
        for number in STOP_SIGNALS:
            if getattr(signal.getsignal(number), "__module__", "") == __name__:
                is_ctrl_c = number == signal.SIGINT
                signal.signal(number, signal.default_int_handler if is_ctrl_c else signal.SIG_DFL)
        unblock()

    os.register_at_fork(before=block, after_in_parent=unblock, after_in_child=drop_our_handlers)


def _signals_to_heed() -> list[int]:
    if threading.current_thread() is not threading.main_thread():
        return []  # Python hands signals to the main thread alone
    return [
        number
        for number in STOP_SIGNALS
        if number == signal.SIGTERM or signal.getsignal(number) != signal.SIG_IGN
    ]


def _lead_nowhere(descriptors: list[int]) -> None:
    """Lead output to the null device, since each write to a terminal that is gone would fail."""
    with open(os.devnull, "wb") as nowhere:
        for descriptor in descriptors:
            os.dup2(nowhere.fileno(), descriptor)
