"""The packages of C tests held against the files above them, and against TE's Tester."""

from collections.abc import Callable, Collection, Iterable, Iterator
from functools import cache
from pathlib import Path

from scenario.core.files import exists
from scenario.core.findings import Finding
from scenario.suite.folders import walk
from scenario.suite.root import Suite
from scenario.suite.test import TestSummary
from scenario.te import manifests
from scenario.te.manifests import PACKAGE_XML


def c_directories(root: Path, tests: Iterable[TestSummary]) -> set[Path]:
    """Give the directories of those tests that are implemented in C."""
    in_c = (test for test in tests if any(name.endswith(".c") for name in test.files))
    return {root / package for package in {test.reference.rpartition("/")[0] for test in in_c}}


def tester_faults(suite: Suite, directories: Collection[Path]) -> list[Finding]:
    """Find what would stop the Tester in the top packages that some directories are in."""
    if not directories:
        return []
    from scenario.suite.te_plans import TesterPlans  # a plain check has no need of it

    plans = TesterPlans(suite)
    return [fault for top in plans.tops(directories) for fault in plans.of_top(top).faults]


def unregistered_packages(root: Path, directories: Collection[Path]) -> Iterator[Finding]:
    """Warn of each of some directories, or of those above them, that no parent runs or builds."""
    run_from, build_in = cache(manifests.packages_run_from), cache(manifests.meson_build_in)
    parents: dict[Path, list[Path]] = {}  # up to the top package, the nearest first
    for directory in directories:
        if top := manifests.top_package(directory, root):
            chain = [directory, *directory.parents[: len(directory.parts) - len(top.parts)]]
            parents |= {folder: chain[index:] for index, folder in enumerate(chain[:-1], 1)}
    for folder, above in parents.items():
        is_package = folder in directories or exists(folder / PACKAGE_XML)
        if is_package and not _is_run(folder, above, root, run_from):
            home = next(up for up in above if exists(up / PACKAGE_XML))
            yield _left_out(folder, home / PACKAGE_XML, "run")
        meson = next(filter(None, map(build_in, above)), None)
        if meson and not meson.mentions(folder.relative_to(meson.path.parent).parts[0]):
            yield _left_out(folder, meson.path, "built")


def _is_run(
    folder: Path, above: list[Path], root: Path, run_from: Callable[[Path], set[Path]]
) -> bool:
    """Whether some package runs a folder, or a script in it. Its parents are asked first."""
    if any(folder in run_from(up) for up in above):
        return True
    return any(folder in run_from(other.path) for other in walk(root) if other.path != folder)


def _left_out(folder: Path, file: Path, verb: str) -> Finding:
    name = folder.relative_to(file.parent).as_posix()
    message = f"the package {name} is not in {file.name}, so it is never {verb}"
    return Finding("unregistered", message, file, 1, "warning")
