"""A whole run."""

from collections.abc import Callable, Sequence
from pathlib import Path

from scenario.bench.commands import Driver
from scenario.results.record import Result, Run
from scenario.results.store import Store
from scenario.run.execute.job import Emit, Unit, bench_parameters, carry_out, get_ready
from scenario.run.execute.sources import Live
from scenario.run.plan.plan import Plan
from scenario.run.recorder import Journal
from scenario.run.schedule.choice import Bench
from scenario.run.schedule.dispatch import dispatch
from scenario.run.schedule.serving import Serve


def run_plan(
    plan: Plan,
    root: Path,
    benches: Sequence[Bench],
    store: Store,
    announce: Callable[[Result], None],
    remote: Serve | None = None,
    keep_steps: bool = False,
) -> Run:
    """Ctrl-C ends the run early, once the cleanup steps are done."""
    journal = Journal(store, root, plan, announce, keep_steps=keep_steps)
    try:
        dispatch([unit for unit in plan.units if unit.job], benches, root, perform, journal, remote)
    except KeyboardInterrupt:
        return journal.end(interrupted=True)
    return journal.end()


def perform(unit: Unit, bench: Bench, driver: Driver, emit: Emit) -> None:
    assert unit.job is not None
    binding = unit.job.bind(bench_parameters(bench.parameters))
    ready = get_ready(unit.job, unit.planned._replace(bench=bench.name), binding)
    carry_out(unit.job, ready, Live(driver, ready.masker), emit)
