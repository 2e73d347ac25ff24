"""The unit of work: one case on one driver, recorded as it goes."""

import time
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from typing import TYPE_CHECKING, Any, NamedTuple

from scenario.bench.commands import Driver
from scenario.cases.binding import Binding, bind
from scenario.cases.masking import MASK, Masker
from scenario.cases.model import Parameters, Secret
from scenario.cases.placeholders import Unusable
from scenario.cases.targets import Target
from scenario.cases.values import as_text
from scenario.findings import WrongCall
from scenario.results.record import Result
from scenario.runner.case.execution import execute, prepare
from scenario.runner.case.rendering import Action, digest, listing
from scenario.runner.case.session import Session, StepEnded
from scenario.runner.case.sources import Live, ReplySource
from scenario.runner.model import Outline, Variant

if TYPE_CHECKING:
    from scenario.runner.benches.choice import Bench

Emit = Callable[[StepEnded | Result], None]


class Secrets:
    """Not a tuple, so that no log or traceback prints the values."""

    def __init__(self, environment: Mapping[str, str], values: frozenset[str]) -> None:
        self.environment = environment  # the variables that `{env: NAME}` names
        self.values = values  # all that the run masks


class Job(NamedTuple):
    variant: Variant
    target: Target
    outline: Outline
    below: Parameters  # the layers that a bench's parameters override
    above: Parameters  # and those that override them
    hidden: frozenset[str]  # the names of the secret parameters
    secrets: Secrets
    from_case: frozenset[str]  # the names whose values are the case file's, but for a bench

    def __repr__(self) -> str:
        return f"Job({self.variant.id})"  # a layer may hold a secret

    def bind(self, bench: Parameters) -> Binding:
        return bind(self.below, bench, self.above, self.hidden, self.secrets.environment)


class Unit(NamedTuple):
    planned: Result
    job: Job | None = None  # None when the planned result is final
    position: int = 0

    @property
    def target(self) -> str:
        return self.planned.target

    def __str__(self) -> str:
        return f"{self.planned.capability.id} {self.target}"


class Ready(NamedTuple):
    """A job that is bound, rendered and hashed. With no `actions`, `result` says what is wrong."""

    result: Result
    binding: Binding
    masker: Masker
    actions: Sequence[Action] | None = None


def bench_parameters(table: Mapping[str, Any]) -> Parameters:
    """From the settings' TOML, where scalars have types."""
    return {name: _bench_value(name, value) for name, value in table.items()}


def _bench_value(name: str, value: object) -> str | Secret:
    match value:
        case {"env": str(variable), **others} if not others:
            return Secret(variable)
        case str() | int() | float():
            return as_text(value)
    raise WrongCall(f'the bench\'s parameter {name} must be a value or {{env = "NAME"}}')


def perform(unit: Unit, bench: "Bench", driver: Driver, emit: Emit) -> None:
    assert unit.job is not None
    binding = unit.job.bind(bench_parameters(bench.parameters))
    ready = get_ready(unit.job, unit.planned._replace(bench=bench.name), binding)
    carry_out(unit.job, ready, Live(driver, ready.masker), emit)


def get_ready(job: Job, planned: Result, binding: Binding) -> Ready:
    values = binding.values
    masker = _masker(job.secrets.values | {values[n] for n in binding.secrets if n in values})
    # Of a project's other parameters nothing is kept: some other case may hold them secret.
    used = [k for k in values if job.variant.could_use(k) or k in planned.combination]
    shown = {k: MASK if k in binding.secrets else masker.text(values[k]) for k in used}
    result = planned._replace(
        parameters=shown,
        secrets=tuple(k for k in used if k in binding.secrets or shown[k] != values[k]),
        from_bench=tuple(sorted(binding.from_bench)),
        from_case=tuple(sorted(job.from_case - binding.from_bench)),
    )
    try:
        binding.require(job.variant.needs)
        text = listing(job.variant, binding)
        result = result._replace(procedure=masker.text(text), procedure_hash=digest(text))
        return Ready(result, binding, masker, prepare(job.variant, binding))
    except Unusable as error:
        return Ready(result._replace(reason=masker.text(str(error))), binding, masker)


_masker = lru_cache(maxsize=16)(Masker)


def carry_out(job: Job, ready: Ready, source: ReplySource, emit: Emit) -> None:
    """Emit the result as it begins, each step as it ends, and the result as it ends."""
    result, start = ready.result._replace(started=time.time()), time.perf_counter()
    emit(result)
    if ready.actions is None:
        return
    session = Session(ready.binding, source, ready.masker, emit)
    outcome, reason = execute(job.variant, ready.actions, job.target, job.outline, session)
    if outcome == "passed" and job.variant.drift:
        outcome = "error"
        reason = f"its steps passed, but it has drifted from its markdown: {job.variant.drift}"
    elapsed_ms = round((time.perf_counter() - start) * 1000, 3)
    emit(result._replace(outcome=outcome, reason=reason, elapsed_ms=elapsed_ms))
    if session.abort:
        raise session.abort
