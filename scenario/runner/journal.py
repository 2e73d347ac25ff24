"""Keeping a run in the store as it happens."""

import subprocess
import time
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

from scenario import __version__
from scenario.results.record import NEVER_FINISHED, Result, Run, Step
from scenario.results.store import Store
from scenario.runner.plan import Plan
from scenario.runner.session import StepEnded
from scenario.runner.work import Unit


class Journal:
    """Stores the plan at once. `announce` gets each result as it ends, with its faulty steps."""

    def __init__(
        self,
        store: Store,
        root: Path,
        plan: Plan,
        announce: Callable[[Result], None] = lambda result: None,
        rejudges: int | None = None,
    ) -> None:
        self._store, self._announce = store, announce
        self._results = [unit.planned for unit in plan.units]
        self._faulty: dict[int, dict[int, Step]] = defaultdict(dict)
        commit, dirty = _commit(root)
        self._run = Run(
            time.time(),
            project=plan.project,
            pinned=plan.pinned,
            commit=commit,
            dirty=dirty,
            rejudges=rejudges,
            version=__version__,
        )
        self.run_id = store.begin(self._run._replace(results=tuple(self._results)))
        for unit in plan.units:
            if unit.job is None:
                announce(unit.planned)

    def claim(self, unit: Unit, bench: str, /) -> bool:
        return self._store.claim(self.run_id, unit.position, bench)

    def record(self, unit: Unit, event: StepEnded | Result, /) -> None:
        faulty = self._faulty[unit.position]
        if isinstance(event, StepEnded):
            self._store.put_step(self.run_id, unit.position, *event)
            faulty.pop(event.number, None)
            if event.step.outcome in ("failed", "error"):
                faulty[event.number] = event.step
            return
        self._store.put_result(self.run_id, unit.position, event)
        self._results[unit.position] = event._replace(procedure="")
        if event.reason != NEVER_FINISHED:
            self._announce(event._replace(steps=tuple(self._faulty.pop(unit.position).values())))

    def abandon(self, unit: Unit, bench: str, reason: str, /) -> None:
        if (result := self._results[unit.position]).reason == NEVER_FINISHED:
            self.record(unit, result._replace(bench=bench, reason=reason))

    def end(self, interrupted: bool = False) -> Run:
        """The run without its steps, which only the store has."""
        self._store.end(self.run_id, interrupted)
        return self._run._replace(
            id=self.run_id,
            finished=time.time(),
            interrupted=interrupted,
            results=tuple(self._results),
        )


def _commit(root: Path) -> tuple[str, bool]:
    """The commit that the suite is at, and whether its files differ from it."""
    command = ["git", "--no-optional-locks", "status", "--porcelain=v2", "--branch", "--", "."]
    try:
        output = subprocess.run(command, cwd=root, capture_output=True, timeout=30).stdout
    except (OSError, subprocess.TimeoutExpired):
        return "", False
    lines = output.decode(errors="replace").splitlines()
    commit = lines[0].removeprefix("# branch.oid ") if lines else ""
    return commit if commit.isalnum() else "", any(line[0] != "#" for line in lines)
