"""Which combinations of values must pass for a C test to be covered."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from functools import cache
from itertools import islice

from scenario.spec.model import collapse
from scenario.te.arguments import GLOBAL_PREFIX, Choice
from scenario.te.combinations import Combination, Combinations
from scenario.te.factors import Factor, PlannedRun, PlannedTest, Round
from scenario.te.values import meaning, variable_for

Matrix = Mapping[str, Sequence[str]]

_MOST_CANDIDATES = 10**6


class Demanded:
    """The combinations that must pass, once some iterations are excused."""

    def __init__(self, combinations: Combinations, excused: Counter[Combination]) -> None:
        self._combinations, self._excused = combinations, excused

    def times(self, combination: Combination) -> int:
        """Count the iterations with a combination that are not excused."""
        return max(self._combinations.count(combination) - self._excused[combination], 0)

    def __iter__(self) -> Iterator[Combination]:
        """Yield the combinations, some perhaps twice. Past a limit, yield the excused ones too."""
        candidates = self._combinations.candidates()
        yield from filter(self.times, islice(candidates, _MOST_CANDIDATES))
        yield from candidates


class Demands:
    """The combinations of the markdown's values that package.xml can produce.

    An iteration's combination has those of its values that the markdown lists. With
    `all_iterations` it has them all. Where package.xml does not tell the iterations, any
    combination can be produced.
    """

    def __init__(self, matrix: Matrix, planned: PlannedTest | None, all_iterations: bool) -> None:
        is_told = planned and planned.runs and not planned.takes_outside_values
        self._matrix, self._planned = matrix, planned if is_told else None
        self.total = self._planned.size if self._planned else None
        self.all_iterations = all_iterations and self._planned is not None
        self._choices = self._planned.choices() if self._planned else {}
        self._listed_as = cache(self._listed_value)
        self._plan = plan = self._planned or _every_combination_of(matrix)
        self._iterations = cache(lambda expression: Combinations(plan, expression))
        self.times_planned = cache(self._times_planned)

    def combination_of(self, iteration: Combination) -> Combination:
        """Give the combination of an iteration, which comes as all its parameters."""
        if self.all_iterations:
            return iteration
        named = [(name, self._listed_as(name, text)) for name, text in iteration]
        return frozenset([(name, text) for name, text in named if text is not None])

    def less(self, expression: str, excused: Iterable[Combination]) -> Demanded:
        """Give what must pass but for some iterations, and those that an expression leaves out."""
        counts = Counter[Combination]()
        for iteration in excused:
            counts[self.combination_of(iteration)] += self.times_planned(iteration, expression)
        naming = None if self.all_iterations else self._listed_as
        return Demanded(Combinations(self._plan, expression, naming), counts)

    def shown_by(self, tried: Collection[Combination]) -> Callable[[Combination], bool]:
        """Give a test of whether a combination is a part of a larger one that was tried.

        An iteration with a value that the markdown does not list has only a part of a combination.
        Its listed values need no run of their own, if they were tried together with others.
        """

        @cache
        def parts_with(names: frozenset[str]) -> set[Combination]:
            larger = (one for one in tried if len(one) > len(names) and not self.all_iterations)
            return {frozenset(pair for pair in one if pair[0] in names) for one in larger}

        return lambda combination: combination in parts_with(frozenset(dict(combination)))

    def unproducible(self) -> list[str]:
        """Name the listed values that package.xml never gives."""
        if not self._planned:
            return []
        logged = (
            pair
            for name, choices in self._choices.items()
            for choice in choices
            for pair in choice.as_logged(name)
        )
        given = {(name, self._listed_as(name, text)) for name, text in logged}
        listed = ((name, value) for name, values in self._matrix.items() for value in values)
        return [f"{name}={value}" for name, value in listed if (name, value) not in given]

    def _times_planned(self, iteration: Combination, expression: str = "") -> int:
        """Count how often package.xml has an iteration. Where it does not tell, that is once."""
        return self._iterations(expression).count(iteration) if self._planned else 1

    def _listed_value(self, name: str, logged: str) -> str | None:
        """Find the markdown's value for a logged one: by its text, or by its variable's name."""
        listed = self._matrix.get(name, ())
        if logged in listed or not listed:
            return logged if listed else None
        choices = self._choices.get(name, [])
        own = [choice for choice in choices if choice.as_logged(name) == [(name, logged)]]
        meanings = {meaning(logged), *(meaning(collapse(choice.text)) for choice in own)}
        names = [one for choice in own for one in reversed(choice.names)]  # the nearest first
        if logged.startswith(GLOBAL_PREFIX):
            names.insert(0, logged.removeprefix(GLOBAL_PREFIX))
        all_names = {*names, *(one for choice in choices for one in choice.names)}
        by_variable = {variable_for(value, all_names): value for value in reversed(listed)}
        by_text = (value for value in listed if meaning(value) in meanings)
        by_name = (by_variable[one] for one in names if one in by_variable)
        return next(by_text, None) or next(by_name, None)


def _every_combination_of(matrix: Matrix) -> PlannedTest:
    factors = [
        Factor([Round({name: Choice(value)}) for value in values], [name])
        for name, values in matrix.items()
    ]
    return PlannedTest([PlannedRun(factors)])
