"""The evidence for C tests: the iterations of the latest TE runs, held against today's files."""

import json
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from itertools import islice, pairwise, product
from math import prod

from scenario.evidence.attempts import evidence_of
from scenario.evidence.c_tests import CTest
from scenario.evidence.libraries import Libraries
from scenario.results.coverage import Evidence, State
from scenario.results.reading import Reader, StoredResult
from scenario.results.rows import case_key, column
from scenario.spec.model import collapse

Values = tuple[str, ...]  # of the parameters whose values the markdown lists
When = tuple[float, bool, int]  # a run's start, whether its log is whole, and its number

_MOST_MISSING = 100  # combinations that are named; there may be millions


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
        test: CTest,
        reader: Reader | None,
        target: str,
        projects: Sequence[str],
        libraries: Libraries,
    ) -> None:
        self._test, self._reader, self._libraries = test, reader, libraries
        self._listed = [set(values) for values in test.matrix.values()]
        self._reached: set[int] | None = None  # by any iteration of today's C
        self._shortfalls: dict[tuple[int, int], str] = {}  # by where the steps are stored
        self._unlisted = ""  # an iteration that went wrong outside the markdown's combinations
        latest = self._latest(reader, target, projects) if reader else {}
        judged = [self._judge(values, attempts) for (_, values), attempts in latest.items()]
        self.unreached: tuple[str, ...] | None = None  # not known until today's C has run
        if self._reached is not None:
            left = sorted(test.steps.loggable - self._reached)
            self.unreached = tuple(map(test.step_text, left))
        self.evidence = [*map(self._with_notes, judged), *self._missing({v for _, v in latest})]

    def _with_notes(self, evidence: Evidence) -> Evidence:
        """Add to a pass what it does not show."""
        if evidence.state != "passed":
            return evidence
        texts = ", ".join(f'"{text}"' for text in self.unreached or ())
        notes = evidence.reason, texts and f"no iteration reached {texts}", self._unlisted
        return evidence._replace(reason="; ".join(filter(None, notes)))

    def _latest(
        self, reader: Reader, target: str, projects: Sequence[str]
    ) -> dict[tuple[str, Values], list[StoredResult]]:
        """Give for each project and combination the iterations that count, the latest first."""
        test = column(self._test.capability.id), column(target)
        runs = self._runs_that_count(reader, test, projects)
        latest = defaultdict(list)
        condition = "test_case_id = ? AND +target = ? AND run_id = ? AND attempted"
        for when in sorted(set(runs.values()), reverse=True):
            for stored in reader.results(condition, (*test, when[-1])):
                result = stored.result
                values = self._values_in(result.combination)
                if values is not None and runs.get((result.project, case_key(result)[2])) == when:
                    latest[result.project, values].append(stored)
                elif values is None and result.outcome not in ("passed", "skipped"):
                    matrix = self._test.matrix
                    given = (f"{k}={v}" for k, v in result.combination.items() if k in matrix)
                    self._unlisted = self._unlisted or (
                        f"run {when[-1]} did not pass with {', '.join(given) or 'no values'}, "
                        "which the markdown does not list"
                    )
        return latest

    def _runs_that_count(
        self, reader: Reader, test: tuple[str, str], projects: Sequence[str]
    ) -> dict[tuple[str, str], When]:
        """Give by project and parameters the iterations that count, each with its run.

        They are those of the last run that had their combination. That run may have left some
        out, so one that went wrong earlier counts too, while the test is set up as it was then.
        """
        values_of = cache(lambda text: self._values_in(json.loads(text)))
        last: dict[tuple[str, str], tuple[When, bool]] = {}
        for parameters, run_id, wrong in reader.sql.execute(
            """SELECT DISTINCT combination, run_id,
                outcome NOT IN ('passed', 'skipped') AND procedure_hash = ?
            FROM results WHERE test_case_id = ? AND target = ? AND attempted""",
            (self._test.code_hash, *test),
        ):
            run = reader.run(run_id)
            if run.log and run.project in projects and values_of(parameters) is not None:
                stands = wrong and self._test.manifest_hash in run.log.manifests
                key, attempt = (
                    (run.project, parameters),
                    ((run.started, run.log.whole, run_id), stands),
                )
                last[key] = max(attempt, last.get(key, attempt))
        by_age = sorted(last.items(), key=lambda pair: pair[1])
        newest = {(project, values_of(text)): when for (project, text), (when, _) in by_age}
        return {
            (project, text): when
            for (project, text), (when, stands) in last.items()
            if stands or when == newest[project, values_of(text)]
        }

    def _values_in(self, given: Mapping[str, str]) -> Values | None:
        """Give the markdown's combination that an iteration belongs to, if it has one."""
        values = tuple(collapse(given.get(name, "\0")) for name in self._test.matrix)
        return values if all(map(set.__contains__, self._listed, values)) else None

    def _judge(self, values: Values, attempts: list[StoredResult]) -> Evidence:
        test, then = self._test, attempts[0].result
        evidence = evidence_of(attempts)
        if then.procedure_hash != test.code_hash:
            stale = f"{test.source} has changed since the ingest"
        elif then.capability.acceptance != test.capability.acceptance:
            stale = "the acceptance has changed since the ingest"
        else:
            shortfalls = [(self._shortfall(attempt), attempt) for attempt in attempts]
            stale, worst = max(shortfalls, key=lambda pair: bool(pair[0]))
            if stale:
                evidence = evidence._replace(position=worst.position)
            stale = (test.objection or stale) if evidence.state == "passed" else ""
        if stale and not (evidence.state == "not_implemented" and test.is_stub):
            evidence = evidence._replace(state="stale", reason=stale)
        return evidence._replace(combination=dict(zip(test.matrix, values, strict=True)))

    def _shortfall(self, attempt: StoredResult) -> str:
        """Say how the steps of an iteration that passed differ from today's, if they do."""
        if (key := (attempt.run.id, attempt.steps_at)) not in self._shortfalls:
            assert self._reader is not None
            self._shortfalls[key] = self._difference(attempt)
        return self._shortfalls[key] if attempt.result.outcome == "passed" else ""

    def _difference(self, attempt: StoredResult) -> str:
        assert self._reader is not None
        logged = [step.logged for step in self._reader.steps_of(attempt) if step.logged]
        indices = self._test.steps.lay(logged)
        reached = {index for index in indices if index is not None}
        if attempt.result.cause != "not_implemented":
            self._reached = reached | (self._reached or set())
        for text, index in zip(logged, indices, strict=True):
            if index is None and not self._libraries.steps_of(self._test.path).as_written(text):
                return f'it logged the step "{text}", which the markdown lacks'
        certain, text_of = self._test.steps.certain, self._test.step_text
        for index in sorted(certain - reached):
            return f'it did not log the step "{text_of(index)}", which the C always reaches'
        for one, other in pairwise(at for at in dict.fromkeys(indices) if at in certain):
            if one > other:
                return f'it logged the step "{text_of(one)}" before "{text_of(other)}"'
        return ""

    def _missing(self, tried: set[Values]) -> Iterator[Evidence]:
        matrix = self._test.matrix
        total = prod(map(len, matrix.values()))
        reason = f"TE has run {len(tried):,} of the markdown's {total:,} combinations"
        state: State = "not_implemented" if self._test.is_stub else "never_run"
        untried = (values for values in product(*matrix.values()) if values not in tried)
        for values in islice(untried, _MOST_MISSING):
            combination = dict(zip(matrix, values, strict=True))
            yield Evidence(state, reason if matrix else "", combination=combination)
