"""The names that a C test has for itself, and the files that it includes from nearby."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from scenario.core.files import entries, exists, read_bytes
from scenario.core.findings import Refusal
from scenario.core.text import Splice, spliced
from scenario.languages.c.lexer import Code
from scenario.languages.interface import Need, Renamed, Renaming

_TEST_NAME = re.compile(rb'(?m)^[ \t]*#[ \t]*define[ \t]+TE_TEST_NAME[\s\\(]+"([^"\n]*)"')
_PAGE = re.compile(rb"[@\\](?:defgroup|page)[\s*]+([\w-]+)")
_GROUP = re.compile(rb"[@\\]ingroup[ \t]+([\w-]+)")
_INCLUDE = re.compile(rb'(?m)^[ \t]*#[ \t]*include[ \t]*"([^"\n]+)"')


def renamed(code: Code, renaming: Renaming, root: Path) -> Renamed:
    """Rename a test in its own file. A name not made from the test's stays, and is reported."""
    splices, kept, page = [], [], None

    def rename(found: re.Match[bytes], new: str | None, what: str) -> None:
        if new is None:
            message = f"{what} {os.fsdecode(found[1])} is not made from {renaming.old}, so it stays"
            kept.append((message, code.line_at(found.start(1))))
        else:
            splices.append(Splice(*found.span(1), os.fsencode(new)))

    for found in _TEST_NAME.finditer(code.data):
        rename(found, _test_name(os.fsdecode(found[1]), renaming), "the TE_TEST_NAME")
    if title := _PAGE.search(code.data):
        new_page = _page(title[1].decode(), renaming, root)
        rename(title, new_page, "the doxygen name")
        page = (title[1].decode(), new_page) if new_page else None
    group = _GROUP.search(code.data)
    if group and group[1].decode() == renaming.old_group:
        rename(group, renaming.new_group, "the group")
    return Renamed(spliced(code.data, splices), page, kept)


def _test_name(name: str, renaming: Renaming) -> str | None:
    """Give the new TE_TEST_NAME, or None. The root may lie below the top from which TE counts."""
    fits = f"/{name}".endswith(f"/{renaming.old}")
    return name.removesuffix(renaming.old) + renaming.new if fits else None


def _page(page: str, renaming: Renaming, root: Path) -> str | None:
    """Give the new name of a page that is named like package-test, or None for another's."""
    old_path, _, old = renaming.old.rpartition("/")
    new_path, _, new = renaming.new.rpartition("/")
    parts = re.fullmatch(rf"(?:(.*)([-_]))?{re.escape(old)}", page)
    if not parts:
        return None
    package, joint = parts.groups()
    if not package:
        return new
    spellings = (
        (renaming.old_directory, renaming.new_directory),
        (renaming.old_group, renaming.new_group),
        (old_path.replace("/", "-"), new_path.replace("/", "-")),
        (old_path.replace("/", "_"), new_path.replace("/", "_")),
    )
    prefixes = [after + joint for before, after in spellings if before == package and after]
    if not prefixes:  # what stands before a _ may well be part of another test's name
        return None if joint == "_" else f"{package}-{new}"
    usual = _a_page_in(root / new_path) if len(set(prefixes)) > 1 else ""
    prefix: str = next(filter(usual.startswith, prefixes), prefixes[0])
    return prefix + new


def _a_page_in(directory: Path) -> str:
    """Find the doxygen name of one test in a package, which shows how the others are named."""
    files, _ = entries(directory)
    for name in sorted(name for name in files if name.endswith(".c")):
        with suppress(Refusal):
            title = _PAGE.search(read_bytes(directory / name))
            if title and b"-" in title[1]:
                return title[1].decode()
    return ""


def local_headers(code: Code) -> Iterator[Need]:
    """Find the headers that a file includes from its own directory, or by a path from there."""
    for found in _INCLUDE.finditer(code.data):
        name = os.fsdecode(found[1])
        path = Path(os.path.normpath(code.path.parent / name))
        if exists(path):
            yield Need(f"header {name}", path, code.line_at(found.start(1)))
