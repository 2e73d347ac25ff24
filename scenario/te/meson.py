"""A package's meson.build: the tests that it builds, and edits of that list."""

import re
from collections.abc import Iterable
from pathlib import Path

from scenario.core.findings import Finding, Refusal
from scenario.core.patterns import regex
from scenario.core.text import Splice, spliced

MESON_BUILD = "meson.build"

_STRING_OR_COMMENT = regex(rb"('[^'\n]*')|#[^\n]*")
_TESTS = regex(rb"(?m)^[ \t]*tests[ \t]*(\+?)=[ \t]*\[([^\]]*)\]")
_ENTRY = regex(rb"'([^']*)'(\s*,)?")
_LIST = regex(rb"\[[^\]]*\]")
_LINE_END = regex(rb"\r?\n|\Z")
_NAME = regex(rb"'(\w+)'")
_SOURCE = regex(rb"'(\w+)\.c'")
_PROGRAM = regex(rb"\b(?:executable|custom_target)\s*\(\s*'([^']+)'|\boutput\s*:\s*'([^']+)'")


class MesonBuild:
    """The contents of a meson.build. An edit gives new contents, and touches no other line."""

    def __init__(self, data: bytes, path: Path) -> None:
        self.data = data
        self.path = path
        self._live = _STRING_OR_COMMENT.sub(lambda found: found[1] or b" " * len(found[0]), data)
        self._lists = list(_TESTS.finditer(self._live))

    @property
    def tests(self) -> dict[str, int]:
        """The names in `tests = [...]` and `tests += [...]`, each with its offset."""
        entries = (entry for found in self._lists for entry in self._entries(found))
        return {entry[1].decode(errors="replace"): entry.start() for entry in entries}

    @property
    def programs(self) -> set[str]:
        """The programs that it makes under a name of their own."""
        return {b"".join(names).decode(errors="replace") for names in _PROGRAM.findall(self._live)}

    def built(self, sources: Iterable[str]) -> set[str] | None:
        """Give every name that it may build, or None if it finds its tests in some other way."""
        lists = b" ".join(_LIST.findall(self._live))
        names = {name.decode() for name in (*_NAME.findall(lists), *_SOURCE.findall(self._live))}
        return names if self._lists or not names.isdisjoint(sources) else None

    def line_at(self, offset: int) -> int:
        return self.data.count(b"\n", 0, offset) + 1

    def with_tests(self, names: Iterable[str]) -> bytes:
        """Add names to the list: in their places if it is sorted, and else at its end."""
        found = next((one for one in self._lists if not one[1]), None)
        if found is None:
            message = "there is no list `tests = [...]` to add to"
            raise Refusal(Finding("register", message, self.path))
        entries = self._entries(found)
        return spliced(
            self.data,
            [Splice(*self._insertion(name.encode(), entries, found)) for name in sorted(names)],
        )

    def without(self, name: str) -> bytes:
        """Take a name out of the lists, with its line if nothing else is on that."""
        return spliced(
            self.data, [Splice(*self._extent(entry), b"") for entry in self._named(name)]
        )

    def remark_on(self, name: str) -> bytes:
        """Give the comment that `without` takes out along with a name."""
        taken = (self.data[entry.end() : self._extent(entry)[1]] for entry in self._named(name))
        return next(taken, b"").rstrip()

    def with_remark(self, name: str, remark: bytes) -> bytes:
        """Put a comment at the end of the line that has a name."""
        ends = [_LINE_END.search(self.data, entry.end()) for entry in self._named(name)]
        return spliced(self.data, [Splice(end.start(), end.start(), remark) for end in ends if end])

    def is_conditional(self, name: str) -> bool:
        """Whether a name is in a list that is indented, as under an `if`."""
        indented = (found for found in self._lists if found[0][:1].isspace())
        return any(entry[1] == name.encode() for one in indented for entry in self._entries(one))

    def renamed(self, old: str, new: str) -> bytes:
        return spliced(
            self.data, [Splice(*entry.span(1), new.encode()) for entry in self._named(old)]
        )

    def _entries(self, found: re.Match[bytes]) -> list[re.Match[bytes]]:
        return list(_ENTRY.finditer(self._live, *found.span(2)))

    def _named(self, name: str) -> list[re.Match[bytes]]:
        entries = (entry for found in self._lists for entry in self._entries(found))
        return [entry for entry in entries if entry[1] == name.encode()]

    def _line_start(self, offset: int) -> int:
        return self.data.rfind(b"\n", 0, offset) + 1

    def _insertion(
        self, name: bytes, entries: list[re.Match[bytes]], found: re.Match[bytes]
    ) -> tuple[int, int, bytes]:
        names, end = [entry[1] for entry in entries], found.end(2)
        later = [entry for entry in entries if entry[1] > name] if names == sorted(names) else []
        # A last entry with no comma would need one, so the new one goes before it.
        unclosed = [entry for entry in entries[-1:] if not entry[2]]
        offset = next((entry.start() for entry in (*later, *unclosed)), end)
        start = self._line_start(offset)
        if self.data[start:offset].strip():
            return offset, offset, (b" '%s'," if offset == end and entries else b"'%s', ") % name
        model = self.data[self._line_start(entries[0].start()) :] if entries else b""
        indent = model[: len(model) - len(model.lstrip())] or b"    "
        newline = b"\r\n" if b"\r\n" in self.data else b"\n"
        return start, start, b"%s'%s',%s" % (indent, name, newline)

    def _extent(self, entry: re.Match[bytes]) -> tuple[int, int]:
        start, end = entry.span()
        line_start, line_end = self._line_start(start), self._live.find(b"\n", end) + 1
        if line_end and not (self._live[line_start:start] + self._live[end:line_end]).strip():
            return line_start, line_end
        if self.data.startswith(b" ", end):
            return start, end + 1
        return start - self.data.startswith(b" ", start - 1), end
