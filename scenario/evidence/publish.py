"""Publishing a suite as a static site."""

import time
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from scenario.checking.check import listing, nothing_described
from scenario.core.findings import Refusal
from scenario.core.git import commit_of
from scenario.evidence.coverage import coverage
from scenario.evidence.proofs import proofs
from scenario.evidence.site_folder import write_site
from scenario.languages import language_of
from scenario.reports.site.files import files_of
from scenario.reports.site.model import Site, SiteTest
from scenario.results.store import store_path
from scenario.run.model import Program, RunnableTest
from scenario.run.plan.plan import RunRequest
from scenario.run.plan.reading import define
from scenario.spec.model import Parameter, Row, Spec, StepPath, Value, nest
from scenario.suite.cache import Cache
from scenario.suite.catalog import Test
from scenario.suite.implementations import source_of
from scenario.suite.root import Suite
from scenario.suite.selection import select


class Published(NamedTuple):
    tests: int
    with_results: bool


def publish(
    suite: Suite, folder: Path, title: str, results: RunRequest | None, db: Path | None = None
) -> Published:
    """Write the site into a folder. `results` chooses those to show, if the suite has any.

    A file that describes tests is refused if it has an error, since the site could lack some.
    """
    listed = listing(suite)
    if not listed.ok:
        raise Refusal(*(finding for finding in listed.findings if finding.severity == "error"))
    stubs = {test.reference for test in listed.tests if test.stub}
    tests = [
        _site_test(suite, test, test.reference in stubs)
        for test in select(suite, (), Cache(suite)).tests
    ]
    if not tests:
        raise nothing_described(suite, "publish", listed.findings)
    counted = any(test.capability.status != "deprecated" for test in tests)
    has_store = db is not None or store_path(suite.root).exists()
    covered = coverage(suite, results, db) if results and counted and has_store else None
    site = Site(suite.root, title, tests, covered, *commit_of(suite.root), time.time())
    with proofs(suite.root, db) as read:
        write_site(folder, files_of(site, read))
    return Published(len(tests), covered is not None)


def _site_test(suite: Suite, test: Test, stub: bool) -> SiteTest:
    runnable = define(suite, test, [])
    if not (test.spec or runnable.readable):
        source = source_of(suite, test.files[0])
        raise Refusal(*language_of(source.path.suffix).read(source, None).findings)
    spec = test.spec or _spec_of_case_file(test, runnable)
    return SiteTest(runnable.capability, spec, [path.name for path in test.files], stub)


def _spec_of_case_file(test: Test, runnable: RunnableTest) -> Spec:
    """The parameters and the named steps of a case file that no markdown describes."""
    parameters = tuple(
        Parameter(name, values=tuple(map(Value, runnable.matrix.get(name, ()))))
        for name in {**runnable.defaults, **runnable.matrix}
    )
    bodies = (variant.body for variant in runnable.variants)
    named = (action.step for body in bodies if not isinstance(body, Program) for action in body)
    steps = nest(Row(path[-1], len(path), 0) for path in _outline(named))
    return Spec(
        test.name, runnable.capability.title, test.files[0], parameters=parameters, steps=steps
    )


def _outline(paths: Iterable[StepPath]) -> list[StepPath]:
    """Each step once, after those above it, in the order in which they first come."""
    ranks: dict[StepPath, tuple[int, ...]] = {(): ()}
    for path in paths:
        for depth in range(1, len(path) + 1):
            ranks.setdefault(path[:depth], (*ranks[path[: depth - 1]], len(ranks)))
    return sorted(ranks, key=ranks.__getitem__)[1:]
