"""Today's capabilities and targets, held against the last attempts in the store."""

from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from functools import cache
from pathlib import Path

from scenario.cases.model import Project
from scenario.cases.sniff import PROJECTS
from scenario.cases.targets import ANY, Target, parse_target
from scenario.findings import Refusal, WrongCall
from scenario.results.coverage import STATES, Cell, Coverage, Row, attempted_targets, last_attempt
from scenario.results.record import Result, Run
from scenario.results.store import Store, open_store, store_path
from scenario.runner.benches.choice import choose_benches
from scenario.runner.case.job import Unit
from scenario.runner.model import NOT_IMPLEMENTED, Definition
from scenario.runner.planning.definitions import definitions
from scenario.runner.planning.plan import Planner, Request, open_project
from scenario.runner.rejudge import hash_today
from scenario.suite.root import Suite


def coverage(suite: Suite, request: Request, db: Path | None = None) -> Coverage:
    found = definitions(suite, request.references)
    counted = [one for one in found if one.capability.status != "deprecated"]
    if not counted:
        raise WrongCall("nothing to cover: no case file, Python procedure or pending test is there")
    given = [parse_target(text, suite.settings.protocols) for text in request.targets]
    project = open_project(suite, request.project)
    asked = list(dict.fromkeys(given or project.targets))
    with ExitStack() as stack:
        store = None  # before the first run, everything is yet to be covered
        if db or store_path(suite.root).exists():
            store = stack.enter_context(open_store(suite.root, db, create=False))
        targets = asked or _known_targets(suite, counted, store)
        judge = _Judge(suite, found, store, project.name)
        rows = tuple(judge.row(one, targets, untargeted_too=not asked) for one in counted)
    return Coverage(tuple(sorted({target for row in rows for target in row.cells})), rows)


def variant_targets(found: Iterable[Definition], others: Iterable[Target] = ()) -> list[Target]:
    """The others, and enough more that every variant fits one. `CCC/*` yields to `CCC/apple`."""
    named = {*(variant.target for one in found for variant in one.variants), *others} - {Target()}

    def stands_for_others(target: Target) -> bool:
        return ANY in target[:2] and any(target.fits(other) for other in named - {target})

    return sorted(target for target in named if not stands_for_others(target)) or [Target()]


def _known_targets(suite: Suite, found: list[Definition], store: Store | None) -> list[Target]:
    targets = [Target(*text.split("/")) for text in (attempted_targets(store) if store else ())]
    for path in suite.root.glob(f"{PROJECTS}/*.y*ml"):
        targets += open_project(suite, path.stem).targets
    for bench in choose_benches(suite.settings, ["all"]):
        targets += bench.targets
    return variant_targets(found, targets)


class _Judge:
    def __init__(
        self, suite: Suite, found: list[Definition], store: Store | None, project: str
    ) -> None:
        self._store, self._project = store, project
        self._planner = Planner(suite, found, Project(), {})

        @cache
        def planner_of(name: str, pinned: tuple[tuple[str, str], ...]) -> Planner | None:
            try:
                return Planner(suite, found, open_project(suite, name), dict(pinned))
            except (WrongCall, Refusal):
                return None

        self._planner_of = planner_of

    def row(self, definition: Definition, targets: Sequence[Target], untargeted_too: bool) -> Row:
        """A run with no target says nothing of any one target, so it gets a cell of its own."""
        cells = {str(target): self._cell(definition, target) for target in targets}
        if untargeted_too and ANY not in cells and (cell := self._cell(definition, Target())).run:
            cells[ANY] = cell
        return Row(definition.capability, cells)

    def _cell(self, definition: Definition, target: Target) -> Cell:
        cells = (
            self._of_unit(definition, unit) for unit in self._planner.units(definition, target)
        )
        return min(cells, key=lambda cell: STATES.index(cell.state))

    def _of_unit(self, definition: Definition, unit: Unit) -> Cell:
        planned = unit.planned
        if unit.job is None and planned.outcome == "skipped":
            return Cell("not_implemented" if planned.reason == NOT_IMPLEMENTED else "no_variant")
        if unit.job is None:
            return Cell("error")
        if not self._store or not (attempt := last_attempt(self._store, planned, self._project)):
            return Cell("never_run")
        run, old = attempt
        if old.outcome == "skipped":  # it met a stub's marker on the way
            return Cell("not_implemented", run.id)
        stale = old.procedure_hash and self._was_edited(definition, run, old)
        return Cell("stale" if stale else old.outcome, run.id)

    def _was_edited(self, definition: Definition, run: Run, old: Result) -> bool:
        planner = self._planner_of(run.project, tuple(run.pinned.items()))
        return (
            planner is None
            or old.capability.outline != definition.capability.outline
            or old.procedure_hash != hash_today(planner, definition, old)
        )
