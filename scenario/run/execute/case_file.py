"""A case file's actions, carried out through the `Procedure` that a Python function is handed."""

from collections.abc import Sequence
from contextlib import suppress
from itertools import islice

from scenario.run.execute.ledger import StepErred, StepFailed
from scenario.run.execute.procedure import Procedure
from scenario.run.execute.tracker import Tracker
from scenario.steps.model import Action


def follow(actions: Sequence[Action], t: Procedure, tracker: Tracker) -> None:
    """Do each action in turn. After the first that goes wrong, only cleanup is done."""
    session, ledger = tracker.session, tracker.session.ledger
    for at, action in enumerate(actions):
        with suppress(StepFailed, StepErred, KeyboardInterrupt), tracker.noting():
            if action.step:
                ledger.enter(action.step)
            kind = session.kind_of(action)
            if ledger.allows(kind) and _does_something(actions, at):
                with tracker.of_kind(kind):
                    t.perform(action)
            else:
                ledger.record(session.unrun(action, kind))


def _does_something(actions: Sequence[Action], at: int) -> bool:
    """Whether an action does anything, or is the heading of one that does."""
    heading = actions[at].step
    for place, action in enumerate(islice(actions, at, None)):
        if place and action.step and action.step[:-1][: len(heading)] != heading:
            break
        if action.assertions or action.fields.keys() - {"kind"}:
            return True
    return False
