"""Results kept in the user's cache directory, until anything that they came from changes.

An entry is plain data: a result, and the inputs that were noted while it was worked out. Its seal
covers those, the settings and scenario's own source, so a foreign or damaged entry is a miss.
"""

import os
import sys
import time
from collections.abc import Callable, Iterator, Set
from contextlib import suppress
from functools import cache, lru_cache, partial
from hashlib import sha256
from importlib.util import find_spec
from pathlib import Path
from typing import Any, TypeVar, cast

from msgspec import msgpack

from scenario.core import tables
from scenario.core.files import (
    Inputs,
    entries,
    exists,
    is_directory,
    note,
    noting,
    read_bytes,
    repository_of,
)
from scenario.core.findings import Refusal
from scenario.suite.folders import Folder
from scenario.suite.root import Suite

T = TypeVar("T")

MAX_AGE = 30 * 24 * 3600
MAX_SIZE = 256 * 2**20
_PRUNE_EVERY = 3600
# No result depends on the folders of scenario that stand above `checking`.
_IRRELEVANT = {"authoring", "cli", "evidence", "lsp", "pytest_plugin", "run"}
_LIBRARIES = ("markdown_it", "mdit_py_plugins", "yaml")


def cache_home() -> Path:
    """Give scenario's folder in the user's cache directory."""
    usual = os.environ.get("LOCALAPPDATA") if os.name == "nt" else None
    base = os.environ.get("XDG_CACHE_HOME") or usual or os.path.expanduser("~/.cache")
    return Path(os.path.realpath(base), "scenario")


class Cache:
    """What is kept of one suite."""

    def __init__(self, suite: Suite) -> None:
        self._home = cache_home()
        # Whoever can commit to a checkout could forge an entry in it.
        self._usable = not self._home.is_relative_to(repository_of(suite.root) or suite.root)
        self._root = suite.root
        self._circumstances = ascii((sys.version, suite)).encode()

    def remembered(self, folder: Folder, kind: type[T], work: Callable[[T | None], T]) -> T:
        """Recall a directory's result, or else `work` it out from the outdated one, if any."""
        if not self._usable:
            return work(None)
        name = sha256(ascii((self._root, folder.reference, kind.__name__)).encode()).hexdigest()
        path = f"{self._home}/{name[:32]}"
        key = _our_source() + self._circumstances + ascii(sorted(folder.names)).encode()
        earlier, inputs = _load(path, key, kind)
        if earlier is not None and is_current(inputs):
            return cast(T, earlier)
        result, inputs = traced(partial(work, earlier))
        with suppress(OSError, UnicodeError):  # a result that cannot be kept serves all the same
            self._store(path, key, _encoded((result, inputs)))
        return result

    def _store(self, path: str, key: bytes, data: bytes) -> None:
        try:
            os.unlink(path)
        except FileNotFoundError:
            self._home.mkdir(0o700, parents=True, exist_ok=True)
        # It quotes files that perhaps only their owner may read.
        with open(path, "xb", opener=partial(os.open, mode=0o600)) as entry:
            entry.write(_seal(key, data) + data)
        stamp = f"{self._home}/pruned"
        if not os.path.exists(stamp) or abs(time.time() - os.path.getmtime(stamp)) > _PRUNE_EVERY:
            Path(stamp).touch()
            _prune(self._home)


def traced(work: Callable[[], T]) -> tuple[T, Inputs]:
    """Do some work, and give its result with all that it depends on."""
    with noting() as inputs:
        result = work()
        # A plugin that was loaded earlier may have served this work too.
        for group in sorted(tables.consulted):
            _note_plugins(group)
    return result, inputs


def is_current(inputs: Inputs) -> bool:
    """Look at each input again, and tell whether all are as they were."""
    with noting() as now:
        for question, digest in inputs.items():
            verb, _, subject = question.partition(" ")
            with suppress(Refusal, OSError):
                _ASK[verb](subject)
            if now.get(question) != digest:
                return False
    return True


def fingerprint(value: object) -> bytes:
    """Hash plain data. The hash of data that cannot be encoded equals no other."""
    try:
        return sha256(_encoded(value)).digest()
    except UnicodeError:
        return os.urandom(32)


def _encoded(value: object) -> bytes:
    return msgpack.encode(value, enc_hook=os.fspath)


def _load(path: str, key: bytes, kind: Any) -> tuple[Any, Inputs]:
    """Read an entry's result and inputs, or give None if it is missing or its seal is wrong."""
    with suppress(OSError, ValueError), open(path, "rb") as entry:
        seal, data = entry.read(32), entry.read()
        if seal == _seal(key, data):
            loaded: tuple[Any, Inputs] = _decoder(kind).decode(data)
            return loaded
    return None, {}


@cache
def _decoder(kind: Any) -> Any:
    """Make a decoder that gives nothing but the records of `kind`, and the paths in them."""
    as_path: Any = lru_cache(maxsize=64)(lambda _, text: Path(text))
    return msgpack.Decoder(tuple[kind, Inputs], dec_hook=as_path)


def _seal(key: bytes, data: bytes) -> bytes:
    return sha256(key + data).digest()


def _prune(home: Path) -> None:
    """Delete the entries that are too old, and the oldest of those that take too much room."""
    with os.scandir(home) as scan:
        found = [entry for entry in scan if entry.is_file()]
    size = 0
    for entry in sorted(found, key=lambda entry: -entry.stat().st_mtime):
        status = entry.stat()
        size += status.st_size
        if size > MAX_SIZE or time.time() - status.st_mtime > MAX_AGE:
            Path(entry).unlink(missing_ok=True)


def _note_plugins(group: str) -> None:
    note("plugins", group, _plugins_source(group))


_ASK: dict[str, Callable[[str], object]] = {
    "read": read_bytes,
    "exists": exists,
    "directory": is_directory,
    "list": entries,
    "plugins": _note_plugins,
}


@cache
def _plugins_source(group: str) -> bytes:
    """Hash the names and the source of the plugins of one kind."""
    points = tables.installed(group)
    names = [(point.name, point.value, point.dist and point.dist.version) for point in points]
    tops = sorted({point.module.partition(".")[0] for point in points})
    return _digest([path for top in tops for path in _sources(top)]) + ascii(names).encode()


@cache
def _our_source() -> bytes:
    """Hash the source itself, since two installs from git may share a version number."""
    libraries = (spec.origin for spec in map(find_spec, _LIBRARIES) if spec and spec.origin)
    return _digest([*_sources("scenario", _IRRELEVANT), *libraries])


def _sources(module: str, left_out: Set[str] = frozenset()) -> Iterator[str]:
    """Yield the Python files of a module or a package, less some of its own folders."""
    spec = find_spec(module)
    if spec is None:
        return
    if spec.has_location and spec.origin:
        yield spec.origin
    for top in spec.submodule_search_locations or ():
        for folder, inner, names in os.walk(top):
            skipped = {"__pycache__", *left_out} if folder == top else {"__pycache__"}
            inner[:] = sorted(set(inner) - skipped)
            yield from (f"{folder}/{name}" for name in sorted(names) if name.endswith(".py"))


def _digest(paths: list[str]) -> bytes:
    digest = sha256()
    for path in paths:
        with suppress(OSError), open(path, "rb", buffering=0) as file:
            digest.update(file.read())
    return digest.digest()
