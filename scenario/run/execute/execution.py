"""Carrying out a variant of either language, and what its steps add up to."""

from collections.abc import Sequence
from itertools import islice, takewhile

from scenario.reports.wording import counted
from scenario.run.execute.judging import check_fit, masked_step
from scenario.run.execute.rendering import Action, render_step
from scenario.run.execute.session import Session, StepErred, StepFailed
from scenario.run.model import Ending, Outline, Program, RunnableVariant
from scenario.steps.binding import Binding
from scenario.steps.commands import Commands, replies
from scenario.steps.placeholders import Unusable
from scenario.steps.targets import Target


def prepare(variant: RunnableVariant, binding: Binding) -> list[Action]:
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
    variant: RunnableVariant,
    actions: Sequence[Action],
    target: Target,
    outline: Outline,
    session: Session,
) -> Ending:
    if isinstance(variant.body, Program):
        from scenario.run.python.function import call

        call(variant.body, variant.id, target, outline, session)
    else:
        _follow(actions, session)
    return session.trouble or _untroubled(variant, outline, session)


def _untroubled(variant: RunnableVariant, outline: Outline, session: Session) -> Ending:
    if not session.verified:
        return Ending("error", "the procedure ran no command and judged nothing")
    if variant.drift:
        reason = f"its steps passed, but it has drifted from its markdown: {variant.drift}"
        return Ending("error", reason)
    if outline and not any(session.ran_steps.values()):
        return Ending("error", "the procedure carried out none of its markdown's steps")
    if left_out := [path[-1] for (_, path), ran in session.ran_steps.items() if not ran]:
        first = "the first is " * (len(left_out) > 1)
        return Ending("passed", f'{counted(len(left_out), "step")} not run: {first}"{left_out[0]}"')
    return Ending("passed", "")


def _follow(actions: Sequence[Action], session: Session) -> None:
    given_up = False
    for at, action in enumerate(actions):
        step = action.record
        try:
            if given_up or (session.trouble and step.kind != "cleanup") or _is_bare(actions, at):
                session.record(masked_step(step, session.masker))
            elif step.command:
                session.perform(action)
                session.settle()
            else:
                session.expect(step, action.checks)
        except (StepFailed, StepErred):
            pass
        except KeyboardInterrupt as interrupt:
            given_up = session.abort is not None  # the second Ctrl-C ends the cleanup too
            session.stop(interrupt)


def _is_bare(actions: Sequence[Action], at: int) -> bool:
    """Whether a step only names a markdown step, and nothing is done under that."""
    heading = actions[at].record
    if heading.command:
        return False

    def is_under(action: Action) -> bool:
        path = action.record.step
        if path == heading.step:
            return action.record.described == heading.described
        return path[: len(heading.step)] == heading.step

    below = takewhile(is_under, islice(actions, at, None))
    return not any(action.record.command or action.checks for action in below)
