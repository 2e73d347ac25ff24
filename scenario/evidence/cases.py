"""What the attempts at a case are evidence of, and which count for case files and procedures."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cache

from scenario.results.coverage import STATES, Evidence, State
from scenario.results.history import SAME_CASE
from scenario.results.reading import Reader, StoredResult
from scenario.results.record import Result
from scenario.results.rows import case_key, column
from scenario.results.verdict import flaky
from scenario.run.benches import bench_parameters
from scenario.run.execute.called_scripts import script_digest
from scenario.run.model import target_of
from scenario.run.plan.hashing import digest, listing
from scenario.run.plan.planner import Planner, declarations_of, variant_for
from scenario.steps.model import Project
from scenario.steps.placeholders import Unusable
from scenario.steps.targets import Target
from scenario.suite.root import Suite
from scenario.suite.test import Test


def evidence_of(attempts: Sequence[StoredResult], stale: str = "") -> Evidence:
    """Give the state of the worst attempt in one run. `stale` says what has changed since."""
    worst = min(attempts, key=lambda one: STATES.index(_state(one)))
    result, state = worst.result, _state(worst)
    reason = result.reason
    if stale and state != "not_implemented":
        state, reason = "stale", stale
    elif flaky(one.result for one in attempts):
        passes = sum(one.result.outcome == "passed" for one in attempts)
        state, reason = "flaky", f"it passed {passes} of {len(attempts)} times: {reason}"
    elif state == "known" and result.known not in reason:
        reason = f"{result.known}: {reason}"
    return Evidence(state, reason, result.project, result.combination, worst.run.id, worst.position)


def _state(attempt: StoredResult) -> State:
    result = attempt.result
    return "not_implemented" if result.cause == "not_implemented" else result.outcome


class CaseEvidence:
    """Holds today's cases against the store, or against nothing before the first run."""

    def __init__(
        self,
        suite: Suite,
        tests: list[Test],
        reader: Reader | None,
        projects: Mapping[str, Project],
    ) -> None:
        self._reader, self._projects, self._benches = reader, projects, suite.settings.bench
        declarations = declarations_of(suite, tests)
        self._planner = Planner(declarations, Project(), {})

        @cache
        def planner_of(project: str, pinned: tuple[tuple[str, str], ...]) -> Planner:
            return Planner(declarations, projects[project], dict(pinned))

        self._planner_of = planner_of
        self._digest_of = cache(lambda name: script_digest(suite.root / name))
        self._crashes_in = cache(self._crashes)

    def of(self, test: Test, target: Target) -> Iterator[Evidence]:
        """Yield the evidence for each case of a test on a target."""
        for case in self._planner.cases(test, target):
            planned = case.planned
            if case.job:
                yield from self._of_case(test, planned)
            else:
                yield Evidence(_state_of_unrunnable(planned), planned.reason)

    def _of_case(self, test: Test, planned: Result) -> list[Evidence]:
        """Give the last run's evidence under each project."""
        evidence, uncounted = [], ""
        for project in self._projects:
            attempts: list[StoredResult] = []
            for attempt in self._attempts(planned, project):
                if attempts and attempt.run is not attempts[0].run:
                    break
                if not attempt.result.overridden:
                    attempts.append(self._with_any_crash(attempt))
                elif not uncounted:
                    uncounted = (
                        f"run {attempt.run.id} does not count: --param replaced the test's own "
                        f"value of {', '.join(attempt.result.overridden)}"
                    )
            if attempts:
                planner = self._planner_of(project, tuple(attempts[0].run.pinned.items()))
                edits = (
                    _edit_since(planner, test, one.result)
                    or self._changed_script(one.result)
                    or self._changed_on_bench(one.result)
                    for one in attempts
                )
                evidence.append(evidence_of(attempts, next(filter(None, edits), "")))
        if not evidence:
            return [Evidence("never_run", uncounted, combination=planned.combination)]
        for index, one in enumerate(evidence):
            if uncounted and one.state != "passed":
                evidence[index] = one._replace(reason=f"{one.reason}; {uncounted}")
        return evidence

    def _with_any_crash(self, attempt: StoredResult) -> StoredResult:
        """Make an error of a pass after which the device crashed, before any other case had it."""
        if attempt.result.outcome != "passed" or not attempt.result.setups:
            return attempt
        alarm = self._crashes_in(attempt.run.id).get(attempt.position)
        if alarm is None:
            return attempt
        erred = attempt.result.ended("error", f"it passed, but before the next case {alarm}")
        return attempt._replace(result=erred)

    def _crashes(self, run_id: int) -> dict[int | None, str]:
        """Give what a run's devices said outside its cases, by the position of the case before."""
        assert self._reader is not None
        condition = "run_id = ? AND role != 'case' AND outcome != 'passed'"
        results = (one.result for one in self._reader.results(condition, (run_id,)))
        return {one.follows: one.alarm for one in results if one.alarm}

    def _changed_script(self, old: Result) -> str:
        changed = (name for name, then in old.scripts.items() if self._digest_of(name) != then)
        return next((f"{name} has changed since the run" for name in changed), "")

    def _changed_on_bench(self, old: Result) -> str:
        bench = self._benches.get(old.bench)
        today = bench_parameters(bench.parameters) if bench else {}
        changed = (name for name, then in old.bench_values.items() if today.get(name) != then)
        return next(
            (f"{name} of bench {old.bench} has changed since the run" for name in changed), ""
        )

    def _attempts(self, planned: Result, project: str) -> Iterator[StoredResult]:
        """Give the results of a case that began on a bench, the latest run's first."""
        if self._reader:
            condition = f"{SAME_CASE} AND attempted AND project = ? ORDER BY run_id DESC"
            found = self._reader.results(condition, (*case_key(planned), column(project)))
            yield from (one for one in found if not one.run.log)


def _state_of_unrunnable(planned: Result) -> State:
    if planned.outcome != "skipped":
        return "error"
    return "not_implemented" if planned.cause == "not_implemented" else "no_variant"


def _edit_since(planner: Planner, test: Test, old: Result) -> str:
    """Say what was edited after a result, if anything.

    The planner has that run's project, as it is now, and that run's pinned parameters.
    """
    if not old.procedure_hash:
        return ""
    then, now, target = old.capability, test.capability, target_of(old.target)
    if then.outline != now.outline:
        return "the markdown's steps have changed since the run"
    if then.acceptance != now.acceptance:
        return "the acceptance has changed since the run"
    variant, _ = variant_for(test, target, old)
    if variant is None:
        return "the variant that ran is gone"
    if variant.drift:
        return variant.drift
    job = planner.job(test, variant, target, old.combination)
    # Secrets and the bench's values enter the hash by name, so any value will do for them.
    binding = job.bind(dict.fromkeys(old.from_bench, ""))
    binding = binding._replace(values={**dict.fromkeys(binding.unset, ""), **binding.values})
    try:
        same = old.procedure_hash == digest(listing(job, binding))
    except Unusable as error:
        return f"the procedure has changed since the run: {error}"
    return "" if same else "the procedure or its values have changed since the run"
