"""Pairing the markdown's rows with an implementation's, so that one edit is one difference."""

import re
from collections import Counter, deque
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from functools import lru_cache

from scenario.spec.model import Pair, Row

Match = tuple[int, int]  # the index of a wanted row and of a found one

# Weighing every pairing is quadratic. Past this, rows with no unique text pair with near ones.
_MAX_CELLS = 250_000


def align(wanted: Sequence[Row], found: Sequence[Row]) -> list[Pair]:
    """Pair two lists of rows, each row once. A moved row stands where the markdown has it."""
    # With repeated steps, only the untouched head and tail say which of them was edited.
    head = _common_length(wanted, found)
    tail = _common_length(wanted[head:][::-1], found[head:][::-1])
    left, right = wanted[head : len(wanted) - tail], found[head : len(found) - tail]
    kept, moved = _one_move(left, right) or _matches(left, right)
    return [
        *map(Pair, wanted[:head], found[:head]),
        *_interleave(left, right, kept, dict(moved)),
        *map(Pair, wanted[len(wanted) - tail :], found[len(found) - tail :]),
    ]


def _common_length(left: Sequence[Row], right: Sequence[Row]) -> int:
    pairs = enumerate(zip(left, right, strict=False))
    unlike = (n for n, (a, b) in pairs if a.text != b.text or a.depth != b.depth)
    return next(unlike, min(len(left), len(right)))


def _one_move(left: Sequence[Row], right: Sequence[Row]) -> tuple[list[Match], list[Match]] | None:
    """Find two runs that changed places. The one with fewer steps at its top level has moved."""
    texts, others, size = [row.text for row in left], [row.text for row in right], len(left)
    if texts == others or Counter(texts) != Counter(others):
        return None

    def cost(run: list[Match]) -> tuple[int, int]:
        return sum(left[n].depth <= left[run[0][0]].depth for n, _ in run), len(run)

    options = []
    for cut in sorted(range(1, size), key=lambda cut: min(cut, size - cut)):
        if texts[cut] == others[0] and texts[cut:] + texts[:cut] == others:
            matches = [(n, (n - cut) % size) for n in range(size)]
            options = [(matches[cut:], matches[:cut]), (matches[:cut], matches[cut:])]
            break
    return min(options, key=lambda option: cost(option[1]), default=None)


def _matches(left: Sequence[Row], right: Sequence[Row]) -> tuple[list[Match], list[Match]]:
    """Find the rows that stay and those that move, with the texts that occur once as anchors."""
    anchors, moved = _unique_matches(left, right)
    gone_left, gone_right = {n for n, _ in moved}, {m for _, m in moved}
    kept: list[Match] = []
    after = (0, 0)
    for anchor in (*anchors, (len(left), len(right))):
        gap_left = [n for n in range(after[0], anchor[0]) if n not in gone_left]
        gap_right = [m for m in range(after[1], anchor[1]) if m not in gone_right]
        best = _best_pairing([left[n] for n in gap_left], [right[m] for m in gap_right])
        kept += [*((gap_left[n], gap_right[m]) for n, m in best), anchor]
        after = (anchor[0] + 1, anchor[1] + 1)
    kept.pop()

    gone_left.update(n for n, _ in kept)
    gone_right.update(m for _, m in kept)
    spare: dict[str, deque[int]] = {}
    for m, row in enumerate(right):
        if m not in gone_right:
            spare.setdefault(row.text, deque()).append(m)
    for n, row in enumerate(left):
        if n not in gone_left and spare.get(row.text):
            moved.append((n, spare[row.text].popleft()))
    return kept, moved


def _unique_matches(left: Sequence[Row], right: Sequence[Row]) -> tuple[list[Match], list[Match]]:
    counts = Counter(row.text for row in left), Counter(row.text for row in right)
    places = {row.text: m for m, row in enumerate(right) if counts[1][row.text] == 1}
    unique = [
        (n, places[row.text])
        for n, row in enumerate(left)
        if row.text in places and counts[0][row.text] == 1
    ]
    order = [m for _, m in unique]
    blocks = SequenceMatcher(None, order, sorted(order)).get_matching_blocks()
    anchors = [match for start, _, size in blocks for match in unique[start : start + size]]
    return anchors, sorted(set(unique) - set(anchors))


def _best_pairing(left: list[Row], right: list[Row]) -> list[Match]:
    """Pair equal texts first, then rewordings, of which a like one outweighs several unlike."""
    if len(left) * len(right) > _MAX_CELLS:
        return list(_near_pairing(left, right))

    def worth(a: Row, b: Row) -> float:
        shared = _likeness(a.text, b.text)
        return (10_000 if a.text == b.text else 1) + 16 * shared**2 + (a.depth == b.depth) / 4

    best = [[0.0] * (len(right) + 1) for _ in range(len(left) + 1)]
    for n in reversed(range(len(left))):
        for m in reversed(range(len(right))):
            paired = worth(left[n], right[m]) + best[n + 1][m + 1]
            best[n][m] = max(paired, best[n + 1][m], best[n][m + 1])
    matches, n, m = [], 0, 0
    while n < len(left) and m < len(right):
        if best[n][m] == worth(left[n], right[m]) + best[n + 1][m + 1]:
            matches.append((n, m))
            n, m = n + 1, m + 1
        elif best[n][m] == best[n + 1][m]:
            n += 1
        else:
            m += 1
    return matches


def _near_pairing(left: list[Row], right: list[Row]) -> Iterator[Match]:
    """Pair rows in turn, skipping a few on one side where that finds equal texts."""
    n = m = 0
    while n < len(left) and m < len(right):
        near = ((n + k * side, m + k * (1 - side)) for k in range(10) for side in (0, 1))
        equal = (
            (a, b)
            for a, b in near
            if a < len(left) and b < len(right) and left[a].text == right[b].text
        )
        n, m = next(equal, (n, m))
        yield n, m
        n, m = n + 1, m + 1


def _likeness(one: str, other: str) -> float:
    """The share of their words that two texts have in common."""
    words, others = _words(one), _words(other)
    return len(words & others) / (len(words | others) or 1)


@lru_cache(maxsize=4096)
def _words(text: str) -> frozenset[str]:
    return frozenset(re.findall(r"\w+", text.lower()))


def _interleave(
    left: Sequence[Row], right: Sequence[Row], kept: list[Match], moved: dict[int, int]
) -> Iterator[Pair]:
    taken, after = set(moved.values()), (0, 0)
    for n, m in (*kept, (len(left), len(right))):
        yield from (Pair(None, right[k]) for k in range(after[1], m) if k not in taken)
        for k in range(after[0], n):
            yield Pair(left[k], right[moved[k]], True) if k in moved else Pair(left[k], None)
        if n < len(left):
            yield Pair(left[n], right[m])
        after = (n + 1, m + 1)
