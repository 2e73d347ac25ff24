"""Today's capabilities and targets, held against the last attempts in the store."""

import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from scenario.core.findings import WrongCall
from scenario.evidence.cases import CaseEvidence
from scenario.languages.yaml.sniff import project_files
from scenario.results.commit import commit_of
from scenario.results.coverage import Cell, Coverage, CoverageRow
from scenario.results.reading import Reader
from scenario.results.store import open_store, store_path
from scenario.run.model import RunnableTest
from scenario.run.plan.plan import Request
from scenario.run.plan.planner import open_project
from scenario.run.plan.targets import winning_targets
from scenario.run.plan.tests import runnable_tests
from scenario.run.schedule.choice import choose_benches
from scenario.steps.model import Project
from scenario.steps.targets import ANY, Target, parse_target
from scenario.suite.cache import Cache
from scenario.suite.root import Suite


def coverage(suite: Suite, request: Request, db: Path | None = None) -> Coverage:
    found = runnable_tests(suite, request.references, Cache(suite))
    counted = [one for one in found if one.capability.status != "deprecated"]
    if not counted:
        raise WrongCall("nothing to cover: no case file, Python procedure or pending test is there")
    given = [parse_target(text, suite.settings.protocols) for text in request.targets]
    project = open_project(suite, request.project)
    others = () if project.name else project_files(suite.root)
    projects = [project, *(open_project(suite, name) for name in others)]
    asked = list(dict.fromkeys(given or project.targets))
    targets_of = (lambda _: asked) if asked else winning_targets(counted, _named(suite, projects))
    with _reading(suite, db) as reader:
        cases = CaseEvidence(suite, found, reader, {one.name: one for one in projects})
        rows = tuple(_row(cases, one, targets_of(one), untargeted_too=not asked) for one in counted)
    return Coverage(
        tuple(sorted({target for row in rows for target in row.cells})),
        rows,
        project.name,
        *commit_of(suite.root),
        time.time(),
        tuple({name: None for one in found for name in one.capability.requirements}),
    )


@contextmanager
def _reading(suite: Suite, db: Path | None) -> Iterator[Reader | None]:
    """Gives None before the first run, when everything is yet to be covered."""
    if db or store_path(suite.root).exists():
        with open_store(suite.root, db, create=False) as store, store.reading() as reader:
            yield reader
    else:
        yield None


def _named(suite: Suite, projects: Iterable[Project]) -> list[Target]:
    benches = choose_benches(suite.settings, ["all"])
    lists = (*(one.targets for one in projects), *(one.targets for one in benches))
    return [target for targets in lists for target in targets]


def _row(
    cases: CaseEvidence, test: RunnableTest, targets: Sequence[Target], untargeted_too: bool
) -> CoverageRow:
    """A run with no target says nothing of any one target, so it gets a cell of its own."""
    cells = {str(target): Cell.of(cases.of(test, target)) for target in targets}
    if untargeted_too and ANY not in cells and (cell := Cell.of(cases.of(test, Target()))).run:
        cells[ANY] = cell
    return CoverageRow(test.capability, cells)
