"""The cases of a run.

All of it is plain data, so that a case can be pickled and no syntax tree stays in memory.
"""

from collections.abc import Collection, Mapping
from typing import NamedTuple

from scenario.results.record import Cause, Outcome, Result
from scenario.steps.binding import Binding, bind
from scenario.steps.model import Parameters
from scenario.steps.targets import Target
from scenario.suite.loading import Variant


class Ending(NamedTuple):
    """How a case ends."""

    outcome: Outcome
    reason: str
    cause: Cause = "other"


NOT_IMPLEMENTED = Ending("skipped", "not implemented", "not_implemented")


def target_text(target: Target) -> str:
    """Spell a target as a result has it."""
    return "" if target == Target() else str(target)


def target_of(text: str) -> Target:
    if "/" in text:
        return Target(*text.split("/"))
    return Target(text, "", "") if text else Target()


class Secrets:
    """The secrets of a run. Not a tuple, so that no log or traceback prints the values."""

    def __init__(self, environment: Mapping[str, str], values: frozenset[str]) -> None:
        self.environment = environment  # the variables that `{env: NAME}` names
        self.values = values  # all that the run masks


class Job(NamedTuple):
    """What carrying out a case takes, whichever bench gets it."""

    variant: Variant
    target: Target
    below: Parameters  # the layers that a bench's parameters override
    above: Parameters  # and those that override them
    hidden: frozenset[str]  # the names of the secret parameters
    secrets: Secrets
    from_case: frozenset[str]  # the names whose values the case file gives, unless a bench does
    setups: tuple["Setup", ...] = ()  # of its packages, as its hash covers them
    pinned: frozenset[str] = frozenset()  # those that --param gives, other than a matrix's
    own: frozenset[str] = frozenset()  # those that the test's own file gives, and it could use

    def __repr__(self) -> str:
        return f"Job({self.variant.id})"  # a layer may hold a secret

    def bind(self, bench: Parameters, hidden: Collection[str] = ()) -> Binding:
        """Give the parameters their values on a bench. Those in `hidden` are secret too."""
        secret = self.hidden.union(hidden)
        binding = bind(self.below, bench, self.above, secret, self.secrets.environment)
        binding = binding._replace(own=self.own)
        if not self.pinned:
            return binding
        written = {**self.below, **bench, **self.variant.parameters}
        overridden = frozenset(
            name
            for name in self.pinned & self.own
            if isinstance(written[name], str) and written[name] != self.above[name]
        )
        return binding._replace(overridden=overridden, only_pinned=self.pinned.difference(written))


class Setup(NamedTuple):
    """A package's setup and its teardown on one target. Each is carried out as a case is."""

    key: str  # the same for all the cases that it serves
    opening: "Case"
    closing: "Case | None"
    gives: frozenset[str] | None  # the names of the values that it captures; None if not known
    is_planned: bool = False  # its results have their positions already, as in `rejudge`


class Case(NamedTuple):
    """One variant on one target with one combination of values."""

    planned: Result
    job: Job | None = None  # None if there is nothing to carry out, but perhaps its setups
    position: int = 0  # among the results of the run
    setups: tuple[Setup, ...] = ()  # those to hold for it, the outermost first

    @property
    def target(self) -> str:
        return self.planned.target
