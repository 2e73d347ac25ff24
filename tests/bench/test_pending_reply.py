"""Generated streams: where a reply lies, and whose words it holds, however the bytes are cut."""

import random
import re

import pytest

from scenario.bench.console.decoder import shown
from scenario.bench.console.echoes import Echoes
from scenario.bench.console.endings import endings_of
from scenario.bench.console.reply import PendingReply
from scenario.bench.console.stream import Stream
from scenario.bench.console.text import bytes_outside
from scenario.bench.requests import Exchange, LengthField
from tests.support.scripted import in_pieces

PROMPT = re.compile("=> ", re.MULTILINE)
LONG = b"echo abcdefghijklmnopqrstuvwxyz"
BITS = [b"\r", b"\n", b"\r\n", b" ", b"go", b"OK", b"1", b"=> ", b"\x1b[1m", b"\x1b[K", b"\x02"]
BITS += ["é".encode(), b"\x08", b"\0", LONG[:20], LONG[20:]]
ENDINGS = [
    *({"until": until} for until in (b"\n", b"\r\n", b"\n\r", b"OK\r\n", b"OK")),
    *({"until_pattern": pattern} for pattern in (r"OK", r"1\x02")),
    {"length": 5},
    {"length": LengthField(1)},
    {"idle_ends": True, "until": b"never"},
]
LOG = b"[   12.345678] mmc0: new card\r\n"


def answer_in(pieces, typed, ending, prompt, echoes_before):
    """The reply and its doubtful parts once silence follows, or None if it is not complete."""
    stream = Stream()
    echoes, request = Echoes(stream, prompt), Exchange(text=True, **ending)
    echoes.device_echoes = echoes_before
    echo = echoes.expect(typed + b"\r")
    pending = PendingReply(request, endings_of(request, prompt), echoes, 0, echo)
    for piece in pieces:
        stream.add(piece, 0)
        pending.look()
    if not (cut := pending.search_at_silence()):
        assert pending.shortfall()
        return None
    data, _, doubtful = pending.data(cut.end)
    return data, doubtful


@pytest.mark.parametrize("seed", range(10))
def test_the_cuts_make_no_difference(seed):
    rng = random.Random(seed)
    for _ in range(300):
        typed = rng.choice([b"go on", LONG])
        stream = typed + b"\r\n" + b"".join(rng.choices(BITS, k=rng.randint(1, 10)))
        exchange = typed, rng.choice(ENDINGS), PROMPT, rng.choice([None, True])
        whole = answer_in([stream], *exchange)
        assert answer_in(in_pieces(rng, stream), *exchange) == whole, (stream, exchange)


def spoilt(rng, echo):
    """An echo with its line end, as a bad line may deliver it."""
    line = [bytes([byte]) for byte in echo + rng.choice([b"\r\n", b"^M\r\n", b"\r\r\n"])]
    for _ in range(rng.choice([0, 1, 1, 2])):
        line[rng.randrange(len(echo))] = rng.choice([b"", b"", b"~"])
    for _ in range(rng.choice([0, 1, 2])):
        line[rng.randrange(len(echo))] += LOG
    return rng.choice([b"", b"", LOG, b"=> ", b"[0012.3] ", b"cmd: "]) + b"".join(line)


@pytest.mark.parametrize("seed", range(10))
def test_our_words_are_never_the_device_s_and_its_words_are_never_lost(seed):
    rng = random.Random(seed)
    for _ in range(300):
        said, ours, *others = (bytes(rng.choices(b"fghjkqvwxyz", k=6)) for _ in range(5))
        words = [ours, *others[: rng.randint(0, 3)]]
        rng.shuffle(words)
        typed = b" ".join([b"run", *words, said])  # its answer is its own last word
        stream = spoilt(rng, typed) + said + b"\r\ndone\r\n"
        exchange = typed, {"until": b"done\n"}, rng.choice([PROMPT, None]), rng.choice([None, True])
        data, doubtful = answer_in(in_pieces(rng, stream), *exchange)
        assert ours not in shown(bytes_outside(data, 0, doubtful)), (stream, exchange)
        assert said in shown(data), (stream, exchange)


def test_an_echo_is_found_behind_a_flood_of_prompts():
    stream = b"=> " * 1000 + b"ver\r\nv1."
    assert answer_in([stream], b"ver", {"until": b"."}, PROMPT, True) == (b"v1.", ())


@pytest.mark.parametrize("margin", [LOG + b"\r\r\n", b"\r" + LOG + b"\r\r\n", b"\r\r\n" + LOG])
def test_a_log_line_at_the_margin_leaves_a_wrapped_echo_ours(margin):
    stream = LONG + margin + b" and some more\r\r\nOK"
    assert answer_in([stream], LONG + b" and some more", {"until": b"OK"}, PROMPT, True) == (
        b"OK",
        (),
    )


def test_a_log_line_that_ends_like_the_command_leaves_its_echo_ours():
    stream = b"echo abc" + b"[    4.693234] noise: event 236\r\n" + b"def # w890231\r\nOK"
    assert answer_in([stream], b"echo abcdef # w890231", {"until": b"OK"}, PROMPT, True) == (
        b"OK",
        (),
    )


def test_a_log_line_that_begins_like_the_rest_of_the_command_leaves_its_echo_ours():
    stream = b"echo abc # w" + b"[   11.693234] noise: event\r\n" + b"511742\r\nOK"
    assert answer_in([stream], b"echo abc # w511742", {"until": b"OK"}, PROMPT, True) == (b"OK", ())
