"""Today's capabilities and targets, held against the last attempts in the store."""

import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from scenario.core.findings import WrongCall, suggestion
from scenario.core.git import commit_of
from scenario.evidence.c_tests import CTest
from scenario.evidence.cases import CaseEvidence
from scenario.evidence.iterations import IterationEvidence, ingested_targets
from scenario.evidence.libraries import Libraries
from scenario.results.coverage import Cell, Coverage, CoverageRow, Evidence
from scenario.results.reading import Reader
from scenario.results.record import Capability
from scenario.results.store import open_store, store_path
from scenario.run.model import target_of, target_text
from scenario.run.plan.plan import RunRequest
from scenario.run.plan.targets import winning_targets
from scenario.run.schedule.choice import choose_benches
from scenario.steps.model import Project
from scenario.steps.targets import ANY, Target, parse_tested
from scenario.suite.cache import Cache
from scenario.suite.root import Suite
from scenario.suite.selection import load_tests
from scenario.suite.test import Test


def coverage(suite: Suite, request: RunRequest, db: Path | None = None) -> Coverage:
    """Give the state of each selected test on each target."""
    found = load_tests(suite, request.references, Cache(suite), with_c=True)
    requirements = _requirements(found)
    counted = [one for one in found if one.capability.status != "deprecated"]
    if not counted:
        raise WrongCall("nothing to cover: there is no test that is described and not deprecated")
    given = [parse_tested(text, suite.settings.protocols) for text in request.targets]
    project = suite.project(request.project)
    others = () if project.name else suite.project_names()
    projects = [project, *(suite.project(name) for name in others)]
    asked = list(dict.fromkeys(given or project.targets))
    targets_of = (lambda _: asked) if asked else winning_targets(counted, _named(suite, projects))
    with _reading(suite, db) as reader:
        cases = CaseEvidence(suite, found, reader, {one.name: one for one in projects})
        names, libraries = [one.name for one in projects], Libraries(suite)
        ingested = ingested_targets(reader, names)
        _refuse_unknown_names(given, ingested)
        in_te = asked or [*map(target_of, ingested)] or [Target()]

        def row(test: Test) -> CoverageRow:
            iterations = {}
            if test.c_file and not test.error:
                in_c = CTest(suite, test)
                iterations = {
                    str(target): IterationEvidence(
                        in_c, reader, target_text(target), names, libraries
                    )
                    for target in in_te
                }
            own = {}
            if test.variants or not iterations:
                own = _of_cases(cases, test, targets_of(test), untargeted_too=not asked)
            return _row(_as_counted(test, requirements), own, iterations)

        rows = tuple(map(row, counted))
    return Coverage(
        tuple(sorted({target for row in rows for target in row.cells})),
        rows,
        project.name,
        *commit_of(suite.root),
        time.time(),
        requirements,
    )


def requirement_coverage(suite: Suite, request: RunRequest, db: Path | None = None) -> Coverage:
    """Cover the requirements of the selected tests. Each rests on all the tests that name it."""
    whole = coverage(suite, request._replace(references=()), db)
    if not request.references:
        return whole
    selected = load_tests(suite, request.references, Cache(suite), with_c=True)
    return whole._replace(requirements=_requirements(selected))


def _as_counted(test: Test, requirements: tuple[str, ...]) -> Capability:
    """Give all requirements to a test that is too broken to tell its own, since it may have any."""
    if test.readable or test.capability.requirements:
        return test.capability
    return test.capability._replace(requirements=requirements)


def _refuse_unknown_names(targets: Iterable[Target], ingested: Sequence[str]) -> None:
    for name in (str(target) for target in targets if not target.device_type):
        if name not in ingested:
            raise WrongCall(
                "a target is PROTOCOL/DEVICE or PROTOCOL/DEVICE/OEM, or a name that was given "
                f"to ingest, not {name}{suggestion(name, ingested)}"
            )


def _requirements(tests: Iterable[Test]) -> tuple[str, ...]:
    return tuple({name: None for test in tests for name in test.capability.requirements})


@contextmanager
def _reading(suite: Suite, db: Path | None) -> Iterator[Reader | None]:
    """Give None before the first run, when everything is yet to be covered."""
    if db or store_path(suite.root).exists():
        with open_store(suite.root, db, create=False) as store, store.reading() as reader:
            yield reader
    else:
        yield None


def _named(suite: Suite, projects: Iterable[Project]) -> list[Target]:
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
    evidence = dict(of_cases)
    tried = {target: one for target, one in of_c.items() if any(e.run for e in one.evidence)}
    for target, iterations in (tried if of_cases else of_c).items():
        others = (one for one in of_cases.get(target, ()) if one.state != "no_variant")
        evidence[target] = [*others, *iterations.evidence]
    lists = [one.unreached for one in tried.values() if one.unreached is not None] or [()]
    unreached = tuple(text for text in lists[0] if all(text in other for other in lists[1:]))
    return CoverageRow(capability, {t: Cell.of(e) for t, e in evidence.items()}, unreached)
