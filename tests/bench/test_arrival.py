"""Any stream under any ending: where the answer lies does not depend on how the bytes are cut."""

import random
import re

import pytest

from scenario.bench.conversation.arrival import Arrival
from scenario.bench.conversation.echo import Echo, SoughtEcho
from scenario.bench.requests import Exchange, LengthField
from scenario.bench.screen import Screen
from tests.support.scripted import in_pieces

PROMPT = re.compile("=> ", re.MULTILINE)
LONG = b"echo abcdefghijklmnopqrstuvwxyz"
BITS = [b"\r", b"\n", b"\r\n", b" ", b"<", b"go", b"OK", b"1", b"=> ", b"\x1b[1m", b"\x1b", b"\x02"]
BITS += ["é".encode(), b"\xe2", LONG, LONG[:20], LONG[20:]]
ENDINGS = [
    *({"until": until} for until in (b"\n", b"\r", b"\r\n", b"\n\r", b"OK\r\n", b"\n=> ", b"OK")),
    *({"until_pattern": pattern} for pattern in (r"^OK$", r"1+", r"\w\n")),
    {"length": 5},
    {"length": LengthField(1)},
    {},
]


def answer_in(pieces, ending, typed, echo):
    """The answer as it stands once silence follows, or None if there is none."""
    echo = Echo(typed) if echo is None else SoughtEcho(typed, PROMPT, certain=echo)
    arrival = Arrival(Exchange(text=True, **ending), PROMPT, echo)
    for piece in pieces:
        if not arrival.ended:
            arrival.add(piece, 0)
    if arrival.due is None:
        assert arrival.shortfall()
        return None
    arrival.accept()
    before, data, after, _ = arrival.parts()
    assert b"".join(pieces).startswith(before + data + after)
    return data


@pytest.mark.parametrize("seed", range(10))
def test_the_cuts_make_no_difference(seed):
    rng = random.Random(seed)
    for _ in range(400):
        typed = rng.choice([b"go", LONG])
        start = rng.choice([b"", typed + b"\r\n"])
        stream = start + b"".join(rng.choices(BITS, k=rng.randint(1, 10)))
        exchange = (
            rng.choice(ENDINGS),
            typed + b"\r",
            rng.choice([None, True] * 2 + [False] * bool(start)),
        )
        whole = answer_in([stream], *exchange)
        assert answer_in(in_pieces(rng, stream), *exchange) == whole, (stream, exchange)


def test_an_echo_is_found_behind_a_flood_of_prompts():
    echo = SoughtEcho(b"ver\r", re.compile("=> "), certain=True)
    echo.follow(Screen.of(b"=> " * 1000 + b"ver\r\nv1"))
    assert echo.end == 3004
