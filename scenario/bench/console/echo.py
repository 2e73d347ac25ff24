"""The echo of one typed line: whether it has come, and whether it is surely ours.

It may be cut by log lines, wrapped, drawn again, short of a character or two, and in ASCII alone.
Blanks count on neither side.
"""

from collections.abc import Iterator, Sequence

from msgspec import Struct
from msgspec.structs import replace

from scenario.bench.console.stream import Line
from scenario.bench.console.text import characters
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
    has_loss: bool = False
    changed: tuple[int, ...] = ()  # the indices of `words` that have a character we did not type
    follows_unknown: bool = False  # something stands before it on its line, and no prompt

    @property
    def size(self) -> int:
        return self.stop - self.start

    @property
    def follows_prompt(self) -> bool:
        """Whether a prompt stands before it, or the `<` of a line editor that has scrolled."""
        return self.start > 0 and not self.follows_unknown

    @property
    def ends_its_line(self) -> bool:
        return self.line.ends_at(self.stop)

    @property
    def span(self) -> Span:
        return self.line.span(self.start, self.stop)

    @property
    def unchanged_spans(self) -> list[Span]:
        starts, stops = [self.start, *(at + 1 for at in self.changed)], [*self.changed, self.stop]
        return [self.line.span(a, b) for a, b in zip(starts, stops, strict=True) if a < b]


class Echo:
    """Is given each line that follows a write, until it has an `end`.

    `device_echoes` is always what the device did last time, or None if that is not known.
    """

    def __init__(self, typed: bytes, has_prompt: bool) -> None:
        """Expect the echo of a line, which is given without its blanks."""
        self.typed, self._has_prompt, self.is_long = typed, has_prompt, len(typed) >= _LONG
        self.stretches: list[Stretch] = []
        self.size = 0  # of those together
        self.end = 0  # the place after it, once it is whole
        self.is_sure = False  # or else it may be the device's own words
        self.is_first = True  # no other line has come before it
        self._reached = self._furthest = 0  # in `typed`, by its latest drawing and by any
        self._has_gap = False  # its stretches do not add up, so the last may be the answer
        self._follows_line_feed = True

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

    def take(self, line: Line, device_echoes: bool | None) -> None:
        """Align the next finished line."""
        last = self.stretches[-1] if self.stretches else None
        if not line.words:
            if not self.typed:
                self.end, self.is_sure = line.end, True
            elif last and line.is_fed and self._is_through(losses=1):
                self._finish(line.end, device_echoes)  # a log line has come before its line end
            elif last and line.is_fed and self._follows_line_feed and self.size < _WRAPS_FROM:
                self._has_gap = True  # its line has ended before all of it came, and at no margin
            return
        if last and last.line.is_fed and self._is_through(losses=0):
            if device_echoes or self.is_long:
                self._finish(last.span[1], device_echoes, is_followed=True)
                return
            self._begin_anew()  # as when `version` is answered by `version 1.2`
        if stretch := self.stretch_in(line, device_echoes):
            self._add(stretch)
            is_through = self._is_through(losses=int(line.is_fed))
            if is_through and stretch.ends_its_line and not line.is_erased:
                self._finish(line.end, device_echoes)
        elif not last:
            self.is_first = False
        if line.is_fed and self.stretches and not self._is_through(losses=0):
            self._has_gap |= self._may_end_in(line.words[stretch.stop if stretch else 0 :])
        self._follows_line_feed = line.is_fed

    def stretch_in(self, line: Line, device_echoes: bool | None) -> Stretch | None:
        """Find the part of a line that goes on with this echo."""
        if not (self.stretches or self.typed.isascii()) and self._is_likely(device_echoes):
            self.typed = _as_repeated_in(line.words, self.typed)
        typed, reached, is_long = self.typed, self._reached, self.is_long
        if line.words == typed:
            return Stretch(line, 0, len(typed), 0, len(typed))
        expected = [reached, reached + 1]  # a character may be lost
        if reached and not self._follows_line_feed:
            expected.append(reached - 1)  # at the margin, readline may write one twice
        if 0 < reached < SOLID:
            expected.append(0)  # the beginning that has come may have been chance
        # In a short line a changed character makes another word, as PONG is for PING.
        may_change = is_long or self._is_likely(device_echoes)
        stretch = _longest_stretch(typed, line, expected, may_change, may_jump=is_long)
        if not stretch or (stretch.follows_unknown and self._is_in_a_word(stretch)):
            return None
        is_a_bare_tail = stretch.first > _SLACK and not (self.stretches or stretch.follows_prompt)
        return None if is_a_bare_tail and not self.is_mostly_in(stretch.size) else stretch

    def may_be_drawn_again_in(self, line: Line) -> bool:
        """Whether the line that follows the whole echo begins as a redraw of it would."""
        last = self.stretches[-1]
        may_go_on = not last.line.is_fed or last.reached < len(self.typed)
        start = line.words.removeprefix(b"<")[: 2 * SOLID]
        return may_go_on and len(self.typed) >= _WRAPS_FROM and bool(start) and start in self.typed

    def is_drawn_again_in(self, line: Line) -> bool:
        """Whether that line is the line editor's, and no answer that repeats the command."""
        if not self.may_be_drawn_again_in(line):
            return False
        return line.words == self.typed[-1:] or line.words.startswith(b"<") or line.is_edited

    def _is_likely(self, device_echoes: bool | None) -> bool:
        return self._has_prompt if device_echoes is None else device_echoes

    def _is_in_a_word(self, stretch: Stretch) -> bool:
        return not self.is_long and stretch.line.is_inside_a_word(stretch.start)

    def _begin_anew(self) -> None:
        self.stretches, self.size, self._reached, self.is_first = [], 0, 0, False

    def _add(self, stretch: Stretch) -> None:
        if len(self.stretches) > len(self.typed) + _MOST_TRIES:  # logs that share a word with it
            self._begin_anew()
            self._has_gap = True
        if stretch.first <= 1 and stretch.first < self._reached:
            self._has_gap = False
            if not self.is_beyond_chance(self.size):
                self._begin_anew()
        elif stretch.first > 1 and not stretch.follows_prompt:
            self._has_gap |= self._may_be_the_answer(stretch)
        self.stretches.append(stretch)
        self.size += stretch.size
        self._reached, self._furthest = stretch.reached, max(self._furthest, stretch.reached)

    def _may_be_the_answer(self, stretch: Stretch) -> bool:
        """Whether a stretch from inside the typed line has no reason to stand where it does."""
        line, is_second = stretch.line, len(self.stretches) == 1
        if stretch.first > self._furthest + _SLACK:
            return True
        if abs(stretch.first - self._reached) <= _SLACK:
            # Only at the margin does a terminal end the line in the middle of an echo.
            first = self.stretches[0] if is_second and self.size < _WRAPS_FROM else None
            return first is not None and first.line.is_fed and first.ends_its_line
        if not stretch.ends_its_line or line.is_erased or line.is_edited:
            return False
        # It goes back, and a line editor does that only within a line.
        is_through = stretch.reached == len(self.typed)
        return self._follows_line_feed if line.is_fed else is_through and is_second

    def _may_end_in(self, rest: bytes) -> bool:
        """Whether the rest of a line may be the echo's own end, mangled, and not a log line."""
        if len(rest) <= SOLID:
            return bool(rest)
        if self.typed[-2:] not in rest[-3:] and self.typed[-3:-1] not in rest[-3:]:
            return False
        # A log line may end alike by chance, as in a number. So a long rest must share more.
        to_come = self.typed[self._reached :]
        return len(rest) <= _LONG or any(run in to_come for run in solid_runs(rest))

    def _is_through(self, losses: int) -> bool:
        """Whether all of it has come but for its line end, and so many characters before that."""
        return len(self.typed) - self._reached <= (losses if len(self.typed) >= SOLID else 0)

    def _finish(self, end: int, device_echoes: bool | None, is_followed: bool = False) -> None:
        """End the echo at a place. If it `is_followed`, the rest of its line is the device's."""
        first, last, self.end = self.stretches[0], self.stretches[-1], end
        is_changed = any(stretch.changed for stretch in self.stretches)
        if self._has_gap or (is_followed and not self.is_beyond_chance(last.size)):
            self.is_sure = False
        elif device_echoes:
            self.is_sure = self.is_long or not first.follows_unknown
        elif first.follows_unknown:
            self.is_sure = False
        elif self._is_likely(device_echoes) and self.is_long:
            self.is_sure = True
        elif is_changed or is_followed:
            self.is_sure = False
        else:
            is_whole = self.size >= len(self.typed) and not any(s.has_loss for s in self.stretches)
            is_exact = is_whole and (self.is_long or len(self.stretches) == 1)
            self.is_sure = (is_exact and self.is_first) or (self.is_long and device_echoes is None)


def solid_runs(words: bytes) -> set[bytes]:
    """Give every stretch of `SOLID` characters that some words have."""
    return {words[at : at + SOLID] for at in range(len(words) - SOLID + 1)}


def _as_repeated_in(words: bytes, typed: bytes) -> bytes:
    """Spell a typed line as some words do. A device may drop what is not ASCII, or show a `?`."""
    spellings = (characters(typed).encode("ascii", errors) for errors in ("replace", "ignore"))
    return next((one for one in (typed, *spellings) if one and words.endswith(one)), typed)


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
    best, best_rank = None, (0, False, False)
    for first, start in _tries(typed, words, expected, beginnings, may_jump):
        stretch = _follow(typed, first, line, start, may_change)
        if start not in beginnings:
            stretch = replace(stretch, follows_unknown=True)
        goes_on = first in expected
        # Where the typed line repeats itself, the last view of a scrolled one is its end.
        is_last_view = line.is_fed and stretch.follows_prompt and stretch.reached == len(typed)
        is_likely = stretch.size >= min(SOLID, len(typed)) or (goes_on and start in beginnings)
        if is_likely and (rank := (stretch.size, is_last_view, goes_on)) > best_rank:
            best, best_rank = stretch, rank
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
            if start and words[start:] and typed.endswith(words[start:]):
                yield len(typed) - len(words) + start, start


def _indices(part: bytes, whole: bytes) -> Iterator[int]:
    at = whole.find(part) if part else -1
    for _ in range(_MOST_TRIES):
        if at < 0:
            break
        yield at
        at = whole.find(part, at + 1)


def _follow(typed: bytes, first: int, line: Line, start: int, may_change: bool) -> Stretch:
    """Go on from an index of `typed` and one of a line's words, while the two are alike."""
    words, at, stop = line.words, first, start
    losses, changed, allowed = 0, list[int](), min(_SLACK, len(typed) // SOLID)
    before_change = None  # the stretch up to the latest changed character
    while at < len(typed) and stop < len(words):
        ahead = typed[at + 1 : at + 3]
        if typed[at] == words[stop]:
            at, stop = at + 1, stop + 1
        elif losses + len(changed) == allowed:
            break
        elif ahead and words.startswith(ahead, stop):
            at, losses = at + 1, losses + 1
        elif may_change and words[stop + 1 : stop + 3] == ahead:
            before_change = Stretch(line, start, stop, first, at, losses > 0, tuple(changed))
            changed.append(stop)
            at, stop = at + 1, stop + 1
        elif may_change and words.startswith(typed[at : at + 3], stop + 1):  # it was a blank
            changed.append(stop)
            stop += 1
        else:
            break
    has_broken_off = at < len(typed) and stop < len(words)
    if has_broken_off and before_change and stop - before_change.stop < SOLID:
        return before_change  # a log line has begun there, and was alike by chance
    return Stretch(line, start, stop, first, at, losses > 0, tuple(changed))
