"""A package's meson.build: the tests that it builds, and edits of that list."""

import os
import re
from bisect import bisect_right
from collections.abc import Iterable
from pathlib import Path

from scenario.core.findings import Finding, Refusal
from scenario.core.patterns import regex
from scenario.core.text import Splice, TextBuffer

MESON_BUILD = "meson.build"

_STRING_OR_COMMENT = regex(rb"'[^'\n]*'|#[^\n]*")
_LIST_NAMED = rb"(?m)^(?P<indent>[ \t]*)%b[ \t]*(?P<plus>\+?)=[ \t]*\[(?P<entries>[^\]]*)\]"
_TESTS = regex(_LIST_NAMED % b"tests")
_LOOP_OF_PACKAGES = regex(
    rb"(?s)\bforeach\s+(\w+)\s*:\s*(\w+)(?:(?!endforeach).)*?\bsubdir\(\s*\1\s*\)"
)
_SUBDIR = regex(rb"\bsubdir\(\s*([^,)\s]+)")
_INSTALL_DIR = regex(rb"(?m)^package_dir\s*=\s*'([^']+)'")
_ENTRY = regex(rb"'(?P<name>[^']*)'(?P<comma>\s*,)?")
_LIST = regex(rb"\[[^\]]*\]")
_NAME = regex(rb"'(\w+)'")
_SOURCE = regex(rb"'(\w+)\.c'")
_PROGRAM = regex(rb"\b(?:executable|custom_target)\s*\(\s*'([^']+)'|\boutput\s*:\s*'([^']+)'")


class MesonBuild:
    """The contents of a meson.build. An edit gives new contents, and touches no other line."""

    def __init__(self, data: bytes, path: Path) -> None:
        self.data = data
        self.path = path
        self.buffer = TextBuffer(data)
        self._live = _STRING_OR_COMMENT.sub(_unless_comment, data) if b"#" in data else data
        self._lists = list(_TESTS.finditer(self._live))

    @property
    def tests(self) -> dict[str, int]:
        """The names in `tests = [...]` and `tests += [...]`, each with its offset."""
        entries = self._entries(self._lists)
        return {entry["name"].decode(errors="replace"): entry.start() for entry in entries}

    @property
    def programs(self) -> set[str]:
        """The programs that it makes under a name of their own."""
        return {b"".join(names).decode(errors="replace") for names in _PROGRAM.findall(self._live)}

    @property
    def install_dir(self) -> str:
        """Where a top package is installed."""
        found = _INSTALL_DIR.search(self._live)
        return os.fsdecode(found[1]) if found else self.path.parent.name

    def enters(self, name: str) -> bool:
        """Whether it calls `subdir()` on a directory, or may, as when it computes the names."""
        quoted, live = b"'%b'" % os.fsencode(name), self._live
        loops = dict(_LOOP_OF_PACKAGES.findall(live))
        for argument in _SUBDIR.findall(live):
            if argument in loops:
                lists = re.finditer(_LIST_NAMED % loops[argument], live)
                places = [found["entries"] for found in lists] or [live]
            else:
                places = [argument if argument.startswith(b"'") else live]
            if any(quoted in place for place in places):
                return True
        return False

    def builds_in(self, name: str) -> bool:
        """Whether it enters a directory, or names a path within it."""
        return self.enters(name) or b"'%b/" % os.fsencode(name) in self._live

    def built(self, sources: Iterable[str]) -> set[str] | None:
        """Give every name that it may build, or None if it finds its tests in some other way."""
        lists = b" ".join(_LIST.findall(self._live))
        names = {name.decode() for name in (*_NAME.findall(lists), *_SOURCE.findall(self._live))}
        return names if self._lists or not names.isdisjoint(sources) else None

    def line_at(self, offset: int) -> int:
        return self.buffer.line_at(offset)

    def is_conditional(self, name: str) -> bool:
        """Whether a name is in a list that is indented, as under an `if`."""
        indented = [found for found in self._lists if found["indent"]]
        return any(entry["name"] == name.encode() for entry in self._entries(indented))

    def with_tests(self, names: Iterable[str]) -> bytes:
        """Add names to the list: in their places if it is sorted, and else at its end."""
        found = next((one for one in self._lists if not one["plus"]), None)
        if found is None:
            message = "there is no list `tests = [...]` to add to"
            raise Refusal(Finding("register", message, self.path))
        return self._with_entries(found, names)

    def with_package(self, name: str) -> bytes:
        """Add a package to the list whose directories it enters, or else enter it at the end."""
        for _, variable in _LOOP_OF_PACKAGES.findall(self._live):
            if found := re.search(_LIST_NAMED % variable, self._live):
                return self._with_entries(found, [name])
        lines = [b"", b"subdir('%b')" % name.encode()]
        return self.data + self.buffer.as_lines(lines)

    def without(self, name: str) -> bytes:
        """Take a name out of the lists, with its line if nothing else is on that."""
        return self.buffer.spliced(map(self._removal, self._named(name)))

    def renamed(self, old: str, new: str) -> bytes:
        splices = (Splice(*entry.span("name"), new.encode()) for entry in self._named(old))
        return self.buffer.spliced(splices)

    def remark_on(self, name: str) -> bytes:
        """Give the comment that `without` takes out along with a name."""
        taken = (self.data[entry.end() : self._removal(entry).end] for entry in self._named(name))
        return next(taken, b"").rstrip()

    def with_remark(self, name: str, remark: bytes) -> bytes:
        """Put a comment at the end of the line that has a name."""
        ends = [self.buffer.line_end(entry.end()) for entry in self._named(name)]
        return self.buffer.spliced(Splice(end, end, remark) for end in ends)

    def _with_entries(self, found: re.Match[bytes], names: Iterable[str]) -> bytes:
        entries, end = self._entries([found]), found.end("entries")
        return self.buffer.spliced(
            self._insertion(name.encode(), entries, end) for name in sorted(names)
        )

    def _entries(self, lists: list[re.Match[bytes]]) -> list[re.Match[bytes]]:
        spans = (found.span("entries") for found in lists)
        return [entry for span in spans for entry in _ENTRY.finditer(self._live, *span)]

    def _named(self, name: str) -> list[re.Match[bytes]]:
        return [entry for entry in self._entries(self._lists) if entry["name"] == name.encode()]

    def _insertion(self, name: bytes, entries: list[re.Match[bytes]], end: int) -> Splice[bytes]:
        """Put a name among the entries of a list, whose closing bracket is at `end`."""
        names = [entry["name"] for entry in entries]
        if names and names == sorted(names) and name < names[-1]:
            offset = entries[bisect_right(names, name)].start()
        elif entries and not entries[-1]["comma"]:  # it would need one, so the new one goes first
            offset = entries[-1].start()
        else:
            offset = end
        if not self.buffer.opens_line(offset):
            text = b" '%s'," if offset == end and entries else b"'%s', "
            return Splice(offset, offset, text % name)
        indent = self.buffer.indent_at(entries[0].start()) if entries else b""
        start = self.buffer.line_start(offset)
        return Splice(start, start, self.buffer.as_lines([b"'%s'," % name], indent or b"    "))

    def _removal(self, entry: re.Match[bytes]) -> Splice[bytes]:
        start, end = entry.span()
        line_start, line_stop = self.buffer.line_start(start), self.buffer.next_line_start(end)
        if not (self._live[line_start:start] + self._live[end:line_stop]).strip():
            return Splice(line_start, line_stop, b"")
        if self.data.startswith(b" ", end):
            end += 1
        elif self.data.endswith(b" ", 0, start):
            start -= 1
        return Splice(start, end, b"")


def _unless_comment(found: re.Match[bytes]) -> bytes:
    """Keep a string, and blank a comment."""
    return found[0] if found[0].startswith(b"'") else b" " * len(found[0])
