"""The targets to take when nobody has named any."""

from collections.abc import Callable, Iterable
from contextlib import suppress

from scenario.steps.targets import ANY, Target, Tie, resolve
from scenario.suite.test import Test


def winning_targets(
    found: Iterable[Test], others: Iterable[Target] = ()
) -> Callable[[Test], list[Target]]:
    """For each test, targets such that every variant of it is the one to run on at least one.

    All tests share the others and those that variants name, where `CCC/*` yields to `CCC/apple`.
    A variant that wins none of these adds its own, for its test alone.
    """
    named = {*(variant.target for one in found for variant in one.variants), *others} - {Target()}
    general = {wider for target in named for wider in target.fitted_by() - {target}}
    shared = sorted(t for t in named if ANY not in t[:2] or t not in general) or [Target()]

    def of(test: Test) -> list[Target]:
        losers = {variant.target for variant in test.variants}
        for target in shared:
            with suppress(Tie):
                if winner := resolve(test.fitting(target), target):
                    losers.discard(winner.target)
        return [*shared, *sorted(losers)]

    return of
