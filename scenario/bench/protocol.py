"""The agent's protocol: one JSON object a line. docs/agent-protocol.md is its reference."""

import json
from collections.abc import Iterator
from io import RawIOBase
from typing import TypeVar

import msgspec

from scenario.bench.link import Message

VERSION = 3
MAX_LINE_BYTES = 32 * 2**20
_GREETING = b'{"agent":"scenario",'

T = TypeVar("T")


class Garbage(ValueError):
    """Something that is not of the protocol. It is not quoted, as it may hold part of a secret."""

    def __init__(self, what: str) -> None:
        super().__init__(f"garbage on the stream: {what}")


def greeting(version: str) -> Message:
    return {"agent": "scenario", "protocol": VERSION, "version": version}


def write_message(stream: RawIOBase, message: Message) -> None:
    # msgspec cannot write the lone surrogates that stand for bytes of the environment.
    line = memoryview(json.dumps(message, separators=(",", ":")).encode() + b"\n")
    while line:
        line = line[stream.write(line) :]


def read_messages(stream: RawIOBase, banner: bool = False) -> Iterator[Message]:
    """Yield a stream's messages. With `banner`, skip all that precedes the agent's greeting."""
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


def encode(data: msgspec.Struct) -> Message:
    """The fields of a request or a reply, as JSON can hold them."""
    fields: Message = msgspec.to_builtins(data, enc_hook=str.__str__)  # for subclasses of str
    return fields


def decode(kind: type[T], fields: object) -> T:
    try:
        return msgspec.convert(fields, kind)
    except (msgspec.ValidationError, ValueError):
        raise Garbage(f"a field of {kind.__name__} is unknown, missing or wrong") from None
