"""What a stub takes from its neighbours above main(): the licence, hooks and includes."""

import re
from collections import Counter

from scenario.languages.c.stubs.getters import Choice
from scenario.languages.c.stubs.habits import Habits

_PLAIN_TYPE = re.compile(r"(?:const|unsigned|char|u?int(?:\d+_t)?|long|double|(?:te_)?bool|[ *])+")
_PLAIN_GETTER = re.compile(r"TEST_GET_(?:BOOL|U?INT|DOUBLE|STRING)_PARAM")


def licence_of(nearest: list[Habits]) -> str:
    counts = Counter(habits.licence for habits in nearest if habits.licence)
    return max(counts, key=counts.__getitem__, default="")


def hooks_of(choices: list[Choice]) -> tuple[str, ...]:
    """Give the macros that set up the environment, in suites where each test defines those."""
    teachers = (tests[0] for fetch, tests in choices if tests and "_PARAM" not in fetch.getter)
    return next((teacher.hooks for teacher in teachers if teacher.hooks), ())


def includes_of(given: tuple[str, ...], nearest: list[Habits], choices: list[Choice]) -> list[str]:
    """List what most neighbours include, and what all users of each chosen getter include."""
    if given:
        return [name if name.startswith(("<", '"')) else f'"{name}"' for name in given]
    models = [habits.includes for habits in nearest if habits.includes]
    if not models:
        return ['"te_config.h"', '"tapi_test.h"']
    counts = Counter(name for includes in models for name in set(includes))
    usual = {name for name, count in counts.items() if 2 * count > len(models)}
    # The order of includes matters, and a real test has one that works.
    model = max(models, key=lambda includes: len(usual.intersection(includes)))
    names = [name for name in model if name in usual or not usual]
    for fetch, tests in choices:
        if tests and not (
            _PLAIN_TYPE.fullmatch(fetch.type) and _PLAIN_GETTER.fullmatch(fetch.getter)
        ):
            names += (name for name in tests[0].includes if all(name in t.includes for t in tests))
    return list(dict.fromkeys(names))
