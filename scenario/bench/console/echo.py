"""The echo of one typed line: whether it has come, and whether it is surely ours.

It may be cut by log lines, wrapped, drawn again, and short of a character or two. Blanks
count on neither side.
"""

from collections.abc import Iterator, Sequence

from msgspec import Struct

from scenario.bench.console.stream import Line
from scenario.core.position import Span

SOLID = 4  # characters in a row that are not alike by chance
_SLACK = 2  # characters that may be lost or changed in one stretch
_MOST_TRIES = 32  # places at which one beginning is tried
_LONG = 12  # characters; no answer is likely to repeat a line of this length
_WRAPS_FROM = 24  # characters; a shorter line has not reached a terminal's margin


class Stretch(Struct, frozen=True):
    """`line.words[start:stop]` repeats `typed[first:reached]`."""

    line: Line
    start: int
    stop: int
    first: int
    reached: int
    faults: int = 0  # characters that were lost or changed
    is_led: bool = False  # something unknown stands before it on its line

    @property
    def size(self) -> int:
        return self.stop - self.start

    @property
    def follows_a_mark(self) -> bool:
        """Whether a prompt or a `<` stands before it, as when a line editor has scrolled."""
        return self.start > 0 and not self.is_led

    @property
    def ends_its_line(self) -> bool:
        return self.line.ends_at(self.stop)

    @property
    def is_a_short_line(self) -> bool:
        return self.size < _WRAPS_FROM and self.line.is_fed and self.ends_its_line

    @property
    def span(self) -> Span:
        return self.line.span(self.start, self.stop)


class Echo:
    """Is given each line that follows a write, until it has an `end`."""

    end = 0  # the place after it, once it is whole
    is_sure = False  # or else it may be the device's own words
    is_exact = False
    is_first = True  # no other line has come before it
    stretches: tuple[Stretch, ...] = ()
    _reached = 0  # how much of `typed` its latest drawing has repeated
    _furthest = 0  # and any drawing
    _has_gap = False  # its stretches do not add up, so the last may be the answer
    _follows_line_feed = True

    def __init__(self, typed: bytes, has_prompt: bool) -> None:
        """Expect the echo of a line, which is given without its blanks."""
        self.typed, self._has_prompt, self.is_long = typed, has_prompt, len(typed) >= _LONG

    @property
    def size(self) -> int:
        """How many characters have come that may belong to it."""
        return sum(each.size for each in self.stretches)

    def is_beyond_chance(self, size: int) -> bool:
        return size >= min(SOLID, len(self.typed))

    def is_mostly_in(self, size: int) -> bool:
        return self.is_long and 3 * size >= 2 * len(self.typed)

    def cannot_begin_in(self, words: bytes) -> bool:
        """Tell quickly that some lines have nothing of a short echo, like most answers."""
        if self.is_long or self.stretches or not words:
            return False
        whole, without_first, without_second = _openings(self.typed)
        return not (whole in words or without_first in words or without_second in words)

    def take(self, line: Line, is_trusted: bool) -> None:
        """Align the next finished line. `is_trusted` means that the device echoed last time."""
        last = self.stretches[-1] if self.stretches else None
        if not line.words:
            if not self.typed:
                self.end, self.is_sure = line.end, True
            elif last and line.is_fed and self._is_through(losses=1):
                self._finish(line.end, is_trusted)  # a log line has come before its line end
            elif last and line.is_fed and self._follows_line_feed:
                self._has_gap = True  # that line end, though more is missing
            return
        if last and last.line.is_fed and self._is_through(losses=0):
            if is_trusted or self.is_long:
                self._finish(last.span[1], is_trusted, is_followed=True)
                return
            self.stretches, self._reached = (), 0  # as when `version` is answered by `version 1.2`
        if stretch := self.stretch_in(line, is_trusted):
            self._add(stretch)
            is_through = self._is_through(losses=int(line.is_fed))
            if is_through and stretch.ends_its_line and not line.is_erased:
                self._finish(line.end, is_trusted)
        elif not last:
            self.is_first = False
        if line.is_fed and self.stretches and not self._is_through(losses=0):
            self._has_gap |= self._may_end_in(line.words[stretch.stop if stretch else 0 :])
        self._follows_line_feed = line.is_fed

    def stretch_in(self, line: Line, is_trusted: bool) -> Stretch | None:
        """Find the part of a line that goes on with this echo."""
        typed, reached, is_long = self.typed, self._reached, self.is_long
        if line.words == typed:
            return Stretch(line, 0, len(typed), 0, len(typed))
        if line.is_fed and not is_trusted and self.cannot_begin_in(line.words):
            return None
        expected = [reached, reached + 1]  # a character may be lost
        if reached and not self._follows_line_feed:
            expected.append(reached - 1)  # at the margin, readline may write one twice
        if 0 < reached < SOLID:
            expected.append(0)  # the beginning that has come may have been chance
        # In a short line a changed character makes another word, as PONG is for PING.
        stretch = _longest_stretch(typed, line, expected, is_long or is_trusted, is_long)
        if stretch and stretch.is_led and not is_long and line.is_inside_a_word(stretch.start):
            return None
        return stretch

    def is_drawn_again_in(self, line: Line) -> bool:
        """Whether the line that follows the whole echo is still the line editor's."""
        last, words = self.stretches[-1], line.words
        may_go_on = not last.line.is_fed or last.reached < len(self.typed)
        if len(self.typed) < _WRAPS_FROM or not may_go_on:
            return False
        is_scrolled = words.startswith(b"<") and self.typed.endswith(words[-SOLID:])
        return is_scrolled or words == self.typed[-1:]

    def _add(self, stretch: Stretch) -> None:
        if stretch.first <= 1 and stretch.first < self._reached:  # it begins anew
            self._has_gap = False
            if not self.is_beyond_chance(self.size):
                self.stretches, self.is_first = (), False
        elif stretch.first > 1 and not stretch.follows_a_mark:
            self._has_gap |= self._may_be_the_answer(stretch)
        self.stretches += (stretch,)
        self._reached, self._furthest = stretch.reached, max(self._furthest, stretch.reached)

    def _may_be_the_answer(self, stretch: Stretch) -> bool:
        """Whether a stretch from inside the typed line has no reason to stand where it does."""
        if stretch.first > self._furthest + _SLACK:
            return True
        line = stretch.line
        if abs(stretch.first - self._reached) <= _SLACK:
            # Only at the margin does a terminal end the line in the middle of an echo.
            return len(self.stretches) == 1 and self.stretches[0].is_a_short_line
        if not stretch.ends_its_line or line.is_erased:
            return False
        # It goes back, and a line editor does that only within a line.
        is_through = stretch.reached == len(self.typed)
        return self._follows_line_feed if line.is_fed else is_through and len(self.stretches) == 1

    def _may_end_in(self, rest: bytes) -> bool:
        """Whether the rest of a line may be the echo's own end, mangled, and not a log line."""
        is_alike = self.typed[-2:] in rest[-3:] or self.typed[-3:-1] in rest[-3:]
        return is_alike or 0 < len(rest) <= SOLID

    def _is_through(self, losses: int) -> bool:
        """Whether all of it has come but for its line end, and so many characters before that."""
        return len(self.typed) - self._reached <= (losses if len(self.typed) >= SOLID else 0)

    def _finish(self, end: int, is_trusted: bool, is_followed: bool = False) -> None:
        """End the echo at a place. If it `is_followed`, the rest of its line is the device's."""
        first, last = self.stretches[0], self.stretches[-1]
        self.end = end
        is_spoilt = first.faults or first.is_led or is_followed
        self.is_exact = first.size == len(self.typed) and not is_spoilt
        may_end_in_the_answer = is_followed and not self.is_beyond_chance(last.size)
        if self._has_gap or may_end_in_the_answer:
            self.is_sure = False
        elif is_trusted:
            self.is_sure = self.is_long or not first.is_led
        else:
            stands_alone = not first.is_led and (self._has_prompt or not is_followed)
            self.is_sure = (self.is_exact and self.is_first) or (self.is_long and stands_alone)


def _openings(typed: bytes) -> tuple[bytes, bytes, bytes]:
    """Give the ways in which an echo may begin: whole, or without one of its first characters."""
    return typed[:2], typed[1:3], typed[:1] + typed[2:4]


def _longest_stretch(
    typed: bytes, line: Line, expected: Sequence[int], may_change: bool, may_jump: bool
) -> Stretch | None:
    """Find the stretch of a line that goes on from an `expected` index of `typed`, or begins it.

    With `may_jump` it may repeat any part, as when a line editor scrolls.
    """
    words, beginnings = line.words, line.beginnings()
    if may_jump and words.startswith(b"<"):  # so an editor marks a line that it has scrolled
        beginnings.append(1)
    best, best_rank = None, (0, False)
    for first, start in _tries(typed, words, expected, beginnings, may_jump):
        stop, reached, faults = _follow(typed, first, words, start, may_change)
        is_led, goes_on = start not in beginnings, first in expected
        is_likely = stop - start >= min(SOLID, len(typed)) or (goes_on and not is_led)
        if is_likely and (rank := (stop - start, goes_on)) > best_rank:
            best, best_rank = Stretch(line, start, stop, first, reached, faults, is_led), rank
    return best


def _tries(
    typed: bytes, words: bytes, expected: Sequence[int], beginnings: list[int], may_jump: bool
) -> Iterator[tuple[int, int]]:
    """Yield the indices of `typed` and of a line's `words` from which the two may run alike."""
    for first in dict.fromkeys((*expected, 0, 1)):
        if letter := typed[first : first + 1]:
            yield from ((first, start) for start in beginnings if words.startswith(letter, start))
            # Behind a time stamp, or a prompt that we do not know.
            yield from ((first, start) for start in _indices(typed[first : first + 2], words))
    yield from ((0, start) for start in _indices(_openings(typed)[-1], words))
    if may_jump:
        for start in beginnings:
            yield from ((first, start) for first in _indices(words[start : start + SOLID], typed))


def _indices(part: bytes, whole: bytes) -> Iterator[int]:
    at = whole.find(part) if part else -1
    for _ in range(_MOST_TRIES):
        if at < 0:
            break
        yield at
        at = whole.find(part, at + 1)


def _follow(
    typed: bytes, at: int, words: bytes, stop: int, may_change: bool
) -> tuple[int, int, int]:
    """Go on while the two are alike. Gives the end in `words` and in `typed`, and the faults."""
    faults, allowed = 0, min(_SLACK, len(typed) // SOLID)
    while at < len(typed) and stop < len(words):
        if typed[at] == words[stop]:
            at, stop = at + 1, stop + 1
            continue
        ahead = typed[at + 1 : at + 3]
        if faults == allowed:
            break
        if ahead and words.startswith(ahead, stop):  # lost
            at += 1
        elif may_change and words[stop + 1 : stop + 3] == ahead:  # changed
            at, stop = at + 1, stop + 1
        elif may_change and words.startswith(typed[at : at + 3], stop + 1):  # made of a blank
            stop += 1
        else:
            break
        faults += 1
    return stop, at, faults
