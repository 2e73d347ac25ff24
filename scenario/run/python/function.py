"""Carrying out a variant that is a Python function."""

import re
import sys
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, chdir, contextmanager, suppress
from functools import partial

from scenario.results.record import Role
from scenario.run.execute.masking import Masker
from scenario.run.execute.procedure import Procedure
from scenario.run.execute.session import Session
from scenario.run.execute.tracker import Tracker
from scenario.run.python.assertions import OPERANDS, Operands
from scenario.run.python.compiling import ACTED, ASSERTED, ESCAPING
from scenario.run.python.importing import Importer, refusing_strays
from scenario.run.python.threads import ThreadWatch, runaways
from scenario.steps.expect.values import as_text, without_line_end
from scenario.steps.placeholders import NAME, Unusable
from scenario.suite.loading import Program


class Guest:
    """A procedure's stay in this process: its modules, loaded afresh, and its threads."""

    def __init__(self, program: Program, masker: Masker) -> None:
        self._program, self._importer = program, Importer(program)
        self._importer.builtins[OPERANDS] = partial(Operands, masker)
        self._threads, self._stay = ThreadWatch(self._importer.builtins), ExitStack()
        if masker:  # for the whole stay, as a setup's thread may log during any case
            from scenario.run.python.logs import masked_logs, masked_print

            self._importer.builtins["print"] = partial(masked_print, masker.text)
            self._stay.enter_context(masked_logs(masker.text))

    def __deepcopy__(self, _: object) -> "Guest":
        return self  # a setup hands it on, with the rest of its context

    def call(self, name: str, procedure: Procedure, tracker: Tracker) -> object:
        """Call one of the procedure's functions, and give what it returns."""
        hooks = {ACTED: tracker.acted, ASSERTED: tracker.asserted, ESCAPING: self._threads.escaping}
        self._importer.builtins.update(hooks)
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
        if not runaways:  # which may still log
            self._stay.close()
        if running:
            reason = f"its {running[0]} is still running; join it before the procedure ends"
            tracker.raised_in_threads.append(Unusable(reason))

    @contextmanager
    def _surroundings(self, tracker: Tracker) -> Iterator[None]:
        """Set the process up for the procedure, and afterwards put back what it has changed."""
        with chdir("."), refusing_strays(self._program.root), ExitStack() as undo:
            undo.callback(setattr, sys, "path", sys.path.copy())
            undo.enter_context(self._threads.catching(tracker.raised_in_threads.append))
            yield


def call(
    program: Program, functions: tuple[str, ...], role: Role, procedure: Procedure, tracker: Tracker
) -> None:
    """Call a test's function, or those of a setup or a teardown."""
    states, ledger = tracker.session.context.states, tracker.session.ledger
    guest: Guest = states[Guest] if role == "teardown" else Guest(program, ledger.masker)
    if role == "setup":
        states[Guest] = guest  # it stays until its teardown
        for each in functions:
            if ledger.allows("action"):
                returned = guest.call(each, procedure, tracker)
                tracker.settle()
                _hand_on(returned, tracker.session)
        return
    try:
        if role == "case":
            guest.call(functions[0], procedure, tracker)
        for each in functions if role == "teardown" else ():
            if ledger.allows("cleanup"):
                with suppress(BaseException), procedure.cleanup():  # which records it
                    guest.call(each, procedure, tracker)
    finally:
        guest.leave(tracker)


def _hand_on(returned: object, session: Session) -> None:
    """Make what a setup returns the parameters of what follows it."""
    if returned is None:
        return
    if not (isinstance(returned, Mapping) and all(re.fullmatch(NAME, str(k)) for k in returned)):
        raise Unusable('a setup returns nothing, or values by name, as in {"FIRMWARE": version}')
    values = {
        name: value.hex()
        if isinstance(value, bytes | bytearray)
        else str(without_line_end(as_text(value)))
        for name, value in returned.items()
    }
    session.binding = session.binding.with_values(values)
    session.context.captured |= values
