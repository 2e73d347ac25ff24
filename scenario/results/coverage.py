"""Coverage as plain data: what is verified on each target, and on what evidence."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Literal, NamedTuple, TypeVar, get_args

from scenario.results.record import Capability

# Where a matrix or projects give a cell several states, the earliest here stands for them all.
State = Literal[
    "failed",
    "flaky",
    "error",
    "known",
    "stale",
    "skipped",
    "never_run",
    "not_implemented",
    "no_variant",
    "passed",
]
STATES: tuple[State, ...] = get_args(State)
AnyTest = TypeVar("AnyTest")


class Evidence(NamedTuple):
    """Where one combination stands under one project."""

    state: State
    reason: str = ""  # why it is in that state; of a pass, the markdown steps that it left out
    project: str = ""
    combination: Mapping[str, str] = {}
    run: int | None = None  # with `position`, the result that the state rests on
    position: int | None = None


class IterationCount(NamedTuple):
    """How much of a C test has run, as it is today."""

    ran: int
    total: int | None  # None where no package.xml tells it


class Cell(NamedTuple):
    """Where one test stands on one target."""

    state: State
    run: int | None = None
    note: str = ""  # of a pass: the markdown steps that it left out
    reason: str = ""  # of any other state
    evidence: tuple[Evidence, ...] = ()  # the worst first, which gave the other fields
    iterations: IterationCount | None = None

    @classmethod
    def of(cls, evidence: Iterable[Evidence], iterations: IterationCount | None = None) -> "Cell":
        ranked = tuple(sorted(evidence, key=lambda one: (STATES.index(one.state), not one.reason)))
        state, reason = ranked[0].state, ranked[0].reason
        note, reason = (reason, "") if state == "passed" else ("", reason)
        return cls(state, ranked[0].run, note, reason, ranked, iterations)


class CoverageRow(NamedTuple):
    capability: Capability
    cells: Mapping[str, Cell]  # by target
    unreached: tuple[str, ...] = ()  # of a C test: the steps that no iteration reached


class Coverage(NamedTuple):
    targets: tuple[str, ...]
    rows: tuple[CoverageRow, ...]
    project: str = ""  # the only one whose runs were counted
    commit: str = ""
    dirty: bool = False  # the work tree differs from that commit
    at: float = 0
    requirements: tuple[str, ...] = ()  # with those that only a deprecated test names


def state_counts(rows: Iterable[CoverageRow]) -> dict[State, int]:
    counts = Counter(cell.state for row in rows for cell in row.cells.values())
    return {state: counts[state] for state in ("passed", *STATES)}


def percent(rows: Iterable[CoverageRow]) -> int:
    """Give the share of cells that passed. It is rounded down, so that 100 means all."""
    counts = state_counts(rows)
    return 100 * counts["passed"] // max(sum(counts.values()), 1)


def by_requirement(coverage: Coverage) -> dict[str, list[CoverageRow]]:
    """Give each requirement's tests. It is verified if their `percent` is 100."""
    return traced(coverage.requirements, ((row.capability, row) for row in coverage.rows))


def traced(
    requirements: Iterable[str], tests: Iterable[tuple[Capability, AnyTest]]
) -> dict[str, list[AnyTest]]:
    """File tests under these requirements, whatever their capitals, with REQ-9 before REQ-10."""
    filed: dict[str, tuple[str, list[AnyTest]]] = {}
    for name in sorted(requirements, key=_as_people_sort):
        filed.setdefault(name.lower(), (name, []))
    for capability, test in tests:
        for name in filed.keys() & set(map(str.lower, capability.requirements)):
            filed[name][1].append(test)
    return dict(filed.values())


def _as_people_sort(name: str) -> str:
    return re.sub(r"\d+", lambda number: number[0].zfill(20), name)
