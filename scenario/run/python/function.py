"""Carrying out a variant that is a Python function."""

import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, chdir, contextmanager
from functools import partial

from scenario.run.execute.procedure import Procedure
from scenario.run.execute.tracker import Tracker
from scenario.run.model import Program
from scenario.run.python.assertions import OPERANDS, Operands
from scenario.run.python.compiling import ACTED, ASSERTED, ESCAPING
from scenario.run.python.importing import Importer, refusing_strays
from scenario.run.python.threads import ThreadWatch
from scenario.steps.placeholders import Unusable


class Guest:
    """A procedure's stay in this process: its modules, loaded afresh, and its threads."""

    def __init__(self, program: Program) -> None:
        self._program, self._importer = program, Importer(program)
        self._threads = ThreadWatch(self._importer.builtins)

    def call(self, name: str, procedure: Procedure, tracker: Tracker) -> object:
        """Call one of the procedure's functions, and give what it returns."""
        hooks = {ACTED: tracker.acted, ASSERTED: tracker.asserted, ESCAPING: self._threads.escaping}
        self._importer.builtins.update(hooks)
        self._importer.builtins[OPERANDS] = partial(Operands, tracker.session.ledger.masker)
        with self._surroundings(tracker), tracker.noting():
            returned = getattr(self._importer.load(self._program.path), name)(procedure)
            if returned is False:
                raise Unusable("the procedure returned False; use assert or t.expect to fail")
        return returned

    def leave(self, tracker: Tracker) -> None:
        """Unload the modules, and record a thread that has not ended."""
        running = self._threads.still_running()
        tracker.raised_in_threads += self._threads.lost()
        self._importer.close()
        if running:
            reason = f"its thread {running[0]} is still running; join it before the procedure ends"
            tracker.raised_in_threads.append(Unusable(reason))

    @contextmanager
    def _surroundings(self, tracker: Tracker) -> Iterator[None]:
        """Set the process up for the procedure, and afterwards put back what it has changed."""
        usual = threading.excepthook

        def thread_raised(raised: threading.ExceptHookArgs) -> None:
            if raised.exc_value and self._threads.take(raised.exc_value):
                tracker.raised_in_threads.append(raised.exc_value)
            else:
                usual(raised)

        with chdir("."), refusing_strays(self._program.root), ExitStack() as undo:
            undo.callback(setattr, sys, "path", sys.path.copy())
            undo.callback(setattr, threading, "excepthook", usual)
            threading.excepthook = thread_raised
            if masker := tracker.session.ledger.masker:
                from scenario.run.python.logs import masked_logs

                undo.enter_context(masked_logs(masker.text))
            yield


def call(program: Program, name: str, procedure: Procedure, tracker: Tracker) -> None:
    """Load a procedure's modules afresh, and call one of its functions."""
    guest = Guest(program)
    try:
        guest.call(name, procedure, tracker)
    finally:
        guest.leave(tracker)
