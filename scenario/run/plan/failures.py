"""Planning `run --failed`: the cases that went wrong in the last run, as that run had them."""

from collections.abc import Iterable

from scenario.core.findings import WrongCall
from scenario.results.record import Result, Run
from scenario.results.store import Store
from scenario.run.execute.masking import MASK
from scenario.run.model import Case
from scenario.run.plan.plan import NothingToRun, Plan, RunRequest, make_plan
from scenario.suite.cache import Cache
from scenario.suite.root import Suite


def last_failures(store: Store) -> Run:
    """Read the last run on a bench, with only its results that failed or erred."""
    if (run_id := store.last_on_a_bench()) is None:
        raise NothingToRun("nothing to run again: `scenario run` has stored no run yet")
    run = store.read(run_id, steps=False)
    if not (results := tuple(one for one in run.results if one.outcome in ("failed", "error"))):
        raise NothingToRun(f"nothing to run again: no case failed or erred in run {run.id}")
    return run._replace(results=results)


def plan_again(suite: Suite, request: RunRequest, last: Run, cache: Cache | None) -> Plan:
    """Plan those results' cases. What the request gives narrows them, or replaces that run's."""
    inherited = {name: value for name, value in last.pinned.items() if name not in request.pinned}
    for name in (name for name, value in inherited.items() if MASK in value):
        raise WrongCall(f"run {last.id} kept {name} secret, so give it again with --param")
    again = request._replace(
        targets=request.targets or [one.target or "*" for one in last.results],
        project=request.project or last.project,
        inherited=inherited,
    )
    plan = make_plan(suite, again, cache)
    wanted = {_key(one, again.pinned): one for one in last.results}
    tests = {key[:2] for key in wanted}
    # A test that could not be read, or a matrix that could not be expanded, had no combination.
    cases = [
        case
        for case in plan.cases
        if _key(case.planned, again.pinned) in wanted
        or _key(case.planned._replace(combination={})) in wanted
        or (case.job is None and _key(case.planned)[:2] in tests)
    ]
    if not any((request.references, request.suites, request.requirements, request.targets)):
        planned = {_key(case.planned)[:2] for case in cases}
        cases += (_gone(old) for key, old in wanted.items() if key[:2] not in planned)
    if not cases:
        raise NothingToRun(f"nothing to run again: none of these went wrong in run {last.id}")
    return plan.with_cases(cases)


def _key(result: Result, pinned: Iterable[str] = ()) -> tuple[str, str, object]:
    free = {name: value for name, value in result.combination.items() if name not in pinned}
    return result.capability.reference, result.target, frozenset(free.items())


def _gone(old: Result) -> Case:
    planned = Result(old.capability, old.target, combination=old.combination, project=old.project)
    return Case(planned.ended("skipped", "it is no longer in the suite, or no longer active"))
