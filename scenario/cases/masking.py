"""Finding secrets in bytes and text, in the spellings in which they come back."""

import json
import re
from base64 import b64encode
from collections.abc import Iterable, Iterator
from urllib.parse import quote, quote_plus

from scenario.cases.values import hex_digits

MASK = "***"
Span = tuple[int, int]

_SHORTEST_PART = 4  # of a secret that is cut short: less would mask innocent bytes all the time
_BETWEEN_BYTES = rb"(?:[\s:,-]|0x|\\x){0,6}"


class Masker:
    def __init__(self, secrets: Iterable[str]) -> None:
        texts = {text for secret in secrets if (text := secret.strip())}
        raw = {_bytes(text) for text in texts}
        self._digits = {digits for text in texts if (digits := hex_digits(text))}
        hexes = self._digits | {data.hex() for data in raw}
        spellings = raw | {form for text in texts for form in _escaped(text)}
        forms = [*map(_with_any_line_ends, spellings), *map(_as_hex_text, hexes)]
        self._patterns = [re.compile(form, re.IGNORECASE) for form in forms]
        self._plain = raw | {form.encode() for text in hexes for form in (text, text.upper())}
        self._plain |= {bytes.fromhex(text) for text in self._digits if len(text) % 2 == 0}
        self.reach = 16 * max(map(len, raw), default=0)  # no spelling is longer

    def __bool__(self) -> bool:
        return bool(self._patterns)

    def spans(self, data: bytes, may_go_on: bool = False) -> tuple[Span, ...]:
        """Where secrets lie, in order and apart. With `may_go_on`, also the start of one."""
        if not (self._patterns and data):
            return ()
        found = [span for pattern in self._patterns for span in _every(pattern, data)]
        for digits in self._digits:  # sent as the bytes that it spells, even from half a byte in
            matches = _every(re.compile(digits.encode()), data.hex().encode())
            found += ((start // 2, (stop + 1) // 2) for start, stop in matches)
        if may_go_on:
            found += (span for form in self._plain if (span := _cut_short(form, data)))
        return _joined(found)

    def text(self, text: str) -> str:
        if not self._patterns:
            return text
        data = _bytes(text)
        spans = _joined([span for pattern in self._patterns for span in _every(pattern, data)])
        if not spans:
            return text
        edges = [0, *(edge for span in spans for edge in span), len(data)]
        kept = (data[start:stop] for start, stop in zip(edges[::2], edges[1::2], strict=True))
        return MASK.encode().join(kept).decode(errors="replace")


def starred(data: bytes, spans: Iterable[Span]) -> bytes:
    """The same number of bytes, so that offsets into them still hold."""
    masked = bytearray(data)
    for start, stop in spans:
        masked[start:stop] = b"*" * (stop - start)
    return bytes(masked)


def within(spans: Iterable[Span], start: int, stop: int) -> tuple[Span, ...]:
    """The parts of spans that lie in a range, counted from its start."""
    clipped = ((max(a, start) - start, min(b, stop) - start) for a, b in spans)
    return tuple((a, b) for a, b in clipped if a < b)


def _bytes(text: str) -> bytes:
    try:
        return text.encode(errors="surrogateescape")  # as the environment held it
    except UnicodeEncodeError:
        return text.encode(errors="backslashreplace")


def _escaped(text: str) -> set[bytes]:
    """As JSON, a URL, base64, a shell or Python's own messages would write it."""
    data = _bytes(text)
    in_json = {json.dumps(text)[1:-1], json.dumps(text, ensure_ascii=False)[1:-1]}
    forms = in_json | {form.replace("/", "\\/") for form in in_json}
    forms |= {quote(data), quote(data, safe=""), quote_plus(data)}
    forms |= {b64encode(data).decode().rstrip("=")}
    forms |= {text.replace("'", quoted) for quoted in ("'\\''", "'\"'\"'")}
    forms |= {repr(text)[1:-1], repr(f'"{text}')[2:-1], repr(data)[2:-1]}
    if digits := hex_digits(text):
        forms.add(repr(bytes.fromhex(digits[: len(digits) // 2 * 2] or data.hex()))[2:-1])
    return set(map(_bytes, forms))


def _with_any_line_ends(form: bytes) -> bytes:
    return rb"[\r\n]+".join(map(re.escape, re.split(rb"[\r\n]+", form)))


def _as_hex_text(digits: str) -> bytes:
    return _BETWEEN_BYTES.join(digits[at : at + 2].encode() for at in range(0, len(digits), 2))


def _every(pattern: re.Pattern[bytes], data: bytes) -> Iterator[Span]:
    """Unlike `finditer`, with the matches that overlap, joined."""
    start = stop = position = 0
    while match := pattern.search(data, position):
        if match.start() > stop:
            if stop:
                yield start, stop
            start = match.start()
        stop, position = max(stop, match.end()), match.start() + 1
    if stop:
        yield start, stop


def _cut_short(form: bytes, data: bytes) -> Span | None:
    if len(form) <= _SHORTEST_PART:
        return None
    start = max(len(data) - len(form), 0)
    while (start := data.find(form[:_SHORTEST_PART], start)) >= 0:
        if form.startswith(data[start:]):
            return start, len(data)
        start += 1
    return None


def _joined(spans: list[Span]) -> tuple[Span, ...]:
    joined: list[Span] = []
    for start, stop in sorted(spans):
        if joined and start <= joined[-1][1]:
            joined[-1] = joined[-1][0], max(stop, joined[-1][1])
        else:
            joined.append((start, stop))
    return tuple(joined)
