"""A whole run, and a dry one."""

import signal
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from scenario.reports.findings import printable
from scenario.reports.run_text import result_lines
from scenario.reports.wording import case_name
from scenario.results.record import Result, Run
from scenario.results.store import Store
from scenario.runner.benches.choice import Bench
from scenario.runner.benches.dispatch import dispatch
from scenario.runner.benches.serving import Serve
from scenario.runner.case.job import Unit, bench_parameters, get_ready, perform
from scenario.runner.case.judging import masked_expectation, masked_step
from scenario.runner.journal import Journal
from scenario.runner.planning.plan import Plan

DRY_RUN = "dry run"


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
    units = [unit for unit in plan.units if unit.job]
    try:
        with _terminating_like_ctrl_c():
            dispatch(units, benches, root, perform, journal, remote)
    except KeyboardInterrupt:
        return journal.end(interrupted=True)
    return journal.end()


@contextmanager
def _terminating_like_ctrl_c() -> Iterator[None]:
    """A CI server cancels a job with SIGTERM, and the device needs its cleanup then too."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    before = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, before)


def dry_run(plan: Plan, benches: Sequence[Bench]) -> Run:
    """Each unit as the first bench that serves it would run it. Nothing is stored."""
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
    return ready.result._replace(outcome="skipped", reason=DRY_RUN, steps=steps)


def dry_run_status(run: Run) -> int:
    sound = all(result.outcome != "error" for result in run.results)
    return 0 if sound and any(result.reason == DRY_RUN for result in run.results) else 2


def dry_run_lines(run: Run) -> Iterator[str]:
    for result in run.results:
        if result.reason == DRY_RUN:
            yield printable(
                f"{result.capability.id}  {case_name(result)}  variant {result.variant}"
            )
            yield from (f"    {printable(line)}" for line in result.procedure.split("\n")[:-1])
            yield f"    sha256 {result.procedure_hash}"
        else:
            yield from result_lines(result)
