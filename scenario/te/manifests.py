"""What TE's own files, package.xml and meson.build, say of a package."""

import posixpath
import re
from contextlib import suppress
from typing import Protocol

from scenario.core.findings import Refusal
from scenario.spec.model import collapse

_XML_COMMENT = re.compile(r"<!--.*?(?:-->|\Z)", re.DOTALL)
_SCRIPT = re.compile(r"""<script\b[^<>]*?\bname\s*=\s*["']([^"'<>]*)""")
_SERVICE = re.compile(
    r"<(prologue|epilogue|keepalive|exception)\b[^<>]*(?<!/)>.*?(?:</\1|\Z)", re.S
)
_MESON_COMMENT = re.compile(r"('[^'\n]*')|#[^\n]*")
TESTS_LIST = re.compile(r"(?m)^[ \t]*tests[ \t]*=[ \t]*\[([^\]]*)\]")


class Folder(Protocol):
    """The files of a package."""

    names: frozenset[str]

    def read(self, name: str) -> bytes: ...
    def ending(self, *suffixes: str) -> list[str]: ...
    def reference_of(self, name: str) -> str: ...


def live_text(folder: Folder, name: str) -> str:
    """A file with its comments blanked, so that offsets hold; empty if it is not there."""
    if name in folder.names:
        with suppress(Refusal):
            text = folder.read(name).decode(errors="surrogateescape")
            if name == "meson.build":
                return _MESON_COMMENT.sub(lambda found: found[1] or " " * len(found[0]), text)
            return _XML_COMMENT.sub(lambda found: " " * len(found[0]), text)
    return ""


def scripts(folder: Folder) -> set[str]:
    """The tests that package.xml runs, itself or through a file beside it that it includes."""
    package = live_text(folder, "package.xml")
    included = (live_text(folder, name) for name in folder.ending(".xml") if name in package)
    return {name for text in (package, *included) for name in _SCRIPT.findall(text)}


def services(folder: Folder) -> set[str]:
    """The references of the prologues, epilogues and other handlers that package.xml names."""
    sections = _SERVICE.finditer(live_text(folder, "package.xml"))
    names = (name for section in sections for name in _SCRIPT.findall(section[0]))
    return {posixpath.normpath(folder.reference_of(name)) for name in names}


def built(folder: Folder) -> set[str] | None:
    """The names in meson.build; None if it finds its tests in some way that cannot be read."""
    text = live_text(folder, "meson.build")
    lists = " ".join(re.findall(r"\[[^\]]*\]", text))
    names = {*re.findall(r"'(\w+)'", lists), *re.findall(r"'(\w+)\.c'", text)}
    lists_tests = TESTS_LIST.search(text) or any(f"{name}.c" in folder.names for name in names)
    return names if lists_tests else None


def summary(folder: Folder) -> str:
    from html import unescape

    head = live_text(folder, "package.xml").partition("<session")[0]
    found = re.search(r"<description>([^<]*)", head)
    return collapse(unescape(found[1])) if found else ""
