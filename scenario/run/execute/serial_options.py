"""The keywords of a Python procedure's serial methods. They are the keys of a case file."""

from collections.abc import Sequence
from typing import Literal, Required, TypedDict


class LengthKeys(TypedDict, total=False):
    """The field of a reply that tells its length."""

    at: Required[int]
    size: int
    order: Literal["big", "little"]
    plus: int


class _Waiting(TypedDict, total=False):
    idle_ms: int
    echo: Literal["drop", "keep"]
    timeout_ms: int


class _Typing(TypedDict, total=False):
    pace_ms: int
    settle_ms: int


class ReadOptions(_Waiting, total=False):
    """How a reply is read, and how it ends."""

    encoding: Literal["hex", "text"]
    until: str | bytes
    until_pattern: str
    length: int | LengthKeys
    until_gone: bool
    listen_ms: int


class WriteOptions(ReadOptions, _Typing, total=False):
    """How a payload is written, and how its reply ends."""

    reply: Literal["none", "read"]


class ConsoleOptions(_Waiting, _Typing, total=False):
    """How a line is typed at a prompt."""

    newline: str


class PortSettings(WriteOptions, ConsoleOptions, total=False):
    """A serial port's settings, and the defaults for the steps on it."""

    baudrate: int
    bytesize: int
    parity: str
    stopbits: float
    rtscts: bool
    dtr: bool
    rts: bool
    prompt: str
    prompt_pattern: str
    exit_code_from: str
    fail_on: str | Sequence[str]
