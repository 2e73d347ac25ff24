"""The evidence for C tests: the iterations of the latest TE runs, held against today's files."""

import json
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from functools import cache
from itertools import islice, pairwise
from typing import NamedTuple

from scenario.evidence.c_file import CImplementation
from scenario.evidence.cases import evidence_of
from scenario.evidence.demands import Demands
from scenario.evidence.log_steps import Libraries
from scenario.reports.wording import values_line
from scenario.results.coverage import Evidence, IterationCount, State
from scenario.results.reading import Reader, StoredResult
from scenario.results.rows import column
from scenario.te.combinations import Combination, iteration_of

_MOST_MISSING = 100  # combinations that are named; there may be millions
_MOST_NAMED = 3  # of the listed values that package.xml never gives


class _Recency(NamedTuple):
    """Sorts runs from the oldest to the latest."""

    started: float
    whole: bool  # its log is not cut off
    run_id: int


class _LastAttempt(NamedTuple):
    """The last run of an iteration."""

    recency: _Recency
    project: str
    iteration: Combination  # all its parameters
    positions: list[int]  # several, where package.xml has it twice or the run repeats it
    is_current: bool  # the C is as it was then
    is_skipped: bool
    is_excused: bool  # TRC expected it to be skipped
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
        demands: Demands,
        reader: Reader | None,
        target: str,
        projects: Sequence[str],
        libraries: Libraries,
    ) -> None:
        self._file, self._demands, self._reader, self._libraries = file, demands, reader, libraries
        self._test_and_target = column(file.test.capability.id), column(target)
        self._reached: set[int] | None = None  # by any iteration of today's C
        self._shortfalls: dict[tuple[int, int], str] = {}  # by where the steps are stored
        self._stepless: set[tuple[int, int]] = set()  # those of which none is the markdown's
        last = self._last_attempts(reader, projects) if reader else []
        self.iterations = self._count(last)
        excused = [attempt for attempt in last if attempt.is_excused]
        counted = self._those_that_count(reader, last) if reader and last else {}
        judged = [self._judge(values, attempts) for (_, values), attempts in counted.items()]
        self.unreached: tuple[str, ...] | None = None  # not known until today's C has run
        if self._reached is not None:
            self.unreached = tuple(map(file.step_text, sorted(file.steps.loggable - self._reached)))
        missing = self._missing({values for _, values in counted})
        self.evidence = [*self._with_notes(judged), *missing] or [self._of_nothing_run(excused)]

    # Which iterations count

    def _last_attempts(self, reader: Reader, projects: Sequence[str]) -> list[_LastAttempt]:
        """Find the last run of each iteration under each project."""
        last: dict[tuple[str, str], _LastAttempt] = {}
        for (
            parameters,
            run_id,
            positions,
            is_current,
            skipped,
            excused,
            wrong,
        ) in reader.sql.execute(
            """SELECT combination, run_id, group_concat(position), max(procedure_hash = ?),
                min(outcome = 'skipped'),
                min(outcome = 'skipped' AND json_extract(record, '$.cause') = 'expected_skip'),
                max(outcome NOT IN ('passed', 'skipped'))
            FROM results WHERE test_case_id = ? AND target = ? AND attempted
            GROUP BY combination, run_id""",
            (self._file.code_hash, *self._test_and_target),
        ):
            run = reader.run(run_id)
            if not run.log or run.project not in projects:
                continue
            recency, earlier = (
                _Recency(run.started, run.log.whole, run_id),
                last.get((run.project, parameters)),
            )
            if earlier is None or earlier.recency < recency:
                last[run.project, parameters] = _LastAttempt(
                    recency,
                    run.project,
                    earlier.iteration if earlier else iteration_of(json.loads(parameters)),
                    sorted(map(int, positions.split(","))),
                    is_current,
                    skipped,
                    is_current and excused,
                    is_current and wrong and self._file.manifest_hash in run.log.manifests,
                )
        return list(last.values())

    def _count(self, last: Sequence[_LastAttempt]) -> IterationCount:
        times: dict[Combination, int] = {}  # an iteration counts under one project
        for attempt in last:
            if attempt.is_current and not attempt.is_skipped:
                own = min(len(attempt.positions), self._demands.times_planned(attempt.iteration))
                times[attempt.iteration] = max(own, times.get(attempt.iteration, 0))
        planned = self._demands.planned
        return IterationCount(sum(times.values()), planned.size if planned else None)

    def _those_that_count(
        self, reader: Reader, last: Sequence[_LastAttempt]
    ) -> dict[tuple[str, Combination], list[StoredResult]]:
        """Give by project and combination the iterations that count, the latest first.

        They are those of the test's last run, and of the last run that had each combination that
        must pass. One that went wrong earlier counts too, while the test is set up as it was then.
        """
        demands = self._demands
        self._excuse(reader, last)
        keys = [(one.project, demands.combination_of(one.iteration)) for one in last]
        newest: dict[object, _Recency] = {}  # by project, and by project and combination
        for attempt, key in zip(last, keys, strict=True):
            for each in (attempt.project, key):
                newest[each] = max(attempt.recency, newest.get(each, attempt.recency))
        is_within = _WithinAny({values for _, values in keys})
        by_run = defaultdict[_Recency, dict[int, tuple[str, Combination]]](dict)
        for attempt, (project, values) in zip(last, keys, strict=True):
            counts = attempt.still_wrong or attempt.recency == newest[project]
            if not counts and attempt.recency == newest[project, values]:
                counts = demands.has(values) and not is_within(values)
            if counts and not attempt.is_excused:
                by_run[attempt.recency] |= dict.fromkeys(attempt.positions, (project, values))
        counted = defaultdict(list)
        condition = "test_case_id = ? AND +target = ? AND run_id = ? AND attempted"
        for run, wanted in sorted(by_run.items(), reverse=True):
            for stored in reader.results(condition, (*self._test_and_target, run.run_id)):
                if stored.position in wanted:
                    counted[wanted[stored.position]].append(stored)
        return counted

    def _excuse(self, reader: Reader, last: Sequence[_LastAttempt]) -> None:
        """Demand no iteration that TRC expects to be skipped, or that the last run filtered out."""
        run = reader.run(max(attempt.recency for attempt in last).run_id)
        assert run.log is not None
        filtered = reader.sql.execute(
            """SELECT combination FROM results
            WHERE test_case_id = ? AND +target = ? AND run_id = ? AND NOT attempted
                AND json_extract(record, '$.cause') = 'filtered'""",
            (*self._test_and_target, run.id),
        )
        excused = {iteration_of(json.loads(parameters)) for (parameters,) in filtered}
        excused.update(attempt.iteration for attempt in last if attempt.is_excused)
        self._demands.excuse(run.log.expression, excused)

    def _missing(self, tried: Collection[Combination]) -> list[Evidence]:
        """Give the evidence of the combinations that must pass, and that TE has not run."""
        is_within, order = _WithinAny(tried), list(self._file.test.markdown_matrix)
        state: State = "not_implemented" if self._file.is_stub else "never_run"
        untried = (one for one in self._demands if one not in tried and not is_within(one))
        missing = [_in_order(one, order) for one in dict.fromkeys(islice(untried, _MOST_MISSING))]
        reason = ""
        if tried and missing:
            reason = (
                f"TE has not run {values_line(missing[0])}{', and more' if missing[1:] else ''}"
            )
        return [Evidence(state, reason, combination=values) for values in missing]

    def _of_nothing_run(self, excused: Sequence[_LastAttempt]) -> Evidence:
        """Give the evidence of a test of which each iteration is excused."""
        if not (excused and self._reader):
            return Evidence("never_run", "its requirements left every iteration out")
        place = excused[0].recency.run_id, excused[0].positions[0]
        return evidence_of([*self._reader.results("run_id = ? AND position = ?", place)])

    # What they show

    def _with_notes(self, judged: Sequence[Evidence]) -> Iterator[Evidence]:
        """Add to each pass what it does not show."""
        notes = []
        if self.unreached:
            texts = ", ".join(f'"{text}"' for text in self.unreached)
            notes.append(f"no iteration reached {texts}")
        if judged and (values := self._demands.unproducible()):
            more = f" and {len(values) - _MOST_NAMED} more" if values[_MOST_NAMED:] else ""
            notes.append(f"package.xml never gives {', '.join(values[:_MOST_NAMED])}{more}")
        for evidence in judged:
            if evidence.state == "passed" and notes:
                yield evidence._replace(reason="; ".join(filter(None, [evidence.reason, *notes])))
            else:
                yield evidence

    def _judge(self, values: Combination, attempts: list[StoredResult]) -> Evidence:
        """Give the evidence of one combination, which is stale if the test has changed since."""
        file, evidence = self._file, evidence_of(attempts)
        if not (stale := self._change_since(attempts[0])):
            short = [attempt for attempt in attempts if self._shortfall(attempt)]
            if short and evidence.state == "passed":
                evidence = evidence._replace(run=short[0].run.id, position=short[0].position)
            if evidence.state == "passed":
                stale = file.objection or (self._shortfall(short[0]) if short else "")
                stale = stale or self._why_no_pass_counts(attempts)
        if stale and not (evidence.state == "not_implemented" and file.is_stub):
            evidence = evidence._replace(state="stale", reason=stale)
        matrix = file.test.markdown_matrix
        unlisted = {name: text for name, text in evidence.combination.items() if name in matrix}
        return evidence._replace(
            combination=_in_order((unlisted | dict(values)).items(), [*matrix])
        )

    def _change_since(self, attempt: StoredResult) -> str:
        """Say what has changed since an iteration was ingested, if anything has."""
        file, then, log = self._file, attempt.result, attempt.run.log
        if then.procedure_hash != file.code_hash:
            return f"{file.source} has changed since the ingest"
        if then.capability.acceptance != file.test.capability.acceptance:
            return "the acceptance has changed since the ingest"
        for name, digest in file.includes.items():
            if log and log.includes.get(name, digest) != digest:
                return f"{name} has changed since the ingest"
        return ""

    def _why_no_pass_counts(self, passes: Sequence[StoredResult]) -> str:
        if all((one.run.id, one.steps_at) in self._stepless for one in passes):
            return "it passed without logging any of its steps"
        demands = self._demands
        if demands.planned and not self.iterations.ran:
            return "package.xml has none of the iterations that passed"
        return ""

    def _shortfall(self, attempt: StoredResult) -> str:
        """Say how the steps of an iteration that passed differ from today's, if they do."""
        key = attempt.run.id, attempt.steps_at
        if key not in self._shortfalls:
            self._shortfalls[key] = self._compare_steps(attempt)
        return self._shortfalls[key] if attempt.result.outcome == "passed" else ""

    def _compare_steps(self, attempt: StoredResult) -> str:
        """Note the steps that an iteration reached, and give the first way in which they differ."""
        assert self._reader is not None
        steps = self._file.steps
        logged = [step.logged for step in self._reader.steps_of(attempt) if step.logged]
        reached = {index for index in steps.indices_of(logged) if index is not None}
        if steps.loggable and not reached:
            self._stepless.add((attempt.run.id, attempt.steps_at))
        if attempt.result.cause != "not_implemented":
            self._reached = reached | (self._reached or set())
        if difference := self._first_difference(logged):
            # A step with a conversion may have taken a library's text in place of its own.
            own = [text for text in logged if not self._is_of_a_library(text)]
            return difference if self._first_difference(own) else ""
        return ""

    def _first_difference(self, logged: Sequence[str]) -> str:
        indices = self._file.steps.indices_of(logged)
        for text, index in zip(logged, indices, strict=True):
            if index is None and not self._is_of_a_library(text):
                return f'it logged the step "{text}", which the markdown lacks'
        certain, text_of = self._file.steps.certain, self._file.step_text
        if missed := certain.difference(indices):
            return f'it did not log the step "{text_of(min(missed))}", which the C always reaches'
        for one, other in pairwise(at for at in dict.fromkeys(indices) if at in certain):
            if one > other:
                return f'it logged the step "{text_of(one)}" before "{text_of(other)}"'
        return ""

    def _is_of_a_library(self, text: str) -> bool:
        return self._libraries.steps_of(self._file.path).as_written(text) is not None


class _WithinAny:
    """Tells whether a combination is a part of a larger one among some."""

    def __init__(self, combinations: Collection[Combination]) -> None:
        self._combinations = combinations
        self._parts_with = cache(self._parts)

    def __call__(self, combination: Combination) -> bool:
        return combination in self._parts_with(frozenset(dict(combination)))

    def _parts(self, names: frozenset[str]) -> set[Combination]:
        larger = (one for one in self._combinations if len(one) > len(names))
        return {frozenset(pair for pair in one if pair[0] in names) for one in larger}


def _in_order(pairs: Collection[tuple[str, str]], names: Sequence[str]) -> dict[str, str]:
    """Give a combination with its parameters as the markdown lists them, and then any others."""
    values = dict(sorted(pairs))
    return {name: values[name] for name in names if name in values} | values
