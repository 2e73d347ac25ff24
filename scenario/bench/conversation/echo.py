"""Telling a device's repetition of what was typed from its answer."""

import re
from collections import deque
from functools import lru_cache
from itertools import accumulate

from scenario.bench.screen import Screen, characters, readable, size_of

_UNSEEN = bytes(range(0x21)) + b"\x7f"  # terminals add and drop these as they wrap and redraw
_NO_RETURN = re.compile(rb"[^\r]")
_LONGEST_LEAD = 4096  # bytes of blank lines before an echo
_MOST_PROMPTS = 32  # only behind the last ones of a line, as each try reads all the rest
_WRAPS_FROM = 24  # a shorter line is not taken to have wrapped, unless the device surely echoes


def visible(text: bytes) -> bytes:
    """Give what an echo and the line that it repeats have in common."""
    return text.translate(None, _UNSEEN)


class Echo:
    """Follows a screen's text, line by line, until it has shown an echo or shown that none comes.

    The echo fills its line. A long one may be wrapped, or scrolled sideways behind a `<`.
    """

    def __init__(self, typed: bytes, start: int = 0) -> None:
        self.end = self._start = self._at = start  # `end` is where the answer begins
        self.decided = False
        self.midway = False  # the text so far ends in what may be a part of the echo
        self.whole = False  # and that part lacks only its line end
        self._typed, self._line_ends = _seen_of(typed)
        self._reached = 0  # how much of it has been repeated
        self._wraps = len(self._typed) >= _WRAPS_FROM
        self._redraws = False  # the latest line will be drawn again
        if not self._typed and b"\n" not in typed and b"\r" not in typed:
            self.decided = True

    @property
    def found(self) -> bool:
        return self.end > self._start

    def follow(self, screen: Screen) -> None:
        text = screen.text
        while not self.decided and (stop := text.find(b"\n", self._at)) >= 0:
            line = bytes(text[self._at : stop])
            redraws = self._wraps and self._will_redraw(line, screen.raw, screen.place(stop))
            if redraws is None:
                break
            self._redraws = redraws
            self._at = stop + 1
            self._finished_line(line)
        if not self.decided:
            self._unfinished_line(bytes(text[self._at : self._at + 2**20]))

    def _will_redraw(self, line: bytes, raw: bytearray, end: int) -> bool | None:
        """Whether a line editor goes back here to draw some of the line again. None if unknown.

        It does so with a bare CR: after a space at the margin, or to scroll.
        """
        if not (line.endswith(b" ") or line.startswith(b"<") or self._redraws):
            return False
        after_returns = _NO_RETURN.search(raw, end)
        return after_returns[0] != b"\n" if after_returns else None

    def _finished_line(self, line: bytes) -> None:
        reached = self._reach(line)
        if reached is None or not (reached in self._line_ends or not reached or self._wraps):
            self.decided = True
        elif reached or not self._typed:
            self._repeated(reached)
        else:
            self.decided = self._at - self._start > _LONGEST_LEAD

    def _unfinished_line(self, line: bytes) -> None:
        reached = self._reach(line)
        self.decided = reached is None or len(line) > 2 * len(self._typed) + _LONGEST_LEAD
        self.midway, self.whole = bool(reached), bool(reached) and reached == len(self._typed)

    def _repeated(self, reached: int) -> None:
        if reached in self._line_ends and (reached > self._reached or reached == len(self._typed)):
            self.end = self._at
        self._reached, self.decided = reached, reached == len(self._typed) and not self._redraws

    def _reach(self, line: bytes) -> int | None:
        """How much has been repeated with this line, or None if it is no part of the echo."""
        typed, reached, piece = self._typed, self._reached, visible(line)
        if typed.startswith(piece, reached):
            return reached + len(piece)
        if not self._wraps or (reached in self._line_ends and reached < len(typed)):
            return None
        if (at := typed.rfind(piece, 0, reached + len(piece))) >= 0:  # some of it drawn again
            return max(reached, at + len(piece))
        if piece.startswith(b"<") and piece[1:9] in typed:  # a window on it, as it scrolls
            is_last = not self._redraws and len(piece) > 8 and piece[-1] == typed[-1]
            return len(typed) if is_last else reached
        return None


class SoughtEcho(Echo):
    """The echo of one line, behind any prompts and log lines that came before it."""

    def __init__(self, typed: bytes, prompt: re.Pattern[str], certain: bool) -> None:
        """Expect the echo of `typed`. With `certain`, nothing is an answer until it has come."""
        super().__init__(typed)
        self.certain, self._prompt = certain, prompt
        self._wraps |= certain

    def _will_redraw(self, line: bytes, raw: bytearray, end: int) -> bool | None:
        """Readline may also write the first character past the margin twice."""
        twice, seen = b"\r%b\r\n" % line[-1:], raw[end : end + 4]
        if len(self._typed) >= _WRAPS_FROM and twice.startswith(seen):
            return seen == twice or None
        return super()._will_redraw(line, raw, end)

    def _finished_line(self, line: bytes) -> None:
        reached = self._reach(line)
        if reached is not None and (reached == len(self._typed) or self._wraps):
            self._repeated(reached)
        elif self.found:
            self.decided = True
        elif self.certain:  # a log line may have cut into it
            rest, piece = self._typed[self._reached :], visible(line)
            same = [a == b for a, b in zip(rest, piece, strict=False)]
            self._reached += [*same, False].index(False)
        else:
            self._reached = 0

    def _unfinished_line(self, line: bytes) -> None:
        self.midway = (self._reach(line[:_LONGEST_LEAD]) or 0) > self._reached

    def _reach(self, line: bytes) -> int | None:
        reached, shown = super()._reach(line), characters(line[:_LONGEST_LEAD])
        prompts = iter(deque(self._prompt.finditer(shown), _MOST_PROMPTS))
        while reached is None and (prompt := next(prompts, None)):
            reached = super()._reach(line[size_of(shown[: prompt.end()]) :])
        return reached


@lru_cache(maxsize=16)
def _seen_of(typed: bytes) -> tuple[bytes, frozenset[int]]:
    """The visible bytes of a payload, and where among them its lines end."""
    lines = [visible(line) for line in readable(typed).splitlines()]
    return b"".join(lines), frozenset(accumulate(map(len, lines)))
