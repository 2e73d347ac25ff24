"""Driving a `Procedure` with a case file's steps, or handing it to a Python function."""

import sys
from collections.abc import Sequence
from functools import partial
from io import StringIO
from typing import Any

from scenario.cases.binding import Binding
from scenario.cases.commands import Commands, replies
from scenario.cases.masking import Masker
from scenario.cases.placeholders import Unusable
from scenario.cases.targets import Target
from scenario.results.record import Outcome
from scenario.runner.case.judging import check_fit, masked_step
from scenario.runner.case.procedure import Procedure
from scenario.runner.case.rendering import Action, render_step
from scenario.runner.case.session import Session, StepErred, StepFailed
from scenario.runner.case.tracker import Tracker, Unfinished
from scenario.runner.model import NOT_IMPLEMENTED, Outline, Program, Variant, position


def prepare(variant: Variant, binding: Binding) -> list[Action]:
    """A case file's steps, rendered. Raises Unusable for whatever could not be carried out."""
    if isinstance(variant.body, Program):
        return []
    shown, rehearsal = binding.without(binding.secrets), Commands(binding.values)
    actions, judged = [], ""
    for step in variant.body:
        try:
            actions.append(action := render_step(step, binding.values, shown))
            if command := action.record.command:
                last = rehearsal.of(command, action.fields, action.variables)[-1]
                judged = command if replies(last) else ""
            for check in action.checks:
                check_fit(check, judged)
        except Unusable as error:
            raise Unusable(f"{step.source}: step {step.ordinal}: {error}") from None
    return actions


def execute(
    variant: Variant, actions: Sequence[Action], target: Target, outline: Outline, session: Session
) -> tuple[Outcome, str]:
    if isinstance(variant.body, Program):
        try:
            _call(variant.body, variant.id, target, outline, session)
        except Unfinished:
            return session.trouble or ("skipped", NOT_IMPLEMENTED)
    else:
        _follow(actions, Procedure(session, Tracker(session, (), {}), target), session)
    if session.trouble:
        return session.trouble
    if not session.ran_a_command:
        return "error", "the procedure ran no command and judged nothing"
    return "passed", ""


def _follow(actions: Sequence[Action], t: Procedure, session: Session) -> None:
    given_up = False
    for action in actions:
        try:
            if given_up or (session.trouble and action.record.kind != "cleanup"):
                session.record(masked_step(action.record, session.masker))
            else:
                t.perform(action)
        except (StepFailed, StepErred):
            pass
        except KeyboardInterrupt as interrupt:
            given_up = session.abort is not None  # the second Ctrl-C ends the cleanup too
            session.stop(interrupt)


def _call(program: Program, name: str, target: Target, outline: Outline, session: Session) -> None:
    from scenario.runner.planning.programs import loaded

    files = {str(path): position(program.root, path, 0).path for path in program.sources}
    tracker = Tracker(session, outline, files)
    try:
        with loaded(program, partial(_print, session.masker)) as module:
            returned = getattr(module, name)(Procedure(session, tracker, target))
        if returned is False:
            raise Unusable("the procedure returned False; use assert or t.expect to fail")
    except Unfinished:
        raise
    except BaseException as error:  # sys.exit(0) is no pass either
        tracker.note(error)
    tracker.end()


def _print(masker: Masker, *values: object, file: Any = None, **options: Any) -> None:
    """A procedure's `print`: masked, and kept out of a report on standard output."""
    if file not in (None, sys.stdout, sys.stderr):
        print(*values, file=file, **options)
    else:
        print(*values, file=(text := StringIO()), **options)
        sys.stderr.write(masker.text(text.getvalue()))
