"""Ticking off the markdown's steps as a case comes to them."""

from collections.abc import Callable, Hashable, Iterator

from scenario.core.position import NOWHERE, Position
from scenario.results.record import StepRecord
from scenario.spec.model import StepPath
from scenario.suite.loading import DescribedSteps


class Checklist:
    """The steps of one outline. The same words may stand in it several times."""

    def __init__(self, outline: DescribedSteps) -> None:
        self._outline = outline
        self._places: dict[StepPath, list[Position[str]]] = {}
        self._above: dict[
            Position[str], list[Position[str]]
        ] = {}  # each step, after those that hold it
        chain: list[Position[str]] = []
        for path, place in outline:
            self._places.setdefault(path, []).append(place)
            self._above[place] = chain = [*chain[: len(path) - 1], place]
        self._waived: set[Position[str]] = set()
        self._entries: dict[StepPath, dict[Hashable, int]] = {}
        self._met: set[Position[str]] = set()  # there is a record of it, or of a step under it
        self._done: set[Position[str]] = set()  # and something was done there

    def enter(self, path: StepPath, site: Callable[[], Hashable] = object) -> Position[str]:
        """Find a step in the markdown. `site` tells a second turn of a loop from a second step."""
        places = self._places.get(path, [NOWHERE])
        if len(places) == 1:
            return places[0]
        entries = self._entries.setdefault(path, {})
        return places[min(entries.setdefault(site(), len(entries)), len(places) - 1)]

    def tick(self, step: StepRecord) -> None:
        if step.outcome == "waived":
            self._waived.add(step.described)
        if step.described not in self._done:
            chain = self._above.get(step.described, ())
            self._met.update(chain)
            if step.outcome != "not_run":
                self._done.update(chain)

    def never_met(self) -> Iterator[tuple[StepPath, Position[str]]]:
        return ((path, place) for path, place in self._outline if place not in self._met)

    def left_out(self) -> list[StepPath]:
        """List the steps under which nothing was done, and that nobody has waived."""
        undone = ((path, place) for path, place in self._outline if place not in self._done)
        return [path for path, place in undone if self._waived.isdisjoint(self._above[place])]

    def is_all_waived(self) -> bool:
        """Whether steps were waived, and none is left that says anything."""
        outer = {place for chain in self._above.values() for place in chain[:-1]}
        chains = (chain for place, chain in self._above.items() if place not in outer)
        return bool(self._outline) and not any(map(self._waived.isdisjoint, chains))
