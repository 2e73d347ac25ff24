"""The text buffer, against Python's own universal newlines and against edits made one by one."""

import io
import random
from itertools import pairwise

import pytest

from scenario.core.text import Splice, TextBuffer, missing_line_end, spliced, with_last_line_ended

PIECES = ["a", "bc", " ", "\t", "\n", "\r\n", "\r", "\f", "\x85", "\x1c"]


def texts(seed):
    chance = random.Random(seed)
    return ["".join(chance.choices(PIECES, k=chance.randrange(14))) for _ in range(400)]


@pytest.fixture(params=[str, lambda text: text.encode("latin-1")], ids=["str", "bytes"])
def typed(request):
    return request.param


def test_lines_are_those_of_universal_newlines(typed):
    for text in texts(1):
        lines = io.StringIO(text, newline="").readlines()
        buffer = TextBuffer(typed(text))
        assert buffer.lines == [typed(line) for line in lines]
        first_end = lines[0][len(lines[0].rstrip("\r\n")) :] if lines else ""
        assert buffer.newline == typed(first_end or "\n")


def test_every_offset_is_placed_on_its_line(typed):
    for text in texts(2):
        lines = io.StringIO(text, newline="").readlines()
        if not text or text[-1] in "\r\n":
            lines.append("")
        buffer, start = TextBuffer(typed(text)), 0
        for number, line in enumerate(lines, 1):
            assert buffer.offset_of(number) == start
            columns = len(line) + 1 if number == len(lines) else len(line)
            for column in range(columns):
                offset, before = start + column, line[:column]
                assert buffer.line_at(offset) == number
                assert buffer.line_start(offset) == start
                assert buffer.line_end(offset) == start + len(line.rstrip("\r\n"))
                assert buffer.next_line_start(offset) == start + len(line)
                assert buffer.before(offset) == typed(before)
                assert buffer.indent_at(offset) + typed(before.lstrip(" \t")) == typed(before)
            start += len(line)


def test_splices_in_any_order_equal_edits_made_from_the_end(typed):
    chance = random.Random(3)
    for text in texts(3):
        cuts = sorted(chance.sample(range(len(text) + 1), chance.randrange(len(text) + 1)))
        splices = [
            Splice(start, chance.randint(start, stop), typed(chance.choice(["", "X", "YZ"])))
            for start, stop in pairwise(cuts)
        ]
        expected = typed(text)
        for start, end, new in reversed(splices):
            expected = expected[:start] + new + expected[end:]
        chance.shuffle(splices)
        assert TextBuffer(typed(text)).spliced(splices) == expected


def test_insertions_at_one_place_keep_their_order_and_precede_a_replacement():
    splices = [Splice(1, 2, "-"), Splice(1, 1, "z"), Splice(1, 1, "y")]
    assert spliced("abc", splices) == "azy-c"


def test_cuts_that_overlap_take_out_all_that_they_cover():
    assert spliced("abcdef", [Splice(1, 5, ""), Splice(2, 3, "")]) == "af"


def test_new_lines_get_the_line_end_of_the_text():
    buffer = TextBuffer("a\r\nb\r\nc\r\n")
    splice = buffer.splice_of_lines(2, 3, buffer.as_lines(["x", "", "y"], "  "))
    assert buffer.spliced([splice]) == "a\r\n  x\r\n\r\n  y\r\nc\r\n"


def test_only_white_space_stands_before_what_opens_a_line():
    buffer = TextBuffer(b"a\r \tb c")
    assert [offset for offset in range(8) if buffer.opens_line(offset)] == [0, 2, 3, 4]


@pytest.mark.parametrize("end", ["", "\r\n"])
def test_a_last_line_stays_as_ended_as_it_was(end):
    edited = with_last_line_ended(f"a\r\nb{end}", lambda text: text + "c\r\n")
    assert edited == f"a\r\nb\r\nc{end}"
    assert end + missing_line_end(f"a\r\nb{end}") == "\r\n"
