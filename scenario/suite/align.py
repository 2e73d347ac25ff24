"""Pairing the markdown's rows with an implementation's, so that one edit is one difference."""

import re
from collections import Counter, deque
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from functools import lru_cache
from typing import NamedTuple

from scenario.spec.model import Pair, Row

_Match = tuple[int, int]  # the index of a wanted row and of a found one

# Weighing every pairing is quadratic. Past this, rows with no unique text pair with near ones.
_MAX_CELLS = 250_000
_MAX_SKIP = 9  # how many rows that pairing skips to find an equal text


class _Matching(NamedTuple):
    kept: list[_Match]  # in the order of both sides
    moved: list[_Match]


def align(wanted: Sequence[Row], found: Sequence[Row]) -> list[Pair]:
    """Pair two lists of rows, each row once. A moved row stands where the markdown has it."""
    # With repeated steps, only the untouched head and tail say which of them was edited.
    head = _common_length(wanted, found)
    tail = _common_length(wanted[head:][::-1], found[head:][::-1])
    left, right = wanted[head : len(wanted) - tail], found[head : len(found) - tail]
    matching = _one_move(left, right) or _by_unique_texts(left, right)
    return [
        *map(Pair, wanted[:head], found[:head]),
        *_in_order(left, right, matching),
        *map(Pair, wanted[len(wanted) - tail :], found[len(found) - tail :]),
    ]


def _common_length(left: Sequence[Row], right: Sequence[Row]) -> int:
    """Count the equal rows with which both sides begin."""
    for count, (one, other) in enumerate(zip(left, right, strict=False)):
        if one.text != other.text or one.depth != other.depth:
            return count
    return min(len(left), len(right))


def _one_move(left: Sequence[Row], right: Sequence[Row]) -> _Matching | None:
    """Find two runs that changed places. The one with fewer steps at its top level has moved."""
    texts, others, size = [row.text for row in left], [row.text for row in right], len(left)
    if texts == others or Counter(texts) != Counter(others):
        return None

    def weight(run: list[_Match]) -> tuple[int, int]:
        depths = [left[n].depth for n, _ in run]
        return sum(depth <= depths[0] for depth in depths), len(run)

    for cut in sorted(range(1, size), key=lambda cut: min(cut, size - cut)):
        if texts[cut] == others[0] and texts[cut:] + texts[:cut] == others:
            matches = [(n, (n - cut) % size) for n in range(size)]
            first, second = matches[:cut], matches[cut:]
            if weight(first) <= weight(second):
                return _Matching(kept=second, moved=first)
            return _Matching(kept=first, moved=second)
    return None


def _by_unique_texts(left: Sequence[Row], right: Sequence[Row]) -> _Matching:
    """Match the texts that occur once on each side, and then the rows in the gaps between them."""
    anchors, moved = _unique_matches(left, right)
    taken_left, taken_right = {n for n, _ in moved}, {m for _, m in moved}
    kept: list[_Match] = []
    next_left = next_right = 0
    for end_left, end_right in (*anchors, (len(left), len(right))):
        gap_left = [n for n in range(next_left, end_left) if n not in taken_left]
        gap_right = [m for m in range(next_right, end_right) if m not in taken_right]
        if gap_left and gap_right:
            best = _best_pairing([left[n] for n in gap_left], [right[m] for m in gap_right])
            kept += ((gap_left[n], gap_right[m]) for n, m in best)
        if end_left < len(left):
            kept.append((end_left, end_right))
        next_left, next_right = end_left + 1, end_right + 1

    # A row that is left over has moved, if one with its text is left over on the other side.
    taken_left.update(n for n, _ in kept)
    taken_right.update(m for _, m in kept)
    spare: dict[str, deque[int]] = {}
    for m, row in enumerate(right):
        if m not in taken_right:
            spare.setdefault(row.text, deque()).append(m)
    for n, row in enumerate(left):
        if n not in taken_left and spare.get(row.text):
            moved.append((n, spare[row.text].popleft()))
    return _Matching(kept, moved)


def _unique_matches(left: Sequence[Row], right: Sequence[Row]) -> _Matching:
    """Match the texts that occur once on each side. Those out of order have moved."""
    in_left, in_right = Counter(row.text for row in left), Counter(row.text for row in right)
    places = {row.text: m for m, row in enumerate(right) if in_right[row.text] == 1}
    unique = [
        (n, places[row.text])
        for n, row in enumerate(left)
        if row.text in places and in_left[row.text] == 1
    ]
    order = [m for _, m in unique]
    blocks = SequenceMatcher(None, order, sorted(order)).get_matching_blocks()
    kept = [match for block in blocks for match in unique[block.a : block.a + block.size]]
    return _Matching(kept, sorted(set(unique) - set(kept)))


def _best_pairing(left: list[Row], right: list[Row]) -> list[_Match]:
    """Pair equal texts first, then rewordings, of which a like one outweighs several unlike."""
    if len(left) * len(right) > _MAX_CELLS:
        return list(_near_pairing(left, right))

    def worth(a: Row, b: Row) -> float:
        for_text = 10_000 if a.text == b.text else 1
        for_depth = 0.25 if a.depth == b.depth else 0
        return for_text + 16 * _likeness(a.text, b.text) ** 2 + for_depth

    # best[n][m] is the worth of the best pairing of left[n:] with right[m:].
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


def _near_pairing(left: list[Row], right: list[Row]) -> Iterator[_Match]:
    """Pair rows in turn, skipping a few on one side where that finds equal texts."""
    n = m = 0
    while n < len(left) and m < len(right):
        n, m = _nearest_equal(left, right, n, m) or (n, m)
        yield n, m
        n, m = n + 1, m + 1


def _nearest_equal(left: list[Row], right: list[Row], n: int, m: int) -> _Match | None:
    for skip in range(_MAX_SKIP + 1):
        for a, b in ((n, m + skip), (n + skip, m)):
            if a < len(left) and b < len(right) and left[a].text == right[b].text:
                return a, b
    return None


def _likeness(one: str, other: str) -> float:
    """Give the share of their words that two texts have in common."""
    words, others = _words(one), _words(other)
    return len(words & others) / (len(words | others) or 1)


@lru_cache(maxsize=4096)
def _words(text: str) -> frozenset[str]:
    return frozenset(re.findall(r"\w+", text.lower()))


def _in_order(left: Sequence[Row], right: Sequence[Row], matching: _Matching) -> Iterator[Pair]:
    """Yield a pair for each row. Between two kept ones, the extra rows come first."""
    moved_to = dict(matching.moved)
    taken = set(moved_to.values())
    next_left = next_right = 0
    for n, m in (*matching.kept, (len(left), len(right))):
        for extra in range(next_right, m):
            if extra not in taken:
                yield Pair(None, right[extra])
        for own in range(next_left, n):
            if own in moved_to:
                yield Pair(left[own], right[moved_to[own]], moved=True)
            else:
                yield Pair(left[own], None)
        if n < len(left):
            yield Pair(left[n], right[m])
        next_left, next_right = n + 1, m + 1
