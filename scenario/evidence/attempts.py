"""The stored attempts at a C test's iterations, and which of them still count."""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from scenario.evidence.demands import Demanded, Demands
from scenario.results.coverage import IterationCount
from scenario.results.reading import Reader, StoredResult
from scenario.results.rows import column
from scenario.te.combinations import Combination, iteration_of

_ATTEMPTS = """
    SELECT run_id, combination, group_concat(position), max(procedure_hash = ?),
        max(outcome NOT IN ('passed', 'skipped')), min(outcome = 'skipped'),
        min(outcome = 'skipped' AND json_extract(record, '$.cause') = 'expected_skip')
    FROM results WHERE test_case_id = ? AND target = ? AND attempted
    GROUP BY run_id, combination
"""
_FILTERED = """
    SELECT combination FROM results WHERE test_case_id = ? AND +target = ? AND run_id = ?
        AND NOT attempted AND json_extract(record, '$.cause') = 'filtered'
"""
_OF_A_RUN = "test_case_id = ? AND +target = ? AND run_id = ? AND attempted"


class _Recency(NamedTuple):
    """Sorts runs from the oldest to the latest."""

    started: float
    whole: bool  # its log is not cut off
    run_id: int


class Attempt(NamedTuple):
    """What one run made of one iteration."""

    recency: _Recency
    project: str
    iteration: Combination  # all its parameters
    positions: list[int]  # several, where package.xml has it twice or the run repeats it
    is_current: bool  # the C is as it was then
    went_wrong: bool
    is_skipped: bool
    is_expected_skip: bool

    @property
    def is_excused(self) -> bool:
        return self.is_current and self.is_expected_skip


class Attempts:
    """The last attempt at each iteration of one test on one target, under each project."""

    def __init__(
        self,
        reader: Reader,
        test_and_target: tuple[str, str],
        projects: Sequence[str],
        code_hash: str,
        demands: Demands,
    ) -> None:
        self._reader, self._key = reader, tuple(map(column, test_and_target))
        self._demands = demands
        by_iteration = defaultdict[tuple[str, Combination], list[Attempt]](list)
        for attempt in self._read(code_hash):
            if attempt.project in projects:
                by_iteration[attempt.project, attempt.iteration].append(attempt)
        self._last: list[Attempt] = []
        self._unanswered: list[Attempt] = []  # earlier failures that those may not have repeated
        for attempts in by_iteration.values():
            attempts.sort(reverse=True, key=lambda attempt: attempt.recency)
            self._last.append(attempts[0])
            self._unanswered += self._unanswered_among(attempts)
        self.demanded = self._demanded()

    def count(self) -> IterationCount:
        """Count the iterations of package.xml that have run with today's C."""
        times: dict[Combination, int] = {}  # an iteration counts under one project
        for attempt in self._last:
            if attempt.is_current and not attempt.is_skipped:
                own = min(len(attempt.positions), self._demands.times_planned(attempt.iteration))
                times[attempt.iteration] = max(own, times.get(attempt.iteration, 0))
        return IterationCount(sum(times.values()), self._demands.total)

    def counted(self) -> dict[tuple[str, Combination], list[StoredResult]]:
        """Give by project and combination the results that count, the latest first."""
        by_run = defaultdict[_Recency, dict[int, tuple[str, Combination]]](dict)
        for attempt, combination in self._that_count():
            key = attempt.project, combination
            by_run[attempt.recency] |= dict.fromkeys(attempt.positions, key)
        counted = defaultdict(list)
        for run, keys in sorted(by_run.items(), reverse=True):
            for stored in self._reader.results(_OF_A_RUN, (*self._key, run.run_id)):
                if stored.position in keys:
                    counted[keys[stored.position]].append(stored)
        return counted

    def one_that_does_not_count(self) -> StoredResult | None:
        """Give the latest result, for a test of which none counts."""
        attempt = max(self._last, key=lambda attempt: attempt.recency, default=None)
        if attempt is None:
            return None
        place = attempt.recency.run_id, attempt.positions[0]
        return next(self._reader.results("run_id = ? AND position = ?", place))

    def _that_count(self) -> Iterator[tuple[Attempt, Combination]]:
        """Yield the attempts that count, each with its combination.

        An iteration that went wrong counts in the test's last run, and after that for as long as
        package.xml has it and the C is the same. Any other counts in the last run that had its
        combination, if package.xml has it and the combination has yet to be shown.
        """
        demands = self._demands
        last_runs: dict[str, _Recency] = {}  # by project
        last_runs_with: dict[tuple[str, Combination], _Recency] = {}
        attempts = [(one, demands.combination_of(one.iteration)) for one in self._last]
        for attempt, combination in sorted(attempts, key=lambda pair: pair[0].recency):
            last_runs[attempt.project] = attempt.recency
            last_runs_with[attempt.project, combination] = attempt.recency
        is_shown_by_another = demands.shown_by({combination for _, combination in attempts})
        for attempt, combination in attempts:
            is_in_last_run = attempt.recency == last_runs[attempt.project]
            if attempt.went_wrong and is_in_last_run:
                counts = True
            elif attempt.is_excused or not demands.times_planned(attempt.iteration):
                counts = False
            elif is_in_last_run or (attempt.went_wrong and attempt.is_current):
                counts = True
            else:
                is_latest = attempt.recency == last_runs_with[attempt.project, combination]
                is_needed = self.demanded.times(combination) and not is_shown_by_another(
                    combination
                )
                counts = is_latest and bool(is_needed)
            if counts:
                yield attempt, combination
        yield from ((one, demands.combination_of(one.iteration)) for one in self._unanswered)

    def _read(self, code_hash: str) -> Iterator[Attempt]:
        rows = self._reader.sql.execute(_ATTEMPTS, (code_hash, *self._key))
        for run_id, parameters, positions, *facts in rows:
            run = self._reader.run(run_id)
            if run.log:
                recency = _Recency(run.started, run.log.whole, run_id)
                iteration = iteration_of(json.loads(parameters))
                yield Attempt(
                    recency, run.project, iteration, [*map(int, positions.split(","))], *facts
                )

    def _unanswered_among(self, attempts: Sequence[Attempt]) -> Iterator[Attempt]:
        """Yield the earlier failures of an iteration that package.xml has several times.

        The log does not tell those apart, so only a run that has them all answers a failure.
        """
        for later, earlier in pairwise(attempts):
            times = self._demands.times_planned(later.iteration, self._expression_of(later))
            if len(later.positions) >= times:
                return
            if earlier.went_wrong and earlier.is_current:
                yield earlier

    def _demanded(self) -> Demanded:
        """Demand no iteration that TRC expects to be skipped, or that the last run filtered out."""
        if not self._last:
            return self._demands.less("", ())
        latest = max(self._last, key=lambda attempt: attempt.recency)
        filtered = self._reader.sql.execute(_FILTERED, (*self._key, latest.recency.run_id))
        excused = {iteration_of(json.loads(parameters)) for (parameters,) in filtered}
        excused.update(attempt.iteration for attempt in self._last if attempt.is_excused)
        return self._demands.less(self._expression_of(latest), excused)

    def _expression_of(self, attempt: Attempt) -> str:
        log = self._reader.run(attempt.recency.run_id).log
        return log.expression if log else ""
