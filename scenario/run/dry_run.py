"""A run that renders and hashes its steps, and neither runs nor stores them."""

import time
from collections.abc import Sequence

from scenario.results.record import Result, Run
from scenario.run.execute.job import Unit, bench_parameters, get_ready
from scenario.run.execute.judging import masked_expectation, masked_step
from scenario.run.plan.plan import Plan
from scenario.run.schedule.choice import Bench


def dry_run(plan: Plan, benches: Sequence[Bench]) -> Run:
    """Each unit as the first bench that serves it would run it."""
    results = tuple(_rehearsed(unit, benches) for unit in plan.units)
    now = time.time()
    return Run(now, finished=now, project=plan.project, pinned=plan.pinned, results=results)


def _rehearsed(unit: Unit, benches: Sequence[Bench]) -> Result:
    if unit.job is None:
        return unit.planned
    bench = next(bench for bench in benches if bench.serves(unit.target))
    binding = unit.job.bind(bench_parameters(bench.parameters))
    ready = get_ready(unit.job, unit.planned._replace(bench=bench.name), binding)
    if ready.actions is None:
        return ready.result
    steps = tuple(
        masked_step(action.record, ready.masker)._replace(
            expectations=tuple(masked_expectation(c.record, ready.masker) for c in action.checks)
        )
        for action in ready.actions
    )
    return ready.result._replace(steps=steps).ended("skipped", "dry run", "dry_run")


def exit_status(run: Run) -> int:
    sound = all(result.outcome != "error" for result in run.results)
    return 0 if sound and any(result.cause == "dry_run" for result in run.results) else 2
