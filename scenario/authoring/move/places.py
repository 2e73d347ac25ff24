"""Which test a move is about, and where it is to go."""

import os
import re
from itertools import chain
from pathlib import Path

from scenario.core.files import entries, exists
from scenario.core.findings import Finding, Refusal, WrongCall
from scenario.languages import NAME_BY_SUFFIX
from scenario.spec.model import TEST_NAME
from scenario.suite.catalog import catalog_of
from scenario.suite.folders import Folder
from scenario.suite.root import Suite
from scenario.suite.selection import catalog_of_picks, picks
from scenario.suite.test import Test


def the_test(suite: Suite, reference: str) -> Test:
    chosen = picks(suite, [reference])
    named = [pick._replace(whole=False) for pick in chosen if pick.named]
    tests, findings = catalog_of_picks(suite, named)
    if errors := [finding for finding in findings if finding.severity == "error"]:
        raise Refusal(*errors)
    if len(tests) != 1:
        raise WrongCall(f"{reference} is not one test; move takes one at a time")
    return tests[0]


def destination(suite: Suite, test: Test, typed: str) -> tuple[Folder, str]:
    """The folder and the name that NEW stands for. The folder need not exist yet."""
    path = _path_of(suite, test, typed)
    if typed.endswith(("/", os.sep)) or (path.is_dir() and path != test.directory / test.name):
        directory, name = path, test.name
    else:
        has_suffix = path.suffix in (".md", *NAME_BY_SUFFIX)
        directory, name = path.parent, path.stem if has_suffix else path.name
    if not directory.is_relative_to(suite.root):
        raise WrongCall(f"{typed} is outside the suite, whose root is {suite.root}")
    if not re.fullmatch(TEST_NAME if test.spec else r"\w[\w.-]*", name):
        raise WrongCall(f"{name} cannot be a test's name; use a-z, 0-9 and _")
    if (directory, name) == (test.directory, test.name):
        raise WrongCall(f"{typed} is where {test.reference} is now")
    return folder_at(suite, directory), name


def refuse_if_taken(suite: Suite, folder: Folder, name: str) -> None:
    """Refuse a name that a test has, or a file that the moved test would take for its own."""
    tests, findings = catalog_of(suite, folder)
    if errors := [f for f in findings if f.severity == "error" and not f.test]:
        raise Refusal(*errors)
    described = (test.spec.path for test in tests if test.name == name and test.spec)
    files = (folder.path / file for end in NAME_BY_SUFFIX if (file := name + end) in folder.names)
    if taken := next(chain(described, files), None):
        message = f"there is already a {folder.reference_of(name)}; nothing was moved"
        raise Refusal(Finding("exists", message, taken))


def folder_at(suite: Suite, directory: Path) -> Folder:
    reference = "/".join(directory.relative_to(suite.root).parts)
    return Folder(directory, reference, frozenset(entries(directory)[0]))


def _path_of(suite: Suite, test: Test, typed: str) -> Path:
    """A path is read as a reference is: from here, and then from the root.

    A bare name keeps the test in its package, unless it names a package or there is one here.
    """
    here, from_root = Path(os.path.abspath(typed)), Path(os.path.abspath(suite.root / typed))
    if not here.is_relative_to(suite.root):
        here = here.resolve()
    readings = [path for path in (here, from_root) if path.is_relative_to(suite.root)] or [here]
    for path in readings:
        if path.is_dir() or exists(path.parent / "package.md"):
            return path
    if len(Path(typed).parts) == 1 and typed[0] != "." and typed[-1] not in ("/", os.sep):
        return test.directory / typed
    return next((path for path in readings if path.parent.is_dir()), readings[-1])
