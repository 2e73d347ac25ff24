"""What the runner needs of a test and its variants, whichever language they are in.

All of it is plain data, so that a unit of work can be pickled and no syntax tree stays in memory.
"""

import os
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from scenario.results.record import Capability, Cause, Outcome, Position
from scenario.spec.model import Step, StepPath
from scenario.steps.model import Assertion, Parameters, Secret
from scenario.steps.placeholders import PORT_PARAMETERS
from scenario.steps.targets import Target

Outline = tuple[tuple[StepPath, Position], ...]  # the markdown's steps, in order
Import = tuple[str, int, tuple[str, ...]]  # the name, the level and the members


class Ending(NamedTuple):
    outcome: Outcome
    reason: str
    cause: Cause = "other"


NOT_IMPLEMENTED = Ending("skipped", "not implemented", "not_implemented")


class Instruction(NamedTuple):
    """A step before rendering."""

    ordinal: int
    step: StepPath
    fields: Mapping[str, str]
    assertions: tuple[tuple[Assertion, Position], ...] = ()
    source: Position = Position()
    described: Position = Position()


class Program(NamedTuple):
    """A Python procedure with the modules that it imports from under the root."""

    path: Path
    root: Path
    sources: Mapping[Path, bytes]
    listing: str  # their syntax trees, written out
    bytecode: Mapping[tuple[Path, str], bytes] = {}  # marshalled, by file and Python's version
    imports: Mapping[Path, list[Import]] = {}


class RunnableVariant(NamedTuple):
    """A variant of either language."""

    id: str
    target: Target
    source: Position
    body: tuple[Instruction, ...] | Program
    needs: tuple[str, ...]  # the parameters that it cannot start without
    names: frozenset[str] | None  # those that it could use; None for any
    parameters: Mapping[str, str | Secret] = {}
    unfinished: bool = False
    drift: str = ""  # how it differs from the markdown

    def could_use(self, name: str) -> bool:
        if self.names is None or name in self.names:
            return True
        return name in PORT_PARAMETERS and (
            isinstance(self.body, Program)
            or any(step.fields.get("command", "shell") != "shell" for step in self.body)
        )


class RunnableTest(NamedTuple):
    """A test. With no variants and no error it is pending."""

    capability: Capability
    variants: tuple[RunnableVariant, ...] = ()
    defaults: Mapping[str, str | Secret] = {}
    matrix: Mapping[str, tuple[str, ...]] = {}
    secrets: frozenset[str] = frozenset()  # the names that it declares secret, in any variant
    outline: Outline = ()
    error: str = ""  # why it cannot run
    readable: bool = True  # if not, it may have suites or requirements that are not known
    named: bool = False  # it was asked for by itself, and not as one of a package
    by_target: Mapping[Target, int] = {}  # each variant's place among them

    @property
    def layers(self) -> list[Parameters]:
        """The parameters that its own file gives."""
        return [self.defaults, *(variant.parameters for variant in self.variants)]

    def fitting(self, target: Target) -> list[RunnableVariant]:
        """Looked up, as a run may have a target for each of a thousand variants."""
        places = (self.by_target[t] for t in target.fitted_by() if t in self.by_target)
        return [self.variants[place] for place in sorted(places)]


def target_text(target: Target) -> str:
    """As a result has it."""
    return "" if target == Target() else str(target)


def target_of(text: str) -> Target:
    return Target(*text.split("/")) if text else Target()


def position(root: Path, path: Path, line: int) -> Position:
    return Position(_relative(root, path), line)


@lru_cache(maxsize=64)
def _relative(root: Path, path: Path) -> str:
    return str(path).removeprefix(os.path.join(root, "")).replace(os.sep, "/")


def outline_of(
    steps: Iterable[Step], file: str, above: StepPath = ()
) -> Iterator[tuple[StepPath, Position]]:
    for step in steps:
        path = (*above, step.text)
        yield path, Position(file, step.line)
        yield from outline_of(step.steps, file, path)


class Checklist:
    """Ticks off the markdown's steps as they are entered. The same step may be there twice."""

    def __init__(self, outline: Outline) -> None:
        self._left: dict[StepPath, list[Position]] = {}
        self._latest: dict[StepPath, Position] = {}
        for path, place in reversed(outline):
            self._left.setdefault(path, []).append(place)

    def enter(self, path: StepPath) -> Position:
        if self._left.get(path):
            self._latest[path] = self._left[path].pop()
        return self._latest.get(path, Position())

    def left(self) -> list[tuple[Position, StepPath]]:
        return sorted((place, path) for path, places in self._left.items() for place in places)
