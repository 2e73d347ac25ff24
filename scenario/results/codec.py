"""Records to the JSON that the store keeps, and back, as their annotations direct.

A field at its default is left out, so a new field with a default needs no migration. Changing a
default or a name does need one.
"""

import json
from collections.abc import Callable
from functools import cache
from types import NoneType, UnionType
from typing import Any, TypeVar, Union, get_args, get_origin, get_type_hints

from scenario.results.database import StoreError

Record = TypeVar("Record")

_dumps = json.JSONEncoder(separators=(",", ":"), check_circular=False, default=bytes.hex).encode
_REQUIRED = object()


def encode(record: tuple[Any, ...]) -> str:
    return _dumps(_plain(record))


def decode(kind: Callable[..., Record], text: str) -> Record:
    try:
        record: Record = _reader(kind)(json.loads(text))
    except (TypeError, ValueError) as error:
        cause = f"a stored record is damaged, or from a newer version of scenario: {error}"
        raise StoreError(cause) from error
    return record


def _plain(value: Any) -> Any:
    """Tuples that hold no records are left to the JSON encoder, which is far quicker."""
    if type(value) is tuple:
        return list(map(_plain, value)) if value and hasattr(value[0], "_fields") else value
    kind: type = type(value)
    fields = {}
    for (name, default), item in zip(_defaults(kind), value, strict=True):
        if item != default:
            fields[name] = _plain(item) if isinstance(item, tuple) else item
    return fields


@cache
def _defaults(kind: Any) -> list[tuple[str, object]]:
    return [(name, kind._field_defaults.get(name, _REQUIRED)) for name in kind._fields]


@cache
def _reader(kind: Any) -> Any:
    """What turns parsed JSON into a `kind`; None where it is one already."""
    if kind is bytes:
        return bytes.fromhex
    if get_origin(kind) in (Union, UnionType):  # None is the default, or passes as it is
        (present,) = set(get_args(kind)) - {NoneType}
        return _reader(present)
    if get_origin(kind) is tuple:
        read = _reader(get_args(kind)[0])
        return (lambda items: tuple(map(read, items))) if read else tuple
    return _record_reader(kind) if hasattr(kind, "_fields") else None


def _record_reader(kind: Any) -> Callable[[dict[str, Any]], Any]:
    hints = get_type_hints(kind).items()
    readers = [(name, read) for name, hint in hints if (read := _reader(hint))]

    def read_record(fields: dict[str, Any]) -> Any:
        for name, read in readers:
            if name in fields:
                fields[name] = read(fields[name])
        return kind(**fields)

    return read_record
