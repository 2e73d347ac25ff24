"""A whole run."""

from collections.abc import Callable, Sequence
from pathlib import Path

from scenario.results.record import Result, Run
from scenario.results.store import Store
from scenario.run.execute.masking import Masker
from scenario.run.model import Case
from scenario.run.plan.plan import Plan
from scenario.run.recorder import Recorder
from scenario.run.schedule.choice import Bench, serving
from scenario.run.schedule.dispatch import Remote, dispatch
from scenario.run.schedule.station import Shift


def run_plan(
    plan: Plan,
    root: Path,
    benches: Sequence[Bench],
    store: Store,
    announce: Callable[[Result], None],
    remote: Remote | None = None,
) -> Run:
    """Carry out a plan, and give the stored run. Ctrl-C ends it once the cleanup is done."""
    cases = [case for case in plan.cases if case.job]
    shifts = shifts_for(cases, benches, root)
    if len(shifts) > 1:  # so that no bench is left alone with a long case at the end
        from scenario.results.history import last_durations

        durations = last_durations(store, (case.planned for case in cases))
        cases = [cases[at] for at in sorted(range(len(cases)), key=lambda at: -durations[at])]
    recorder = Recorder(store, root, plan, announce)
    try:
        dispatch(cases, shifts, recorder, remote)
    except KeyboardInterrupt:
        return recorder.end(interrupted=True)
    return recorder.end()


def shifts_for(cases: Sequence[Case], benches: Sequence[Bench], root: Path) -> list[Shift]:
    """Make a shift for each bench that serves one of the cases."""
    masker, targets = masker_for(cases), {case.target for case in cases}
    return [Shift(bench, root, masker) for bench in serving(benches, targets)]


def masker_for(cases: Sequence[Case]) -> Masker:
    """Make a masker for all the secrets that these cases may come to know."""
    secrets: set[str] = set()
    for job in filter(None, (case.job for case in cases)):
        given = (layer.get(name) for layer in (job.below, job.above) for name in job.hidden)
        secrets.update(job.secrets.values, (value for value in given if isinstance(value, str)))
    return Masker(secrets)
