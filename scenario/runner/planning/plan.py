"""From what was asked for to units of work: select, resolve, and expand the matrices."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from scenario.cases.binding import combinations, secret_names
from scenario.cases.commands import PORT_PARAMETERS
from scenario.cases.masking import MASK, Masker
from scenario.cases.model import Parameters, Project, Secret
from scenario.cases.placeholders import Unusable
from scenario.cases.targets import Target, Tie, parse_target, resolve
from scenario.findings import WrongCall, suggestion
from scenario.results.record import Result
from scenario.runner.case.job import Job, Secrets, Unit, bench_parameters
from scenario.runner.model import NOT_IMPLEMENTED, Definition, Variant
from scenario.runner.planning.definitions import definitions
from scenario.suite.cache import Cache
from scenario.suite.root import Suite


class NothingToRun(WrongCall):
    pass


class NoTarget(WrongCall):
    pass


class Request(NamedTuple):
    references: Sequence[str] = ()
    suites: Sequence[str] = ()
    targets: Sequence[str] = ()
    project: str = ""
    pinned: Mapping[str, str] = {}  # --param


class Plan(NamedTuple):
    units: list[Unit]
    project: str
    pinned: Mapping[str, str]  # with secrets masked


def read_pins(given: Iterable[str], option: str) -> dict[str, str]:
    pairs = [text.partition("=") for text in given]
    if not all(name and equals for name, equals, _ in pairs):
        raise WrongCall(f"write {option} as NAME=VALUE")
    return {name: value for name, _, value in pairs}


def make_plan(suite: Suite, request: Request, cache: Cache | None = None) -> Plan:
    project = open_project(suite, request.project)
    targets = [parse_target(text, suite.settings.protocols) for text in request.targets]
    everything = definitions(suite, request.references, cache)
    chosen = _selected(everything, request.suites)
    unused = _unused(request.pinned, chosen)  # a case too broken to read may hold them secret
    targets = list(dict.fromkeys(targets or project.targets or _no_target(chosen)))
    planner = Planner(suite, everything, project, request.pinned)
    units = [unit for one in chosen for target in targets for unit in planner.units(one, target)]
    numbered = [unit._replace(position=position) for position, unit in enumerate(units)]
    return Plan(
        numbered, project.name, planner.masked(request.pinned, planner.secret_pins | unused)
    )


def open_project(suite: Suite, name: str) -> Project:
    if not name:
        return Project()
    from scenario.cases.parameters import load_project

    return load_project(suite.root, name, suite.settings.protocols)


def target_text(target: Target) -> str:
    return "" if target == Target() else str(target)


def variant_for(
    definition: Definition, target: Target, planned: Result
) -> tuple[Variant | None, Result]:
    """The variant to run with the result as planned, or else no variant and a final result."""
    if definition.error:
        return None, planned._replace(reason=definition.error)
    try:
        variant = resolve(definition.fitting(target), target)
    except Tie as tie:
        return None, planned._replace(reason=str(tie))
    if variant:
        planned = planned._replace(variant=variant.id, source=variant.source)
    elif definition.variants:
        served = ", ".join(str(other.target) for other in definition.variants[:8])
        reason = f"no variant for {target}; there are variants for {served}"
        return None, planned._replace(outcome="skipped", reason=reason)
    if variant is None or variant.unfinished:
        return None, planned._replace(outcome="skipped", reason=NOT_IMPLEMENTED)
    return variant, planned


class Planner:
    """Makes units that know every secret in sight, since any script may print the environment."""

    def __init__(
        self, suite: Suite, seen: Sequence[Definition], project: Project, pinned: Mapping[str, str]
    ) -> None:
        self._project, self._pinned = project, pinned
        benches = (bench_parameters(bench.parameters) for bench in suite.settings.bench.values())
        self._shared = [project.parameters, *benches]
        layers = [*self._shared, *(layer for one in seen for layer in _own_layers(one))]
        self.secret_pins = secret_names(layers) & pinned.keys()
        self._always_hidden = secret_names(self._shared) | self.secret_pins
        variables = {v.env for layer in layers for v in layer.values() if isinstance(v, Secret)}
        environment = {name: os.environ[name] for name in variables if name in os.environ}
        values = {*environment.values(), *(pinned[name] for name in self.secret_pins)}
        for name in secret_names(layers):
            values.update(v for layer in self._shared if isinstance(v := layer.get(name), str))
        self._secrets = Secrets(environment, frozenset(values))
        self._masker = Masker(values)

    def units(self, definition: Definition, target: Target) -> Iterator[Unit]:
        """Their positions in the plan are still to be given."""
        planned = Result(definition.capability, target_text(target), project=self._project.name)
        variant, planned = variant_for(definition, target, planned)
        if variant is None:
            yield Unit(planned)
            return
        # A value that the variant itself gives is the only one that it works with.
        matrix = {k: v for k, v in definition.matrix.items() if k not in variant.parameters}
        try:
            rows = combinations(matrix, self._pinned)
        except Unusable as error:
            yield Unit(planned._replace(reason=str(error)))
            return
        for row in rows:
            job = self.job(definition, variant, target, row)
            yield Unit(planned._replace(combination=self.masked(row, job.hidden)), job)

    def job(
        self, definition: Definition, variant: Variant, target: Target, row: Mapping[str, str]
    ) -> Job:
        below = {**definition.defaults, **self._project.parameters}
        above = {**row, **variant.parameters, **self._pinned}
        hidden = definition.secrets | self._always_hidden
        defaulted = definition.defaults.keys() - self._project.parameters.keys() - row.keys()
        own = frozenset((defaulted | variant.parameters.keys()) - self._pinned.keys())
        return Job(variant, target, definition.outline, below, above, hidden, self._secrets, own)

    def masked(self, values: Mapping[str, str], hidden: frozenset[str]) -> dict[str, str]:
        return {k: MASK if k in hidden else self._masker.text(v) for k, v in values.items()}


def _own_layers(definition: Definition) -> list[Parameters]:
    return [definition.defaults, *(variant.parameters for variant in definition.variants)]


def _selected(everything: list[Definition], suites: Sequence[str]) -> list[Definition]:
    """A test too broken to tell its suites may well be in them, so it is selected."""
    known = {name.lower(): name for one in everything for name in one.capability.suites}
    for name in suites:
        if name.lower() not in known and all(one.readable for one in everything):
            hint = suggestion(name, known.values())
            raise WrongCall(f"no selected capability is in a suite named {name}{hint}")
    wanted = {name.lower() for name in suites}

    def belongs(one: Definition) -> bool:
        return not wanted.isdisjoint(map(str.lower, one.capability.suites)) or not one.readable

    members = list(filter(belongs, everything)) if wanted else everything
    if active := [one for one in members if one.capability.status == "active"]:
        return active
    if members:
        first = members[0].capability
        raise NothingToRun(
            f"nothing to run: only active ones run, and {first.id} is {first.status}"
        )
    raise NothingToRun(
        "nothing to run: no case file or Python procedure is selected (TE runs C tests)"
    )


def _no_target(chosen: Iterable[Definition]) -> list[Target]:
    for one in chosen:
        for variant in one.variants:
            if variant.target != Target() and not one.error:
                raise NoTarget(
                    f"{one.capability.id} has a variant for {variant.target}, so the run needs "
                    "--target PROTOCOL/DEVICE, or a --project that lists targets"
                )
    return [Target()]


def _unused(pinned: Iterable[str], chosen: Sequence[Definition]) -> frozenset[str]:
    """The pinned names that no sound case uses. That is a wrong call unless a broken one may."""
    declared = {
        name for one in chosen for layer in (one.matrix, *_own_layers(one)) for name in layer
    }
    variants = [variant for one in chosen for variant in one.variants]
    unused = [n for n in pinned if n not in declared and not any(r.could_use(n) for r in variants)]
    if unused and not any(one.error for one in chosen):
        known = declared.union(PORT_PARAMETERS, *(variant.needs for variant in variants))
        hint = suggestion(unused[0], known - {unused[0]})
        raise WrongCall(f"no selected case uses a parameter {unused[0]}{hint}")
    return frozenset(unused)
