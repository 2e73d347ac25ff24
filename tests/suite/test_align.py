"""The aligner alone. A row is written as its text, with a dot before it for each level down."""

import random

import pytest

from scenario.spec.model import Row
from scenario.suite import align as aligner
from scenario.suite.align import align


def rows(text):
    words = enumerate(text.split())
    return [Row(w.lstrip(".").replace("_", " "), w.count(".") + 1, n) for n, w in words]


def aligned(wanted, found):
    """Each pair as its found index N, or as + for a missing row, -N for an extra, ^N if moved."""
    pairs = align(rows(wanted), rows(found))
    assert [pair.wanted for pair in pairs if pair.wanted] == rows(wanted)
    return " ".join(
        "+" if not p.found else f"{'-' * (not p.wanted)}{'^' * p.moved}{p.found.line}"
        for p in pairs
    )


EXAMPLES = {
    "nothing": ("", "", ""),
    "the same": ("a b a", "a b a", "0 1 2"),
    "all new": ("a b", "", "+ +"),
    "all gone": ("", "a b", "-0 -1"),
    "an insertion": ("a x b", "a b", "0 + 1"),
    "a deletion": ("a b", "a x b", "0 -1 2"),
    "a rewording": ("a x c", "a b c", "0 1 2"),
    "depth tells repeated steps apart": ("a .w w", "a w", "0 + 1"),
    "depth tells them apart from the end": ("x w .w", "y w", "0 1 +"),
    "one of many repeats is reworded": ("w x w w", "w w w w", "0 1 2 3"),
    "a step moves down": ("b c a", "a b c", "1 2 ^0"),
    "a step moves up": ("c a b", "a b c", "^2 0 1"),
    "two steps swap": ("b a", "a b", "^1 0"),
    "a repeated step moves": ("w a w b", "a w b w", "^3 0 1 2"),
    "a step moves with its sub-steps": ("b c a .x .y", "a .x .y b c", "3 4 ^0 ^1 ^2"),
    "and up": ("a .x .y b c", "b c a .x .y", "^2 ^3 ^4 0 1"),
    "of two steps, the one with less under it moved": ("a .x b", "b a .x", "1 2 ^0"),
    "the shortest way round": ("a b a b a b", "b a b a b a", "^5 0 1 2 3 4"),
    "and the other way": ("a a b a a b", "b a a b a a", "1 2 3 4 5 ^0"),
    "an untouched tail stays together": ("a b", "b a a b", "-0 -1 2 3"),
    "and ends at the first difference": ("a b", "b a b b", "-0 1 -2 3"),
    "an equal text outweighs the same words": ("x w w", "W W w w q", "0 -1 2 3 -4"),
    "only depths change": ("a .b c .d", "a b c d", "0 1 2 3"),
    "two moves": ("d b c a", "a b c d", "^3 1 2 ^0"),
    "a move beside a rewording": ("c a b x", "a b c y", "^2 0 1 3"),
    "a moved step is no rewording": ("x a b c", "c a b y", "+ 1 2 -3 ^0"),
    "repeats move too": ("w w a b c z x", "a b c w w z y", "^3 ^4 0 1 2 5 6"),
    "gaps on both sides of an anchor": ("x y a z", "p a q r", "0 + 1 2 -3"),
    "the rewording is the like one": ("new open_the_port", "open_a_port", "+ 0"),
    "on either side": ("open_the_port", "old open_a_port", "-0 1"),
    "whatever its case and marks": ("new OPEN,_Port!", "open_port", "+ 0"),
    "a like one outweighs several unlike": ("x y open_the_port", "open_a_port p q", "+ + 0 -1 -2"),
    "one word in common does not": ("x y a_b_c_the", "the_d_e_f p q", "0 1 2"),
    "depth decides between unlike ones": ("x .y", ".p", "+ 0"),
    "but likeness comes first": (".x open_the_port", ".open_a_port", "+ 0"),
    "an equal text outweighs like ones": ("w a_b_x c_d_x w", "a_b_y c_d_y w w", "-0 -1 2 + + 3"),
    "texts with no words": ("+ ? x_y", "! x_z", "0 + 1"),
}


@pytest.mark.parametrize(("wanted", "found", "expected"), EXAMPLES.values(), ids=EXAMPLES)
def test_examples(wanted, found, expected):
    assert aligned(wanted, found) == expected


@pytest.mark.parametrize(
    ("wanted", "found", "expected"),
    [
        ("x w v w v y", "p w v w v q", "0 1 2 3 4 5"),
        ("x n w w v v y", "p w w v v q", "0 + 1 2 3 4 5"),
        ("x w w v v y", "p o w w v v q", "0 -1 2 3 4 5 6"),
        ("x w w", "p w w q", "0 1 2 -3"),
        ("x w w y", "p w w", "0 1 2 +"),
        ("x " * 9 + "w w y", "w w q", "+ " * 9 + "0 1 2"),
        ("x " * 10 + "w w y", "w w q", "0 + + + + + + + + + 1 2 +"),
    ],
)
def test_past_the_limit_rows_pair_with_near_ones(monkeypatch, wanted, found, expected):
    monkeypatch.setattr(aligner, "_MAX_CELLS", 0)
    assert aligned(wanted, found) == expected


def test_long_lists_are_not_weighed_pair_by_pair(monkeypatch):
    monkeypatch.setattr(aligner, "_likeness", None)
    pairs = align(rows("x " * 501), rows("y " * 501))
    assert [(pair.wanted.line, pair.found.line) for pair in pairs] == [(n, n) for n in range(501)]


@pytest.mark.parametrize("limit", [0, aligner._MAX_CELLS])
def test_every_row_comes_once_and_only_equal_texts_move(monkeypatch, limit):
    monkeypatch.setattr(aligner, "_MAX_CELLS", limit)
    rng, words = random.Random(limit), ["a", ".a", "b", "c_d", ".c_e", "f", "g", "h", "i"]
    for _ in range(300):
        wanted, found = (rows(" ".join(rng.choices(words, k=rng.randrange(9)))) for _ in range(2))
        pairs = align(wanted, found)
        assert [pair.wanted for pair in pairs if pair.wanted] == wanted
        assert sorted(pair.found.line for pair in pairs if pair.found) == [*range(len(found))]
        staying = [pair.found.line for pair in pairs if pair.found and not pair.moved]
        assert staying == sorted(staying)
        assert all(pair.wanted.text == pair.found.text for pair in pairs if pair.moved)
        missing = {pair.wanted.text for pair in pairs if not pair.found}
        assert missing.isdisjoint(pair.found.text for pair in pairs if not pair.wanted)
