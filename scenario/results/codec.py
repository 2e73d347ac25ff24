"""Records to the JSON that the store keeps, and back, as their annotations direct.

A field at its default is left out, so a new field with a default needs no migration. Changing a
default or a name does need one.
"""

import json
from collections.abc import Callable
from functools import cache
from types import NoneType, UnionType
from typing import Any, NamedTuple, TypeVar, Union, get_args, get_origin, get_type_hints

from scenario.results.database import StoreError

Record = TypeVar("Record")

_dumps = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode
_REQUIRED = object()


class _Coding(NamedTuple):
    """The functions from a value to what JSON takes, and back. None where it passes as it is."""

    write: Any = None
    read: Any = None


def encode(record: tuple[Any, ...]) -> str:
    kind: type = type(record)
    return _dumps(_coding(kind).write(record))


def decode(kind: Callable[..., Record], text: str) -> Record:
    try:
        record: Record = _coding(kind).read(json.loads(text))
    except (TypeError, ValueError) as error:
        cause = f"a stored record is damaged, or from a newer version of scenario: {error}"
        raise StoreError(cause) from error
    return record


@cache
def _coding(kind: Any) -> _Coding:
    if kind is bytes:
        return _Coding(bytes.hex, bytes.fromhex)
    if get_origin(kind) in (Union, UnionType):  # None is the default, or passes as it is
        (present,) = set(get_args(kind)) - {NoneType}
        return _coding(present)
    if get_origin(kind) is tuple:
        write, read = _coding(get_args(kind)[0])
        return _Coding(
            write and (lambda items: list(map(write, items))),
            (lambda items: tuple(map(read, items))) if read else tuple,
        )
    return _record_coding(kind) if hasattr(kind, "_fields") else _Coding()


def _record_coding(kind: Any) -> _Coding:
    codings = {name: _coding(hint) for name, hint in get_type_hints(kind).items()}
    readers = [(name, coding.read) for name, coding in codings.items() if coding.read]
    writers = [
        (at, name, kind._field_defaults.get(name, _REQUIRED), coding.write)
        for at, (name, coding) in enumerate(codings.items())
    ]

    def write_record(record: tuple[Any, ...]) -> dict[str, Any]:
        fields = {}
        for at, name, default, write in writers:
            if (value := record[at]) != default:
                fields[name] = write(value) if write else value
        return fields

    def read_record(fields: dict[str, Any]) -> Any:
        for name, read in readers:
            if name in fields:
                fields[name] = read(fields[name])
        return kind(**fields)

    return _Coding(write_record, read_record)
