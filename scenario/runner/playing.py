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
from scenario.runner.judging import check_fit, masked_step
from scenario.runner.procedure import Procedure
from scenario.runner.recipes import NOT_IMPLEMENTED, Outline, Program, Recipe, position
from scenario.runner.rendering import Action, render_step
from scenario.runner.session import Session, StepErred, StepFailed
from scenario.runner.trail import Trail, Unfinished


def prepare(recipe: Recipe, binding: Binding) -> list[Action]:
    """A case file's steps, rendered. Raises Unusable for whatever could not be carried out."""
    if isinstance(recipe.body, Program):
        return []
    shown, rehearsal = binding.without(binding.secrets), Commands(binding.values)
    actions, judged = [], ""
    for step in recipe.body:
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


def play(
    recipe: Recipe, actions: Sequence[Action], target: Target, outline: Outline, session: Session
) -> tuple[Outcome, str]:
    if isinstance(recipe.body, Program):
        try:
            _call(recipe.body, recipe.id, target, outline, session)
        except Unfinished:
            return session.trouble or ("skipped", NOT_IMPLEMENTED)
    else:
        _follow(actions, Procedure(session, Trail(session, (), {}), target), session)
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
    from scenario.runner.programs import loaded

    files = {str(path): position(program.root, path, 0).path for path in program.sources}
    trail = Trail(session, outline, files)
    try:
        with loaded(program, partial(_print, session.masker)) as module:
            returned = getattr(module, name)(Procedure(session, trail, target))
        if returned is False:
            raise Unusable("the procedure returned False; use assert or t.expect to fail")
    except Unfinished:
        raise
    except BaseException as error:  # sys.exit(0) is no pass either
        trail.note(error)
    trail.end()


def _print(masker: Masker, *values: object, file: Any = None, **options: Any) -> None:
    """A procedure's `print`: masked, and kept out of a report on standard output."""
    if file not in (None, sys.stdout, sys.stderr):
        print(*values, file=file, **options)
    else:
        print(*values, file=(text := StringIO()), **options)
        sys.stderr.write(masker.text(text.getvalue()))
