"""Carrying out a variant that is a Python function."""

from contextlib import closing

from scenario.run.execute.procedure import Procedure
from scenario.run.execute.tracker import Tracker
from scenario.run.model import Program
from scenario.run.python.compiling import ACTED, ASSERTED
from scenario.run.python.importing import Importer, unhashed
from scenario.run.python.interpreter import INTERPRETER, Guest
from scenario.steps.placeholders import Unusable


def call(program: Program, name: str, procedure: Procedure, tracker: Tracker) -> None:
    """Load a procedure's modules afresh, and call one of its functions."""
    importer = Importer(program, {ACTED: tracker.acted, ASSERTED: tracker.asserted})
    masker = tracker.session.ledger.masker
    guest = Guest(masker, importer.modules, tracker.raised_in_threads.append)
    with closing(importer), INTERPRETER.hosting(guest, program.root):
        if getattr(importer.load(program.path), name)(procedure) is False:
            raise Unusable("the procedure returned False; use assert or t.expect to fail")
        if strays := INTERPRETER.strays(program.root):
            raise Unusable(unhashed(min(strays.values()), program.root))
