"""Today's capabilities and targets, held against the last attempts in the store."""

import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from functools import cache
from pathlib import Path

from msgspec.structs import replace

from scenario.core.findings import WrongCall, suggestion
from scenario.core.git import commit_of
from scenario.evidence.c_file import CImplementation
from scenario.evidence.cases import CaseEvidence
from scenario.evidence.demands import Demands
from scenario.evidence.iterations import IterationEvidence, ingested_targets
from scenario.evidence.log_steps import Libraries
from scenario.reports.coverage import ResultReader
from scenario.results.coverage import Cell, Coverage, CoverageRow, Evidence
from scenario.results.reading import Reader
from scenario.results.record import Capability
from scenario.results.store import open_store, store_path
from scenario.run.benches import choose_benches
from scenario.run.model import target_of, target_text
from scenario.run.plan.plan import RunRequest, applying_targets, winning_targets
from scenario.steps.model import Project
from scenario.steps.targets import ANY, Target, parse_tested
from scenario.suite.cache import Cache
from scenario.suite.root import Suite
from scenario.suite.selection import load_tests
from scenario.suite.te_plans import TesterPlans
from scenario.suite.test import Test


def coverage(
    suite: Suite, request: RunRequest, db: Path | None = None, all_iterations: bool = False
) -> Coverage:
    """Give the state of each selected test on each target.

    With `all_iterations`, a C test needs every iteration of its package.xml to have passed.
    """
    tests = load_tests(suite, request.references, Cache(suite), with_c=True)
    requirements = _requirements(tests)
    counted = [test for test in tests if test.capability.status != "deprecated"]
    if not counted:
        raise WrongCall("nothing to cover: there is no test that is described and not deprecated")
    given = [parse_tested(text, suite.settings.protocols) for text in request.targets]
    project = suite.project(request.project)
    projects = {project.name: project}
    if not project.name:
        projects.update((name, suite.project(name)) for name in suite.project_names())
    named = [] if given or project.targets else _named_targets(suite, projects.values())
    with _reading(suite, db) as reader:
        ingested = ingested_targets(reader, list(projects))
        if not any(test.variants or test.targets for test in counted):
            _refuse_unknown_names(given, ingested)
        asked = list(dict.fromkeys(map(Target.as_device, given) if given else project.targets))
        own_targets = applying_targets(asked) if asked else winning_targets(counted, named)
        te_targets = [one if str(one) in ingested else one.as_device() for one in given]
        te_targets = te_targets or asked or [target_of(name) for name in ingested] or [Target()]
        cases, libraries = CaseEvidence(suite, tests, reader, projects), Libraries(suite)
        plans, rows = TesterPlans(suite), []
        for test in counted:
            of_c, of_cases = {}, {}
            if test.c_file and not test.error:
                file = CImplementation(test)
                demands = Demands(test.markdown_matrix, plans.of(test), all_iterations)
                for target in _te_targets_of(test, te_targets, are_asked=bool(asked)):
                    of_c[str(target)] = IterationEvidence(
                        file, demands, reader, target_text(target), list(projects), libraries
                    )
            if test.variants or not (test.c_file and not test.error):
                of_cases = _of_cases(cases, test, own_targets(test), untargeted_too=not asked)
            if of_cases or of_c:  # or else it applies to none of the targets
                rows.append(_row(_as_counted(test, requirements), of_cases, of_c))
    if not rows:
        raise WrongCall("nothing to cover: no test has one of these targets among its Targets")
    targets = tuple(sorted({target for row in rows for target in row.cells}))
    commit, dirty = commit_of(suite.root)
    return Coverage(targets, tuple(rows), project.name, commit, dirty, time.time(), requirements)


def requirement_coverage(
    suite: Suite, request: RunRequest, db: Path | None = None, all_iterations: bool = False
) -> Coverage:
    """Cover the requirements of the selected tests. Each rests on all the tests that name it."""
    whole = coverage(suite, request._replace(references=()), db, all_iterations)
    if not request.references:
        return whole
    selected = load_tests(suite, request.references, Cache(suite), with_c=True)
    return whole._replace(requirements=_requirements(selected))


@contextmanager
def result_reader(root: Path, db: Path | None) -> Iterator[ResultReader]:
    """Give a way to read the results that coverage rests on. The first call opens the store."""
    with ExitStack() as stack:

        @cache
        def reader() -> Reader:
            store = stack.enter_context(open_store(root, db, create=False))
            return stack.enter_context(store.reading())

        yield lambda run, position: (reader().run(run), reader().result(run, position))


def _as_counted(test: Test, requirements: tuple[str, ...]) -> Capability:
    """Give all requirements to a test that is too broken to tell its own, since it may have any."""
    if test.readable or test.capability.requirements:
        return test.capability
    return replace(test.capability, requirements=requirements)


def _te_targets_of(test: Test, targets: Sequence[Target], are_asked: bool) -> list[Target]:
    """Choose a C test's columns. Unless some are asked for, each of its `Targets` has one."""
    own = list(filter(test.applies_to, targets))
    if test.targets and not are_asked:
        tested = [target for target in own if target != Target()]
        own = tested + [one for one in test.targets if not any(map(one.includes, tested))]
    return own


def _refuse_unknown_names(targets: Iterable[Target], ingested: Sequence[str]) -> None:
    for target in targets:
        name = str(target)
        if not target.device_type and name not in ingested:
            raise WrongCall(
                "a target is PROTOCOL/DEVICE or PROTOCOL/DEVICE/OEM, or a name that was given "
                f"to ingest, not {name}{suggestion(name, ingested)}"
            )


def _requirements(tests: Iterable[Test]) -> tuple[str, ...]:
    return tuple({name: None for test in tests for name in test.capability.requirements})


@contextmanager
def _reading(suite: Suite, db: Path | None) -> Iterator[Reader | None]:
    """Open the store for reading, or give None if there has been no run yet."""
    if db or store_path(suite.root).exists():
        with open_store(suite.root, db, create=False) as store, store.reading() as reader:
            yield reader
    else:
        yield None


def _named_targets(suite: Suite, projects: Iterable[Project]) -> list[Target]:
    """List the targets that the projects and the benches name."""
    benches = choose_benches(suite.settings, ["all"])
    lists = (*(one.targets for one in projects), *(one.targets for one in benches))
    return [target for targets in lists for target in targets]


def _of_cases(
    cases: CaseEvidence, test: Test, targets: Sequence[Target], untargeted_too: bool
) -> dict[str, list[Evidence]]:
    """Gather the evidence by target. A run with no target gets a cell of its own."""
    evidence = {str(target): [*cases.of(test, target)] for target in targets}
    if untargeted_too and ANY not in evidence:
        untargeted = [*cases.of(test, Target())]
        if any(one.run for one in untargeted):
            evidence[ANY] = untargeted
    return evidence


def _row(
    capability: Capability,
    of_cases: Mapping[str, list[Evidence]],
    of_c: Mapping[str, IterationEvidence],
) -> CoverageRow:
    """Make a test's row. Beside another language, its C counts only where TE has run it."""
    cells = {target: Cell.of(own) for target, own in of_cases.items()}
    tried = {target: one for target, one in of_c.items() if any(e.run for e in one.evidence)}
    for target, of_te in (tried if of_cases else of_c).items():
        others = (one for one in of_cases.get(target, ()) if one.state != "no_variant")
        cells[target] = Cell.of([*others, *of_te.evidence], of_te.iterations)
    return CoverageRow(capability, cells, _unreached_on_all(tried.values()))


def _unreached_on_all(targets: Iterable[IterationEvidence]) -> tuple[str, ...]:
    """Give the steps that no iteration reached on any target where today's C has run."""
    lists = [one.unreached for one in targets if one.unreached is not None]
    if not lists:
        return ()
    first, *others = lists
    return tuple(text for text in first if all(text in other for other in others))
