"""What was worked out from some files, kept until they, the settings or the tool change.

An entry is a seal and a pickle. The seal covers both the inputs and that pickle, so a stale, torn
or damaged entry is simply a miss.
"""

import io
import os
import pickle
import sys
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import suppress
from functools import partial
from hashlib import sha256
from importlib.machinery import PathFinder
from pathlib import Path
from typing import Any, Generic, TypeVar

import scenario
from scenario.core.files import read_bytes, state_folder
from scenario.core.findings import Refusal
from scenario.suite.root import Suite

T = TypeVar("T")
Inputs = Callable[[], list[bytes]]  # all that a result depends on, but the tool and the settings

_NO_PART_IN_A_CHECK = ("authoring", "cli", "evidence", "pytest_plugin", "reports", "results", "run")
_LIBRARIES = ("markdown_it", "yaml")


class Cache:
    def __init__(self, suite: Suite) -> None:
        self.root = suite.root
        self.salt = _code_of_a_check() + ascii((sys.version, suite)).encode()


class Entry(Generic[T]):
    """The place for one result."""

    def __init__(self, cache: Cache, name: str, inputs: Inputs) -> None:
        self._root, self._inputs, self._seen = cache.root, inputs, inputs()
        self._path = f"{cache.root}/.scenario/cache/{sha256(ascii(name).encode()).hexdigest()[:32]}"
        self._key = sha256(cache.salt + ascii((name, *map(len, self._seen))).encode())
        for data in self._seen:
            self._key.update(data)

    def load(self) -> T | None:
        with suppress(Refusal, pickle.UnpicklingError):
            seal, _, data = read_bytes(self._path).partition(b"\n")
            if seal == self._seal(data):
                result: T = _RecordsOnly(io.BytesIO(data)).load()
                return result
        return None

    def keep(self, result: T) -> T:
        if self._inputs() == self._seen:  # else it may have come from other inputs than the key's
            with suppress(OSError):  # a suite that cannot be written to is served all the same
                self._write(pickle.dumps(result))
        return result

    def _write(self, data: bytes) -> None:
        try:
            os.unlink(self._path)
        except FileNotFoundError:
            if not os.path.isdir(os.path.dirname(self._path)):
                (state_folder(self._root) / "cache").mkdir(exist_ok=True)
        # It may hold a copy of a file that only its owner can read.
        with open(self._path, "xb", opener=partial(os.open, mode=0o600)) as entry:
            entry.write(self._seal(data) + b"\n" + data)

    def _seal(self, data: bytes) -> bytes:
        seal = self._key.copy()
        seal.update(data)
        return seal.hexdigest().encode()


class _RecordsOnly(pickle.Unpickler):
    """Makes only paths and our named tuples, so that merely loading an entry runs no code."""

    def find_class(self, module: str, name: str) -> Any:
        if module.startswith(("scenario.", "pathlib")) and name.isidentifier():
            kind = super().find_class(module, name)
            if isinstance(kind, type) and (
                issubclass(kind, tuple | Path) or hasattr(kind, "_replace")
            ):
                return kind
        raise pickle.UnpicklingError(name)


def _code_of_a_check() -> bytes:
    """A digest of the source itself, since two installs from git may share a version number."""
    specs = map(PathFinder.find_spec, _LIBRARIES)
    libraries = (spec.origin for spec in specs if spec and spec.origin)
    return _digest([*_sources(scenario.__path__[0], _NO_PART_IN_A_CHECK), *libraries])


def rest_of_the_code() -> bytes:
    """A digest of the source that the salt leaves out: an input for all but a check's results."""
    tops = (f"{scenario.__path__[0]}/{part}" for part in _NO_PART_IN_A_CHECK)
    return _digest(path for top in tops for path in _sources(top))


def _sources(top: str, left_out: Collection[str] = ()) -> Iterator[str]:
    for folder, inner, names in os.walk(top):
        inner[:] = sorted({*inner} - {"__pycache__", *left_out})
        yield from (f"{folder}/{name}" for name in sorted(names) if name.endswith(".py"))


def _digest(paths: Iterable[str]) -> bytes:
    return sha256(b"".join(map(read_bytes, paths))).digest()
