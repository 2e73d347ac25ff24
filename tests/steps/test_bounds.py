"""Each ordered matcher at, below and above its bound."""

import pytest

from scenario.steps.expect.matchers import match
from scenario.steps.expect.values import Hex

VERDICTS = {
    "less_than": (True, False, False),
    "at_most": (True, True, False),
    "greater_than": (False, False, True),
    "at_least": (False, True, True),
}


@pytest.mark.parametrize("matcher", VERDICTS)
@pytest.mark.parametrize(
    ("values", "bound"),
    [
        ((4, 5, 6), "5"),
        ((0.29, 0.3, 0.31), 0.3),
        (("-6\n", "-5\n", "-4\n"), -5),
        (tuple(map(Hex, ("00ff", "0100", "0101"))), "0x01 00"),
        (tuple(map(Hex, ("00ff", "0100", "0101"))), 256),
        (tuple(map(Hex, ("00ff", "0100", "0101"))), b"\x01\x00"),
    ],
)
def test_a_bound_is_exact(matcher, values, bound):
    assert tuple(match(value, matcher, bound).passed for value in values) == VERDICTS[matcher]


def test_between_includes_both_bounds():
    verdicts = [match(value, "between", ("5", 7)).passed for value in range(4, 9)]
    assert verdicts == [False, True, True, True, False]
    assert match(5, "between", (5, 5)).passed
