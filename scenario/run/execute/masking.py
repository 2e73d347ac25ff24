"""Finding secrets in bytes and text, in the spellings in which they come back."""

import html
import json
import re
from array import array
from base64 import b64encode, urlsafe_b64encode
from binascii import unhexlify
from collections.abc import Callable, Iterable, Iterator
from urllib.parse import quote, quote_plus

from scenario.core.patterns import regex
from scenario.core.position import Span, joined
from scenario.steps.expect.values import hex_digits

MASK = "***"

# How many bytes of a secret count as one, where a stream is cut in the middle of it.
SHORTEST_END = 4  # less would mask innocent bytes all the time
ANY_END = 1  # after a failure, when the rest may well be still to come
_PIECE = 8  # bytes from anywhere in a secret that are masked without the rest
_SHORT, _MOST_REMEMBERED = 256, 4096  # for a short text, a call costs more than the search
# One word of a secret, as in "password123". Masking that in ordinary output would give it away.
_WORD = re.compile(rb"(?<![A-Za-z])(?![A-Fa-f]+(?![A-Za-z]))[A-Za-z][a-z]{3,12}(?![a-z])")
_BETWEEN_BYTES = rb"(?:[\s:,-]|0x|\\x){0,6}"
# The text at the end of a hex dump's row with the offset of the next, or a prefix.
_NO_DATA = re.compile(rb"(?:  \S.{0,17})?\r?\n(?:0x)?[0-9a-f]{4,8}:? |0x|\\x")
_SEPARATORS = b" \t\r\n:,-"
_HEX_TEXT = re.compile(rb"[0-9a-f][0-9a-f%b]{%d,}" % (_SEPARATORS, 2 * _PIECE - 1))
_TEXT_COLUMN = re.compile(rb"[0-9a-f ]{0,60}  [^\r\n]{1,18}(?![^\r\n])")  # of a dump's row
# The rows of a dump: several cells, or fewer after the row's offset.
_ROW = rb"(?= )(?<! )(?:(?:%b){4,}|(?:(?<![^\n])|(?<=[0-9a-f]{6})|(?<=[0-9a-f]{4}:))(?:%b)+(?! \S))"
_CHARACTER = rb" ++(?:(?<=   )[!-~]|\\[0abfnrtv]|[0-3][0-7]{2})(?![^ \r\n\\])"  # of `od -c`
_HEX_WORD = rb" {1,4}(?:[0-9a-fA-F]{2}){1,4}(?![^ \r\n\\])"
_CHARACTERS, _HEX_WORDS = (regex(_ROW % (cell, cell)) for cell in (_CHARACTER, _HEX_WORD))
_CELL = regex(rb"\S+")


class Masker:
    """Finds some secrets. It is false if there are none."""

    def __init__(self, secrets: Iterable[str]) -> None:
        self.secrets = texts = {text for secret in secrets if (text := secret.strip())}
        raw = {_bytes(text) for text in texts}
        self._digits = {digits for text in texts if (digits := hex_digits(text))}
        hexes = self._digits | {data.hex() for data in raw}
        encoded = {form for data in raw for form in _in_base64(data)}
        raw |= {data.replace(b" ", b"") for data in raw}  # as `od -c` shows it
        spellings = raw | {form for text in texts for form in _escaped(text)}
        forms = [*map(_with_any_line_ends, spellings), *map(_as_hex_text, hexes)]
        forms += map(_with_any_wrapping, encoded)
        self._patterns = [re.compile(form, re.IGNORECASE) for form in dict.fromkeys(forms)]
        self._any_pattern = re.compile(b"|".join(dict.fromkeys(forms)), re.IGNORECASE)
        self._innocent: set[str] = set()  # short texts with no secret; most come again and again
        binary = {bytes.fromhex(text) for text in self._digits if len(text) % 2 == 0}
        self._plain = raw | binary | {f.encode() for text in hexes for f in (text, text.upper())}
        self._pieces = _Pieces(map(bytes.lower, {*raw, *binary, *encoded}), _PIECE)
        self._words = {word.lower() for data in raw for word in _WORD.findall(data)}
        self._hex_pieces = _Pieces(map(str.encode, hexes), 2 * _PIECE)
        self.reach = 16 * max(map(len, raw), default=0)  # no spelling is longer

    def __bool__(self) -> bool:
        return bool(self._patterns)

    def with_secrets(self, secrets: Iterable[str]) -> "Masker":
        """Give a masker that finds these too."""
        return self if (more := self.secrets.union(secrets)) == self.secrets else Masker(more)

    def spans(self, data: bytes, head: int = 0, tail: int = 0) -> tuple[Span, ...]:
        """Find where secrets lie, in order and apart.

        Data that was cut from a stream may end in a secret's `head` or begin with its `tail`.
        These give the fewest bytes that count as one; with 0, none is looked for.
        """
        if not (self._patterns and data):
            return ()
        found = self._written(data)
        for digits in self._digits:  # sent as the bytes that it spells, even from half a byte in
            matches = _every(re.compile(digits.encode()), data.hex().encode())
            found += ((start // 2, (stop + 1) // 2) for start, stop in matches)
        for form in self._plain:
            if head and (size := _overlap(data, form, head)):
                found.append((len(data) - size, len(data)))
            if tail and (size := _overlap(form, data, tail)):
                found.append((0, size))
        return joined(found)

    def begun(self, data: bytes) -> int:
        """Count the bytes at the end of `data` that the bytes to come could make a secret of."""
        return max((_overlap(data, form[:-1], 1) for form in self._plain), default=0)

    def text(self, text: str) -> str:
        if not self._patterns or text in self._innocent:
            return text
        data = _bytes(text)
        if not (spans := joined(self._written(data))):
            if len(self._innocent) >= _MOST_REMEMBERED:
                self._innocent.clear()
            if len(text) <= _SHORT:
                self._innocent.add(text)
            return text
        return blotted(data, spans).decode(errors="replace")

    def holds_secret(self, text: str) -> bool:
        return bool(self._patterns and self._written(_bytes(text)))

    def _written(self, data: bytes) -> list[Span]:
        found: list[Span] = []
        if len(data) > _SHORT or self._any_pattern.search(data):
            found += (span for pattern in self._patterns for span in _every(pattern, data))
        lower = data.lower()
        for start, stop in self._pieces.find(lower):
            if lower[start:stop].strip(_SEPARATORS) not in self._words:
                found.append((start, stop))
        if len(data) >= 2 * _PIECE:
            found += self._in_hex_text(lower)
        if rows := [*_CHARACTERS.finditer(data)]:
            found += self._in_dump(data, rows, _character)
        if rows := [*_HEX_WORDS.finditer(data)]:
            found += self._in_dump(data, rows, unhexlify)
            found += self._in_dump(data, rows, lambda word: unhexlify(word)[::-1])  # `od -x`
        return found

    def _in_dump(
        self, data: bytes, rows: list[re.Match[bytes]], read: Callable[[bytes], bytes]
    ) -> Iterator[Span]:
        """Search the bytes that the cells of a dump spell, whatever stands between its rows."""
        if not (found := self.spans(b"".join(b"".join(map(read, row[0].split())) for row in rows))):
            return
        starts, stops = array("L"), array("L")  # of each byte's cell
        for cell in (cell for row in rows for cell in _CELL.finditer(data, *row.span())):
            starts.extend([cell.start()] * len(read(cell[0])))
            stops.extend([cell.end()] * len(read(cell[0])))
        for first, last in found:
            column = _TEXT_COLUMN.match(data, stop := stops[last - 1])
            yield starts[first], column.end() if column else stop

    def _in_hex_text(self, data: bytes) -> Iterator[Span]:
        for text in _HEX_TEXT.finditer(_NO_DATA.sub(lambda match: b" " * len(match[0]), data)):
            if not (found := self._hex_pieces.find(text[0].translate(None, _SEPARATORS))):
                continue
            numbered = enumerate(text[0], text.start())
            places = array("L", (at for at, byte in numbered if byte not in _SEPARATORS))
            for first, last in found:
                stop = places[last - 1] + 1
                column = _TEXT_COLUMN.match(data, stop)
                yield places[first], column.end() if column else stop


class _Pieces:
    """All the stretches of one size in some secrets."""

    def __init__(self, secrets: Iterable[bytes], size: int) -> None:
        self._size = size
        self._all = {one[at : at + size] for one in secrets for at in range(len(one) - size + 1)}
        alphabet = re.escape(bytes(set().union(*self._all)))
        self._candidates = re.compile(rb"[%b]{%d,}" % (alphabet, size) if alphabet else rb"(?!)")

    def find(self, data: bytes) -> tuple[Span, ...]:
        if not self._candidates.search(data):
            return ()
        size = self._size
        runs = self._candidates.finditer(data)
        starts = (at for run in runs for at in range(run.start(), run.end() - size + 1))
        return joined([(at, at + size) for at in starts if data[at : at + size] in self._all])


def starred(data: bytes, spans: Iterable[Span]) -> bytes:
    """Put a star in place of each byte of the spans, so that offsets still hold."""
    masked = bytearray(data)
    for start, stop in spans:
        masked[start:stop] = b"*" * (stop - start)
    return bytes(masked)


def blotted(data: bytes, spans: Iterable[Span]) -> bytes:
    """Put the same three stars in place of each span, so that its length does not show."""
    edges = [0, *(edge for span in spans for edge in span), len(data)]
    kept = (data[start:stop] for start, stop in zip(edges[::2], edges[1::2], strict=True))
    return MASK.encode().join(kept)


def _character(cell: bytes) -> bytes:
    """Read a cell of `od -c`: a character, an escape such as `\\n`, or three octal digits."""
    if len(cell) == 1:
        return cell
    return (b"\\" + cell.removeprefix(b"\\")).decode("unicode_escape").encode("latin-1")


def _bytes(text: str) -> bytes:
    try:
        return text.encode(errors="surrogateescape")  # as the environment held it
    except UnicodeEncodeError:
        return text.encode(errors="backslashreplace")


def _escaped(text: str) -> set[bytes]:
    """Spell a secret as JSON, XML, a URL, a shell, UTF-16 or Python's own messages would."""
    data = _bytes(text)
    in_json = {json.dumps(text)[1:-1], json.dumps(text, ensure_ascii=False)[1:-1]}
    forms = in_json | {form.replace("/", "\\/") for form in in_json}
    forms |= {quote(data), quote(data, safe=""), quote_plus(data)}
    forms |= {text.replace("'", quoted) for quoted in ("'\\''", "'\"'\"'")}
    forms.add(re.sub(r"""([ !"$&'()*,;<>?[\\\]^`{|}])""", r"\\\1", text))  # bash's `printf %q`
    forms |= {repr(text)[1:-1], repr(f'"{text}')[2:-1], repr(data)[2:-1]}
    in_xml = html.escape(text)
    forms |= {html.escape(text, quote=False)}
    forms |= {in_xml.replace("&#x27;", quoted) for quoted in ("'", "&#x27;", "&#39;", "&apos;")}
    digits = hex_digits(text) or ""
    for spelt in data, bytes.fromhex(digits[: len(digits) // 2 * 2]) or data:
        forms.add(repr(spelt)[2:-1])
        if len(spelt) >= SHORTEST_END:  # as a list of numbers
            forms |= {comma.join(map(str, spelt)) for comma in (", ", ",", " ")}
    return {*map(_bytes, forms), text.encode("utf-16-le", "replace").removesuffix(b"\0")}


def _in_base64(data: bytes) -> Iterator[bytes]:
    """Spell a secret as base64 has it: alone, and at each of the three places in a longer text."""
    for encode in (b64encode, urlsafe_b64encode):
        yield encode(data).rstrip(b"=")
        for before in range(3):
            # Only the characters that depend on no neighbour.
            own = encode(bytes(before) + data)[-(-before * 8 // 6) : (before + len(data)) * 8 // 6]
            if len(own) >= SHORTEST_END:
                yield own


def _with_any_line_ends(form: bytes) -> bytes:
    return rb"[\r\n]+".join(map(re.escape, re.split(rb"[\r\n]+", form)))


def _with_any_wrapping(form: bytes) -> bytes:
    return rb"(?:\r?\n[ \t]{0,8})?".join(re.escape(bytes([byte])) for byte in form)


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


def _overlap(first: bytes, second: bytes, least: int) -> int:
    """The most bytes that both end `first` and begin `second`; 0 if fewer than `least`."""
    start = max(len(first) - len(second), 0)
    while len(second) >= least and (start := first.find(second[:least], start)) >= 0:
        if second.startswith(first[start:]):
            return len(first) - start
        start += 1
    return 0
