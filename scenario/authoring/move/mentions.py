"""The other files that speak of a test: doxygen references follow it, and the rest are named."""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from scenario.authoring.move.draft import Draft
from scenario.core.files import read_bytes
from scenario.core.findings import Refusal
from scenario.languages.interface import Renaming
from scenario.suite.folders import walk
from scenario.suite.root import Suite
from scenario.suite.test import Test

_BESIDE_THE_ROOT = ("trc", "conf", "scripts", "jenkins", "doc")  # in a suite of TE
_DOCUMENTED = (".c", ".h", ".dox", ".md", ".xml", ".py", ".yaml", ".yml", ".rst", ".txt")
_COMMAND = (
    rb"[@\\](?:ref|subpage|copy(?:doc|brief|details)|sa|see|link|(?:in|addto)group|\})[\s*`]+"
)


def files_near(suite: Suite) -> Iterator[Path]:
    """The suite's files, its settings, and the folders that TE keeps beside it."""
    is_of_te = (suite.root / "package.xml").exists()
    beside = (suite.root.parent / name for name in _BESIDE_THE_ROOT if is_of_te)
    for top in dict.fromkeys([suite.root, *filter(Path.is_dir, beside)]):
        yield from (folder.path / name for folder in walk(top) for name in sorted(folder.names))
    if suite.settings.path and not suite.settings.path.is_relative_to(suite.root):
        yield suite.settings.path


def rename_page(draft: Draft, paths: list[Path], old: str, new: str) -> None:
    """Change the references to a doxygen name. Markdown may hold one without its command."""
    name = re.escape(old.encode()) + rb"(?![\w-])"
    for path, data in _texts(draft, paths):
        if path.suffix in _DOCUMENTED and old.encode() in data:
            before = rb"(?<![\w/-])" if path.suffix == ".md" and "-" in old else _COMMAND
            draft.write(path, re.sub(rb"(%s)%s" % (before, name), rb"\g<1>" + new.encode(), data))


def name_mentions(draft: Draft, paths: list[Path], test: Test, renaming: Renaming) -> None:
    """Name each file that still has the old reference, a link to the test or its TRC entry."""
    name, package = re.escape(test.name.encode()), renaming.packages[0].encode()
    reference = re.compile(rb"(?<![\w-])%s(?![\w/-])" % re.escape(test.reference.encode()))
    link = re.compile(rb"\]\((?:[^()\s]*/)?(?:%s\.md|(?:package\.md)?#%s-)" % (name, name))
    entry = re.compile(rb"""<test\s[^<>]*?\bname=["']%s["']""" % name)
    imported = re.compile(rb"(?m)^[ \t]*(?:from|import)[ \t]+%s\b" % name)
    for path, data in _texts(draft, paths):
        if test.name.encode() not in data:
            continue
        is_near = path.is_relative_to(test.directory)
        searches = {
            f"this still names {test.reference}": "/" in test.reference and reference,
            f"this link still leads to {test.reference}": path.suffix == ".md" and is_near and link,
            f"this TRC entry is still that of {test.reference}": (
                path.suffix == ".xml" and _is_about(package, path, data) and entry
            ),
            f"this imports {test.name}.py, which has moved": (
                path.suffix == ".py" and is_near and _has_python(test) and imported
            ),
        }
        for message, pattern in searches.items():
            if pattern and (found := pattern.search(data)):
                draft.leave(message, path, data.count(b"\n", 0, found.start()) + 1)


def _has_python(test: Test) -> bool:
    return any(path.suffix == ".py" for path in test.files)


def _is_about(package: bytes, path: Path, data: bytes) -> bool:
    """Whether a file of TRC holds tests of the package, or cannot be told to hold another's."""
    named = re.findall(rb"""<test\s(?=[^<>]*type=["']package)[^<>]*?name=["']([^"']*)""", data)
    return package in named if named else package in bytes(path)


def _texts(draft: Draft, paths: list[Path]) -> Iterator[tuple[Path, bytes]]:
    edited = draft.files
    for path in paths:
        with suppress(Refusal):  # too large, or no plain file
            data = (
                edited[path] if path in edited else None if path.is_symlink() else read_bytes(path)
            )
            if data and b"\0" not in data:
                yield path, data
