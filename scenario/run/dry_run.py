"""A run that fills in and hashes its steps, and neither sends nor stores them."""

import time
from collections.abc import Sequence

from msgspec.structs import replace

from scenario.results.journal import JournalRow
from scenario.results.reading import RowReader
from scenario.results.record import Result, Run
from scenario.results.rows import ResultRow
from scenario.run.benches import Bench
from scenario.run.execute.case_run import CaseRun
from scenario.run.execute.judging import expectation_of
from scenario.run.execute.replies import CaseReplies, ReplySource
from scenario.run.host.stopping import Stop
from scenario.run.model import Setup
from scenario.run.plan.plan import Plan
from scenario.run.plan.preparing import PreparedCase, SetupState, known_values
from scenario.run.schedule.work_queue import WorkQueue
from scenario.run.schedule.worker import Worker
from scenario.steps.actions import filled
from scenario.steps.placeholders import ByName, Unknown
from scenario.steps.validation import validate
from scenario.suite.loading import Program


def dry_run(plan: Plan, benches: Sequence[Bench]) -> Run:
    """Show each case as the first bench that serves it would run it."""
    results, rows = [case.planned for case in plan.cases], RowReader()

    def append(row: JournalRow) -> None:
        if not isinstance(row, ResultRow):
            rows.add_step(row)
        elif row.position < len(results):  # or else it is a setup's
            steps = tuple(rows.take_steps(row.position))
            results[row.position] = replace(rows.result(row), steps=steps, started=None)

    queue, stop = WorkQueue(benches, append, len(results)), Stop()
    queue.put(plan.to_carry_out)
    for bench in benches:
        _DryWorker(ReplySource(bench, plan.masker), queue, stop, plan).serve()
    queue.end_the_rest()
    if stop.cause:
        raise stop.cause
    now = time.time()
    return Run(now, finished=now, project=plan.project, pinned=plan.pinned, results=tuple(results))


def exit_status(run: Run) -> int:
    is_sound = all(result.outcome != "error" for result in run.results)
    return 0 if is_sound and any(result.cause == "dry_run" for result in run.results) else 2


class _DryWorker(Worker):
    """Lists a case's actions in place of carrying them out, and supposes what a setup leaves."""

    def __init__(self, source: ReplySource, queue: WorkQueue, stop: Stop, plan: Plan) -> None:
        super().__init__(source, queue, stop)
        self._needs: dict[str, set[str]] = {}  # of all that each setup serves, by its key
        for case in plan.to_carry_out:
            jobs = [case.job, *(setup.opening.job for setup in case.setups)]
            needs = {name for job in jobs if job for name in job.variant.needs}
            for setup in case.setups:
                self._needs.setdefault(setup.key, set()).update(needs)

    def _carry_out(self, case: PreparedCase, key: str = "") -> tuple[Result, SetupState]:
        if case.is_refused:
            return self._refuse(case), self._state
        if case.result.role == "setup":
            return case.result.ended("passed", ""), self._supposed(case, self._held[-1].setup)
        run = CaseRun(case, CaseReplies(), self._queue.append, self._stop)
        body = case.job.variant.body
        if case.result.role == "case" and not isinstance(body, Program):
            for action in body:
                if action.step:
                    run.enter(action.step)
                run.kind = run.kind_of(action)
                assertions = filled(action, case.binding.shown).assertions
                expectations = tuple(map(expectation_of, assertions))
                run.record(replace(run.not_run(action), expectations=expectations))
        listed = case._replace(result=case.result.ended("skipped", "dry run", "dry_run"))
        return self._refuse(listed), self._state

    def _supposed(self, opening: PreparedCase, setup: Setup) -> SetupState:
        """Give what a setup would leave. Of one in Python little is known: it may give anything."""
        body, context, outer = opening.job.variant.body, opening.context, self._state
        names = setup.gives
        if names is None:
            names = frozenset(self._needs[setup.key].difference(opening.binding.values))
        if isinstance(body, Program):
            context.is_known = False
        else:
            validate(body, known_values(opening.binding), context)  # which notes its open ports
        values = {**outer.values, **{name: Unknown(ByName.of(name)) for name in names}}
        return SetupState(values, commands=context.for_next_case())
