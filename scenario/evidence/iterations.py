"""The evidence for C tests: the iterations of the latest TE runs, held against today's files."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import partial
from itertools import islice

from scenario.evidence.attempts import Attempts
from scenario.evidence.c_file import CImplementation
from scenario.evidence.cases import evidence_of
from scenario.evidence.demands import Demanded, Demands
from scenario.evidence.log_steps import Libraries, StepsLogged
from scenario.reports.wording import values_line
from scenario.results.coverage import Evidence, IterationCount, State
from scenario.results.reading import Reader, StoredResult
from scenario.te.combinations import Combination

_MOST_MISSING = 100  # combinations that are named; there may be millions
_MOST_NAMED = 3  # of the listed values that package.xml never gives

_Counted = Mapping[tuple[str, Combination], Sequence[StoredResult]]  # by project and combination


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
        self._file, self._demands = file, demands
        self.unreached: tuple[str, ...] | None = None  # not known until today's C has run
        if reader is None:
            self.iterations = IterationCount(0, demands.total)
            self.evidence = self._missing(demands.less("", ()), {})
            return
        key = file.test.capability.id, target
        attempts = Attempts(reader, key, projects, file.code_hash, demands)
        self.iterations, counted = attempts.count(), attempts.counted()
        self._steps = self._steps_logged(reader, counted, libraries)
        if self._steps:
            reached = set[int]().union(*(steps.reached for steps in self._steps.values()))
            self.unreached = tuple(map(file.step_text, sorted(file.steps.loggable - reached)))
        judged = [self._judge(values, results) for (_, values), results in counted.items()]
        self.evidence = [*self._with_notes(judged), *self._missing(attempts.demanded, counted)]
        if not counted and (result := attempts.one_that_does_not_count()):
            self.evidence.insert(0, self._of_uncounted(result))
        self.evidence = self.evidence or [Evidence("never_run", "its requirements left it out")]

    def _steps_logged(
        self, reader: Reader, counted: _Counted, libraries: Libraries
    ) -> dict[tuple[int, int], StepsLogged]:
        """Compare the steps of today's C with those of its results, by where those are stored."""
        file, compared = self._file, {}
        for results in counted.values():
            if self._change_since(results[0]):
                continue
            for stored in results:
                key = stored.run.id, stored.steps_at
                if key not in compared and stored.result.cause != "not_implemented":
                    logged = [step.logged for step in reader.steps_of(stored) if step.logged]
                    compared[key] = file.steps.compared_with(
                        logged, partial(libraries.has_step, file.path)
                    )
        return compared

    def _judge(self, values: Combination, results: Sequence[StoredResult]) -> Evidence:
        """Give the evidence of one combination, which is stale if the test has changed since."""
        file, evidence = self._file, evidence_of(results)
        stale = self._change_since(results[0])
        if evidence.state == "passed" and not stale:
            steps = [self._steps[stored.run.id, stored.steps_at] for stored in results]
            stale = file.objection
            for stored, logged in zip(results, steps, strict=True):
                if logged.difference:
                    evidence = evidence._replace(run=stored.run.id, position=stored.position)
                    stale = stale or logged.difference
                    break
            if not stale and file.steps.loggable and not any(one.reached for one in steps):
                stale = "it passed without logging any of its steps"
        if stale and not (evidence.state == "not_implemented" and file.is_stub):
            evidence = evidence._replace(state="stale", reason=stale)
        matrix = file.test.markdown_matrix
        given = {name: text for name, text in evidence.combination.items() if name in matrix}
        return evidence._replace(combination=_in_order((given | dict(values)).items(), [*matrix]))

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

    def _of_uncounted(self, stored: StoredResult) -> Evidence:
        """Give the evidence of a test of which each iteration is excused, or is gone."""
        is_excused = stored.result.cause == "expected_skip"
        stale = "" if is_excused else "package.xml has none of the iterations that ran"
        return evidence_of([stored], stale)

    def _missing(self, demanded: Demanded, counted: _Counted) -> list[Evidence]:
        """Give the evidence of the combinations that must pass, and that TE has not run."""
        times = Counter[Combination]()
        for (_, values), results in counted.items():
            times[values] = max(times[values], len(results))
        is_shown = self._demands.shown_by(times)

        def is_missing(values: Combination) -> bool:
            if self._demands.all_iterations:
                return times[values] < max(demanded.times(values), 1)
            return not (times[values] or is_shown(values))

        order = list(self._file.test.markdown_matrix)
        untried = dict.fromkeys(islice(filter(is_missing, demanded), _MOST_MISSING))
        missing, reason = [_in_order(values, order) for values in untried], ""
        if counted and missing:
            first = values_line(missing[0]) or "every iteration"
            reason = f"TE has not run {first}{', and more' if missing[1:] else ''}"
        state: State = "not_implemented" if self._file.is_stub else "never_run"
        return [Evidence(state, reason, combination=values) for values in missing]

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


def _in_order(pairs: Collection[tuple[str, str]], names: Sequence[str]) -> dict[str, str]:
    """Give a combination with its parameters as the markdown lists them, and then any others."""
    values = dict(sorted(pairs))
    return {name: values[name] for name in names if name in values} | values
