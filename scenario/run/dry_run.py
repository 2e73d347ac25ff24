"""A run that fills in and hashes its steps, and neither runs nor stores them."""

import time
from collections.abc import Sequence

from scenario.results.record import Result, Run
from scenario.run.execute.judging import unjudged
from scenario.run.execute.ledger import Ledger
from scenario.run.execute.redaction import redacted
from scenario.run.execute.replay import Replay
from scenario.run.execute.session import Session
from scenario.run.model import Case, Program
from scenario.run.plan.plan import Plan
from scenario.run.plan.readying import bench_parameters, get_ready
from scenario.run.schedule.choice import Bench
from scenario.steps.actions import filled


def dry_run(plan: Plan, benches: Sequence[Bench]) -> Run:
    """Show each case as the first bench that serves it would run it."""
    results = tuple(_rehearsed(case, benches) for case in plan.cases)
    now = time.time()
    return Run(now, finished=now, project=plan.project, pinned=plan.pinned, results=results)


def _rehearsed(case: Case, benches: Sequence[Bench]) -> Result:
    if case.job is None:
        return case.planned
    bench = next(bench for bench in benches if bench.serves(case.target))
    binding = case.job.bind(bench_parameters(bench.parameters))
    ready = get_ready(case.job, case.planned._replace(bench=bench.name), binding)
    result, variant = redacted(ready.result, ready.masker), case.job.variant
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


def exit_status(run: Run) -> int:
    sound = all(result.outcome != "error" for result in run.results)
    return 0 if sound and any(result.cause == "dry_run" for result in run.results) else 2
