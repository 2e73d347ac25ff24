"""The last of a case's planning, once its bench and setups are known: hash it and compile it."""

import time
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

from msgspec.structs import replace

from scenario.results.record import Result
from scenario.results.rows import ResultRow
from scenario.run.execute.masking import MASK, Masker
from scenario.run.model import Case, Job
from scenario.run.plan.hashing import digest, listing
from scenario.steps.actions import captured_by, names_of
from scenario.steps.binding import Binding
from scenario.steps.command import CommandState, Context
from scenario.steps.model import Action
from scenario.steps.placeholders import Unknown, Unusable
from scenario.steps.validation import CompiledAction, validate
from scenario.suite.loading import Program
from scenario.suite.root import position_in

_masker_of = lru_cache(maxsize=16)(Masker)


class SetupState(NamedTuple):
    """What a case gets from the setups that came before it."""

    values: Mapping[str, str] = {}  # that they captured
    hidden: frozenset[str] = frozenset()  # the names of those that were taken from a secret
    commands: CommandState = CommandState()  # such as the ports that they left open
    positions: tuple[int, ...] = ()  # of their results
    overridden: tuple[str, ...] = ()  # the values of their own that --param replaced
    bench_values: Mapping[str, str] = {}  # those that the bench gave in place of their own
    scripts: Mapping[str, str] = {}  # the hash of each file of the suite that they ran


class PreparedCase(NamedTuple):
    """A case that is bound, hashed and compiled."""

    job: Job
    position: int
    result: Result  # not masked yet
    binding: Binding
    masker: Masker
    context: Context
    compiled: Mapping[int, CompiledAction]  # by place. The others are compiled when reached
    files: Mapping[str, str]  # a procedure's, from how Python names them to how records do
    bench_names: frozenset[str]  # of the values that the bench's settings give, less the secrets

    @property
    def is_refused(self) -> bool:
        """Whether it cannot run, as for want of a parameter. Its result says why."""
        return self.result.has_ended

    def first_row(self, result: Result) -> ResultRow:
        """Make the first row of its result. That of a case also claims it for its bench."""
        row = ResultRow.of(self.position, result)
        if result.role == "case":
            row.claim = result.bench, time.time()
        return row


def prepare_case(
    case: Case, binding: Binding, state: SetupState, bench: str, learnt: Iterable[str] = ()
) -> PreparedCase:
    """Hash a case and validate all its actions, so that a fault shows before any of them runs.

    `learnt` are the secrets that the cases before it have captured.
    """
    assert case.job is not None
    job, body, values = case.job, case.job.variant.body, binding.values
    own_secrets = (values[name] for name in binding.secrets if name in values)
    masker = _masker_of(job.secrets.values.union(own_secrets, learnt))
    # Of a project's other parameters nothing is kept: some other case may hold them secret.
    used = [n for n in values if job.variant.could_use(n) or n in case.planned.combination]
    result = replace(
        case.planned,
        bench=case.planned.bench or bench,
        setups=state.positions,
        overridden=state.overridden,
        bench_values=state.bench_values,
        scripts=state.scripts,
        parameters={name: MASK if name in binding.secrets else values[name] for name in used},
        secrets=tuple(n for n in used if n in binding.secrets or masker.holds_secret(values[n])),
        from_bench=tuple(sorted(binding.from_bench)),
        from_case=tuple(sorted(job.from_case - binding.from_bench)),
    )
    actions: Sequence[Action] = ()
    files: dict[str, str] = {}
    if isinstance(body, Program):
        files = {str(path): position_in(body.root, path).path for path in body.sources}
    else:
        actions = body
        binding = binding._replace(awaited=frozenset().union(*map(captured_by, actions)))
    compiled: Mapping[int, CompiledAction] = {}
    try:
        text = listing(job, binding)
        result = replace(result, procedure=text, procedure_hash=digest(text))
        if result.role != "teardown":  # which does as much as it can, whatever its setup came to
            trial_context = Context(values, state.commands, masker.holds_secret)
            compiled = _compile_ahead(actions, binding, trial_context)
    except Unusable as error:
        result = result.ended("error", str(error))
    context = Context(values, state.commands, masker.holds_secret)
    bench_names = binding.from_bench.difference(state.values, binding.secrets, result.secrets)
    return PreparedCase(
        job, case.position, result, binding, masker, context, compiled, files, bench_names
    )


def known_values(binding: Binding) -> dict[str, str]:
    """Give the values that are real ones. A dry run has others, for what a setup would capture."""
    return {name: value for name, value in binding.values.items() if not isinstance(value, Unknown)}


def _compile_ahead(
    actions: Sequence[Action], binding: Binding, context: Context
) -> dict[int, CompiledAction]:
    """Compile actions, and give by place those that need no second compiling. Raises Unusable."""
    validation = validate(actions, known_values(binding), context)
    if validation.faults:
        first = validation.faults[0]
        action = actions[first.at]
        raise Unusable(f"{action.source}: step {action.ordinal}: {first.error}")
    return {
        at: compiled
        for at, compiled in enumerate(validation.actions)
        if _is_reusable(actions[at], compiled, binding)
    }


def _is_reusable(action: Action, compiled: CompiledAction, binding: Binding) -> bool:
    """Whether a compiled action depends on nothing but the ports that are open."""
    is_prepared = compiled.call is not None or not compiled.keys.name
    waits_for_a_capture = not action.literal and not binding.awaited.isdisjoint(names_of(action))
    return is_prepared and not waits_for_a_capture and not compiled.uses_state
