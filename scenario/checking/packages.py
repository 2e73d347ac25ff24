"""The packages of C tests held against the files above them, and against TE's Tester."""

from collections.abc import Callable, Collection, Iterable, Iterator
from functools import cache as memoized
from functools import partial
from pathlib import Path
from typing import NamedTuple

from scenario.core.files import exists
from scenario.core.findings import Finding
from scenario.suite.cache import Cache
from scenario.suite.folders import folder_at
from scenario.suite.root import Suite
from scenario.suite.test import TestSummary
from scenario.te import manifests
from scenario.te.manifests import PACKAGE_XML
from scenario.te.meson import MESON_BUILD


def c_directories(root: Path, tests: Iterable[TestSummary]) -> set[Path]:
    """Give the directories of those tests that are implemented in C."""
    in_c = (test.reference for test in tests for name in test.files if name.endswith(".c"))
    return {root / package for package in {reference.rpartition("/")[0] for reference in in_c}}


class _TesterFaults(NamedTuple):
    """What the cache keeps for a top package."""

    findings: list[Finding]


def tester_faults(suite: Suite, cache: Cache | None, directories: Iterable[Path]) -> list[Finding]:
    """Find what would stop the Tester in the top packages that some directories are in."""

    def read(top: Path, _: object = None) -> _TesterFaults:
        from scenario.suite.te_plans import TesterPlans  # which the cache often spares

        return _TesterFaults(TesterPlans(suite).of_top(top).faults)

    faults = []
    tops = {manifests.top_package(directory, suite.root) for directory in directories}
    for top in sorted(filter(None, tops)):
        folder = folder_at(suite.root, max(top, suite.root))  # a top may be above the root
        kept = cache.remembered(folder, _TesterFaults, partial(read, top)) if cache else read(top)
        faults += kept.findings
    return faults


def unregistered_packages(
    root: Path, directories: Collection[Path], run_from_elsewhere: Callable[[], set[str]]
) -> Iterator[Finding]:
    """Warn of each of some directories, or of those above them, that no parent runs or builds."""
    run_from, build_in = memoized(manifests.packages_run_from), memoized(manifests.meson_build_in)
    parents: dict[Path, list[Path]] = {}  # up to the top package, the nearest first
    for directory in directories:
        if top := manifests.top_package(directory, root):
            chain = [directory, *directory.parents[: len(directory.parts) - len(top.parts)]]
            parents |= {folder: chain[index:] for index, folder in enumerate(chain[:-1], 1)}
    for folder, above in parents.items():
        is_package = folder in directories or exists(folder / PACKAGE_XML)
        is_run = any(folder in run_from(up) for up in above)
        if is_package and not is_run and not _holds_any(folder, root, run_from_elsewhere()):
            home = next(up for up in above if exists(up / PACKAGE_XML))
            yield _left_out(folder, home / PACKAGE_XML, "run")
        meson = next(filter(None, map(build_in, above)), None)
        if meson and not meson.builds_in(folder.relative_to(meson.path.parent).parts[0]):
            yield _left_out(folder, meson.path, "built")
        elif (
            meson
            and meson.path.parent == folder.parent
            and meson.enters(folder.name)
            and not exists(folder / MESON_BUILD)
        ):
            message = f"this enters {folder.name}, which has no {MESON_BUILD}"
            yield manifests.runs_nothing(Finding("package-xml", message, meson.path))


def _holds_any(folder: Path, root: Path, references: Iterable[str]) -> bool:
    return any((root / reference).parent == folder for reference in references)


def _left_out(folder: Path, file: Path, verb: str) -> Finding:
    name = folder.relative_to(file.parent).as_posix()
    message = f"the package {name} is not in {file.name}, so it is never {verb}"
    return Finding("unregistered", message, file, 1, "warning")
