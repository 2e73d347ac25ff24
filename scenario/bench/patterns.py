"""Users' regular expressions, with a limit on how long one search may take.

A pattern such as `(\\w+ ?)+:` can take years on one line. Python's `re` cannot be stopped on a
thread, so a pattern that repeats anything is searched for by the library `regex`.
"""

import re
from collections.abc import Iterator
from functools import lru_cache, partial
from typing import Any, cast

from scenario.bench.driver import BenchError

SHORTEST_LIMIT_MS = 2000  # also the limit of prompts and `fail_on`, which belong to no one step

_ESCAPED = r"\\N\{[^}]*\}|\\."
_REPEAT = re.compile(r"[*+?{]")
# What is plain text to `re`, and syntax to `regex`: `{e}` allows typos, and `[:alpha:]` is a class.
_EXTENSION = re.compile(rf"{_ESCAPED}|(\{{(?!\d+\}}|\d*,\d*\}})|(?<=\[):)", re.DOTALL)
_CLASS_OR_ESCAPE = re.compile(rf"\[\^?\]?(?:{_ESCAPED}|[^\]\\])*\]|{_ESCAPED}", re.DOTALL)
# To `re` the separators \x1c to \x1f are spaces too, and to `regex` they are not.
_SPACES = {
    r"\s": r"\s\x1c-\x1f",
    r"\S": r"\0-\x08\x0e-\x1b!-\x84\x86-\x9f\xa1-\u167f\u1681-\u1fff\u200b-\u2027\u202a-\u202e"
    r"\u2030-\u205e\u2060-\u2fff\u3001-\U0010ffff",
}


class PatternTooSlow(BenchError):
    """A search was given up. That says nothing about the product."""


def bounded(pattern: re.Pattern[str], limit_ms: float = 0) -> re.Pattern[str]:
    """Give a pattern whose `search`, `match`, `finditer` and `sub` may raise PatternTooSlow."""
    if (stoppable := _stoppable(pattern)) is None:
        return pattern
    limit_ms = max(limit_ms, SHORTEST_LIMIT_MS)
    return cast(re.Pattern[str], _BoundedPattern(pattern, stoppable, limit_ms))


def repeats(pattern: re.Pattern[str]) -> bool:
    """Whether a pattern from `bounded` repeats anything. If not, its matches are short."""
    return isinstance(pattern, _BoundedPattern)


def earliest_start(pattern: re.Pattern[str], text: str, start: int) -> int:
    """Find where the first match begins that more text could complete, or else the text's end.

    Only a pattern that repeats something is tried.
    """
    match = pattern.begun_in(text, start) if isinstance(pattern, _BoundedPattern) else None
    return match.start() if match else len(text)


def fail_on_pattern(text: str) -> re.Pattern[str]:
    """Compile a text that counts both as a pattern and as it is written, like `abort() at`.

    Raises re.error if it is no pattern, and has a `|` or a backslash, which only a pattern would.
    """
    literal = re.escape(text)
    try:
        re.compile(text)
    except re.error:
        if "|" in text or "\\" in text:
            raise
        return re.compile(literal)
    is_plain = re.fullmatch(r"[\w ]*", text)
    return re.compile(text if is_plain else f"{text}|{literal}", re.MULTILINE)


@lru_cache(maxsize=256)
def _stoppable(pattern: re.Pattern[str]) -> Any:
    """Compile a pattern for `regex`, or give None if it repeats nothing and so is always quick."""
    if not _REPEAT.search(re.sub(_ESCAPED, "", pattern.pattern)):
        return None
    import regex

    text = _EXTENSION.sub(lambda found: f"\\{found[1]}" if found[1] else found[0], pattern.pattern)
    if not pattern.flags & re.ASCII:
        text = _CLASS_OR_ESCAPE.sub(lambda found: _with_spaces_spelt_out(found[0]), text)
    return regex.compile(text, pattern.flags & (re.IGNORECASE | re.MULTILINE))


def _with_spaces_spelt_out(part: str) -> str:
    """Rewrite `\\s` and `\\S` in a class of characters, or in one escape."""
    if part in _SPACES:
        part = f"[{part}]"
    return re.sub(_ESCAPED, lambda found: _SPACES.get(found[0], found[0]), part)


class _BoundedPattern:
    def __init__(self, original: re.Pattern[str], stoppable: Any, limit_ms: float) -> None:
        self.pattern, self.groups = original.pattern, original.groups
        self._stoppable, self._limit_ms = stoppable, limit_ms

    def search(self, text: str, start: int = 0) -> Any:
        return self._in_time(self._stoppable.search, text, start)

    def begun_in(self, text: str, start: int) -> Any:
        return self._in_time(partial(self._stoppable.search, partial=True), text, start)

    def match(self, text: str, start: int = 0) -> Any:
        return self._in_time(self._stoppable.match, text, start)

    def sub(self, replacement: str, text: str) -> Any:
        return self._in_time(self._stoppable.sub, replacement, text)

    def finditer(self, text: str, start: int = 0) -> Iterator[Any]:
        def find_all(timeout: float) -> list[Any]:
            return list(self._stoppable.finditer(text, start, timeout=timeout))

        yield from self._in_time(find_all)

    def _in_time(self, search: Any, *arguments: object) -> Any:
        try:
            return search(*arguments, timeout=self._limit_ms / 1000)
        except TimeoutError:
            raise PatternTooSlow(
                f"the search for {self.pattern} did not end within {self._limit_ms:.0f} ms; "
                "a repeat inside a repeat, as in (a+)+, can take for ever"
            ) from None
