"""A device's bytes as a person reads them."""

import random

import pytest

from scenario.bench.screen import Screen, readable
from tests.support.scripted import in_pieces


@pytest.mark.parametrize(
    ("raw", "text"),
    [
        (b"a\r\nb\n\rc\rd\ne", b"a\nb\nc\nd\ne"),
        (b"a\r\n\r\nb\n\r\n\rc\r\rd", b"a\n\nb\n\nc\n\nd"),
        (b"through two terminals\r\r\n", b"through two terminals\n"),
        (b"ls\r\n\x1b[?2004l\rfile", b"ls\nfile"),
        (b"ERR\x1b[1;31mOR\x1b[0m\x1b(B\x1b7", b"ERROR"),
        (b"\x1b]0;title 42\x07a\x1b]8;;url\x1b\\b", b"ab"),
        (b"noise \x1b]ERROR\r\nmore", b"noise ERROR\nmore"),
        (b"noise \x1b]ERROR", b"noise ERROR"),
        (b"cut off\x1b[3", b"cut off"),
        (b"\xff\xd0\r", b"\xff\xd0\n"),
    ],
)
def test_what_a_person_reads(raw, text):
    assert readable(raw) == text


def test_a_stretch_of_text_leads_back_to_its_bytes():
    screen = Screen.of(raw := b"a\r\nload=\x1b[1m25\x1b[0m\r\n")
    start, stop = screen.span(7, 9)
    assert (screen.text[7:9], raw[start:stop]) == (b"25", b"25")


@pytest.mark.parametrize("seed", range(20))
def test_the_cuts_make_no_difference(seed):
    rng = random.Random(seed)
    bits = [b"\r", b"\n", b"\x1b", b"[", b"]", b"1;", b"m", b"\x07", b"\\", "é€".encode(), b"\xe2"]
    for _ in range(100):
        raw = b"".join(rng.choices(bits, k=30)) + b"\r\n."
        screen, whole = Screen(), Screen.of(raw)
        for piece in in_pieces(rng, raw):
            screen.add(piece)
        assert screen.text == whole.text
        places = [screen.place(at) for at in range(len(screen.text))]
        assert places == [whole.place(at) for at in range(len(whole.text))]
        assert all(b == 10 or raw[at] == b for at, b in zip(places, screen.text, strict=True))
