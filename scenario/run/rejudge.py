"""Judging a stored run's replies again, by today's files."""

from collections.abc import Callable
from functools import partial
from hashlib import sha256

from scenario.core.findings import Refusal, WrongCall
from scenario.results.record import Result, Run
from scenario.results.store import Store
from scenario.run.execute.job import Job, Unit, carry_out, get_ready
from scenario.run.execute.masking import MASK
from scenario.run.execute.sources import Replay, needs_bench
from scenario.run.model import RunnableTest, target_of
from scenario.run.plan.definitions import definitions
from scenario.run.plan.plan import Plan
from scenario.run.plan.planner import Planner, open_project, variant_for
from scenario.run.recorder import Journal
from scenario.steps.binding import Binding
from scenario.steps.model import Project
from scenario.suite.cache import Cache
from scenario.suite.root import Suite


def rejudge(
    suite: Suite, store: Store, run_id: int | None, announce: Callable[[Result], None]
) -> Run:
    """Store a new run, and give it. No bench is touched."""
    stored = store.read(run_id)
    while stored.rejudges:  # only the first run has all the replies
        stored = store.read(stored.rejudges)
    today = definitions(suite, cache=Cache(suite))
    by_reference = {one.capability.reference: one for one in today}
    by_id = {one.capability.id: one for one in today}
    pinned = {name: value for name, value in stored.pinned.items() if MASK not in value}
    planner = Planner(suite, today, _project_today(suite, stored.project), pinned)
    units = []
    for position, old in enumerate(stored.results):
        definition = by_id.get(old.capability.id) or by_reference.get(old.capability.reference)
        units.append(_unit(planner, definition, old)._replace(position=position))
    plan = Plan(units, stored.project, stored.pinned)
    journal = Journal(store, suite.root, plan, announce, rejudges=stored.id, keep_steps=True)
    try:
        for unit, old in zip(units, stored.results, strict=True):
            if unit.job:
                ready = get_ready(unit.job, unit.planned, _stored_binding(unit.job, old))
                carry_out(unit.job, ready, Replay(old.steps), partial(journal.record, unit))
    except KeyboardInterrupt:
        return journal.end(interrupted=True)
    return journal.end()


def _project_today(suite: Suite, name: str) -> Project:
    """It gives only the parameters that the stored run had no use for, so it may be gone."""
    try:
        return open_project(suite, name)
    except (WrongCall, Refusal):
        return Project()


def _unit(planner: Planner, definition: RunnableTest | None, old: Result) -> Unit:
    capability = definition.capability if definition else old.capability
    planned = Result(capability, old.target, "", old.combination, old.project, old.bench)
    if definition is None:
        return Unit(planned.ended("error", f"{capability.id} is no longer in the suite"))
    target = target_of(old.target)
    variant, planned = variant_for(definition, target, planned)
    if variant is None:
        return Unit(planned)
    if not old.steps:
        return Unit(planned.ended("error", needs_bench("none of its steps ran")))
    job = planner.job(definition, variant, target, {})
    for name, value in job.own_port(_stored_binding(job, old)).items():
        if value != old.parameters.get(name):
            return Unit(planned.ended("error", needs_bench(f"its {name} has changed")))
    return Unit(planned, job)


def _stored_binding(job: Job, old: Result) -> Binding:
    """What the case file gives is today's, the other values are that run's, and secrets made up."""
    given = {name: value for name, value in old.parameters.items() if name not in old.from_case}
    today = job.bind(given)
    names = {*today.values, *today.unset}
    secrets = frozenset(names & {*old.secrets, *job.hidden})
    values = {**today.values, **{name: _made_up(name) for name in secrets}}
    return Binding(values, secrets, frozenset(old.from_bench), made_up=secrets)


def _made_up(name: str) -> str:
    """Digits, so that it can stand wherever the secret stood: in hex, in text or in a sum."""
    return f"8{int(sha256(name.encode()).hexdigest(), 16) % 10**15:015}"
