"""The agent's protocol: one JSON object a line. docs/agent-protocol.md is its reference."""

import json
from base64 import b64decode, b64encode
from collections.abc import Callable, Iterator, Mapping
from functools import cache
from io import RawIOBase
from typing import Any, NamedTuple, TypeVar, get_args, get_type_hints

from scenario.bench import commands
from scenario.bench.link import Message

VERSION = 1
MAX_LINE_BYTES = 32 * 2**20
_GREETING = b'{"agent":"scenario",'

T = TypeVar("T")


class Lock(NamedTuple):
    bench: str
    holder: str


class EndCase(NamedTuple):
    pass


Request = commands.Command | Lock | EndCase

REQUESTS: dict[str, type[Request]] = {
    "shell": commands.Shell,
    "get_system_info": commands.GetSystemInfo,
    "get_serial_ports": commands.GetSerialPorts,
    "open_serial": commands.OpenSerial,
    "serial_write": commands.SerialWrite,
    "close_serial": commands.CloseSerial,
    "lock": Lock,
    "end_case": EndCase,
}
NAMES = {kind: name for name, kind in REQUESTS.items()}


class Garbage(ValueError):
    """Something that is not of the protocol. It is not quoted, as it may hold part of a secret."""

    def __init__(self, what: str) -> None:
        super().__init__(f"garbage on the stream: {what}")


def greeting(version: str) -> Message:
    return {"agent": "scenario", "protocol": VERSION, "version": version}


def write_message(stream: RawIOBase, message: Message) -> None:
    line = memoryview(json.dumps(message, separators=(",", ":")).encode() + b"\n")
    while line:
        line = line[stream.write(line) :]


def read_messages(stream: RawIOBase, banner: bool = False) -> Iterator[Message]:
    """With `banner`, all that a login prints before the agent's greeting is skipped."""
    unfinished = bytearray()
    while chunk := stream.read(2**16):
        *ends, rest = chunk.split(b"\n")
        for end in ends:
            line, unfinished = unfinished + end, bytearray()
            if banner and _GREETING in line:
                line, banner = line[line.index(_GREETING) :], False
            if not banner:
                yield _parse(line)
        unfinished += rest
        if len(unfinished) > MAX_LINE_BYTES:
            raise Garbage(f"a line of over {MAX_LINE_BYTES >> 20} MiB")
        if unfinished and not banner:
            yield {}  # a long line on a slow connection is a sign of life


def _parse(line: bytearray) -> Message:
    try:
        message = json.loads(line.decode())
    except (ValueError, RecursionError):
        message = None
    if not isinstance(message, dict):
        raise Garbage("a line that is not a JSON object")
    return message


def encode(data: Request | commands.RawReply) -> Message:
    fields = data._asdict()
    for name, value in fields.items():
        if isinstance(value, bytes):
            fields[name] = b64encode(value).decode()
        elif isinstance(value, Mapping):
            fields[name] = dict(value)
    return fields


def decode(kind: type[T], fields: object) -> T:
    types = _field_types(kind)
    if not isinstance(fields, dict) or not fields.keys() <= types.keys():
        raise Garbage(f"fields that {kind.__name__} does not have")
    try:
        return kind(**{name: _value(types[name], value) for name, value in fields.items()})
    except (TypeError, ValueError):
        raise Garbage(f"a field of {kind.__name__} is missing or has the wrong type") from None


_field_types: Callable[[type], dict[str, Any]] = cache(get_type_hints)


def _value(kind: Any, value: Any) -> Any:
    if kind is bytes:
        return b64decode(value, validate=True)
    if kind == Mapping[str, str]:
        fits = isinstance(value, dict) and all(type(item) is str for item in value.values())
    elif type(value) in (int, float):
        fits = (kind is float or type(value) in (kind, *get_args(kind))) and 0 <= value < 2**53
    else:
        fits = type(value) in (kind, *get_args(kind))
    if not fits:
        raise TypeError
    return value
