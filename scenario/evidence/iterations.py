"""The evidence for C tests: the iterations of the latest TE runs, held against today's files."""

import json
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from itertools import islice, pairwise, product
from math import prod
from typing import NamedTuple

from scenario.evidence.c_file import CImplementation
from scenario.evidence.cases import evidence_of
from scenario.evidence.log_steps import Libraries
from scenario.results.coverage import Evidence, State
from scenario.results.reading import Reader, StoredResult
from scenario.results.rows import case_key, column
from scenario.spec.model import collapse

_Combination = tuple[str, ...]  # of the parameters whose values the markdown lists

_MOST_MISSING = 100  # combinations that are named; there may be millions


class _Recency(NamedTuple):
    """Sorts runs from the oldest to the latest."""

    started: float
    whole: bool  # its log is not cut off
    run_id: int


class _LastAttempt(NamedTuple):
    """The last run of an iteration."""

    recency: _Recency
    still_wrong: bool  # it went wrong, and the C and package.xml are as they were then


def ingested_targets(reader: Reader | None, projects: Sequence[str]) -> list[str]:
    """Give each target on which these projects have a TE run, and "" if one is on none."""
    if reader is None:
        return []
    ids = reader.sql.execute("SELECT id FROM runs WHERE log_hash IS NOT NULL")
    runs = (reader.run(run_id) for (run_id,) in ids)
    targets = (run.log.target for run in runs if run.log and run.project in projects)
    return sorted({target.lower(): target for target in targets}.values())


class IterationEvidence:
    """The evidence for one C test on one target."""

    def __init__(
        self,
        file: CImplementation,
        reader: Reader | None,
        target: str,
        projects: Sequence[str],
        libraries: Libraries,
    ) -> None:
        self._file, self._reader, self._libraries = file, reader, libraries
        self._matrix = file.test.markdown_matrix
        self._listed = [set(values) for values in self._matrix.values()]
        self._reached: set[int] | None = None  # by any iteration of today's C
        self._shortfalls: dict[tuple[int, int], str] = {}  # by where the steps are stored
        self._unlisted = ""  # an iteration that went wrong outside the markdown's combinations
        latest = self._latest(reader, target, projects) if reader else {}
        judged = [self._judge(values, attempts) for (_, values), attempts in latest.items()]
        self.unreached: tuple[str, ...] | None = None  # not known until today's C has run
        if self._reached is not None:
            self.unreached = tuple(map(file.step_text, sorted(file.steps.loggable - self._reached)))
        tried = {values for _, values in latest}
        self.evidence = [*map(self._with_notes, judged), *self._missing(tried)]

    def _with_notes(self, evidence: Evidence) -> Evidence:
        """Add to a pass what it does not show."""
        if evidence.state != "passed":
            return evidence
        notes = [evidence.reason]
        if self.unreached:
            texts = ", ".join(f'"{text}"' for text in self.unreached)
            notes.append(f"no iteration reached {texts}")
        notes.append(self._unlisted)
        return evidence._replace(reason="; ".join(filter(None, notes)))

    def _latest(
        self, reader: Reader, target: str, projects: Sequence[str]
    ) -> dict[tuple[str, _Combination], list[StoredResult]]:
        """Give for each project and combination the iterations that count, the latest first."""
        test_and_target = column(self._file.test.capability.id), column(target)
        runs = self._runs_that_count(reader, test_and_target, projects)
        latest = defaultdict(list)
        condition = "test_case_id = ? AND +target = ? AND run_id = ? AND attempted"
        for run in sorted(set(runs.values()), reverse=True):
            for stored in reader.results(condition, (*test_and_target, run.run_id)):
                result = stored.result
                values = self._combination_of(result.combination)
                if values is not None:
                    _, _, parameters = case_key(result)
                    if runs.get((result.project, parameters)) == run:
                        latest[result.project, values].append(stored)
                elif result.outcome not in ("passed", "skipped") and not self._unlisted:
                    self._unlisted = self._note_of_unlisted(run.run_id, result.combination)
        return latest

    def _note_of_unlisted(self, run_id: int, given: Mapping[str, str]) -> str:
        pairs = ", ".join(f"{name}={given[name]}" for name in given if name in self._matrix)
        return (
            f"run {run_id} did not pass with {pairs or 'no values'}, "
            "which the markdown does not list"
        )

    def _runs_that_count(
        self, reader: Reader, test_and_target: tuple[str, str], projects: Sequence[str]
    ) -> dict[tuple[str, str], _Recency]:
        """Give by project and parameters the iterations that count, each with its run.

        They are those of the last run that had their combination. That run may have left some
        out, so one that went wrong earlier counts too, while the test is set up as it was then.
        """
        combination_of = cache(lambda parameters: self._combination_of(json.loads(parameters)))
        last: dict[tuple[str, str], _LastAttempt] = {}
        newest: dict[tuple[str, _Combination | None], _Recency] = {}
        for parameters, run_id, wrong_with_this_code in reader.sql.execute(
            """SELECT DISTINCT combination, run_id,
                outcome NOT IN ('passed', 'skipped') AND procedure_hash = ?
            FROM results WHERE test_case_id = ? AND target = ? AND attempted""",
            (self._file.code_hash, *test_and_target),
        ):
            run, values = reader.run(run_id), combination_of(parameters)
            if not run.log or run.project not in projects or values is None:
                continue
            recency = _Recency(run.started, run.log.whole, run_id)
            still_wrong = wrong_with_this_code and self._file.manifest_hash in run.log.manifests
            attempt = _LastAttempt(recency, still_wrong)
            iteration, combination = (run.project, parameters), (run.project, values)
            last[iteration] = max(attempt, last.get(iteration, attempt))
            newest[combination] = max(recency, newest.get(combination, recency))
        return {
            (project, parameters): attempt.recency
            for (project, parameters), attempt in last.items()
            if attempt.still_wrong or attempt.recency == newest[project, combination_of(parameters)]
        }

    def _combination_of(self, given: Mapping[str, str]) -> _Combination | None:
        """Give the markdown's combination that an iteration belongs to, if it has one."""
        if not self._matrix.keys() <= given.keys():
            return None
        values = tuple(collapse(given[name]) for name in self._matrix)
        pairs = zip(values, self._listed, strict=True)
        return values if all(value in listed for value, listed in pairs) else None

    def _judge(self, values: _Combination, attempts: list[StoredResult]) -> Evidence:
        """Give the evidence of one combination, which is stale if the test has changed since."""
        file, then = self._file, attempts[0].result
        evidence, stale = evidence_of(attempts), ""
        if then.procedure_hash != file.code_hash:
            stale = f"{file.source} has changed since the ingest"
        elif then.capability.acceptance != file.test.capability.acceptance:
            stale = "the acceptance has changed since the ingest"
        else:
            short = [attempt for attempt in attempts if self._shortfall(attempt)]
            if short:
                evidence = evidence._replace(position=short[0].position)
            if evidence.state == "passed":
                stale = file.objection or (self._shortfall(short[0]) if short else "")
        if stale and not (evidence.state == "not_implemented" and file.is_stub):
            evidence = evidence._replace(state="stale", reason=stale)
        return evidence._replace(combination=dict(zip(self._matrix, values, strict=True)))

    def _shortfall(self, attempt: StoredResult) -> str:
        """Say how the steps of an iteration that passed differ from today's, if they do."""
        key = attempt.run.id, attempt.steps_at
        if key not in self._shortfalls:
            self._shortfalls[key] = self._compare_steps(attempt)
        return self._shortfalls[key] if attempt.result.outcome == "passed" else ""

    def _compare_steps(self, attempt: StoredResult) -> str:
        """Note the steps that an iteration reached, and give the first way in which they differ."""
        assert self._reader is not None
        logged = [step.logged for step in self._reader.steps_of(attempt) if step.logged]
        indices = self._file.steps.indices_of(logged)
        reached = {index for index in indices if index is not None}
        if attempt.result.cause != "not_implemented":
            self._reached = reached | (self._reached or set())
        for text, index in zip(logged, indices, strict=True):
            if index is None and not self._libraries.steps_of(self._file.path).as_written(text):
                return f'it logged the step "{text}", which the markdown lacks'
        certain, text_of = self._file.steps.certain, self._file.step_text
        if missed := certain - reached:
            return f'it did not log the step "{text_of(min(missed))}", which the C always reaches'
        for one, other in pairwise(at for at in dict.fromkeys(indices) if at in certain):
            if one > other:
                return f'it logged the step "{text_of(one)}" before "{text_of(other)}"'
        return ""

    def _missing(self, tried: set[_Combination]) -> Iterator[Evidence]:
        """Yield the evidence of the combinations that TE has not run."""
        matrix, reason = self._matrix, ""
        if matrix:
            total = prod(map(len, matrix.values()))
            reason = f"TE has run {len(tried):,} of the markdown's {total:,} combinations"
        state: State = "not_implemented" if self._file.is_stub else "never_run"
        untried = (values for values in product(*matrix.values()) if values not in tried)
        for values in islice(untried, _MOST_MISSING):
            yield Evidence(state, reason, combination=dict(zip(matrix, values, strict=True)))
