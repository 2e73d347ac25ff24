"""The ways in which a reply ends. Each finds the same end however the bytes were cut."""

import re
from functools import lru_cache
from typing import Protocol

from msgspec import Struct

from scenario.bench.patterns import bounded
from scenario.bench.requests import Exchange, LengthField
from scenario.bench.screen import ESCAPE, Screen, characters, readable, size_of

PATTERN_REACH = 2**15  # bytes; the longest match of `until_pattern` that is sure to be found
_PROMPT_REACH = 1024
_WIPE = re.compile(" {8,}\n")
_LINE_ENDS = re.compile(rb"(?:[\r\n]|%b){0,64}" % ESCAPE)


class Cut(Struct, frozen=True):
    """Where a reply ends, as an offset into the raw bytes."""

    end: int
    sure: bool = True  # or else it holds only if silence follows
    prompt: int | None = None  # where the prompt begins that ends it


class View(Struct, frozen=True):
    """Where on a screen the answer begins."""

    screen: Screen
    raw_start: int
    text_start: int


class Rule(Protocol):
    def find(self, view: View, seen_raw: int, seen_text: int) -> Cut | None:
        """Look for the end. No sure one lay in the bytes that had been seen before."""


def rules_of(request: Exchange, prompt: re.Pattern[str] | None) -> list[Rule]:
    """What ends the reply to a request, silence aside. The earliest end counts."""
    rules: list[Rule] = []
    if request.length:
        rules.append(Length(request.length))
    if request.until:
        as_text = request.text and b"\x1b" not in request.until
        rules.append(_until_text(request.until) if as_text else UntilBytes(request.until))
    if request.until_pattern:
        pattern = re.compile(request.until_pattern, re.MULTILINE)
        rules.append(UntilPattern(bounded(pattern, request.timeout_ms)))
    if prompt and not (rules or request.listen_ms or request.until_gone):
        rules.append(UntilPrompt(prompt))
    return rules


class Length:
    def __init__(self, length: int | LengthField) -> None:
        self._length = length
        self.wanted = length if isinstance(length, int) else 0  # until its field has come

    def find(self, view: View, seen_raw: int, seen_text: int) -> Cut | None:
        raw, start, field = view.screen.raw, view.raw_start, self._length
        if isinstance(field, LengthField) and (not self.wanted or not seen_raw):
            digits = raw[start + field.at : start + field.at + field.size]
            if len(digits) < field.size:
                self.wanted = 0
                return None
            said = int.from_bytes(digits, field.order) + field.plus
            self.wanted = max(said, field.at + field.size)
        return Cut(start + self.wanted) if len(raw) - start >= self.wanted else None


class UntilBytes:
    def __init__(self, until: bytes) -> None:
        self._until = until

    def find(self, view: View, seen_raw: int, seen_text: int) -> Cut | None:
        at = view.screen.raw.find(self._until, max(view.raw_start, seen_raw - len(self._until)))
        return Cut(at + len(self._until)) if at >= 0 else None


class UntilText:
    """Ends a reply at a text. Its final line end counts as written, or else in any spelling."""

    def __init__(self, until: bytes) -> None:
        words = until.rstrip(b"\r\n")
        self._written_end = until[len(words) :]
        self._text, self._words = readable(until), readable(words)
        self._sought = self._words + b"\n" if self._written_end else self._text

    def find(self, view: View, seen_raw: int, seen_text: int) -> Cut | None:
        screen, start = view.screen, view.text_start
        if start and self._words.startswith(b"\n"):
            start -= 1  # the echo's own line end serves
        at = screen.text.find(self._sought, max(start, seen_text - len(self._text) - 64))
        while at >= 0:
            if not self._written_end:
                return Cut(screen.place(at + len(self._text) - 1) + 1)
            if cut := self._at_line_end(screen, at):
                return cut
            at = screen.text.find(self._sought, at + 1)
        return None

    def _at_line_end(self, screen: Screen, at: int) -> Cut | None:
        run = _LINE_ENDS.match(screen.raw, screen.place(at + len(self._words)), screen.read)
        assert run is not None
        if (written := run[0].find(self._written_end)) >= 0:
            return Cut(run.start() + written + len(self._written_end))
        # A progress line goes back with a bare CR, which is not what `\r\n` waits for.
        only_returns = b"\n" not in run[0] and len(set(self._written_end)) > 1
        if only_returns or not screen.text.startswith(self._text, at):
            return None
        return Cut(screen.place(at + len(self._text) - 1) + 1, sure=run.end() < screen.read)


_until_text = lru_cache(maxsize=64)(UntilText)


class UntilPattern:
    """A match that one more character could change, as of `\\d+`, waits for that character."""

    def __init__(self, pattern: re.Pattern[str]) -> None:
        self._pattern = pattern

    def find(self, view: View, seen_raw: int, seen_text: int) -> Cut | None:
        base, text, lead = _window(view, seen_text - PATTERN_REACH)
        if not (match := self._pattern.search(text, lead)) or not match.end():
            return None
        sure = match.end() < len(text)
        if not sure:
            longer = (self._pattern.match(text + more, match.start()) for more in text[-1] + "0a")
            sure = all(other and other.end() == match.end() for other in longer)
        return Cut(view.screen.place(base + size_of(text[: match.end()]) - 1) + 1, sure)


class UntilPrompt:
    """A prompt at the start of a line ends the reply, and one in mid-line if nothing follows."""

    def __init__(self, prompt: re.Pattern[str]) -> None:
        self._prompt = prompt

    def find(self, view: View, seen_raw: int, seen_text: int) -> Cut | None:
        base, text, lead = _window(view, seen_text - _PROMPT_REACH)
        words_end = len(text.rstrip(" "))
        erased = None  # a prompt in mid-line that a dumb terminal has wiped, to draw it anew
        for match in self._prompt.finditer(text, lead):
            if match[0] and ((sure := begins_line(match)) or match.end() >= words_end):
                is_anew = erased and _WIPE.fullmatch(text, erased.end(), match.start())
                edges = (erased if erased and is_anew else match).start(), match.end()
                first, end = view.screen.span(*(base + size_of(text[:edge]) for edge in edges))
                return Cut(end, sure, first)
            erased = match
        return None


def begins_line(match: re.Match[str]) -> bool:
    start = match.start()
    return not start or "\n" in match.string[start - 1 : start + 1]


def _window(view: View, start: int) -> tuple[int, str, int]:
    """The text from about `start` on: its offset, itself, and how much of it is only context."""
    lead = int(start > view.text_start)
    base = max(start - 1, view.text_start)
    return base, characters(view.screen.text[base:]), lead
