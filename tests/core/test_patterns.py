import pkgutil
import re
from importlib import import_module

import scenario
from scenario.core.patterns import regex


def test_a_pattern_acts_as_the_compiled_one_does():
    word = regex(r"(?P<first>a)\w+", re.IGNORECASE)
    assert word.pattern == r"(?P<first>a)\w+"
    assert [word.sub(r"\g<first>", "Abc abd") for _ in range(2)] == ["A a", "A a"]


def test_every_pattern_compiles():
    """A mistake in one would otherwise show only on the rare input that needs it."""
    names = (module.name for module in pkgutil.walk_packages(scenario.__path__, "scenario."))
    readers = (name for name in names if re.match(r"scenario\.(core|languages|spec|te)\.", name))
    values = (value for name in readers for value in vars(import_module(name)).values())
    patterns = [value for value in values if isinstance(value, type(regex("")))]
    assert len(patterns) > 50
    assert all(pattern.groups >= 0 for pattern in patterns)
