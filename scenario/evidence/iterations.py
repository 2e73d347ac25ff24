"""The evidence for C tests: the iterations of the latest TE runs, held against today's files."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache
from itertools import islice, product
from math import prod

from scenario.evidence.attempts import evidence_of
from scenario.evidence.c_tests import CTest
from scenario.evidence.laying import StepTexts
from scenario.results.coverage import Evidence, State
from scenario.results.reading import Reader, StoredResult
from scenario.results.rows import column
from scenario.spec.model import collapse

Values = tuple[str, ...]  # of the parameters whose values the markdown lists

_MOST_MISSING = 100  # combinations that are named; there may be millions


def ingested_targets(reader: Reader | None) -> list[str]:
    """Give each target on which a TE run is stored, and "" if one is on none."""
    if reader is None:
        return []
    runs = reader.sql.execute("SELECT id FROM runs WHERE log_hash IS NOT NULL")
    targets = ("".join(reader.run(run_id).requested.targets) for (run_id,) in runs)
    return sorted({target.lower(): target for target in targets}.values())


class IterationEvidence:
    """The evidence for one C test on one target."""

    def __init__(
        self,
        test: CTest,
        reader: Reader | None,
        target: str,
        projects: Sequence[str],
        libraries: Callable[[], StepTexts],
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
            self.unreached = tuple(test.outline[at][0][-1] for at in left)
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
        """Give for each project and combination its iterations in the last run that had any.

        The last is the one that TE began last, in whatever order the logs were ingested.
        """
        test = column(self._test.capability.id), column(target)
        matrix, values_of = self._test.matrix, cache(lambda text: self._values_in(json.loads(text)))
        runs: dict[tuple[str, Values], tuple[float, int]] = {}
        for combination, run_id in reader.sql.execute(
            """SELECT DISTINCT combination, run_id FROM results
            WHERE test_case_id = ? AND target = ? AND attempted""",
            test,
        ):
            run, values = reader.run(run_id), values_of(combination)
            if run.log and run.project in projects and values is not None:
                when = run.started, run_id
                runs[run.project, values] = max(when, runs.get((run.project, values), when))
        latest = defaultdict(list)
        condition = "test_case_id = ? AND +target = ? AND run_id = ? AND attempted"
        for when in sorted(set(runs.values())):
            for stored in reader.results(condition, (*test, when[1])):
                result = stored.result
                values = self._values_in(result.combination)
                if values is not None and runs[key := (result.project, values)] == when:
                    latest[key].append(stored)
                elif values is None and result.outcome not in ("passed", "skipped"):
                    given = (f"{k}={v}" for k, v in result.combination.items() if k in matrix)
                    self._unlisted = (
                        f"run {when[1]} did not pass with {', '.join(given) or 'no values'}, "
                        "which the markdown does not list"
                    )
        return latest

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
            if index is None and not self._libraries().as_written(text):
                return f'it logged the step "{text}", which the markdown lacks'
        for index in sorted(self._test.steps.certain - reached):
            text = self._test.outline[index][0][-1]
            return f'it did not log the step "{text}", which the C always reaches'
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
