"""The ways in which a reply ends. Each finds the same end however the bytes were cut."""

import re
from functools import lru_cache
from itertools import pairwise

from msgspec import Struct

from scenario.bench.console.decoder import has_edits, shown
from scenario.bench.console.stream import Stream
from scenario.bench.console.text import (
    CUT_ESCAPE,
    ESC,
    ESCAPE,
    Text,
    characters,
    size_of,
    without_blanks,
)
from scenario.bench.patterns import bounded
from scenario.bench.requests import Exchange, LengthField
from scenario.core.position import Span

PATTERN_REACH = 2**15  # bytes; the longest match of a pattern that is sure to be found
SAMPLES = "0a"  # of what may follow a match that reaches the end of the text
_LINE_REACH = 1024
_LONGEST_PROMPT = 64  # characters of it that a log line may cut off
_LAST_LINES = 8  # among which a prompt is looked for that was cut in two
_WIPE = re.compile(" {8,}\n")
_LINE_ENDS = re.compile(rb"(?:[\0\r\n]|%b|%b){0,64}(?:(?<=\r) +\Z)?" % (CUT_ESCAPE, ESCAPE))


class Cut(Struct, frozen=True):
    """The place in the stream at which a reply ends."""

    end: int
    prompt: int | None = None  # where the prompt begins that ends it
    is_mid_line: bool = False  # that prompt


class Window(Struct):
    """The part of a reply in which its end is looked for."""

    stream: Stream
    reply_start: int
    start: int
    text: Text
    is_silent: bool  # nothing has followed it for `idle_ms`

    @property
    def context_size(self) -> int:
        """How many characters only tell whether a line begins after them."""
        return self.text.context_size(self.start) if self.start > self.reply_start else 0


class ReplyEnding:
    reach = _LINE_REACH  # how many bytes before its last one a match may begin
    needs_text = True
    is_blank = False  # it asks for no more than a line end

    def find(self, window: Window) -> Cut | None:
        raise NotImplementedError

    def could_be_met_by(self, typed: bytes) -> bool:
        """Whether the echo of what was typed could meet it."""
        return False


def endings_of(request: Exchange, prompt: re.Pattern[str] | None) -> list[ReplyEnding]:
    """List what ends the reply to a request, silence aside. The earliest end counts."""
    endings: list[ReplyEnding] = []
    if request.length:
        endings.append(Length(request.length))
    if request.until:
        endings.append(_until(request.until, request.text))
    if request.until_pattern:
        pattern = re.compile(request.until_pattern, re.MULTILINE)
        endings.append(UntilPattern(bounded(pattern, request.timeout_ms)))
    if prompt and not (endings or request.listen_ms or request.until_gone):
        endings.append(UntilPrompt(prompt))
    return endings


@lru_cache(maxsize=64)
def _until(until: bytes, is_text: bool) -> ReplyEnding:
    has_codes = ESC in until or has_edits(until.replace(b"\r", b""))  # which no text would show
    return UntilText(until) if is_text and not has_codes else UntilBytes(until)


class Length(ReplyEnding):
    needs_text = False

    def __init__(self, length: int | LengthField) -> None:
        self._length = length
        self.wanted = length if isinstance(length, int) else 0  # until its field has come
        self._counted_from = -1

    def find(self, window: Window) -> Cut | None:
        stream, start, field = window.stream, window.reply_start, self._length
        if isinstance(field, LengthField) and not (self.wanted and start == self._counted_from):
            digits = stream.raw(start + field.at, start + field.at + field.size)
            if len(digits) < field.size:
                self.wanted = 0
                return None
            said = int.from_bytes(digits, field.order) + field.plus
            self.wanted, self._counted_from = max(said, field.at + field.size), start
        return Cut(start + self.wanted) if stream.end - start >= self.wanted else None


class UntilBytes(ReplyEnding):
    needs_text = False

    def __init__(self, until: bytes) -> None:
        self._until, self.reach = until, len(until)

    def find(self, window: Window) -> Cut | None:
        at = window.stream.find(self._until, window.start)
        return Cut(at + len(self._until)) if at >= 0 else None


class UntilText(ReplyEnding):
    """Ends a reply at a text. Its final line end counts as written, or else in any spelling."""

    def __init__(self, until: bytes) -> None:
        words = until.rstrip(b"\r\n")
        self._written_end = until[len(words) :]
        self._text, self._words = shown(until + b".")[:-1], shown(words)
        self._sought = self._words + b"\n" if self._written_end else self._text
        self.reach = _LINE_REACH + 8 * len(until)  # room for colours
        self.is_blank = not without_blanks(until)

    def find(self, window: Window) -> Cut | None:
        text, sought = window.text, self._sought
        # The line end of the echo serves for one that `until` begins with.
        follows_line_end = self._words.startswith(b"\n") and _follows_line_end(window)
        if follows_line_end and text.data.startswith(sought[1:]) and (cut := self._at(window, -1)):
            return cut
        at = text.data.find(sought)
        while at >= 0:
            if cut := self._at(window, at):
                return cut
            at = text.data.find(sought, at + 1)
        return None

    def could_be_met_by(self, typed: bytes) -> bool:
        return without_blanks(self._text) in without_blanks(typed)

    def _at(self, window: Window, at: int) -> Cut | None:
        text, stream = window.text, window.stream
        if not self._written_end:
            return Cut(text.span(max(at, 0), at + len(self._text))[1])
        start = text.place(at + len(self._words))
        if not (run := stream.match(_LINE_ENDS, start)).startswith((b"\r", b"\n")):
            return None  # only the end of an erased line
        if (written := run.find(self._written_end)) >= 0:
            return Cut(start + written + len(self._written_end))
        # A progress line goes back with a bare CR, which is not what `\r\n` waits for.
        only_returns = b"\n" not in run and len(set(self._written_end)) > 1
        if only_returns or not text.data.startswith(self._text[max(-at, 0) :], max(at, 0)):
            return None
        if start + len(run) == stream.end and not window.is_silent:
            return None  # the line end may yet come as it is written
        return Cut(text.place(at + len(self._text) - 1) + 1)


def _follows_line_end(window: Window) -> bool:
    is_at_start = window.start == window.reply_start
    return is_at_start and window.stream.raw(window.start - 1, window.start) in (b"\r", b"\n")


class UntilPattern(ReplyEnding):
    """A match that one more character could change, as of `\\d+`, waits for that character."""

    reach = PATTERN_REACH

    def __init__(self, pattern: re.Pattern[str]) -> None:
        self._pattern = pattern

    def find(self, window: Window) -> Cut | None:
        text = characters(window.text.data)
        if not (match := self._pattern.search(text, window.context_size)) or not match.end():
            return None
        if match.end() == len(text) and not window.is_silent:
            longer = (
                self._pattern.match(text + more, match.start()) for more in text[-1] + SAMPLES
            )
            if not all(other and other.end() == match.end() for other in longer):
                return None
        return Cut(_span(window.text, text, min(match.start(), match.end() - 1), match.end())[1])

    def could_be_met_by(self, typed: bytes) -> bool:
        return bool(self._pattern.search(characters(typed)))


class UntilPrompt(ReplyEnding):
    """A prompt at the start of a line ends the reply, and any other if silence follows."""

    def __init__(self, prompt: re.Pattern[str]) -> None:
        self._prompt = prompt

    def find(self, window: Window) -> Cut | None:
        text = characters(window.text.data)
        words_end = len(text.rstrip(" "))
        wiped = None  # a prompt in mid-line that a dumb terminal has wiped, to draw it anew
        for match in self._prompt.finditer(text, window.context_size):
            is_last_word = window.is_silent and match.end() >= words_end
            if match[0] and (_begins_line(match) or is_last_word):
                is_anew = wiped and _WIPE.fullmatch(text, wiped.end(), match.start())
                first = wiped if wiped and is_anew else match
                start = window.text.place(size_of(text[: first.start()]))
                end = _span(window.text, text, match.start(), match.end())[1]
                return Cut(end, start, not _begins_line(match))
            wiped = match
        return self._cut_in_two(window, text) if window.is_silent else None

    def could_be_met_by(self, typed: bytes) -> bool:
        return bool(self._prompt.search(characters(typed)))

    def _cut_in_two(self, window: Window, text: str) -> Cut | None:
        """Find a prompt that a log line has fallen into."""
        before, *lines = text.rsplit("\n", _LAST_LINES)
        start = before.rfind("\n") + 1
        lines.insert(0, before[start:])
        for line, next_line in pairwise(lines):
            for size in range(1, min(len(line), _LONGEST_PROMPT)):
                match = self._prompt.match(line[:size] + next_line[:_LINE_REACH])
                if match and match.end() > size:
                    end = start + len(line) + 1 + match.end() - size
                    first, last = _span(window.text, text, start, end)
                    return Cut(last, first)
            start += len(line) + 1
        return None


def spans_of_prompts(prompt: re.Pattern[str], text: Text) -> list[Span]:
    """Give the stretches of the stream that hold the prompts at the ends of a text's lines."""
    decoded, spans, done, size = characters(text.data), [], 0, 0
    for match in prompt.finditer(decoded):
        start = size + size_of(decoded[done : match.start()])
        done, size = match.end(), start + size_of(match[0])
        if _begins_line(match) or decoded[done : done + 1] in ("", "\n"):
            spans.append(text.span(start, size))
    return spans


def _begins_line(match: re.Match[str]) -> bool:
    start = match.start()
    return not start or "\n" in match.string[start - 1 : start + 1]


def _span(text: Text, decoded: str, start: int, stop: int) -> Span:
    return text.span(size_of(decoded[:start]), size_of(decoded[:stop]))
