"""Reading the selected tests. Nothing that a run executes comes from the cache."""

from collections.abc import Sequence

from scenario.core.findings import Finding
from scenario.core.workers import for_each
from scenario.run.model import RunnableTest
from scenario.run.plan.reading import define
from scenario.suite.cache import Cache
from scenario.suite.catalog import Test
from scenario.suite.root import Suite

Described = tuple[Test, list[Finding]]  # with the faults of its markdown


def define_all(suite: Suite, tests: Sequence[Described], cache: Cache | None) -> list[RunnableTest]:
    return for_each(lambda described: define(suite, *described), tests, len(tests))
