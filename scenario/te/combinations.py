"""The combinations of some values that a test's iterations have, counted without listing those."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping
from functools import cache, lru_cache
from itertools import product
from typing import NamedTuple

from scenario.spec.model import collapse
from scenario.te.factors import Factor, PlannedRun, PlannedTest
from scenario.te.requirement_filter import RequirementFilter

Combination = frozenset[tuple[str, str]]  # of parameters, each with its value
# Gives what a logged parameter's value is called in a combination, or None if it is no part of one.
Naming = Callable[[str, str], str | None]
# How many rounds of a factor have each set of the requirements that matter.
_Weights = tuple[tuple[frozenset[str], int], ...]

_collapsed = lru_cache(maxsize=4096)(collapse)  # the same few values come in every iteration


def iteration_of(parameters: Mapping[str, str]) -> Combination:
    """Give the parameters of a logged iteration as a combination."""
    return frozenset(zip(parameters, map(_collapsed, parameters.values()), strict=True))


class _FactorPart(NamedTuple):
    """What one factor adds to a combination."""

    pairs: Combination  # all that it can
    weights: dict[Combination, _Weights]


class _RunParts(NamedTuple):
    pairs: Combination
    parts: list[_FactorPart]


class Combinations:
    """The combinations of a test's iterations, less those that an expression leaves out."""

    def __init__(
        self, test: PlannedTest, expression: str = "", naming: Naming | None = None
    ) -> None:
        """With no `naming`, each iteration is a combination of its own."""
        self._naming: Naming = naming or (lambda _, text: text)
        self._wanted = wanted = RequirementFilter(expression)
        self._let_through = cache(self._count_let_through)
        self._runs = [
            self._parts_of(run) for run in test.runs if wanted.forbidden.isdisjoint(run.around)
        ]

    def candidates(self) -> Iterator[Combination]:
        """Yield every combination, and perhaps some twice or some whose `count` is 0."""
        for run in self._runs:
            for pieces in product(*(part.weights for part in run.parts)):
                yield frozenset().union(*pieces)

    def count(self, combination: Combination) -> int:
        """Count the iterations that have just this combination."""
        return sum(
            self._let_through(
                tuple([part.weights.get(combination & part.pairs, ()) for part in run.parts])
            )
            for run in self._runs
            if combination <= run.pairs
        )

    def _parts_of(self, run: PlannedRun) -> _RunParts:
        own = _FactorPart(frozenset(), {frozenset(): ((run.requirements, 1),)})
        parts = [own, *map(self._part_of, run.factors)]
        return _RunParts(frozenset().union(*(part.pairs for part in parts)), parts)

    def _part_of(self, factor: Factor) -> _FactorPart:
        weights = defaultdict[Combination, Counter[frozenset[str]]](Counter)
        for one in factor.rounds:
            requirements = factor.requirements_of(one)
            if self._wanted.forbidden.isdisjoint(requirements | one.around):
                logged = (pair for n in factor.logged for pair in one.choices[n].as_logged(n))
                named = ((name, self._naming(name, text)) for name, text in logged)
                piece = frozenset((name, text) for name, text in named if text is not None)
                weights[piece][requirements & self._wanted.other_names] += 1
        pairs = frozenset().union(*weights)
        return _FactorPart(
            pairs, {piece: tuple(counts.items()) for piece, counts in weights.items()}
        )

    def _count_let_through(self, factors: tuple[_Weights, ...]) -> int:
        """Count the ways to take a round of each factor whose requirements the filter lets run."""
        ways = Counter([frozenset[str]()])
        for weights in factors:
            earlier, ways = ways, Counter()
            for (so_far, count), (more, rounds) in product(earlier.items(), weights):
                ways[so_far | more] += count * rounds
        return sum(count for total, count in ways.items() if self._wanted.lets_run(total))
