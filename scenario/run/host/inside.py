"""The host's own side: it does its work, and calls on the process that started it."""

import os
import pickle
import signal
import sys
import threading
import traceback
from collections.abc import Callable, Mapping
from functools import partial
from io import BufferedReader, BufferedWriter
from typing import Any, NoReturn

from scenario.run.host.output import unbuffered
from scenario.run.host.pipes import Proxy, Raised, own_end, send, take_over
from scenario.run.host.signals import on_stop_signals
from scenario.run.python.open_files import wind_up

Work = Callable[[Any], object]  # it is handed a proxy for the desk that attends to it
WORK, END = "<work>", "<end>"  # the first call, and the last, which carries the work's outcome


class Parent:
    """The process that started this one."""

    def __init__(self, calls: int, answers: int, lifeline: int) -> None:
        self._calls = BufferedWriter(own_end(calls, "w"))
        self._answers = BufferedReader(own_end(answers, "r"))
        self._lifeline = own_end(lifeline, "r")
        self._pid, self._turn = os.getppid(), threading.Lock()
        self._signals = self._told = self._interrupts = 0

    def work_for(self, work: Work, shortcuts: Mapping[str, Callable[..., object]]) -> NoReturn:
        """Do the work and end this process, with whatever threads are left in it."""
        for descriptor, name in enumerate(("stdout", "stderr"), 1):
            setattr(sys, name, stream := unbuffered(descriptor))
            setattr(sys, f"__{name}__", stream)
        desk = Proxy(self.call)
        for name, shortcut in shortcuts.items():
            setattr(desk, name, partial(self._call_here, shortcut))
        with on_stop_signals(self._signalled):
            try:
                threading.Thread(target=self._watch, daemon=True).start()
                outcome = work(desk)
            except BaseException as error:
                error.add_note("".join(traceback.format_tb(error.__traceback__)))  # for a bug
                outcome = Raised(error)
            with self._turn:
                wind_up()
                send(self._calls, (END, outcome))
                os._exit(0)

    def call(self, *message: object) -> Any:
        with self._turn:
            try:
                send(self._calls, message)
                answer = pickle.load(self._answers)
            except (OSError, EOFError):
                os._exit(1)
        if threading.current_thread() is threading.main_thread():
            self._interrupt_if_due()
        if isinstance(answer, Raised):
            raise answer.error
        return answer

    def _call_here(self, shortcut: Callable[..., object], *arguments: object) -> object:
        if os.getppid() != self._pid:  # the run was killed, and `_watch` has not had its turn yet
            os._exit(1)
        return shortcut(*arguments)

    def _watch(self) -> None:
        """Turn each byte from the parent into an interrupt, and exit when the parent dies."""
        while self._lifeline.read(1):
            self._told += 1
            if sys.platform == "win32":
                signal.raise_signal(signal.SIGINT)
            else:
                signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGTERM)
        os._exit(1)

    def _signalled(self) -> None:
        self._signals += 1
        if not self._turn.locked():  # a call is never cut in two
            self._interrupt_if_due()

    def _interrupt_if_due(self) -> None:
        """Raise each interrupt once, though Ctrl-C comes directly and through the parent."""
        if (due := max(self._told, self._signals - self._told)) > self._interrupts:
            self._interrupts = due
            raise KeyboardInterrupt


def main(*numbers: str) -> NoReturn:
    """The start of a host that is not forked. Its first call asks for the work."""
    parent = Parent(*(take_over(int(number)) for number in numbers))
    parent.work_for(lambda desk: parent.call(WORK)(desk), {})
