"""From what was asked for to the cases of a run."""

import ast
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from scenario.core.files import read_bytes
from scenario.core.findings import Refusal, WrongCall, suggestion
from scenario.languages.file_kinds import may_declare_secrets, project_files
from scenario.results.record import Result
from scenario.run.execute.masking import Masker
from scenario.run.model import Case, target_text
from scenario.run.plan.planner import Planner, declarations_of
from scenario.steps.placeholders import PORT_PARAMETERS
from scenario.steps.targets import ANY, Target, Tie, parse_target, resolve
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
    rejudges: int | None = None  # the stored run whose replies it is to be given

    @property
    def to_carry_out(self) -> list[Case]:
        """The cases for the workers. The results of the others are final as they are planned.

        `rejudge` has a stored setup judged again by way of a case that has setups and no job.
        """
        return [case for case in self.cases if case.job or case.setups]

    @property
    def masker(self) -> Masker:
        """A masker for all the secrets that the cases may come to know."""
        secrets: set[str] = set()
        for case in self.to_carry_out:
            for job in filter(None, (case.job, *(setup.opening.job for setup in case.setups))):
                given = (layer.get(name) for layer in (job.below, job.above) for name in job.hidden)
                secrets.update(job.secrets.values, (one for one in given if isinstance(one, str)))
        return Masker(secrets)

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
    _refuse_unreadable_secrets(suite)
    targets = [parse_target(text, suite.settings.protocols) for text in request.targets]
    everything = load_tests(suite, request.references, cache, compiler=_as_bytecode)
    chosen = _selected(everything, request)
    unused = _unused(request.pinned, chosen)  # a case too broken to read may hold them secret
    targets = list(dict.fromkeys(targets or project.targets))
    if not (targets or request.every_variant):
        targets = _no_target(chosen)
    targets_of = applying_targets(targets) if targets else winning_targets(chosen)
    pinned = {**request.inherited, **request.pinned}
    planner = Planner(declarations_of(suite, everything), project, pinned)
    cases: list[Case] = []
    for test in chosen:
        own_targets = targets_of(test)
        if test.named and not own_targets:
            cases.append(_not_applying(test, targets[0], project.name))
        for target in own_targets:
            if test.capability.status == "active":
                cases += planner.cases(test, target)
            else:
                cases.append(_inactive(test, target, project.name))
    if not cases:
        names = ", ".join(map(str, targets))
        raise NothingToRun(f"nothing to run: no selected test has {names} among its Targets")
    shown = planner.masked(pinned, unused)
    plan = Plan([], project.name, shown, planner.masked(request.labels), request.max_failures)
    return plan.with_cases(again for case in cases for again in _repeated(case, request.repeat))


def _refuse_unreadable_secrets(suite: Suite) -> None:
    """Raise the faults of any project that may declare a secret, which would then not be masked."""
    for name, path in project_files(suite.root).items():
        if may_declare_secrets(read_bytes(path)):
            try:
                suite.project(name)
            except Refusal as refusal:
                why = "; no run starts while a project that may declare secrets cannot be read"
                *others, last = refusal.findings
                raise Refusal(*others, last._replace(message=last.message + why)) from None


def _as_bytecode(tree: ast.Module, path: Path) -> bytes:
    from scenario.run.python.compiling import as_bytecode  # a run of case files does without

    return as_bytecode(tree, path)


def _repeated(case: Case, times: int) -> list[Case]:
    if times == 1 or case.job is None:
        return [case]
    numbers = range(1, times + 1)
    return [case._replace(planned=replace(case.planned, repetition=n)) for n in numbers]


def _inactive(test: Test, target: Target, project: str) -> Case:
    """Skip a test that is not active. It was asked for by name, so it must not vanish."""
    planned = Result(test.capability, target_text(target), project=project)
    reason = f"its status is {test.capability.status}; only active ones run"
    return Case(planned.ended("skipped", reason))


def _not_applying(test: Test, target: Target, project: str) -> Case:
    """Skip a test that was asked for by name, and applies to none of the run's targets."""
    planned = Result(test.capability, target_text(target), project=project)
    reason = f"it applies only to {', '.join(map(str, test.targets))}"
    return Case(planned.ended("skipped", reason))


def _having(tests: list[Test], field: str, names: Sequence[str], phrase: str) -> list[Test]:
    """Keep the tests with any of these names in a field of their capability; with no names, all.

    A test too broken to tell its own may well have them, so it is kept.
    """

    def own(one: Test) -> set[str]:
        return set(getattr(one.capability, field))

    def is_unknown(one: Test) -> bool:
        return not (one.readable or own(one))

    known = {name.lower(): name for one in tests for name in own(one)}
    for name in names:
        if name.lower() not in known and not any(map(is_unknown, tests)):
            hint = suggestion(name, known.values())
            raise WrongCall(f"no selected capability {phrase} {name}{hint}")
    wanted = {name.lower() for name in names}

    def belongs(one: Test) -> bool:
        return not wanted.isdisjoint(map(str.lower, own(one))) or is_unknown(one)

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


def applying_targets(targets: Sequence[Target]) -> Callable[[Test], list[Target]]:
    """Choose for each test those of some targets that it applies to."""
    return lambda test: list(filter(test.applies_to, targets))


def winning_targets(
    found: Iterable[Test], others: Iterable[Target] = ()
) -> Callable[[Test], list[Target]]:
    """Choose targets where nobody has named any, so that each variant runs on at least one.

    All tests share the others and those that variants name, where `CCC/*` yields to `CCC/apple`.
    A variant that wins none of these adds its own, for its test alone. So does each of a test's
    `Targets` that includes none of them.
    """
    named = {*(variant.target for one in found for variant in one.variants), *others} - {Target()}
    general = {wider for target in named for wider in target.fitted_by() - {target}}
    shared = sorted(
        t for t in named if ANY not in (t.protocol, t.device_type) or t not in general
    ) or [Target()]

    def of(test: Test) -> list[Target]:
        own = shared
        if test.targets:
            own = [target for target in shared if target != Target() and test.applies_to(target)]
            own += [one for one in dict.fromkeys(test.targets) if not any(map(one.fits, own))]
        losers = {variant.target for variant in test.variants if test.applies_to(variant.target)}
        for target in own:
            with suppress(Tie):
                if winner := resolve(test.fitting(target), target):
                    losers.discard(winner.target)
        return [*own, *sorted(losers.difference(own))]

    return of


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
