"""A case file's actions, carried out through the `Procedure` that a Python function is handed."""

from collections.abc import Sequence
from contextlib import suppress
from itertools import islice

from scenario.run.execute.ledger import StepErred, StepFailed
from scenario.run.execute.procedure import Procedure
from scenario.run.execute.tracker import Tracker
from scenario.spec.model import StepPath
from scenario.steps.model import Action
from scenario.steps.placeholders import Unusable


def follow(actions: Sequence[Action], t: Procedure, tracker: Tracker) -> None:
    """Do each action in turn. After the first that goes wrong, only cleanup is done."""
    session, ledger = tracker.session, tracker.session.ledger
    waived = StepPath()  # the step that does not apply, while the actions are under it
    for at, action in enumerate(actions):
        with suppress(StepFailed, StepErred, Unusable, KeyboardInterrupt), tracker.noting():
            if action.step:
                ledger.enter(action.step)
                waived = waived if _is_under(action, waived) else ()
            kind = session.kind_of(action)
            if "not_applicable" in action.fields and ledger.allows(kind):
                reason = session.unrun(action, kind).options["not_applicable"]
                tracker.waive(reason, action.source, action.ordinal)
                waived = ledger.place[0]
            elif ledger.allows(kind) and (kind == "cleanup" or not waived) and _acts(actions, at):
                with tracker.of_kind(kind):
                    t.perform(action)
            else:
                ledger.record(session.unrun(action, kind))


def _acts(actions: Sequence[Action], at: int) -> bool:
    """Whether an action does anything, or is the heading of one that does."""
    heading = actions[at].step
    for place, action in enumerate(islice(actions, at, None)):
        if place and action.step and not _is_under(action, heading):
            break
        if action.assertions or action.fields.keys() - {"kind"}:
            return True
    return False


def _is_under(action: Action, step: StepPath) -> bool:
    """Whether an action begins a sub-step of this step."""
    return action.step[:-1][: len(step)] == step
