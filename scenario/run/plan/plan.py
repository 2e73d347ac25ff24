"""From what was asked for to the cases of a run."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from scenario.core.findings import WrongCall, suggestion
from scenario.results.record import Result
from scenario.run.model import Case, target_text
from scenario.run.plan.planner import Planner
from scenario.run.plan.targets import winning_targets
from scenario.steps.placeholders import PORT_PARAMETERS
from scenario.steps.targets import Target, parse_target
from scenario.suite.cache import Cache
from scenario.suite.root import Suite
from scenario.suite.selection import load_tests
from scenario.suite.test import Test


class NothingToRun(WrongCall):
    """No case is selected."""


class RunRequest(NamedTuple):
    """What a run is asked to do."""

    references: Sequence[str] = ()
    suites: Sequence[str] = ()
    targets: Sequence[str] = ()
    project: str = ""
    pinned: Mapping[str, str] = {}  # --param
    every_variant: bool = False  # with no target, run each variant on one that it serves
    requirements: Sequence[str] = ()
    inherited: Mapping[str, str] = {}  # an earlier run's --param, which no case need use now
    labels: Mapping[str, str] = {}
    repeat: int = 1
    max_failures: int | None = None


class Plan(NamedTuple):
    """The cases of a run, each at its position, and the facts of the run."""

    cases: list[Case]
    project: str
    pinned: Mapping[str, str]  # with secrets masked
    labels: Mapping[str, str] = {}  # likewise
    max_failures: int | None = None  # after so many cases have gone wrong, no more begin

    def with_cases(self, cases: Iterable[Case]) -> "Plan":
        return self._replace(cases=[case._replace(position=at) for at, case in enumerate(cases)])


def read_pins(given: Iterable[str], option: str) -> dict[str, str]:
    """Read the NAME=VALUE pairs of an option."""
    pairs = [text.partition("=") for text in given]
    if not all(name and equals for name, equals, _ in pairs):
        raise WrongCall(f"write {option} as NAME=VALUE")
    return {name: value for name, _, value in pairs}


def make_plan(suite: Suite, request: RunRequest, cache: Cache | None = None) -> Plan:
    """Select tests, and resolve each to its cases. Raises WrongCall."""
    project = suite.project(request.project)
    targets = [parse_target(text, suite.settings.protocols) for text in request.targets]
    everything = load_tests(suite, request.references, cache)
    chosen = _selected(everything, request)
    unused = _unused(request.pinned, chosen)  # a case too broken to read may hold them secret
    targets = list(dict.fromkeys(targets or project.targets))
    if not (targets or request.every_variant):
        targets = _no_target(chosen)
    targets_of = (lambda _: targets) if targets else winning_targets(chosen)
    pinned = {**request.inherited, **request.pinned}
    planner = Planner(suite, everything, project, pinned)
    cases = [
        case
        for one in chosen
        for target in targets_of(one)
        for case in _inactive(one, target, project.name) or planner.cases(one, target)
    ]
    shown = planner.masked(pinned, planner.secret_pins | unused)
    plan = Plan([], project.name, shown, planner.masked(request.labels), request.max_failures)
    return plan.with_cases(again for case in cases for again in _repeated(case, request.repeat))


def _repeated(case: Case, times: int) -> list[Case]:
    if times == 1 or case.job is None:
        return [case]
    numbers = range(1, times + 1)
    return [case._replace(planned=case.planned._replace(repetition=n)) for n in numbers]


def _inactive(one: Test, target: Target, project: str) -> list[Case]:
    """Skip a test that is not active. It was asked for by name, so it must not vanish."""
    if (status := one.capability.status) == "active":
        return []
    planned = Result(one.capability, target_text(target), project=project)
    return [Case(planned.ended("skipped", f"its status is {status}; only active ones run"))]


def _having(tests: list[Test], field: str, names: Sequence[str], phrase: str) -> list[Test]:
    """Keeps the tests with any of these names in a field of their capability; with no names, all.

    A test too broken to tell its own may well have them, so it is kept.
    """

    def own(one: Test) -> set[str]:
        return set(getattr(one.capability, field))

    def untold(one: Test) -> bool:
        return not (one.readable or own(one))

    known = {name.lower(): name for one in tests for name in own(one)}
    for name in names:
        if name.lower() not in known and not any(map(untold, tests)):
            hint = suggestion(name, known.values())
            raise WrongCall(f"no selected capability {phrase} {name}{hint}")
    wanted = {name.lower() for name in names}

    def belongs(one: Test) -> bool:
        return not wanted.isdisjoint(map(str.lower, own(one))) or untold(one)

    return list(filter(belongs, tests)) if wanted else tests


def _selected(everything: list[Test], request: RunRequest) -> list[Test]:
    members = _having(everything, "suites", request.suites, "is in a suite named")
    members = _having(members, "requirements", request.requirements, "that can run verifies")
    if active := [one for one in members if one.capability.status == "active" or one.named]:
        return active
    if members:
        first = members[0].capability
        raise NothingToRun(
            f"nothing to run: only active ones run, and {first.id} is {first.status}"
        )
    raise NothingToRun(
        "nothing to run: no case file or Python procedure is selected (TE runs C tests)"
    )


def _no_target(chosen: Iterable[Test]) -> list[Target]:
    for one in chosen:
        for variant in one.variants:
            if variant.target != Target() and not one.error and one.capability.status == "active":
                raise WrongCall(
                    f"{one.capability.id} has a variant for {variant.target}, so the run needs "
                    "--target PROTOCOL/DEVICE, or a --project that lists targets"
                )
    return [Target()]


def _unused(pinned: Iterable[str], chosen: Sequence[Test]) -> frozenset[str]:
    """Find the pinned names that no case uses: a wrong call, unless a broken case may."""
    declared = {name for one in chosen for layer in (one.matrix, *one.layers) for name in layer}
    variants = [variant for one in chosen for variant in one.variants]
    setups = {id(setup): setup for one in chosen for setup in one.setups}.values()
    variants += filter(None, (part for one in setups for part in (one.setup, one.teardown)))
    unused = [n for n in pinned if n not in declared and not any(r.could_use(n) for r in variants)]
    if unused and not any(one.error for one in chosen):
        known = declared.union(PORT_PARAMETERS, *(variant.needs for variant in variants))
        hint = suggestion(unused[0], known - {unused[0]})
        raise WrongCall(f"no selected case uses a parameter {unused[0]}{hint}")
    return frozenset(unused)
