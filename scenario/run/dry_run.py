"""A run that fills in and hashes its steps, and neither runs nor stores them."""

import time
from collections.abc import Sequence

from scenario.reports.wording import setup_failure
from scenario.results.record import Result, Run
from scenario.run.execute.case import Ready
from scenario.run.execute.judging import unjudged
from scenario.run.execute.ledger import Ledger
from scenario.run.execute.redaction import redacted
from scenario.run.execute.replay import Replay
from scenario.run.execute.session import Session
from scenario.run.model import Case, Setup
from scenario.run.plan.heritage import Heritage
from scenario.run.plan.plan import Plan
from scenario.run.plan.readying import bench_parameters
from scenario.run.schedule.choice import Bench
from scenario.steps.actions import filled
from scenario.steps.placeholders import ByName, Unknown
from scenario.steps.validation import faults_of
from scenario.suite.loading import Program


def dry_run(plan: Plan, benches: Sequence[Bench]) -> Run:
    """Show each case as the first bench that serves it would run it."""
    results = tuple(_rehearsed(case, benches) for case in plan.cases)
    now = time.time()
    return Run(now, finished=now, project=plan.project, pinned=plan.pinned, results=results)


def _rehearsed(case: Case, benches: Sequence[Bench]) -> Result:
    if case.job is None:
        return case.planned
    bench = next(bench for bench in benches if bench.serves(case.target))
    heritage, parameters = Heritage(), bench_parameters(bench.parameters)
    for setup in case.setups:
        ready = heritage.ready(setup.opening, bench.name, parameters)
        if ready.result.cause != "unfinished":
            failure = setup_failure(redacted(ready.result, ready.masker))
            return case.planned.ended("error", f"not begun: {failure}")
        heritage = _supposed(heritage, setup, ready, case)
    ready = heritage.ready(case, bench.name, parameters)
    binding, result, variant = ready.binding, redacted(ready.result, ready.masker), case.job.variant
    if result.cause != "unfinished":
        return result
    ledger = Ledger(variant.outline, ready.masker, lambda _: None)
    session, steps = Session(binding, ready.context, Replay(ready.result, ready.masker), ledger), []
    for action in () if isinstance(variant.body, Program) else variant.body:
        if action.step:
            ledger.enter(action.step)
        expectations = tuple(map(unjudged, filled(action, binding.shown).assertions))
        step = session.unrun(action, session.kind_of(action))
        steps.append(ledger.record(step._replace(expectations=expectations)))
    return result._replace(steps=tuple(steps)).ended("skipped", "dry run", "dry_run")


def _supposed(heritage: Heritage, setup: Setup, ready: Ready, case: Case) -> Heritage:
    """Add what a setup would leave. Of one in Python little is known, so it may give anything."""
    body, names = ready.job.variant.body, setup.gives
    if names is None:
        jobs = filter(None, (case.job, *(one.opening.job for one in case.setups)))
        names = frozenset(n for job in jobs for n in job.variant.needs).difference(
            ready.binding.values
        )
    if not isinstance(body, Program):
        known = {n: value for n, value in ready.binding.values.items() if n not in heritage.values}
        list(faults_of(body, known, ready.context))  # which notes the ports that it opens
    values = {**heritage.values, **{name: Unknown(ByName.of(name)) for name in names}}
    certain = heritage.certain and ready.context.certain and not isinstance(body, Program)
    return Heritage(values, states=ready.context.states, certain=certain)


def exit_status(run: Run) -> int:
    sound = all(result.outcome != "error" for result in run.results)
    return 0 if sound and any(result.cause == "dry_run" for result in run.results) else 2
