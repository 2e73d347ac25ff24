"""The selected tests as the runner needs them, each with whatever keeps it from running."""

import functools
from collections import defaultdict
from collections.abc import Container, Iterator, Mapping, Sequence
from pathlib import Path

from scenario.core.findings import Finding
from scenario.core.workers import for_each
from scenario.languages import RUNNABLE
from scenario.languages.setups import setups_of
from scenario.results.record import Capability
from scenario.run.model import RunnableTest, position
from scenario.run.plan.reading import define
from scenario.run.plan.reasons import told
from scenario.run.plan.setups import runnable_setup
from scenario.suite.cache import Cache
from scenario.suite.root import Suite
from scenario.suite.selection import catalog_of_picks, picks


def runnable_tests(
    suite: Suite, references: Sequence[str] = (), cache: Cache | None = None, with_c: bool = False
) -> list[RunnableTest]:
    """Read every test that the references name, whatever its status.

    Those that are only in C are left out, unless `with_c` asks for them. Broken markdown is
    then an error too where nothing implements its tests.
    """
    suffixes = {*RUNNABLE, ".c", ".md"} if with_c else RUNNABLE
    chosen = picks(suite, references, cache)
    tests, findings = catalog_of_picks(chosen, cache)
    faults: dict[str | Path, list[Finding]] = defaultdict(list)
    for finding in findings:
        if finding.severity == "error" and finding.rule not in suite.settings.ignore:
            faults[finding.test or finding.path.parent].append(finding)
    runnable = [
        (test, [*faults.get(test.reference, ()), *faults.get(test.directory, ())])
        for test in tests
        if not test.files or any(path.suffix in suffixes for path in test.files)
    ]
    found = for_each(lambda described: define(suite, *described), runnable, len(runnable))
    found = _with_setups(suite.root, found, [test.directory for test, _ in runnable])
    named = {reference for pick in chosen for reference in pick.named}
    found = [one._replace(named=one.capability.reference in named) for one in found]
    known = {key for test in tests for key in (test.reference, test.directory)}
    found += _lost(suite, {key: faults[key] for key in faults if key not in known}, suffixes)
    return _with_unique_ids(found)


def _with_setups(root: Path, tests: list[RunnableTest], folders: list[Path]) -> list[RunnableTest]:
    """Give each test that can run the setups of its folder. A broken one is an error of theirs."""
    read = functools.cache(lambda path: runnable_setup(path, root))
    setups_in = functools.cache(lambda folder: tuple(map(read, setups_of(folder, root))))
    for at, (test, folder) in enumerate(zip(tests, folders, strict=True)):
        if test.variants and (setups := setups_in(folder)):
            errors = filter(None, (test.error, *(setup.error for setup in setups)))
            tests[at] = test._replace(setups=setups, error=next(errors, ""))
    return tests


def _lost(
    suite: Suite, faults: Mapping[str | Path, list[Finding]], suffixes: Container[str]
) -> Iterator[RunnableTest]:
    """Yield an error for markdown too broken to give its tests, lest a run shrink unnoticed."""
    for key, findings in faults.items():
        first = findings[0]
        if any(path.suffix in suffixes for path in first.path.parent.iterdir()):
            source = position(suite.root, first.path, first.line)
            name = key if isinstance(key, str) else source.path
            capability = Capability(name, name, name, source=source)
            yield RunnableTest(capability, error=told(suite.root, findings), readable=False)


def _with_unique_ids(found: list[RunnableTest]) -> list[RunnableTest]:
    by_id = defaultdict(list)
    for test in found:
        by_id[test.capability.id].append(test.capability)
    for at, test in enumerate(found):
        if len(namesakes := by_id[test.capability.id]) > 1:
            places = " and ".join(str(capability.source) for capability in namesakes[:3])
            error = f"{places} have the same id, {test.capability.id}"
            found[at] = test._replace(error=test.error or error)
    return found
