"""Judging a stored run's replies again, by today's files."""

from collections.abc import Callable, Sequence
from functools import partial
from hashlib import sha256

from scenario.core.findings import Refusal, WrongCall
from scenario.results.record import Result, Run
from scenario.results.store import Store
from scenario.run.execute.case import carry_out
from scenario.run.execute.masking import MASK
from scenario.run.execute.replay import Replay
from scenario.run.execute.sources import needs_bench
from scenario.run.host.process import Host, HostDied
from scenario.run.model import Case, Job, RunnableTest, StepEnded, target_of
from scenario.run.plan.hashing import own_port
from scenario.run.plan.plan import Plan
from scenario.run.plan.planner import Planner, open_project, variant_for
from scenario.run.plan.readying import get_ready
from scenario.run.plan.tests import runnable_tests
from scenario.run.python.sealing import seal
from scenario.run.recorder import Recorder
from scenario.run.running import masker_for
from scenario.run.schedule.threads import on_threads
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
    today = runnable_tests(suite, cache=Cache(suite))
    by_reference = {one.capability.reference: one for one in today}
    by_id = {one.capability.id: one for one in today}
    pinned = {name: value for name, value in stored.pinned.items() if MASK not in value}
    planner = Planner(suite, today, _project_today(suite, stored.project), pinned)
    cases = []
    for position, old in enumerate(stored.results):
        test = by_id.get(old.capability.id) or by_reference.get(old.capability.reference)
        cases.append(_case(planner, test, old)._replace(position=position))
    plan = Plan(cases, stored.project, stored.pinned, stored.labels)
    recorder = Recorder(store, suite.root, plan, announce, rejudges=stored.id, keep_steps=True)
    replays = [pair for pair in zip(cases, stored.results, strict=True) if pair[0].job]
    host = Host(partial(_replay, replays), masker_for(cases), record_step=recorder.record_step)
    try:
        on_threads([partial(host.attend, recorder)], host.interrupt)
    except KeyboardInterrupt:
        return recorder.end(interrupted=True)
    except HostDied as death:
        recorder.fault(f"a procedure ended the judging: {death}")
    return recorder.end()


def _replay(replays: Sequence[tuple[Case, Result]], recorder: Recorder) -> None:
    """Carry out each case on the replies of its old result, in a process that can touch nothing."""
    refused = seal()

    def emit(position: int, event: StepEnded | Result) -> None:
        if isinstance(event, StepEnded):
            recorder.record_step(position, event)
        else:  # a refusal counts even if the procedure has caught it
            recorder.record(position, event.ended("error", refused[0]) if refused else event)

    for case, old in replays:
        assert case.job is not None
        refused.clear()
        ready = get_ready(case.job, case.planned, _stored_binding(case.job, old))
        carry_out(ready, Replay(old, ready.masker), partial(emit, case.position))


def _project_today(suite: Suite, name: str) -> Project:
    """It gives only the parameters that the stored run had no use for, so it may be gone."""
    try:
        return open_project(suite, name)
    except (WrongCall, Refusal):
        return Project()


def _case(planner: Planner, test: RunnableTest | None, old: Result) -> Case:
    capability = test.capability if test else old.capability
    planned = Result(capability, old.target, "", old.combination, old.project, old.bench)
    planned = planned._replace(repetition=old.repetition)
    if test is None:
        return Case(planned.ended("error", f"{capability.id} is no longer in the suite"))
    target = target_of(old.target)
    variant, planned = variant_for(test, target, planned)
    if variant is None:
        return Case(planned)
    if not old.steps:
        return Case(planned.ended("error", needs_bench("none of its steps ran")))
    job = planner.job(test, variant, target, {})
    for name, value in own_port(job, _stored_binding(job, old)).items():
        if value != old.parameters.get(name):
            return Case(planned.ended("error", needs_bench(f"its {name} has changed")))
    return Case(planned, job)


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
