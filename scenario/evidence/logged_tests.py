"""Telling which test of the suite an iteration in TE's log belongs to."""

import os
import re
from functools import cache
from pathlib import Path
from typing import NamedTuple

from scenario.core.files import exists
from scenario.evidence.c_file import CImplementation
from scenario.suite.cache import Cache
from scenario.suite.root import Suite
from scenario.suite.selection import select
from scenario.suite.te_plans import TesterPlans
from scenario.suite.test import Test
from scenario.te.combinations import Combinations, iteration_of
from scenario.te.factors import PlannedTest
from scenario.te.iteration import Iteration


class LoggedTest(NamedTuple):
    file: CImplementation
    is_handler: bool  # it ran as a keep-alive or for an exception, and not as a test


class TestFinder:
    """Finds a test by its path from the top of TE's suite, which need not be our root."""

    def __init__(self, suite: Suite) -> None:
        self._suite, self._plans = suite, TesterPlans(suite)
        tests = [test for test in select(suite, (), Cache(suite)).tests if test.spec]
        self._described = {test.directory / test.name: test for test in tests}
        self._tops = self._plans.tops({test.directory for test in tests})
        self._candidates, self._iterations_of = cache(self._search), cache(self._planned)
        self._nameless = cache(lambda path: CImplementation(Test(suite, path, suite.root)))

    def find(self, iteration: Iteration) -> LoggedTest:
        """Find an iteration's test. If it may be one of several, it is that of none."""
        files, is_handler = self._candidates(iteration.suite, iteration.path, iteration.entity)
        if len(files) > 1:  # their runs have one name
            logged = iteration_of(iteration.parameters)
            files = [file for file in files if self._iterations_of(file).count(logged)]
        file = files[0] if len(files) == 1 else self._nameless(iteration.path)
        return LoggedTest(file, is_handler)

    def _search(
        self, suite_name: str, path: str, entity: str
    ) -> tuple[list[CImplementation], bool]:
        """Find what package.xml runs under a name, or else the test of that path or entity."""
        tops = [top for top in self._tops if top.name == suite_name] or self._tops
        plans = [self._plans.of_top(top) for top in tops]
        scripts = [script for plan in plans for script in plan.scripts.get(path, ())]
        handlers = [plan.handlers[path] for plan in plans if path in plan.handlers]
        tests = map(self._test_at, dict.fromkeys(scripts or handlers))
        planned = [CImplementation(test) for test in tests if test]
        tests_named = (self._test_named(suite_name, name) for name in (path, entity) if name)
        named = [CImplementation(test) for test in tests_named if test]
        is_handler = bool(handlers and not scripts)
        # The log may be older than package.xml, and a TE_TEST_NAME may have been copied.
        by_entity = _calling_themselves(entity, planned) or _calling_themselves(entity, named)[:1]
        return by_entity or planned or named[:1], is_handler

    def _planned(self, file: CImplementation) -> Combinations:
        planned = self._plans.of(file.test) or PlannedTest(())
        return Combinations(planned)

    def _test_named(self, suite_name: str, name: str) -> Test | None:
        root = self._suite.root
        namesakes = [top for top in self._tops if top.name == suite_name]
        for tops in (namesakes, [root], [root / suite_name], self._tops):
            tests = (self._test_at(Path(os.path.normpath(top / name))) for top in tops)
            found = [test for test in tests if test]
            if len(found) == 1:
                return found[0]
        return None

    def _test_at(self, stem: Path) -> Test | None:
        if stem in self._described:
            return self._described[stem]
        root, file = self._suite.root, Path(f"{stem}.c")
        if stem.is_relative_to(root) and exists(file):
            return Test(self._suite, stem.relative_to(root).as_posix(), file.parent, files=(file,))
        return None


def _calling_themselves(entity: str, files: list[CImplementation]) -> list[CImplementation]:
    definition = re.compile(rf'\bTE_TEST_NAME[\s\\]+"{re.escape(entity)}"')
    return [file for file in files if definition.search(file.code)]
