"""Echoes that do not lead their reply: behind a banner, a log line or a prompt."""

import re
from typing import NamedTuple

from scenario.bench.conversation.echo import visible
from scenario.bench.screen import characters, readable, size_of

_ANY_PROMPT = re.compile("[$#>] ")
_NOISE = bytes([*range(0x80, 0xC2), *range(0xF5, 0x100)])  # no character begins with these
_MOST_LINES, _LONGEST_LINE = 64, 4096


class StrayEcho(NamedTuple):
    """A line that repeats a typed one, as far as it goes."""

    typed: bytes
    at: int  # where in the line the repetition begins
    whole: bool


class Strays:
    """The typed lines whose echo may yet come: once behind a prompt, and once by itself.

    One word by itself is not among them, since an answer may well hold that.
    """

    def __init__(self, prompt: re.Pattern[str] | None) -> None:
        self._prompt = prompt or _ANY_PROMPT
        self._prompted: list[bytes] = []
        self._alone: list[bytes] = []
        self._begun = b""  # of a line whose end is not typed yet

    def __bool__(self) -> bool:
        return bool(self._prompted or self._alone)

    def expect(self, payload: bytes, echoes: bool) -> None:
        """Note a write. A device not known to echo may answer a query with an earlier command."""
        *lines, begun = readable(self._begun + payload).rsplit(b"\n", _MOST_LINES)
        if not echoes:
            self._alone.clear()
        for line in lines:
            if len(line) <= _LONGEST_LINE and (typed := visible(line)):
                self._prompted.append(typed)
                if len(line.split()) > 1:
                    self._alone.append(typed)
        del self._prompted[:-_MOST_LINES], self._alone[:-_MOST_LINES]
        self._begun = begun[-_LONGEST_LINE:]

    def clear(self) -> None:
        self._prompted, self._alone, self._begun = [], [], b""

    def pass_over(self, echo: bytes) -> None:
        """Stop expecting by itself what an ordinary echo has repeated."""
        shown = visible(echo)
        self._alone = [typed for typed in self._alone if typed not in shown]

    def find(self, line: bytes, finished: bool) -> StrayEcho | None:
        if len(line) > 2 * _LONGEST_LINE:
            return None
        shown, starts = characters(line), [0]
        for prompt in self._prompt.finditer(shown):
            starts.append(size_of(shown[: prompt.end()]))
        for at in starts:
            if piece := visible(line[at:]).lstrip(_NOISE):
                for typed in self._prompted if at else self._alone:
                    if typed == piece or (not finished and typed.startswith(piece)):
                        return StrayEcho(typed, at, typed == piece)
        return None

    def strike(self, stray: StrayEcho) -> None:
        """Stop expecting an echo that has come."""
        for expected in (self._alone, self._prompted) if stray.at else (self._alone,):
            if stray.typed in expected:
                expected.remove(stray.typed)
