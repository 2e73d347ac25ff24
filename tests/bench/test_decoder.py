"""A device's bytes as a terminal shows them, however they are cut into reads."""

import random

import pyte
import pytest

from scenario.bench.console.decoder import decode, shown
from scenario.bench.console.stream import Stream
from scenario.bench.console.text import Text, without_codes
from tests.support.scripted import in_pieces

BITS = [b"\r", b"\n", b"\r\n", b"\x1b", b"[", b"]", b"1;", b"m", b"K", b"\x07", b"\\", b"\0", b" "]
BITS += [b"\x08", b"\x1b[2D", b"\x1b[K", b"\x1b[1m", b"\x1b[A", b"word", "é€".encode(), b"\xe2"]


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
        (b"noise \x1bERROR", b"noise ERROR"),
        (b"noise \x1bPANIC\n", b"noise PANIC\n"),
        (b"cut off\x1b[3", b"cut off"),
        (b"\xff\xd0\r", b"\xff\xd0\n"),
        (b"ERR\0OR\a\x0e\x0f\r\0\n\x02", b"ERROR\n\x02"),
        ("caé\x08 \x08fe".encode(), b"cafe"),
        (b"10%\r20%\r\x1b[Kdone\r\n", b"10%\ndone\n"),
        (b"10%\r   \rdone", b"done"),
        (b"a\r  indented\0", b"a\n  indented"),
        (b"uart:~$ \x1b[8D\x1b[Jlog\r\n", b"log\n"),
        (b"a\x1b[2;1Hb", b"a\nb"),
        (b"x" * 85 + b"\r\x1b[Ky", b"x" * 80 + b"y"),
    ],
)
def test_what_a_terminal_shows(raw, text):
    assert shown(raw) == text


@pytest.mark.parametrize(
    ("raw", "text"),
    [
        (b"ERROR 5\r\x1b[Kdone\r\n", b"ERROR 5\ndone\n"),
        (b"abc\x08 \x08\x08 \x08", b"abc\na"),
        (b"wait |\x08/\x08-", b"wait |\nwait /\nwait -"),
        (b"e\x08echo", b"echo"),
    ],
)
def test_erased_text_is_kept_for_those_who_ask(raw, text):
    assert decode(raw, with_erased=True).data == text


@pytest.mark.parametrize("seed", range(10))
def test_an_edited_line_ends_up_as_on_the_screen_of_pyte(seed):
    rng = random.Random(seed)
    edits = [b"\x08", b"\r\x1b[K", b"\x1b[K", b"\x1b[1K", b"\x1b[2K", b"\x1b[31m", b"\0", b"\a"]
    edits += [
        b"\x1b[%d%b" % (count, letter) for count in (1, 3) for letter in b"C D G P X @".split()
    ]
    for _ in range(200):
        raw = b"".join(rng.choices([*edits, *[b"ab", b"c", b" ", "é".encode(), b"xyz"] * 4], k=15))
        screen = pyte.Screen(80, 2)
        pyte.ByteStream(screen).feed(raw)
        assert shown(raw).decode().rstrip() == screen.display[0].rstrip(), raw


@pytest.mark.parametrize("seed", range(10))
def test_a_line_reads_the_same_whether_or_not_it_takes_the_editor(seed):
    rng = random.Random(seed)
    for _ in range(300):
        raw = b"".join(rng.choices([b"a", b"b ", b"\r", b"\n", b"\r\n", b"\x1b[1m"], k=12))
        with_nuls = (b"a" + raw).replace(b"a", b"a\0")
        assert shown(with_nuls) == without_codes(b"a" + raw), raw


@pytest.mark.parametrize("seed", range(20))
def test_however_the_bytes_are_cut_into_reads_the_text_is_the_same(seed):
    rng = random.Random(seed)
    for _ in range(100):
        raw = b"".join(rng.choices(BITS, k=30)) + b"\r\n."
        whole, cut = Stream(), Stream()
        whole.add(raw, 0)
        for piece in in_pieces(rng, raw):
            cut.add(piece, 0)
            cut.text(0, cut.end)
        assert cut.text(0, cut.end).data == decode(raw, with_erased=True).data
        start = rng.randrange(len(raw))
        assert cut.text(start, cut.end).data == whole.text(start, whole.end).data


@pytest.mark.parametrize("seed", range(20))
def test_a_boundary_between_two_steps_neither_adds_nor_hides_a_character(seed):
    rng = random.Random(seed)
    for _ in range(100):
        raw = b"".join(rng.choices([bit for bit in BITS if bit.isascii()], k=30)) + b"\r\n."
        stream = Stream()
        stream.add(raw, 0)
        whole, start = stream.text(0, stream.end), rng.randrange(len(raw))
        later = bytes(byte for at, byte in enumerate(whole.data) if whole.place(at) >= start)
        assert stream.text(start, stream.end).data.split() == later.split(), (raw, start)


@pytest.mark.parametrize("seed", range(10))
def test_each_character_leads_back_to_its_byte(seed):
    rng = random.Random(seed)
    for _ in range(100):
        raw = b"".join(rng.choices(BITS, k=30))
        for text in (decode(raw, with_erased=True), Text([(0, raw)])):
            for at, byte in enumerate(text.data):
                assert byte in b"\n " or raw[text.place(at)] == byte, raw
