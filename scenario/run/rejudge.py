"""Planning `rejudge`: today's cases for the results of a stored run."""

from collections.abc import Mapping

from msgspec.structs import replace

from scenario.core.findings import Refusal, WrongCall
from scenario.results.record import Result, Run
from scenario.results.store import Store
from scenario.run.execute.masking import MASK
from scenario.run.execute.replay import StoredSource, stored_binding
from scenario.run.execute.replies import needs_bench
from scenario.run.model import Case, Setup, target_of
from scenario.run.plan.hashing import own_port
from scenario.run.plan.plan import Plan
from scenario.run.plan.planner import Planner, declarations_of, variant_for
from scenario.steps.model import Project
from scenario.suite.cache import Cache
from scenario.suite.loading import PackageSetup
from scenario.suite.root import Suite
from scenario.suite.selection import load_tests
from scenario.suite.test import Test

_SETUP_NOT_JUDGED = needs_bench("its setup was not judged")


def plan_rejudging(suite: Suite, store: Store, run_id: int | None) -> tuple[Plan, StoredSource]:
    """Plan a run that has a stored one's results in the same positions, and give their replies."""
    stored = _run_with_replies(store, run_id)
    olds = [*stored.results, *stored.setups]
    today = load_tests(suite, cache=Cache(suite))
    by_reference = {test.capability.reference: test for test in today}
    by_id = {test.capability.id: test for test in today}
    packages = {setup.setup.source.path: setup for test in today for setup in test.setups}
    pinned = {name: value for name, value in stored.pinned.items() if MASK not in value}
    planner = Planner(declarations_of(suite, today), _project_today(suite, stored.project), pinned)
    cases = []
    for old in stored.results:
        test = by_id.get(old.capability.id) or by_reference.get(old.capability.reference)
        cases.append(_case(planner, test, old, [olds[at].source.path for at in old.setups]))
    cases += (_half_of_setup(planner, packages.get(old.source.path), old) for old in stored.setups)
    plan = Plan([], stored.project, stored.pinned, stored.labels, rejudges=stored.id)
    plan = plan.with_cases(cases)
    plan = plan._replace(cases=_under_their_setups(plan.cases, olds))
    return plan, StoredSource(olds, plan.masker)


def _run_with_replies(store: Store, run_id: int | None) -> Run:
    stored = store.read(run_id)
    if stored.log and run_id is None:
        stored = store.read(store.last_on_a_bench())
    if stored.log:
        raise WrongCall(
            f"run {stored.id} was ingested from TE's log, which has no replies to judge"
        )
    while stored.rejudges:  # only the first run has all the replies
        stored = store.read(stored.rejudges)
    return stored


def _project_today(suite: Suite, name: str) -> Project:
    """Open a run's project, if it is still there. It gives only what that run had no use for."""
    try:
        return suite.project(name)
    except (WrongCall, Refusal):
        return Project()


def _case(planner: Planner, test: Test | None, old: Result, setups: list[str]) -> Case:
    """Give today's case for an old result, which the files named in `setups` had set up."""
    capability = test.capability if test else old.capability
    planned = Result(capability, old.target, "", old.combination, old.project, old.bench)
    planned = replace(planned, repetition=old.repetition)
    if test is None:
        return Case(planned.ended("error", f"{capability.id} is no longer in the suite"))
    target = target_of(old.target)
    variant, planned = variant_for(test, target, planned)
    if variant is None:
        return Case(planned)
    if not old.steps:
        return Case(planned.ended("error", needs_bench("none of its steps ran")))
    if setups != [package.setup.source.path for package in test.setups]:
        return Case(planned.ended("error", needs_bench("it has other setups now")))
    job = planner.job(test, variant, target, {})
    for name, value in own_port(job, stored_binding(job, old)).items():
        if value != old.parameters.get(name):
            return Case(planned.ended("error", needs_bench(f"its {name} has changed")))
    return Case(planned, job)


def _half_of_setup(planner: Planner, today: PackageSetup | None, old: Result) -> Case:
    """Give today's setup or teardown for an old one. What cannot be judged again stands."""
    if today and not today.error and old.role != "between" and (old.steps or old.started):
        setup = planner.setup(today, target_of(old.target))
        if old.role == "setup":
            opening = setup.opening
            return opening._replace(planned=replace(opening.planned, bench=old.bench))
        if closing := setup.closing:  # with the reason that stands if it is never reached
            planned = replace(closing.planned, bench=old.bench, reason=_SETUP_NOT_JUDGED)
            return closing._replace(planned=planned)
    return Case(old)


def _under_their_setups(cases: list[Case], olds: list[Result]) -> list[Case]:
    """Give each case the very setups that served it, since a package may have had several.

    A setup becomes a case with no job, which needs only itself: it may have served none.
    """
    teardowns = {
        old.setups[-1]: case
        for case, old in zip(cases, olds, strict=True)
        if case.job and old.role == "teardown" and old.setups
    }
    setups: Mapping[int, Setup] = {
        case.position: Setup(str(case.position), case, teardowns.get(case.position), None, True)
        for case in cases
        if case.job and case.planned.role == "setup"
    }
    linked = []
    for case, old in zip(cases, olds, strict=True):
        needed = (*old.setups, case.position) if old.role == "setup" else old.setups
        if case.job is None:
            linked.append(case)
        elif not setups.keys() >= set(needed):
            linked.append(Case(case.planned.ended("error", _SETUP_NOT_JUDGED), None, case.position))
        elif old.role == "teardown":
            linked.append(case._replace(job=None))
        else:
            job = case.job if old.role == "case" else None
            linked.append(case._replace(job=job, setups=tuple(setups[at] for at in needed)))
    return linked
