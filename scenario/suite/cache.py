"""What was worked out for a directory, kept until anything that it depends on changes.

An entry is a digest and a JSON text. The digest covers both the inputs and that text, so a stale,
torn or damaged entry is simply a miss.
"""

import json
import os
import sys
from contextlib import suppress
from hashlib import sha256
from importlib.util import find_spec
from typing import Any

import scenario
from scenario.cases.sniff import SHARED_STEPS
from scenario.files import read_bytes, state_folder
from scenario.findings import Refusal
from scenario.languages import NAME_BY_SUFFIX
from scenario.suite.folders import Folder
from scenario.suite.root import Suite

_OUR_READERS = ("", "cases", "drift", "languages", "markdown", "suite")
_OUR_LANGUAGES = ("languages/c", "languages/case", "languages/python")
_LIBRARIES = ("markdown_it", "yaml")


class Cache:
    def __init__(self, suite: Suite) -> None:
        self.root = suite.root
        self.directory = os.path.join(suite.root, ".scenario", "cache")
        self.salt = _tool_digest() + ascii((sys.version, suite)).encode()

    def holds(self, folder: Folder) -> bool:
        return os.path.exists(self._path(folder))

    def key(self, folder: Folder) -> bytes:
        digest = sha256(self.salt + ascii((folder.reference, sorted(folder.names))).encode())
        names = [*folder.markdown_files(), *folder.ending(*NAME_BY_SUFFIX, ".xml", "meson.build")]
        for name in names:
            try:
                data = folder.read(name)
            except Refusal as refusal:
                data = ascii(refusal.findings).encode()
            digest.update(b"%d:" % len(data))
            digest.update(data)
        if folder.ending(".yaml", ".yml"):
            for above in folder.path.parents[: len(folder.path.parts) - len(self.root.parts)]:
                with suppress(Refusal):
                    digest.update(sha256(read_bytes(above / SHARED_STEPS)).digest())
                digest.update(b"+" if os.path.lexists(above / SHARED_STEPS) else b"-")
        return digest.digest()

    def get(self, folder: Folder, key: bytes) -> Any:
        with suppress(Refusal):
            seal, _, text = read_bytes(self._path(folder)).partition(b"\n")
            if seal == _seal(key, text):
                return json.loads(text)
        return None

    def put(self, folder: Folder, key: bytes, value: object) -> None:
        text = json.dumps(value, default=str).encode()
        with suppress(OSError):  # a suite that cannot be written to is checked all the same
            if self.holds(folder):
                os.unlink(self._path(folder))
            else:
                (state_folder(self.root) / "cache").mkdir(exist_ok=True)
            with open(self._path(folder), "xb") as entry:
                entry.write(_seal(key, text) + b"\n" + text)

    def _path(self, folder: Folder) -> str:
        return os.path.join(self.directory, sha256(os.fsencode(folder.reference)).hexdigest()[:32])


def _seal(key: bytes, text: bytes) -> bytes:
    return sha256(key + text).hexdigest().encode()


def _tool_digest() -> bytes:
    """The code itself, since two installs from git may share a version number."""
    places = [os.path.join(scenario.__path__[0], name) for name in _OUR_READERS + _OUR_LANGUAGES]
    paths = [os.path.join(p, n) for p in places for n in sorted(os.listdir(p)) if n.endswith(".py")]
    paths += (spec.origin for name in _LIBRARIES if (spec := find_spec(name)) and spec.origin)
    return sha256(b"".join(map(read_bytes, paths))).digest()
