"""Storing the log of a TE run as a run of ours."""

import time
from collections import Counter
from collections.abc import Mapping
from functools import cache, lru_cache
from io import BufferedReader
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from scenario import __version__
from scenario.core.git import commit_of
from scenario.evidence.c_file import STUB_VERDICT, CImplementation
from scenario.evidence.logged_tests import TestFinder
from scenario.results.history import Summary, summary_of
from scenario.results.intake import open_intake, relabel
from scenario.results.record import (
    Cause,
    IngestedLog,
    Outcome,
    Result,
    Run,
    StepOutcome,
    StepRecord,
)
from scenario.results.store import Store
from scenario.spec.model import collapse
from scenario.suite.root import Suite
from scenario.te.iteration import BEFORE, CLEANUP, REMARKS_OF_TRC, Iteration, unescaped
from scenario.te.log import LogReader, pieces_of

_OUTSIDE_THE_STEPS = {BEFORE: "before the first step", CLEANUP: "in the cleanup"}


class Tested(NamedTuple):
    """What a run tested, as the caller says."""

    target: str = ""
    project: str = ""
    labels: Mapping[str, str] = {}


def ingest(
    suite: Suite, store: Store, stream: BufferedReader, path: Path, tested: Tested
) -> tuple[Summary, bool]:
    """Store a log, and give its run and whether that is new. A known log only takes `tested`."""
    finder, log = TestFinder(suite), LogReader()
    auxiliary, undescribed = Counter[str](), Counter[str]()
    includes: dict[str, str] = {}

    @cache
    def planned(file: CImplementation, objective: str) -> Result:
        capability = file.test.capability
        includes.update(file.includes)
        return Result(
            replace(capability, description=capability.description or objective),
            tested.target,
            project=tested.project,
            procedure=file.code,
            procedure_hash=file.code_hash,
            source=file.source,
        )

    with open_intake(store) as intake:
        for iteration in log.read(pieces_of(stream, path)):
            file, is_handler = finder.find(iteration)
            described = file.test.spec is not None
            objective = "" if described else iteration.objective
            result = _result_of(iteration, file, planned(file, objective))
            name = result.capability.id
            if described:
                intake.add(result)
            elif iteration.numbered and not is_handler:
                undescribed[name] += 1
                intake.add(result)
            else:  # a prologue, an epilogue or a keep-alive
                auxiliary[name] += 1
                if result.outcome not in ("passed", "skipped"):
                    log.faults[f"{name}: {result.reason}"] = None
        started = log.started or time.time()
        commit, dirty = commit_of(suite.root)
        run = Run(
            started,
            finished=max(log.finished or started, started),
            project=tested.project,
            commit=commit,
            dirty=dirty,
            version=__version__,
            labels={**log.tags, **tested.labels},
            faults=tuple(filter(None, (log.cut, *log.faults))),
            log=IngestedLog(
                path.name,
                log.digest.hexdigest(),
                not log.cut,
                dict(auxiliary),
                dict(undescribed),
                tested.target,
                expression=log.expression,
                includes=includes,
            ),
        )
        run_id, new = intake.commit(run)
    if not new:
        relabel(store, run_id, tested.target, tested.project, tested.labels)
    with store.reading() as reader:
        return summary_of(reader, run_id), new


class _Failure(NamedTuple):
    """What went wrong in one of the steps that an iteration logged."""

    at: int  # the step's index among them
    outcome: StepOutcome
    reason: str


def _result_of(iteration: Iteration, file: CImplementation, planned: Result) -> Result:
    """Make an iteration's result from `planned`, which has all that a test's iterations share."""
    outcome, reason, cause = _outcome_of(iteration)
    is_stub = cause == "not_implemented"
    began = iteration.entity or iteration.steps or outcome in ("passed", "failed", "known")
    # One that could not begin is an attempt too, or the passes beside it would cover the test.
    tried = (
        began or outcome == "error" or cause == "expected_skip"
    ) and iteration.status != "FAKED"
    has_broken_off = began and iteration.status not in ("PASSED", "SKIPPED", "EMPTY")
    ended_at = iteration.ended_at if has_broken_off else None
    failure = None
    if ended_at is not None and ended_at not in _OUTSIDE_THE_STEPS:
        failure = _Failure(ended_at, "error" if outcome == "error" else "failed", reason)
    steps, failed_step = _step_records(
        file,
        tuple(iteration.steps),
        tuple(iteration.repeats.items()),
        "not_run" if is_stub else "passed",
        failure,
    )
    if failed_step:
        cause, reason = "step", f"{failed_step}: {reason}"
    elif ended_at is not None:
        reason = f"{_OUTSIDE_THE_STEPS[ended_at]}: {reason}"
    return replace(
        planned,
        combination=iteration.parameters,
        outcome=outcome,
        reason=reason,
        cause=cause,
        known=iteration.key if outcome == "known" else "",
        started=iteration.started if tried else None,
        elapsed_ms=iteration.elapsed_ms,
        steps=steps,
        verdicts=iteration.verdicts,
        artifacts=iteration.artifacts,
    )


def _outcome_of(iteration: Iteration) -> tuple[Outcome, str, Cause]:
    """Give the outcome as TRC judges it, and the reason without the step at which it arose."""
    status, error, verdicts = iteration.status, iteration.error, "; ".join(iteration.verdicts)
    # With no TRC there is no remark either, so only its closing message shows that it agreed.
    is_expected = bool(iteration.expectation) and not error
    if iteration.is_filtered:
        return "skipped", "its requirements left it out of the run", "filtered"
    if status == "SKIPPED" and iteration.verdicts[-1:] == (STUB_VERDICT,):
        return "skipped", "not implemented", "not_implemented"
    if status == "SKIPPED" and error:
        return "error", _joined("TRC did not expect it to be skipped", verdicts), "other"
    if status in ("SKIPPED", "EMPTY"):
        return "skipped", verdicts or "TE skipped it", "expected_skip" if is_expected else "other"
    if error not in REMARKS_OF_TRC:
        return "error", f"TE says {status}: {error}", "other"
    if status == "FAILED":
        reason = verdicts or iteration.complaint or "TE says FAILED"
        return "known" if is_expected else "failed", reason, "other"
    if status != "PASSED":
        return "error", f"TE says {status}", "other"
    if error and verdicts:
        return (
            "failed",
            _joined("it passed with a verdict that TRC does not expect", verdicts),
            "other",
        )
    if error and iteration.expectation:
        return "passed", _surprise_of(iteration), "other"
    return "known" if is_expected and iteration.key else "passed", verdicts, "other"


def _surprise_of(iteration: Iteration) -> str:
    """Say what a clean pass means where TRC expected something else."""
    keys = ", ".join(iteration.expected_keys)
    if keys or "\nFAILED" in iteration.expectation:
        return f"{keys or 'the bug'} seems fixed: TRC expected another result"
    return "TRC expected another result"


def _joined(cause: str, verdicts: str) -> str:
    return f"{cause}: {verdicts}" if verdicts else cause


@lru_cache(maxsize=64)  # most iterations of a test go the same way, and then share their steps
def _step_records(
    file: CImplementation,
    logged: tuple[str, ...],
    repeats: tuple[tuple[int, int], ...],
    usual: StepOutcome,
    failure: _Failure | None,
) -> tuple[tuple[StepRecord, ...], str]:
    """Give one record for each step, first those that were logged, and the failing one's name."""
    records: dict[int | str, StepRecord] = {}  # by the markdown's index, or else by the text
    failed_step, extra_rounds = "", dict(repeats)
    for at, (raw, index) in enumerate(zip(logged, file.steps.indices_of(logged), strict=True)):
        key = raw if index is None else index
        step = records.get(key)
        if step is None:
            text = collapse(unescaped(raw))
            step = StepRecord(len(records) + 1, usual, (text,), attempts=0, logged=text)
            if index is not None:
                path, described = file.outline[index]
                step = replace(step, step=path, described=described, number=file.numbers[index])
            elif file.test.spec:
                step = replace(step, reason="the markdown has no such step")
        step = replace(step, attempts=step.attempts + 1 + extra_rounds.get(at, 0))
        if failure and at == failure.at:
            text = collapse(unescaped(raw))  # with the values of the round that failed
            step = replace(step, outcome=failure.outcome, reason=failure.reason, logged=text)
            failed_step = (
                f"step {step.number} ({step.step[-1]})" if step.number else f'step "{text}"'
            )
        records[key] = step
    for index in sorted(file.steps.loggable - records.keys()):
        path, described = file.outline[index]
        step = StepRecord(len(records) + 1, "not_run", path, described=described)
        records[index] = replace(step, number=file.numbers[index])
    return tuple(records.values()), failed_step
