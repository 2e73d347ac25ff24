"""A suite's finished C tests, and what they can teach a new one."""

import math
import re
from collections import Counter, defaultdict
from functools import cached_property, lru_cache
from itertools import islice
from typing import NamedTuple

from scenario.languages.c.stubs.habits import Fetch, Habits, habits_of

_NEAREST = 30  # how many tests have a say in what is usual
_SEARCHED = 300  # how many are searched for a parameter that is merely alike


class Lesson(NamedTuple):
    """One test's way to fetch something, and how much it counts."""

    weight: float
    fetch: Fetch
    teacher: Habits


class Neighbourhood:
    def __init__(self, files: tuple[bytes, ...]) -> None:
        """Learn from the suite's C files, which come nearest first."""
        self.files = files
        self.searched = list(islice(filter(None, map(habits_of, files)), _SEARCHED))
        self.nearest = self.searched[:_NEAREST]
        self.fetches = [(f, habits) for habits in self.searched for f in habits.fetches.values()]
        self.fetching = lru_cache(maxsize=None)(self._fetching)

    def _fetching(self, name: str) -> list[Habits]:
        candidates = (habits_of(data) for data in self.files if name.encode() in data)
        return list(islice((h for h in candidates if h and name in h.fetches), _NEAREST))

    def namesakes(self, name: str, company: set[str]) -> list[Lesson]:
        """Find how tests fetch a name. One counts for more the more parameters it shares."""
        return [
            Lesson(len(company & habits.fetches.keys()) ** 2 or 1, habits.fetches[name], habits)
            for habits in self.fetching(name)
        ]

    def alike(self, name: str, description: str) -> list[Lesson]:
        """Find parameters with the same words, weighed by cosine. A rare word tells more."""
        scores: defaultdict[int, float] = defaultdict(float)
        for word, weight in self._vector(name, description).items():
            for number, other in self._index.get(word, ()):
                scores[number] += weight * other
        return [Lesson(score, *self.fetches[number]) for number, score in scores.items()]

    def named_after(self, name: str) -> list[Lesson]:
        """Find getters that are called as a name begins or ends: TEST_GET_HOST for `host_send`."""
        name = re.sub("hwaddr|lladdr", "link_addr", name)  # TE's word for them
        return [
            Lesson(1, fetch, habits)
            for ending, (fetch, habits) in self._by_ending.items()
            if f"{name}_".startswith(f"{ending}_") or name.endswith(f"_{ending}")
        ]

    @cached_property
    def _by_ending(self) -> dict[str, tuple[Fetch, Habits]]:
        own = (use for use in reversed(self.fetches) if not use[0].getter.endswith("_PARAM"))
        return {use[0].getter.rpartition("GET_")[2].lower(): use for use in own}

    @cached_property
    def getters(self) -> defaultdict[str, float]:
        """How much each getter is used, the nearest tests counting most."""
        used: defaultdict[str, float] = defaultdict(float)
        for rank, habits in enumerate(self.searched, 1):
            for getter in {fetch.getter for fetch in habits.fetches.values()}:
                used[getter] += 1 / rank
        return used

    @cached_property
    def _frequency(self) -> Counter[str]:
        return Counter(
            w for fetch, test in self.fetches for w in _words(fetch.name, test.said(fetch))
        )

    @cached_property
    def _index(self) -> dict[str, list[tuple[int, float]]]:
        index: dict[str, list[tuple[int, float]]] = {}
        for number, (fetch, test) in enumerate(self.fetches):
            for word, weight in self._vector(fetch.name, test.said(fetch)).items():
                index.setdefault(word, []).append((number, weight))
        return index

    def _vector(self, name: str, description: str) -> dict[str, float]:
        weights = {
            word: count * math.log(2 + len(self.fetches) / (1 + self._frequency[word]))
            for word, count in _words(name, description).items()
        }
        length = math.hypot(*weights.values())
        return {word: weight / length for word, weight in weights.items()}


neighbourhood_of = lru_cache(maxsize=4)(Neighbourhood)


def _words(name: str, description: str) -> Counter[str]:
    """Weigh a parameter's words: those of its name count more, and the last of them most."""
    own = re.findall("[a-z]+", name.lower())
    return Counter(
        [
            *own,
            *own,
            *(f"{word}$" for word in own[-1:] * 2),
            *re.findall("[a-z]+", description.lower())[:12],
        ]
    )
