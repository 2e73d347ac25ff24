"""A check that stays up to date while files change, at the cost of the directories they touch."""

import os
from collections.abc import Collection
from contextlib import suppress
from typing import NamedTuple

from scenario.checking.check import CheckReport, combined, report_of
from scenario.checking.folder import FolderFindings, findings_in
from scenario.checking.registration import tests_run_by
from scenario.core.files import noting, subject_of
from scenario.suite.cache import Cache
from scenario.suite.catalog import catalog_of
from scenario.suite.folders import Folder, walk
from scenario.suite.root import Suite
from scenario.suite.selection import Pick
from scenario.suite.test import Test


class _Watched(NamedTuple):
    folder: Folder
    findings: FolderFindings
    runs_elsewhere: set[str]  # the tests of other packages that this one runs
    stamps: dict[str, object]  # by the real path of each file that the findings depend on

    def changed_files(self) -> list[str]:
        return [path for path, stamp in self.stamps.items() if _stamp(path) != stamp]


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
                self._watched[reference] = self._checked(watched.folder)

    def rescan(self) -> set[str]:
        """Look at the disk, check again what changed there, and return the files that did."""
        changed: set[str] = set()
        now = {}
        for folder in walk(self.suite.root):
            watched = self._watched.get(folder.reference)
            edited = watched.changed_files() if watched else []
            changed.update(edited)
            if watched is None or edited or watched.folder.names != folder.names:
                watched = self._checked(folder)
            now[folder.reference] = watched
        self._watched = now
        return changed

    def report(self) -> CheckReport:
        watched = self._watched.values()
        found = combined((Pick(one.folder, whole=True), one.findings) for one in watched)
        return report_of(self.suite, found, lambda: {t for w in watched for t in w.runs_elsewhere})

    def tests_near(self, file: str) -> list[Test]:
        """List the tests of every directory that depends on a file."""
        folders = (one.folder for one in self._watched.values() if file in one.stamps)
        catalogs = (catalog_of(self.suite, folder, self._cache) for folder in folders)
        return [test for catalog in catalogs for test in catalog.tests]

    def _checked(self, folder: Folder) -> _Watched:
        # Stamps come first, so that a file that is saved during the check is checked again.
        own = (f"{folder.path}/{name}" for name in folder.names)
        before = {path: _stamp(path) for path in own}
        with noting() as inputs:
            findings = findings_in(self.suite, self._cache, folder)
            runs_elsewhere = tests_run_by(folder, self._cache)
        paths = map(subject_of, inputs)
        stamps = {os.path.realpath(path): before.get(path) or _stamp(path) for path in paths}
        return _Watched(folder, findings, runs_elsewhere, stamps)


def _stamp(path: str) -> object:
    """Give a value that changes when a file does, without reading it."""
    with suppress(OSError):
        status = os.stat(path)
        return status.st_mtime_ns, status.st_ctime_ns, status.st_size, status.st_ino
    return None
