"""Carrying out a variant that is a Python function."""

from contextlib import closing

from scenario.run.execute.procedure import Procedure
from scenario.run.execute.session import Session
from scenario.run.execute.tracker import Tracker, Unfinished
from scenario.run.model import NOT_IMPLEMENTED, Outline, Program, position
from scenario.run.python.compiling import ACTED, ASSERTED
from scenario.run.python.importing import Importer, unhashed
from scenario.run.python.interpreter import INTERPRETER, Guest
from scenario.steps.placeholders import Unusable
from scenario.steps.targets import Target


def call(program: Program, name: str, target: Target, outline: Outline, session: Session) -> None:
    files = {str(path): position(program.root, path, 0).path for path in program.sources}
    tracker = Tracker(session, outline, files)
    importer = Importer(program, {ACTED: tracker.acted, ASSERTED: tracker.asserted})
    guest = Guest(session.masker, importer.modules, tracker.raised_in_threads.append)
    try:
        with closing(importer), INTERPRETER.hosting(guest, program.root):
            function = getattr(importer.load(program.path), name)
            if function(Procedure(session, tracker, target)) is False:
                raise Unusable("the procedure returned False; use assert or t.expect to fail")
            if strays := INTERPRETER.strays(program.root):
                raise Unusable(unhashed(min(strays.values()), program.root))
    except Unfinished:
        session.trouble = session.trouble or NOT_IMPLEMENTED
        return
    except BaseException as error:  # sys.exit(0) is no pass either
        tracker.note(error)
    tracker.end()
