"""A whole run."""

from collections.abc import Callable, Sequence
from pathlib import Path

from scenario.bench.driver import Driver
from scenario.results.record import Result, Run
from scenario.results.store import Store
from scenario.run.execute.case import carry_out
from scenario.run.execute.masking import Masker
from scenario.run.execute.sources import Live
from scenario.run.model import Case, Emit
from scenario.run.plan.plan import Plan
from scenario.run.plan.readying import bench_parameters, get_ready
from scenario.run.recorder import Journal
from scenario.run.schedule.choice import Bench, serving
from scenario.run.schedule.dispatch import Remote, dispatch
from scenario.run.schedule.serving import Shift


def run_plan(
    plan: Plan,
    root: Path,
    benches: Sequence[Bench],
    store: Store,
    announce: Callable[[Result], None],
    remote: Remote | None = None,
    keep_steps: bool = False,
) -> Run:
    """Ctrl-C ends the run early, once the cleanup steps are done."""
    journal = Journal(store, root, plan, announce, keep_steps=keep_steps)
    try:
        cases = [case for case in plan.cases if case.job]
        dispatch(cases, shifts_for(cases, benches, root), journal, remote)
    except KeyboardInterrupt:
        return journal.end(interrupted=True)
    return journal.end()


def shifts_for(cases: Sequence[Case], benches: Sequence[Bench], root: Path) -> list[Shift]:
    """A shift for each bench that serves one of the cases."""
    secrets: set[str] = set()
    for job in filter(None, (case.job for case in cases)):
        given = (layer.get(name) for layer in (job.below, job.above) for name in job.hidden)
        secrets.update(job.secrets.values, (value for value in given if isinstance(value, str)))
    masker, targets = Masker(secrets), {case.target for case in cases}
    return [Shift(bench, root, perform, masker) for bench in serving(benches, targets)]


def perform(case: Case, bench: Bench, driver: Driver, emit: Emit) -> None:
    assert case.job is not None
    binding = case.job.bind(bench_parameters(bench.parameters))
    ready = get_ready(case.job, case.planned._replace(bench=bench.name), binding)
    carry_out(ready, Live(driver, ready.masker), emit)
