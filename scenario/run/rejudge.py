"""Judging a stored run's replies again, by today's files."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from hashlib import sha256

from scenario.core.findings import Refusal, WrongCall
from scenario.reports.wording import setup_failure
from scenario.results.record import Result, Run
from scenario.results.store import Store
from scenario.run.execute.case import carry_out
from scenario.run.execute.masking import MASK
from scenario.run.execute.replay import Replay
from scenario.run.execute.sources import needs_bench
from scenario.run.host.process import Host, HostDied
from scenario.run.model import Case, Job, StepEnded, target_of
from scenario.run.plan.hashing import own_port
from scenario.run.plan.heritage import Heritage
from scenario.run.plan.plan import Plan
from scenario.run.plan.planner import Planner, variant_for
from scenario.run.plan.readying import get_ready
from scenario.run.python.sealing import seal
from scenario.run.recorder import Recorder
from scenario.run.running import masker_for
from scenario.run.schedule.threads import on_threads
from scenario.steps.binding import Binding
from scenario.steps.model import Project
from scenario.suite.cache import Cache
from scenario.suite.loading import PackageSetup
from scenario.suite.root import Suite
from scenario.suite.selection import load_tests
from scenario.suite.test import Test


def rejudge(
    suite: Suite, store: Store, run_id: int | None, announce: Callable[[Result], None]
) -> Run:
    """Store a new run, and give it. No bench is touched."""
    stored = store.read(run_id)
    if stored.log and run_id is None:
        stored = store.read(store.last_on_a_bench())
    if stored.log:
        raise WrongCall(
            f"run {stored.id} was ingested from TE's log, which has no replies to judge"
        )
    while stored.rejudges:  # only the first run has all the replies
        stored = store.read(stored.rejudges)
    today = load_tests(suite, cache=Cache(suite))
    by_reference = {one.capability.reference: one for one in today}
    by_id = {one.capability.id: one for one in today}
    pinned = {name: value for name, value in stored.pinned.items() if MASK not in value}
    planner = Planner(suite, today, _project_today(suite, stored.project), pinned)
    setups = {setup.setup.source.path: setup for test in today for setup in test.setups}
    olds, cases = [*stored.results, *stored.setups], []
    for old in stored.results:
        test = by_id.get(old.capability.id) or by_reference.get(old.capability.reference)
        cases.append(_case(planner, test, old, [olds[at].source.path for at in old.setups]))
    cases += (_of_setup(planner, setups.get(old.source.path), old) for old in stored.setups)
    plan = Plan([], stored.project, stored.pinned, stored.labels).with_cases(cases)
    recorder = Recorder(store, suite.root, plan, announce, rejudges=stored.id)
    replays = [pair for pair in zip(plan.cases, olds, strict=True) if pair[0].job]
    replays.sort(key=lambda pair: pair[1].role == "case")  # the setups first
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
    refused, heritages, obstacles = seal(), dict[int, Heritage](), dict[int, str]()

    def emit(position: int, event: StepEnded | Result) -> None:
        if isinstance(event, StepEnded):
            recorder.record_step(position, event)
        else:  # a refusal counts even if the procedure has caught it
            recorder.record(position, event.ended("error", refused[0]) if refused else event)

    for case, old in replays:
        assert case.job is not None
        refused.clear()
        planned = case.planned._replace(setups=old.setups)
        if old.role != "teardown" and (in_the_way := obstacles.keys() & old.setups):
            emit(case.position, planned.ended("error", obstacles[min(in_the_way)]))
            continue
        heritage = heritages.get(old.setups[-1]) if old.setups else Heritage()
        if heritage is None:
            emit(case.position, planned.ended("error", needs_bench("its setup was not judged")))
            continue
        binding = _stored_binding(case.job, old, heritage.values)
        ready = get_ready(case.job, planned, binding, heritage.states)
        replay = Replay(old, ready.masker)
        result = carry_out(ready, replay, partial(emit, case.position))
        if old.role == "setup":
            if ready.result.cause == "unfinished":
                heritages[case.position] = heritage.after(ready, result, case.position)
            if refused or result.outcome != "passed":
                ended = result.ended("error", refused[0]) if refused else result
                obstacles[case.position] = setup_failure(ended)
            elif replay.new_fail_on:
                obstacles[case.position] = needs_bench("the fail_on of its setup has changed")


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
    planned = planned._replace(repetition=old.repetition)
    if test is None:
        return Case(planned.ended("error", f"{capability.id} is no longer in the suite"))
    target = target_of(old.target)
    variant, planned = variant_for(test, target, planned)
    if variant is None:
        return Case(planned)
    if not old.steps:
        return Case(planned.ended("error", needs_bench("none of its steps ran")))
    if setups != [one.setup.source.path for one in test.setups]:
        return Case(planned.ended("error", needs_bench("it has other setups now")))
    job = planner.job(test, variant, target, {})
    for name, value in own_port(job, _stored_binding(job, old)).items():
        if value != old.parameters.get(name):
            return Case(planned.ended("error", needs_bench(f"its {name} has changed")))
    return Case(planned, job)


def _of_setup(planner: Planner, today: PackageSetup | None, old: Result) -> Case:
    """Give today's setup or teardown for an old one. What cannot be judged again stands."""
    if today and not today.error and old.role != "between" and (old.steps or old.started):
        setup = planner.setup(today, target_of(old.target))
        if case := setup.opening if old.role == "setup" else setup.closing:
            return case._replace(planned=case.planned._replace(bench=old.bench))
    return Case(old)


def _stored_binding(job: Job, old: Result, captured: Mapping[str, str] = {}) -> Binding:
    """Bind today's values of the case file, that run's other values, and made-up secrets."""
    given = {name: value for name, value in old.parameters.items() if name not in old.from_case}
    today = job.bind({**given, **captured})
    names = {*today.values, *today.unset}
    secrets = frozenset(names & {*old.secrets, *job.hidden})
    values = {**today.values, **{name: _made_up(name) for name in secrets}}
    return Binding(values, secrets, frozenset((*old.from_bench, *captured)), made_up=secrets)


def _made_up(name: str) -> str:
    """Make up a secret of digits, which can stand in hex, in text or in a sum."""
    return f"8{int(sha256(name.encode()).hexdigest(), 16) % 10**15:015}"
