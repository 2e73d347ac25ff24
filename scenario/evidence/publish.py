"""Publishing a suite as a static site, into a folder that may hold other people's files.

Each file ends with a seal: a comment with a hash of its path and its text. A file whose seal is
right is one that we wrote and nobody has changed, and no other is ever replaced or deleted.
"""

import os
import time
from collections.abc import Callable, Mapping, Set
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple

from scenario.checking.check import nothing_described
from scenario.checking.listing import listing
from scenario.core.files import shown, write_atomically
from scenario.core.findings import Refusal, WrongCall
from scenario.core.git import commit_of
from scenario.evidence.coverage import coverage, result_reader
from scenario.reports.site.files import FOLDERS, TOP_FILES, Site, files_of
from scenario.results.store import store_path
from scenario.run.plan.plan import RunRequest
from scenario.suite.cache import Cache
from scenario.suite.root import Suite
from scenario.suite.selection import select
from scenario.suite.te_plans import TesterPlans


class Published(NamedTuple):
    """What a site holds."""

    tests: int
    with_results: bool


def publish(
    suite: Suite,
    folder: Path,
    title: str,
    results: RunRequest | None,
    db: Path | None = None,
    all_iterations: bool = False,
) -> Published:
    """Write the site into a folder. `results` chooses those to show, if the suite has any.

    A file that describes tests is refused if it has an error, since the site could lack some.
    """
    listed = listing(suite)
    if not listed.ok:
        raise Refusal(*(finding for finding in listed.findings if finding.severity == "error"))
    stubs = {test.reference for test in listed.tests if test.stub}
    tests = select(suite, (), Cache(suite)).tests
    for test in tests:
        if not (test.spec or test.readable):
            raise Refusal(*test.loaded.findings)
    if not tests:
        raise nothing_described(suite, "publish", listed.findings)
    has_store = db is not None or store_path(suite.root).exists()
    covered = None
    if results and has_store and any(test.capability.status != "deprecated" for test in tests):
        covered = coverage(suite, results, db, all_iterations)
    commit, dirty = commit_of(suite.root)
    site = Site(
        suite.root, title, tests, stubs, TesterPlans(suite).of, covered, commit, dirty, time.time()
    )
    with result_reader(suite.root, db) as read:
        _write_site(folder, files_of(site, read))
    return Published(len(tests), covered is not None)


def _write_site(folder: Path, files: Mapping[str, Callable[[], str]]) -> None:
    """Bring a folder up to date. If a file that is not ours is in the way, write nothing."""
    present = {*files, *TOP_FILES}
    for name in FOLDERS:
        present.update(p.relative_to(folder).as_posix() for p in (folder / name).rglob("*.html"))
    seals = {name: _seal_of(folder, name) for name in present}
    ours = {name for name, seal in seals.items() if seal}
    _refuse_to_replace_others(folder, files.keys(), ours)
    for name, make in files.items():
        text = make().replace("\r\n", "\n").removesuffix("\n").encode() + b"\n"
        seal = _seal(name, text)
        if seal != seals[name]:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            write_atomically(folder / name, text + seal)
    for name in ours - files.keys():
        if _seal_of(folder, name):  # where case is ignored, a new page may have taken its place
            (folder / name).unlink()
        with suppress(OSError):  # stops at the first folder that is not empty
            for parent in Path(name).parents[:-1]:
                (folder / parent).rmdir()


def _refuse_to_replace_others(folder: Path, names: Set[str], ours: Set[str]) -> None:
    """Refuse if anything but our own files stands where a file or its folder must go."""
    parents = {folder / parent for name in names for parent in Path(name).parents[:-1]}
    needed = [folder / name for name in names - ours]
    needed += (parent for parent in parents if not parent.is_dir())
    others = sorted(filter(os.path.lexists, needed))
    if others:
        more = f" and {len(others) - 1} more" if len(others) > 1 else ""
        raise WrongCall(
            f"{shown(others[0])}{more} would be replaced, but publish did not write "
            "what is there; move it away, or choose another directory"
        )


def _seal(name: str, text: bytes) -> bytes:
    digest = sha256(os.fsencode(name) + b"\0" + text).hexdigest()[:32]
    comment = "<!-- {} -->\n" if name.endswith(".html") else "/* {} */\n"
    return comment.format(f"Written by scenario publish: {digest}").encode()


def _seal_of(folder: Path, name: str) -> bytes | None:
    """Give a file's seal, if it is the right one."""
    path = folder / name
    if path.is_symlink() or not path.is_file():
        return None
    data = path.read_bytes().replace(b"\r\n", b"\n")  # git may have changed the line ends
    start = data.rfind(b"\n", 0, -1) + 1
    return data[start:] if data[start:] == _seal(name, data[:start]) else None
