"""What was worked out for a directory, kept until anything that it depends on changes.

An entry is a digest and a JSON text. The digest covers both the inputs and that text, so a stale,
torn or damaged entry is simply a miss.
"""

import json
import os
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from hashlib import sha256
from importlib.machinery import PathFinder
from typing import Any, TypeVar

import scenario
from scenario.files import read_bytes, state_folder
from scenario.findings import Refusal
from scenario.suite.folders import Folder
from scenario.suite.root import Suite

T = TypeVar("T")

_NO_PART_IN_A_CHECK = {"__pycache__", "authoring", "bench", "cli", "reports", "results", "runner"}
_LIBRARIES = ("markdown_it", "yaml")


class Cache:
    def __init__(self, suite: Suite) -> None:
        self.root = suite.root
        self.salt = _tool_digest() + ascii((sys.version, suite)).encode()

    def recall(
        self,
        folder: Folder,
        inputs: Sequence[str],
        work: Callable[[], T],
        from_json: Callable[[Any], T],
    ) -> T:
        """The result of work that depends only on a directory's listing and on those files."""
        name = sha256(ascii((folder.reference, from_json.__name__)).encode()).hexdigest()[:32]
        path, key = f"{self.root}/.scenario/cache/{name}", self._key(folder, inputs)
        with suppress(Refusal):
            seal, _, text = read_bytes(path).partition(b"\n")
            if seal == _seal(key, text):
                return from_json(json.loads(text))
        result = work()
        if folder.asked_outside.issubset(inputs):
            self._write(path, key, json.dumps(result, default=str, check_circular=False).encode())
        return result

    def _key(self, folder: Folder, inputs: Sequence[str]) -> bytes:
        digest = sha256(self.salt + ascii((folder.reference, sorted(folder.names))).encode())
        for name in inputs:
            try:
                data = folder.read(name)
                digest.update(b"%d:" % len(data))
                digest.update(data)
            except Refusal as refusal:
                digest.update(ascii(refusal.findings).encode())
        return digest.digest()

    def _write(self, path: str, key: bytes, text: bytes) -> None:
        with suppress(OSError):  # a suite that cannot be written to is checked all the same
            try:
                os.unlink(path)
            except FileNotFoundError:
                (state_folder(self.root) / "cache").mkdir(exist_ok=True)
            with open(path, "xb") as entry:
                entry.write(_seal(key, text) + b"\n" + text)


def _seal(key: bytes, text: bytes) -> bytes:
    return sha256(key + text).hexdigest().encode()


def _tool_digest() -> bytes:
    """The code itself, since two installs from git may share a version number."""
    paths = []
    for folder, inner, names in os.walk(scenario.__path__[0]):
        inner[:] = sorted(set(inner) - _NO_PART_IN_A_CHECK)
        paths += [f"{folder}/{name}" for name in sorted(names) if name.endswith(".py")]
    paths += (spec.origin for spec in map(PathFinder.find_spec, _LIBRARIES) if spec and spec.origin)
    return sha256(b"".join(map(read_bytes, paths))).digest()
