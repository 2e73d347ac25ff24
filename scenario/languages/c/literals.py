"""C string literals as the text that they hold."""

import re

from scenario.core.patterns import regex
from scenario.languages.c.lexer import Code
from scenario.spec.model import collapse

_BACKSLASH, _SLASH, _HASH = b"\\/#"
_STRING = regex(rb'" *"')
_ESCAPE = regex(
    rb"\\(?:([0-7]{1,3})|x([0-9a-fA-F]+)|u([0-9a-fA-F]{4})|U([0-9a-fA-F]{8})|(.))", re.DOTALL
)
_SIMPLE = dict(zip(b"abefnrtv", b"\a\b\x1b\f\n\r\t\v", strict=True))


def text_of(code: Code, start: int, end: int) -> str:
    """Join the adjacent literals in a span. Raises ValueError unless they are UTF-8."""
    source = code.data[start:end]
    if _BACKSLASH not in source and _SLASH not in source and _HASH not in source:
        pieces = source.split(b'"')[1::2]
    else:  # there may be quotes that are escaped, or in a comment or a directive
        strings = _STRING.finditer(code.masked, start, end)
        raw = (code.data[string.start() + 1 : string.end() - 1] for string in strings)
        pieces = [_ESCAPE.sub(_unescaped, re.sub(rb"\\\r?\n", b"", piece)) for piece in raw]
    return collapse(b"".join(pieces).decode())


def _unescaped(escape: re.Match[bytes]) -> bytes:
    octal, hexadecimal, short, long, simple = escape.groups()
    if simple:
        return bytes([_SIMPLE.get(simple[0], simple[0])])
    if short or long:
        return chr(min(int(short or long, 16), 0x110000)).encode()
    return bytes([(int(octal, 8) if octal else int(hexadecimal, 16)) & 0xFF])
