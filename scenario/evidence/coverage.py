"""Today's capabilities and targets, held against the last attempts in the store."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from functools import cache
from pathlib import Path

from scenario.core.findings import WrongCall
from scenario.languages.yaml.sniff import project_files
from scenario.results.coverage import STATES, Cell, Coverage, Row, last_attempt
from scenario.results.record import Result
from scenario.results.store import Store, open_store, store_path
from scenario.run.execute.job import Unit
from scenario.run.execute.rendering import digest
from scenario.run.model import RunnableTest, target_of
from scenario.run.plan.definitions import definitions
from scenario.run.plan.plan import Request
from scenario.run.plan.planner import Planner, open_project, variant_for
from scenario.run.plan.targets import winning_targets
from scenario.run.schedule.choice import choose_benches
from scenario.steps.model import Project
from scenario.steps.placeholders import Unusable
from scenario.steps.targets import ANY, Target, parse_target
from scenario.suite.cache import Cache
from scenario.suite.root import Suite


def coverage(suite: Suite, request: Request, db: Path | None = None) -> Coverage:
    found = definitions(suite, request.references, Cache(suite))
    counted = [one for one in found if one.capability.status != "deprecated"]
    if not counted:
        raise WrongCall("nothing to cover: no case file, Python procedure or pending test is there")
    given = [parse_target(text, suite.settings.protocols) for text in request.targets]
    project = open_project(suite, request.project)
    others = () if project.name else project_files(suite.root)
    projects = [project, *(open_project(suite, name) for name in others)]
    asked = list(dict.fromkeys(given or project.targets))
    targets_of = (lambda _: asked) if asked else winning_targets(counted, _named(suite, projects))
    with ExitStack() as stack:
        store = None  # before the first run, everything is yet to be covered
        if db or store_path(suite.root).exists():
            store = stack.enter_context(open_store(suite.root, db, create=False))
        judge = _Judge(suite, found, store, {one.name: one for one in projects})
        rows = tuple(judge.row(one, targets_of(one), untargeted_too=not asked) for one in counted)
    return Coverage(tuple(sorted({target for row in rows for target in row.cells})), rows)


def _named(suite: Suite, projects: Iterable[Project]) -> list[Target]:
    benches = choose_benches(suite.settings, ["all"])
    lists = (*(one.targets for one in projects), *(one.targets for one in benches))
    return [target for targets in lists for target in targets]


class _Judge:
    def __init__(
        self,
        suite: Suite,
        found: list[RunnableTest],
        store: Store | None,
        projects: Mapping[str, Project],
    ) -> None:
        self._store, self._projects = store, projects
        self._planner = Planner(suite, found, Project(), {})

        @cache
        def planner_of(project: str, pinned: tuple[tuple[str, str], ...]) -> Planner:
            return Planner(suite, found, projects[project], dict(pinned))

        self._planner_of = planner_of

    def row(self, definition: RunnableTest, targets: Sequence[Target], untargeted_too: bool) -> Row:
        """A run with no target says nothing of any one target, so it gets a cell of its own."""
        cells = {str(target): self._cell(definition, target) for target in targets}
        if untargeted_too and ANY not in cells and (cell := self._cell(definition, Target())).run:
            cells[ANY] = cell
        return Row(definition.capability, cells)

    def _cell(self, definition: RunnableTest, target: Target) -> Cell:
        units = self._planner.units(definition, target)
        cells = (cell for unit in units for cell in self._of_unit(definition, unit))
        return min(cells, key=lambda cell: (STATES.index(cell.state), not cell.note))

    def _of_unit(self, definition: RunnableTest, unit: Unit) -> list[Cell]:
        planned = unit.planned
        if unit.job:
            return list(self._attempts(definition, planned)) or [Cell("never_run")]
        if planned.outcome != "skipped":
            return [Cell("error")]
        return [Cell("not_implemented" if planned.cause == "not_implemented" else "no_variant")]

    def _attempts(self, definition: RunnableTest, planned: Result) -> Iterator[Cell]:
        """The last under each project."""
        for project in self._projects:
            if not self._store or not (attempt := last_attempt(self._store, planned, project)):
                continue
            run, old = attempt
            planner = self._planner_of(project, tuple(run.pinned.items()))
            if old.outcome == "skipped":  # it met a stub's marker on the way
                yield Cell("not_implemented", run.id)
            elif old.procedure_hash and _was_edited(planner, definition, old):
                yield Cell("stale", run.id)
            else:
                yield Cell(old.outcome, run.id, old.reason if old.outcome == "passed" else "")


def _was_edited(planner: Planner, definition: RunnableTest, old: Result) -> bool:
    """The planner has that run's project, as it is now, and that run's pinned parameters."""
    then, now, target = old.capability, definition.capability, target_of(old.target)
    if (then.outline, then.acceptance) != (now.outline, now.acceptance):
        return True
    variant, _ = variant_for(definition, target, old)
    if variant is None or variant.drift:
        return True
    job = planner.job(definition, variant, target, old.combination)
    # Secrets and the bench's values enter the hash by name, so any value will do for them.
    binding = job.bind(dict.fromkeys(old.from_bench, ""))
    binding = binding._replace(values={**dict.fromkeys(binding.unset, ""), **binding.values})
    try:
        return old.procedure_hash != digest(job.listing(binding))
    except Unusable:
        return True
