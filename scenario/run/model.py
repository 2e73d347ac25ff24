"""What the runner needs of a test and its variants, whichever language they are in.

All of it is plain data, so that a case can be pickled and no syntax tree stays in memory.
"""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from scenario.results.record import Capability, Cause, Location, Outcome, Result, StepRecord
from scenario.spec.model import Step, StepPath
from scenario.steps.actions import keys_of
from scenario.steps.binding import Binding, bind
from scenario.steps.model import Action, Parameters, Secret
from scenario.steps.placeholders import PORT_PARAMETERS
from scenario.steps.targets import Target
from scenario.suite.catalog import Test

Outline = tuple[tuple[StepPath, Location], ...]  # the markdown's steps, in order
Import = tuple[str, int, tuple[str, ...]]  # the name, the level and the members


class Ending(NamedTuple):
    """How a case ends."""

    outcome: Outcome
    reason: str
    cause: Cause = "other"


NOT_IMPLEMENTED = Ending("skipped", "not implemented", "not_implemented")


class Program(NamedTuple):
    """A Python procedure with the modules that it imports from under the root."""

    path: Path
    root: Path
    sources: Mapping[Path, bytes]
    listing: str  # their syntax trees, written out


class RunnableVariant(NamedTuple):
    """A variant of either language."""

    id: str
    target: Target
    source: Location
    body: tuple[Action, ...] | Program
    needs: tuple[str, ...]  # the parameters that it cannot start without
    names: frozenset[str] | None  # those that it could use; None for any
    parameters: Mapping[str, str | Secret] = {}
    unfinished: bool = False
    drift: str = ""  # how it differs from the markdown
    outline: Outline = ()  # the steps that it must carry out, as it words them
    marks: str = ""  # those of `sync` that are left in it, and keep it from running
    known_failure: str = ""  # the key under which its failure is expected

    def could_use(self, name: str) -> bool:
        if self.names is None or name in self.names:
            return True
        return name in PORT_PARAMETERS and (
            isinstance(self.body, Program) or any(map(_may_open_a_port, self.body))
        )


class RunnableSetup(NamedTuple):
    """A `package.yaml` or `package.py`. A variant's id lists its Python functions."""

    setup: RunnableVariant
    teardown: RunnableVariant | None
    gives: frozenset[str] | None  # the names of the values that it captures; None if not known
    error: str = ""  # why it cannot run


class RunnableTest(NamedTuple):
    """A test. With no variants and no error it is pending."""

    capability: Capability
    variants: tuple[RunnableVariant, ...] = ()
    defaults: Mapping[str, str | Secret] = {}
    matrix: Mapping[str, tuple[str, ...]] = {}
    secrets: frozenset[str] = frozenset()  # the names that it declares secret, in any variant
    error: str = ""  # why it cannot run
    readable: bool = True  # if not, it may have suites or requirements that are not known
    named: bool = False  # it was asked for by itself, and not as one of a package
    by_target: Mapping[Target, int] = {}  # each variant's place among them
    in_c: Test | None = None  # set if it has a C file, which only TE runs
    setups: tuple[RunnableSetup, ...] = ()  # of its packages, the outermost first

    @property
    def layers(self) -> list[Parameters]:
        """The parameters that its own file gives."""
        return [self.defaults, *(variant.parameters for variant in self.variants)]

    def fitting(self, target: Target) -> list[RunnableVariant]:
        """Find the variants that fit a target, without going through a thousand others."""
        places = (self.by_target[t] for t in target.fitted_by() if t in self.by_target)
        return [self.variants[place] for place in sorted(places)]


def _may_open_a_port(action: Action) -> bool:
    """Whether its command is a serial one, or one that is not known until it is filled in."""
    keys = keys_of(action)
    return "command" in action.fields and (not keys or "port" in keys or "baudrate" in keys)


def target_text(target: Target) -> str:
    """Spell a target as a result has it."""
    return "" if target == Target() else str(target)


def target_of(text: str) -> Target:
    if "/" in text:
        return Target(*text.split("/"))
    return Target(text, "", "") if text else Target()


def position(root: Path, path: Path, line: int) -> Location:
    return Location(_relative(root, path), line)


@lru_cache(maxsize=64)
def _relative(root: Path, path: Path) -> str:
    return str(path).removeprefix(os.path.join(root, "")).replace(os.sep, "/")


def outline_of(
    steps: Iterable[Step], file: str, above: StepPath = ()
) -> Iterator[tuple[StepPath, Location]]:
    for step in steps:
        path = (*above, step.text)
        yield path, Location(file, step.line)
        yield from outline_of(step.steps, file, path)


class Secrets:
    """The secrets of a run. Not a tuple, so that no log or traceback prints the values."""

    def __init__(self, environment: Mapping[str, str], values: frozenset[str]) -> None:
        self.environment = environment  # the variables that `{env: NAME}` names
        self.values = values  # all that the run masks


class Job(NamedTuple):
    """What carrying out a case takes, whichever bench gets it."""

    variant: RunnableVariant
    target: Target
    below: Parameters  # the layers that a bench's parameters override
    above: Parameters  # and those that override them
    hidden: frozenset[str]  # the names of the secret parameters
    secrets: Secrets
    from_case: frozenset[str]  # the names whose values are the case file's, but for a bench
    setups: tuple["Setup", ...] = ()  # of its packages, the outermost first
    pinned: frozenset[str] = frozenset()  # those that --param gives, other than a matrix's

    def __repr__(self) -> str:
        return f"Job({self.variant.id})"  # a layer may hold a secret

    def bind(self, bench: Parameters) -> Binding:
        """Give the parameters their values on a bench."""
        binding = bind(self.below, bench, self.above, self.hidden, self.secrets.environment)
        written = {**self.below, **bench, **self.variant.parameters} if self.pinned else {}
        changed = (n for n in self.pinned if written.get(n, self.above[n]) != self.above[n])
        overridden = frozenset(name for name in changed if type(written[name]) is str)
        return binding._replace(overridden=overridden, only_pinned=self.pinned.difference(written))


class Setup(NamedTuple):
    """A package's setup and its teardown on one target. Each is carried out as a case is."""

    key: str  # the same for all the cases that it serves
    opening: "Case"
    closing: "Case | None"
    gives: frozenset[str] | None


class Case(NamedTuple):
    """One variant on one target with one combination of values."""

    planned: Result
    job: Job | None = None  # None when the planned result is final
    position: int = 0

    @property
    def target(self) -> str:
        return self.planned.target

    @property
    def setups(self) -> tuple[Setup, ...]:
        return self.job.setups if self.job else ()

    def __str__(self) -> str:
        return f"{self.planned.capability.id} {self.target}"


class StepEnded(NamedTuple):
    """A step's record, on its way out of its case."""

    number: int  # from 0; a number that comes again replaces the step
    step: StepRecord


Emit = Callable[[StepEnded | Result], None]
