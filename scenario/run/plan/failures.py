"""Planning `run --failed`: the cases that went wrong and have not run since."""

from collections.abc import Iterable
from typing import NamedTuple

from scenario.core.findings import WrongCall
from scenario.results.history import open_failures
from scenario.results.record import CANNOT_RUN_AGAIN, Result, Run
from scenario.results.store import Store
from scenario.run.execute.masking import MASK
from scenario.run.model import Case
from scenario.run.plan.plan import NothingToRun, Plan, RunRequest, make_plan
from scenario.suite.cache import Cache
from scenario.suite.root import Suite

_GONE = "it is no longer in the suite, or no longer active"


class Failures(NamedTuple):
    """The failures that one call can run again: those of one project and `--param` values."""

    run: Run  # the latest in which one of them went wrong
    results: list[Result]
    benches: list[str]  # on which they, or their setups, went wrong
    others: int  # how many more there are, with another project or other values


class _CaseKey(NamedTuple):
    """What makes cases of two runs the same."""

    reference: str
    target: str
    combination: frozenset[tuple[str, str]] = frozenset()

    @classmethod
    def of(cls, result: Result, pinned: Iterable[str]) -> "_CaseKey":
        free = {name: value for name, value in result.combination.items() if name not in pinned}
        return cls(result.capability.reference, result.target, frozenset(free.items()))

    @property
    def test(self) -> "_CaseKey":
        """The key of a test that could not be read, and so had no combination."""
        return _CaseKey(self.reference, self.target)


def find_failures(store: Store) -> Failures:
    """Find the latest failure that has not run again, and all that ran as it did."""
    last_run = store.last_on_a_bench()
    if last_run is None:
        raise NothingToRun("nothing to run again: `scenario run` has stored no run yet")
    failures = open_failures(store)
    if not failures:
        raise NothingToRun(f"nothing to run again: no failure is left after run {last_run}")
    latest = failures[0].run
    alike = [
        failure
        for failure in failures
        if (failure.run.project, failure.run.pinned) == (latest.project, latest.pinned)
    ]
    benches = [bench for failure in alike for bench in failure.benches]
    results = [failure.result for failure in alike]
    return Failures(latest, results, benches, len(failures) - len(alike))


def plan_again(suite: Suite, request: RunRequest, failures: Failures, cache: Cache | None) -> Plan:
    """Plan the failures' cases. What the request gives narrows them, or replaces their run's."""
    run = failures.run
    inherited = {name: value for name, value in run.pinned.items() if name not in request.pinned}
    for name, value in inherited.items():
        if MASK in value:
            raise WrongCall(f"run {run.id} kept {name} secret, so give it again with --param")
    again = request._replace(
        targets=request.targets or [result.target or "*" for result in failures.results],
        project=request.project or run.project,
        inherited=inherited,
    )
    plan = make_plan(suite, again, cache)
    wanted = {_CaseKey.of(result, again.pinned): result for result in failures.results}
    wanted_tests = {key.test for key in wanted}
    cases, found = [], set[_CaseKey]()
    skipped: dict[_CaseKey, str] = {}  # the reason, for each test
    for case in plan.cases:
        key = _CaseKey.of(case.planned, again.pinned)
        if case.planned.outcome == "skipped":
            skipped[key.test] = case.planned.reason
            continue
        if key in wanted or key.test in wanted:
            found.update((key, key.test))
        elif case.job is None and key.test in wanted_tests:  # it cannot tell its combinations now
            found.update(other for other in wanted if other.test == key.test)
        else:
            continue
        cases.append(case)
    is_narrowed = any((request.references, request.suites, request.requirements, request.targets))
    for key, old in wanted.items():
        if key not in found and (key.test in skipped or not is_narrowed):
            cases.append(_cannot_run_again(old, skipped.get(key.test, _GONE)))
    if not cases:
        raise NothingToRun(f"nothing to run again: none of these went wrong in run {run.id}")
    return plan.with_cases(cases)


def _cannot_run_again(old: Result, reason: str) -> Case:
    planned = Result(old.capability, old.target, combination=old.combination, project=old.project)
    return Case(planned.ended("skipped", CANNOT_RUN_AGAIN + reason))
