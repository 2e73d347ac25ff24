"""The keys of the serial commands, and how their values are read.

Each is declared once, as a keyword of a Python procedure with its type, annotated with its `Key`.
"""

import re
from collections.abc import Callable, Sequence
from typing import Annotated, Literal, Required, TypedDict

from scenario.bench.console.decoder import shown
from scenario.bench.console.text import characters
from scenario.bench.driver import MAX_REPLY_BYTES
from scenario.bench.patterns import fail_on_pattern
from scenario.bench.requests import LengthField
from scenario.core.findings import suggestion
from scenario.steps.expect.values import hex_digits
from scenario.steps.keys import (
    SCALAR,
    TIMEOUT,
    Key,
    choice,
    either,
    list_of,
    switch,
    table_of,
    text,
    whole_number,
)
from scenario.steps.placeholders import PLACEHOLDER, Unknown, Unusable

_PARITIES = ("none", "even", "odd", "mark", "space")
_CONTROL_CHARACTER = re.compile(r"[\x00-\x1f\x7f-\x9f]")
_LENGTH_FIELD = {
    "at": whole_number(MAX_REPLY_BYTES, least=0),
    "size": whole_number(8),
    "order": choice("big", "little"),
    "plus": whole_number(MAX_REPLY_BYTES, least=-MAX_REPLY_BYTES),
}


def payload(value: object) -> str | bytes:
    """Read bytes for a device, or text that stands for them in some encoding."""
    return bytes(value) if isinstance(value, bytes | bytearray) else text(value)


def encoded(key: str, value: str | bytes, encoding: str) -> bytes:
    """Turn a payload into its bytes."""
    if isinstance(value, bytes):
        return value
    if encoding != "hex" or isinstance(value, Unknown):
        return value.encode(errors="surrogateescape")
    digits = hex_digits(value)
    if digits is None or len(digits) % 2:
        hint = "for text, add encoding: text"
        if PLACEHOLDER.fullmatch(value):
            hint = 'a placeholder is not filled in here; in Python, write t.params["NAME"]'
        raise Unusable(f"{key} is not whole bytes of hex; {hint}", key)
    return bytes.fromhex(digits)


def typed_line(value: object) -> str:
    """Read one line to type at a prompt. A control character in it could run a second command."""
    line = text(value).removesuffix("\n")  # as a block of YAML ends
    if _CONTROL_CHARACTER.search(line):
        raise ValueError(
            "must be one line with no control character; serial_write can send any of those"
        )
    return line


def port_key(description: str) -> Key:
    return Key(description, is_script=lambda port: port.startswith("pty:"))


def _pattern(value: object, compiled: Callable[[str], re.Pattern[str]] = re.compile) -> str:
    try:
        pattern = compiled(text(value))
    except (re.error, OverflowError, RecursionError) as error:
        raise ValueError(f"is no regular expression: {error}") from None
    if pattern.search(""):
        raise ValueError("must not match where there is no text")
    if re.search(r"\r(?![?*])|(?<!\\)\\r(?![?*])", re.sub(r"\[.+?\]", "", text(value))):
        raise ValueError(r"sees every line end as \n, so its \r cannot match")
    return text(value)


def _patterns(value: object) -> tuple[str, ...]:
    texts = value if isinstance(value, list | tuple) else [value]
    return tuple(_pattern(one, fail_on_pattern) for one in texts)


def _prompt(value: object) -> str:
    """Read a prompt, as the pattern that finds it."""
    prompt = characters(shown(encoded("prompt", text(value), "text"))).lstrip("\n")
    if not prompt.strip():
        raise ValueError("must have something in it that can be seen")
    return re.escape(prompt)


def _newline(value: object) -> bytes:
    if not re.fullmatch(r"[\r\n]{1,2}", text(value)):
        raise ValueError(r'must be "\r", "\n" or "\r\n", in double quotes')
    return text(value).encode()


def _length(value: object) -> int | LengthField:
    if not isinstance(value, dict):
        size: int = whole_number(MAX_REPLY_BYTES)(value)
        return size
    parts = {}
    for key, part in value.items():
        if key not in _LENGTH_FIELD:
            hint = suggestion(str(key), _LENGTH_FIELD) or f"; it has {', '.join(_LENGTH_FIELD)}"
            raise ValueError(f"has no key {key}{hint}")
        try:
            parts[key] = _LENGTH_FIELD[key](part)
        except ValueError as error:
            raise ValueError(f"has a wrong {key}: it {error}") from None
    if "at" not in parts:
        raise ValueError("needs at, the number of bytes before the field")
    return LengthField(**parts)


PORT = port_key("The port to use, when several are open.")


class LengthKeys(TypedDict, total=False):
    """The field of a reply that tells its length."""

    at: Required[int]
    size: int
    order: Literal["big", "little"]
    plus: int


class _Line(TypedDict, total=False):
    baudrate: Annotated[int, Key("By default SERIAL_BAUDRATE, or 115200.", whole_number())]
    bytesize: Annotated[
        int, Key("5 to 8. By default 8.", choice(**{str(bits): bits for bits in range(5, 9)}))
    ]
    parity: Annotated[
        str,
        Key(
            "By default none.",
            choice(**{name: word[0].upper() for word in _PARITIES for name in (word, word[0])}),
            _PARITIES,
        ),
    ]
    stopbits: Annotated[float, Key("1, 1.5 or 2.", choice(**{"1": 1, "1.5": 1.5, "2": 2}))]
    rtscts: Annotated[bool, Key("true turns on hardware flow control.", switch)]
    dtr: Annotated[bool, Key("The state of the DTR line as the port opens.", switch)]
    rts: Annotated[bool, Key("The state of the RTS line as the port opens.", switch)]


class _Device(TypedDict, total=False):
    prompt: Annotated[str, Key("The device's prompt. It makes the port a console.", _prompt)]
    prompt_pattern: Annotated[str, Key("A regular expression for a prompt that changes.", _pattern)]
    exit_code_from: Annotated[
        str, Key("What to type to learn a command's status: echo $?", typed_line)
    ]
    fail_on: Annotated[
        str | Sequence[str],
        Key(
            "Texts or regular expressions that fail the case whenever the device says them.",
            _patterns,
            shape=either(SCALAR, list_of(SCALAR), "a pattern or a list of patterns"),
        ),
    ]


class _Encoding(TypedDict, total=False):
    encoding: Annotated[
        Literal["hex", "text"],
        Key("How script and until are written.", choice("hex", "text"), ("hex", "text")),
    ]


class _Ending(TypedDict, total=False):
    until: Annotated[str | bytes, Key("The bytes or the text that end the reply.", payload)]
    until_pattern: Annotated[str, Key("A regular expression whose match ends the reply.", _pattern)]
    length: Annotated[
        int | LengthKeys,
        Key(
            "The number of bytes in the reply, or the field in it that tells.",
            _length,
            shape=either(
                SCALAR,
                table_of("at", **dict.fromkeys(_LENGTH_FIELD, SCALAR)),
                "a number, or a field such as {at: 2, size: 1, plus: 5}",
            ),
        ),
    ]
    until_gone: Annotated[
        bool, Key("true ends the reply when the port goes away, as at a reset.", switch)
    ]
    listen_ms: Annotated[
        int, Key("The reply is all that arrives in this time, if anything.", whole_number())
    ]


class _Waiting(TypedDict, total=False):
    idle_ms: Annotated[
        int, Key("The silence that ends a reply, in milliseconds. By default 100.", whole_number())
    ]
    echo: Annotated[
        Literal["drop", "keep"],
        Key(
            "drop leaves out the device's repetition of what was sent. That is the default for "
            "text.",
            choice("drop", "keep"),
            ("drop", "keep"),
        ),
    ]
    timeout_ms: Annotated[int, TIMEOUT]


class _Typing(TypedDict, total=False):
    pace_ms: Annotated[
        int, Key("A pause after each byte written, in milliseconds.", whole_number(least=0))
    ]
    settle_ms: Annotated[
        int,
        Key(
            "How long to wait first for a reply that timed out earlier. By default 10000.",
            whole_number(least=0),
        ),
    ]


class ReadOptions(_Encoding, _Ending, _Waiting, total=False):
    """How a reply is read, and how it ends."""


class WriteOptions(ReadOptions, _Typing, total=False):
    """How a payload is written, and how its reply ends."""

    reply: Annotated[
        Literal["none", "read"],
        Key("none does not wait for a reply.", choice(none=False, read=True), ("none", "read")),
    ]


class ConsoleOptions(_Waiting, _Typing, total=False):
    """How a line is typed at a prompt."""

    newline: Annotated[str, Key(r'What ends a typed line. By default "\r".', _newline)]


class PortSettings(_Line, _Device, WriteOptions, ConsoleOptions, total=False):
    """A serial port's settings, and the defaults for the steps on it."""


def _keys_in(options: type) -> dict[str, Key]:
    return {name: hint.__metadata__[0] for name, hint in options.__annotations__.items()}


LINE_KEYS = _keys_in(_Line)
READ_KEYS = _keys_in(ReadOptions)
WRITE_KEYS = _keys_in(WriteOptions)
CONSOLE_KEYS = _keys_in(ConsoleOptions)
PORT_KEYS = _keys_in(PortSettings)
ENDING_KEYS = {**_keys_in(_Ending), "idle_ms": READ_KEYS["idle_ms"]}
