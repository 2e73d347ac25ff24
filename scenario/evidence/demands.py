"""Which combinations of values must pass for a C test to be covered."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache, cached_property
from itertools import islice

from scenario.spec.model import collapse
from scenario.te.arguments import GLOBAL_PREFIX, Choice
from scenario.te.combinations import Combination, Combinations, as_logged
from scenario.te.factors import Factor, PlannedRun, PlannedTest, Round
from scenario.te.requirement_filter import RequirementFilter
from scenario.te.values import meaning, variable_for

Matrix = Mapping[str, Sequence[str]]

_MOST_CANDIDATES = 10**6


class Demands:
    """The combinations of the markdown's values that package.xml can produce.

    An iteration's combination has those of its values that the markdown lists. With
    `all_iterations` it has them all. With no `planned` iterations, any combination can be produced.
    """

    def __init__(self, matrix: Matrix, planned: PlannedTest | None, all_iterations: bool) -> None:
        is_told = planned and planned.runs and not planned.takes_outside_values
        self._matrix, self.planned = matrix, planned if is_told else None
        self._choices = self.planned.choices() if self.planned else {}
        self._listed_as = cache(self._listed_value)
        self._naming = as_logged if all_iterations and self.planned else self._listed_as
        self._wanted, self._excused = RequirementFilter(), Counter[Combination]()

    def combination_of(self, iteration: Combination) -> Combination:
        """Give the combination of an iteration, which comes as all its parameters."""
        named = [(name, self._naming(name, text)) for name, text in iteration]
        return frozenset([(name, text) for name, text in named if text is not None])

    def times_planned(self, iteration: Combination) -> int:
        """Count how often package.xml has an iteration. Without that, it is once."""
        return self._iterations.count(iteration) if self.planned else 1

    def excuse(self, expression: str, iterations: Iterable[Combination]) -> None:
        """Demand neither these iterations, nor those that an expression left out. Call it first."""
        self._wanted = RequirementFilter(expression)
        unfiltered = cache(lambda: Combinations(self._plan, as_logged, self._wanted))
        for iteration in iterations:
            times = unfiltered().count(iteration) if self.planned else 1
            self._excused[self.combination_of(iteration)] += times

    def has(self, combination: Combination) -> bool:
        return self._combinations.count(combination) > self._excused[combination]

    def __iter__(self) -> Iterator[Combination]:
        """Yield the combinations, some perhaps twice. Past a limit, yield also those left out."""
        candidates = self._combinations.candidates()
        yield from filter(self.has, islice(candidates, _MOST_CANDIDATES))
        yield from candidates

    def unproducible(self) -> list[str]:
        """Name the listed values that package.xml never gives."""
        if not self.planned:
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

    @cached_property
    def _plan(self) -> PlannedTest:
        if self.planned:
            return self.planned
        factors = [
            Factor([Round({name: Choice(value)}) for value in values], [name])
            for name, values in self._matrix.items()
        ]
        return PlannedTest([PlannedRun(factors)])

    @cached_property
    def _combinations(self) -> Combinations:
        return Combinations(self._plan, self._naming, self._wanted)

    @cached_property
    def _iterations(self) -> Combinations:
        return Combinations(self._plan, as_logged, RequirementFilter())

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
