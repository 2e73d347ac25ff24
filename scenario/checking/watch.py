"""A check that stays up to date while files change, at the cost of the directories they touch."""

import os
from collections.abc import Collection
from contextlib import suppress
from typing import NamedTuple

from scenario.checking.check import Report, report_of
from scenario.checking.registration import guests_of
from scenario.checking.survey import joined, verdict_on
from scenario.checking.verdict import Verdict
from scenario.core.files import noting
from scenario.suite.cache import Cache
from scenario.suite.catalog import catalog_of
from scenario.suite.folders import Folder, walk
from scenario.suite.root import Suite
from scenario.suite.selection import Pick
from scenario.suite.test import Test


class _Watched(NamedTuple):
    folder: Folder
    verdict: Verdict
    guests: set[str]  # the tests of other packages that this one runs
    stamps: dict[str, object]  # by the real path of each file that the verdict depends on


class Watch:
    """The state of a whole suite. Files are named by their real paths, as text."""

    def __init__(self, suite: Suite) -> None:
        self.suite = suite
        self._cache = Cache(suite)
        self._watched: dict[str, _Watched] = {}

    def refresh(self, changed: Collection[str]) -> None:
        """Check again whatever depends on these files."""
        for reference, watched in self._watched.items():
            if not watched.stamps.keys().isdisjoint(changed):
                self._watched[reference] = self._examined(watched.folder)

    def rescan(self) -> set[str]:
        """Look at the disk, check again what changed there, and return the files that did."""
        earlier, changed = self._watched, set[str]()
        now = {}
        for folder in walk(self.suite.root):
            watched = earlier.get(folder.reference)
            stamps = watched.stamps.items() if watched else ()
            edited = [path for path, stamp in stamps if _stamp(path) != stamp]
            changed.update(edited)
            holds = watched and not edited and watched.folder.names == folder.names
            now[folder.reference] = watched if watched and holds else self._examined(folder)
        self._watched = now
        return changed

    def report(self) -> Report:
        verdicts = ((Pick(one.folder, True), one.verdict) for one in self._watched.values())
        guests = (guest for one in self._watched.values() for guest in one.guests)
        return report_of(self.suite, joined(verdicts), guests)

    def tests_near(self, file: str) -> list[Test]:
        """The tests of every directory that depends on a file."""
        folders = (one.folder for one in self._watched.values() if file in one.stamps)
        return [
            test for folder in folders for test in catalog_of(self.suite, folder, self._cache).tests
        ]

    def _examined(self, folder: Folder) -> _Watched:
        # Stamps come first, so that a file that is saved during the check is checked again.
        own = (f"{folder.path}/{name}" for name in folder.names)
        before = {path: _stamp(path) for path in own}
        with noting() as inputs:
            verdict = verdict_on(self.suite, self._cache, folder)
            guests = guests_of(folder, self._cache)
        paths = (question.partition(" ")[2] for question in inputs)
        stamps = {os.path.realpath(path): before.get(path) or _stamp(path) for path in paths}
        return _Watched(folder, verdict, guests, stamps)


def _stamp(path: str) -> object:
    with suppress(OSError):
        status = os.stat(path)
        return status.st_mtime_ns, status.st_ctime_ns, status.st_size, status.st_ino
    return None
