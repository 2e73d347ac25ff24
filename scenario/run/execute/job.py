"""The unit of work: one case on one driver, recorded as it goes."""

import time
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from scenario.bench.waiting import milliseconds
from scenario.core.findings import WrongCall
from scenario.results.record import Result
from scenario.run.execute.execution import execute, prepare
from scenario.run.execute.masking import MASK, Masker
from scenario.run.execute.rendering import Action, digest, listing
from scenario.run.execute.session import Session, StepEnded
from scenario.run.execute.sources import ReplySource
from scenario.run.model import Outline, RunnableVariant
from scenario.steps.binding import Binding, bind
from scenario.steps.expect.values import as_text
from scenario.steps.model import Parameters, Secret
from scenario.steps.placeholders import PORT_PARAMETERS, Unusable
from scenario.steps.targets import Target

Emit = Callable[[StepEnded | Result], None]


class Secrets:
    """Not a tuple, so that no log or traceback prints the values."""

    def __init__(self, environment: Mapping[str, str], values: frozenset[str]) -> None:
        self.environment = environment  # the variables that `{env: NAME}` names
        self.values = values  # all that the run masks


class Job(NamedTuple):
    variant: RunnableVariant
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

    def own_port(self, binding: Binding) -> dict[str, str]:
        """The port and the baud rate where the case file gives them: no step need name them."""
        own = (self.from_case & binding.values.keys()) - binding.from_bench - binding.secrets
        names = (name for name in PORT_PARAMETERS if name in own and self.variant.could_use(name))
        return {name: binding.values[name] for name in names}

    def listing(self, binding: Binding) -> str:
        """What the hash covers. Raises Unusable if a parameter is missing."""
        binding.require(self.variant.needs)
        port = "".join(f"{name} = {value!r}\n" for name, value in self.own_port(binding).items())
        return port + listing(self.variant, binding)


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
        text = job.listing(binding)
        result = result._replace(procedure=masker.text(text), procedure_hash=digest(text))
        return Ready(result, binding, masker, prepare(job.variant, binding))
    except Unusable as error:
        return Ready(result.ended("error", masker.text(str(error))), binding, masker)


_masker = lru_cache(maxsize=16)(Masker)


def carry_out(job: Job, ready: Ready, source: ReplySource, emit: Emit) -> None:
    """Emit the result with its procedure as it begins, each step as it ends, and the result."""
    if ready.actions is None:
        emit(ready.result)
        return
    result, start = ready.result._replace(started=time.time()), time.perf_counter()
    emit(result)
    session = Session(ready.binding, source, ready.masker, emit)
    result = result.ended(*execute(job.variant, ready.actions, job.target, job.outline, session))
    if result.outcome == "error" and not session.tried_a_command:
        result = result._replace(started=None)  # no attempt: it says nothing of the product
    emit(result._replace(procedure="", elapsed_ms=milliseconds(start, time.perf_counter())))
    if session.abort:
        raise session.abort
