"""The iterations of a `<run>` as a product of factors, so that they need never be listed.

A factor is the rounds of some arguments that depend on each other. An iteration takes one round
of each factor.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import cached_property
from itertools import product
from math import prod
from typing import NamedTuple

from scenario.te.arguments import MAX_VALUES, Argument, Choice, SessionScope

_UNRESOLVED = "[FAILED TO GET ARGUMENT VALUE]"  # as the Tester logs it


class TooManyRounds(Exception):
    """Arguments that depend on each other have more rounds than are kept."""


class Round(NamedTuple):
    """One choice for each argument of a factor."""

    choices: Mapping[str, Choice] = {}
    around: frozenset[str] = frozenset()  # the requirements of the values of the enclosing runs


class Factor:
    def __init__(self, rounds: Sequence[Round], logged: Collection[str] = ()) -> None:
        self.rounds = rounds
        self.logged = logged  # the names of its arguments, less the variables

    def requirements_of(self, one: Round) -> frozenset[str]:
        return frozenset().union(*(one.choices[name].requirements for name in self.logged))

    @cached_property
    def outer_names(self) -> set[str]:
        """The arguments of the enclosing run that its values stand for."""
        return {choice.outer for one in self.rounds for choice in one.choices.values()} - {""}

    @cached_property
    def seen_from_within(self) -> "Factor":
        """What it is to the runs within its own: it repeats them, and gives them no argument."""
        return Factor([Round({}, one.around | self.requirements_of(one)) for one in self.rounds])


class _Tied(NamedTuple):
    """Factors that make one, since a run's `own` take values from those of the run around it."""

    outer: list[Factor]
    own: list[Factor]

    def has_any(self, names: set[str]) -> bool:
        return any(name in factor.rounds[0].choices for factor in self.outer for name in names)


def factors_of(
    arguments: Iterable[Argument],
    scope: SessionScope,
    outer: Sequence[Factor],
    as_requirements: set[str],
) -> list[Factor]:
    """Give the factors of a run, which is in a session of the run that has the `outer` ones.

    The values of the arguments that `as_requirements` names are requirements too.
    """
    groups = [_Tied([factor], []) for factor in outer]
    for factor in _own_factors(arguments, scope):
        lending = [group for group in groups if group.has_any(factor.outer_names)]
        groups = [group for group in groups if group not in lending]
        outer_ones = [one for group in lending for one in group.outer]
        groups.append(_Tied(outer_ones, [*(one for group in lending for one in group.own), factor]))
    factors = [_with_requirements(_joined(*group), as_requirements) for group in groups]
    return [factor for factor in factors if factor.rounds != [Round()]]


def _own_factors(arguments: Iterable[Argument], scope: SessionScope) -> list[Factor]:
    factors, lists = [], defaultdict[str, list[Argument]](list)
    for argument in arguments:
        if argument.list_name is None:
            rounds = [Round({argument.name: choice}) for choice in argument.in_turn(scope)]
            factors.append(Factor(rounds, [argument.name] if argument.is_logged else []))
        else:
            lists[argument.list_name].append(argument)
    factors += (_factor_of_list(members, scope) for members in lists.values())
    # A suite's hundreds of variables have one value each, and are quicker to hand down as one.
    fixed = [factor for factor in factors if len(factor.rounds) == 1 and not factor.outer_names]
    return [_joined([], fixed), *(factor for factor in factors if factor not in fixed)]


def _factor_of_list(arguments: Sequence[Argument], scope: SessionScope) -> Factor:
    columns = {argument: argument.choices(scope) for argument in arguments}
    length = max(map(len, columns.values()))
    padded = {
        argument.name: [*choices, *[argument.padding.as_padding()] * (length - len(choices))]
        for argument, choices in columns.items()
    }
    rounds = [Round({name: padded[name][index] for name in padded}) for index in range(length)]
    return Factor(rounds, [argument.name for argument in arguments if argument.is_logged])


def _joined(outer: Sequence[Factor], own: Sequence[Factor]) -> Factor:
    """Make one factor of a run's own and of the outer ones that those take values from."""
    if len(outer) == 1 and not own:
        return outer[0].seen_from_within
    if len(own) == 1 and not own[0].outer_names:
        return own[0]
    if prod(len(factor.rounds) for factor in (*outer, *own)) > MAX_VALUES:
        raise TooManyRounds
    rounds = []
    for outer_rounds in product(*(factor.rounds for factor in outer)):
        given = {name: choice for one in outer_rounds for name, choice in one.choices.items()}
        around = frozenset().union(
            *(one.around for one in outer_rounds), *map(Factor.requirements_of, outer, outer_rounds)
        )
        for own_rounds in product(*(factor.rounds for factor in own)):
            choices = (pair for one in own_rounds for pair in one.choices.items())
            rounds.append(Round({name: _resolved(c, given) for name, c in choices}, around))
    return Factor(rounds, [name for factor in own for name in factor.logged])


def _resolved(choice: Choice, given: Mapping[str, Choice]) -> Choice:
    if not choice.outer:
        return choice
    return given.get(choice.outer, Choice(_UNRESOLVED)).by_way_of(choice.outer, choice.requirements)


def _with_requirements(factor: Factor, names: set[str]) -> Factor:
    if names.isdisjoint(factor.logged):
        return factor

    def marked(name: str, choice: Choice) -> Choice:
        return choice.by_way_of("", frozenset([choice.text])) if name in names else choice

    rounds = [
        one._replace(choices={name: marked(name, choice) for name, choice in one.choices.items()})
        for one in factor.rounds
    ]
    return Factor(rounds, factor.logged)


class PlannedRun(NamedTuple):
    """The iterations that one `<run>` gives a test."""

    factors: Sequence[Factor]
    requirements: frozenset[str] = frozenset()  # its own, and the sticky ones around it
    around: frozenset[str] = frozenset()  # those of the packages and sessions that it is in

    @property
    def size(self) -> int:
        return prod(len(factor.rounds) for factor in self.factors)


class PlannedTest(NamedTuple):
    """All the iterations of one test."""

    runs: Sequence[PlannedRun]

    @property
    def size(self) -> int:
        return sum(run.size for run in self.runs)

    @property
    def takes_outside_values(self) -> bool:
        """Whether an argument refers to one that no package.xml gives, as tester.conf may."""
        rounds = (one for run in self.runs for factor in run.factors for one in factor.rounds)
        return any(c.text == _UNRESOLVED for one in rounds for c in one.choices.values())

    def choices(self) -> dict[str, list[Choice]]:
        """Give the values of each argument in all its runs, each once."""
        found = defaultdict[str, dict[Choice, None]](dict)
        for factor in (factor for run in self.runs for factor in run.factors):
            for name in factor.logged:
                found[name].update(dict.fromkeys(one.choices[name] for one in factor.rounds))
        return {name: list(choices) for name, choices in found.items()}

    def arguments(self) -> dict[str, list[str]]:
        """Give the values of each argument as a person would name them."""
        return {
            name: list(dict.fromkeys(choice.shown for choice in choices))
            for name, choices in sorted(self.choices().items())
        }
