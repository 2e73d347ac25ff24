"""`scenario move`: giving a test another name, or taking it to another package."""

import os
import re
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from scenario.authoring.changes import Change, Draft, HistoryMove, write_all
from scenario.authoring.move.manifests import move_build_entry, move_runs
from scenario.authoring.move.sources import (
    files_near,
    move_implementation,
    move_markdown,
    refuse_other_shared_steps,
    rename_page,
    text_files,
    warn_of_mentions,
    warn_of_neighbours,
)
from scenario.checking.check import CheckReport, check
from scenario.core.files import exists, in_memory
from scenario.core.findings import Finding, Refusal, WrongCall
from scenario.languages import NAME_BY_SUFFIX
from scenario.languages.file_kinds import YAML_SUFFIXES
from scenario.languages.interface import Renaming
from scenario.spec.model import TEST_NAME
from scenario.suite.catalog import catalog_of, package_targets
from scenario.suite.folders import Folder, folder_at, walk
from scenario.suite.package import Package
from scenario.suite.root import Suite
from scenario.suite.selection import catalog_of_picks, picks
from scenario.suite.te_plans import TesterPlans
from scenario.suite.test import Test


class Move(NamedTuple):
    """A move that has been checked, and of which nothing is written yet."""

    old: str  # references
    new: str
    changes: list[Change]
    left_behind: list[Finding]  # warnings about what cannot be taken along


def plan_move(suite: Suite, old: str, new: str) -> Move:
    """Work out a move in memory. It is refused if `check` would have a new error after it."""
    test = _the_test(suite, old)
    home = folder_at(suite.root, test.directory)
    to, name = _destination(suite, test, new)
    _refuse_if_taken(suite, to, name)
    has_own_group = test.spec is not None and bool(test.spec.group)
    renaming = Renaming(
        old=test.reference,
        new=to.reference_of(name),
        old_directory=home.path.name,
        new_directory=to.path.name,
        old_group=test.group,
        new_group=test.group if has_own_group else Package(to).group,
    )
    draft, files = Draft(), files_near(suite)
    if test.spec:
        move_markdown(draft, test, test.spec, to, name)
    _warn_of_other_targets(draft, test, to)
    pages = []
    for path in test.files:
        moved = to.path / (name + path.suffix)
        if path.suffix in YAML_SUFFIXES:
            refuse_other_shared_steps(test, path, moved)
        if page := move_implementation(draft, suite, path, moved, renaming):
            pages.append(page)
        if to.path != home.path:
            warn_of_neighbours(draft, home, path, moved, suite.root)
        if path.suffix == ".c":
            move_build_entry(draft, home.path / test.name, to.path / name)
            move_runs(draft, files, home.path / test.name, to.path / name)
    files = list(dict.fromkeys([*files, *draft.files]))
    for old_page, new_page in pages:
        rename_page(draft, files, old_page, new_page)
    may_have_id = {path for path in files if path.name.endswith((".md", *YAML_SUFFIXES))}
    for path, data in text_files(draft, files):
        warn_of_mentions(draft, test, path, data)
        if os.fsencode(renaming.new) not in data:
            may_have_id.discard(path)
    if test.c_file:
        _refuse_to_stop_tester(suite, draft, [home.path, to.path])
    _verify(suite, draft, renaming.old, renaming.new)
    unverified = {path for path in may_have_id if path.parent not in (home.path, to.path)}
    _refuse_if_an_id(suite, renaming, unverified)
    return Move(test.reference, renaming.new, draft.changes, draft.left_behind)


def carry_out(suite: Suite, move: Move, db: Path | None = None) -> None:
    """Write a move, and file the test's results under its new name. Does both or neither."""
    write_all(move.changes, HistoryMove(suite.root, move.old, move.new, db))


# Which test a move is about, and where it is to go


def _the_test(suite: Suite, reference: str) -> Test:
    chosen = picks(suite, [reference])
    named = [pick._replace(whole=False) for pick in chosen if pick.named]
    tests, findings = catalog_of_picks(suite, named)
    findings = suite.settings.without_ignored(findings)
    if errors := [finding for finding in findings if finding.severity == "error"]:
        raise Refusal(*errors)
    if len(tests) != 1:
        raise WrongCall(f"{reference} is not one test; move takes one at a time")
    return tests[0]


def _destination(suite: Suite, test: Test, typed: str) -> tuple[Folder, str]:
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
    return folder_at(suite.root, directory), name


def _refuse_if_taken(suite: Suite, folder: Folder, name: str) -> None:
    """Refuse a name that a test has, or a file that the moved test would take for its own."""
    tests, findings = catalog_of(suite, folder)
    findings = suite.settings.without_ignored(findings)
    if errors := [one for one in findings if one.severity == "error" and not one.test]:
        raise Refusal(*errors)
    taken = [test.spec.path for test in tests if test.name == name and test.spec]
    taken += (folder.path / (name + end) for end in NAME_BY_SUFFIX if name + end in folder.names)
    if taken:
        message = f"there is already a {folder.reference_of(name)}; nothing was moved"
        raise Refusal(Finding("exists", message, taken[0]))


def _refuse_if_an_id(suite: Suite, renaming: Renaming, paths: set[Path]) -> None:
    """Refuse a reference that one of these files gives as an id: two histories would be merged."""
    # A package may keep its markdown in folders below it.
    directories = {up for path in paths for up in path.parents if up.is_relative_to(suite.root)}
    for directory in sorted(directories):
        for test in catalog_of(suite, folder_at(suite.root, directory)).tests:
            path = test.spec.path if test.spec else test.files[0]
            if path not in paths or test.reference == renaming.old:
                continue
            if test.effective_spec.label("id") == renaming.new:
                message = f"{renaming.new} is already the id of {test.reference}; nothing was moved"
                raise Refusal(Finding("exists", message, path, test.spec.line if test.spec else 1))


def _path_of(suite: Suite, test: Test, typed: str) -> Path:
    """The path that NEW stands for. Like a reference, it is tried from here, then from the root.

    A bare name keeps the test in its package, unless it names a package or there is one here.
    """
    here, from_root = Path(os.path.abspath(typed)), Path(os.path.abspath(suite.root / typed))
    if not here.is_relative_to(suite.root):
        here = here.resolve()
    readings = [path for path in (here, from_root) if path.is_relative_to(suite.root)] or [here]
    for path in readings:
        if path.is_dir() or exists(path.parent / "package.md"):
            return path
    is_one_name = len(Path(typed).parts) == 1
    if is_one_name and not typed.startswith(".") and not typed.endswith(("/", os.sep)):
        return test.directory / typed
    return next((path for path in readings if path.parent.is_dir()), readings[-1])


# Checking a move in memory


def _verify(suite: Suite, draft: Draft, old: str, new: str) -> None:
    """Refuse a move that loses a test or gives `check` a new error. New warnings are passed on."""

    def renamed(reference: str) -> str:
        return new if reference == old else reference

    directories = {path.parent for path in draft.files}
    before = _checked(suite, directories)
    with in_memory(draft.files):
        after = _checked(suite, directories)
    known = Counter((finding.rule, renamed(finding.test)) for finding in before.findings)
    fresh = []
    for finding in after.findings:
        known[finding.rule, finding.test] -= 1
        if known[finding.rule, finding.test] < 0:
            fresh.append(finding)
    if errors := [finding for finding in fresh if finding.severity == "error"]:
        raise Refusal(*map(_refused, errors), *draft.left_behind)
    expected = {renamed(test.reference) for test in before.tests}
    if lost := expected - {test.reference for test in after.tests}:
        message = f"check would not find {min(lost)}"
        raise Refusal(_refused(Finding("move", message, draft.changes[0].source)))
    draft.left_behind += fresh


def _refuse_to_stop_tester(suite: Suite, draft: Draft, directories: list[Path]) -> None:
    """Refuse a move that gives a package.xml a fault, such as a variable that is out of reach."""

    def faults() -> list[Finding]:
        plans = TesterPlans(suite)
        read = map(plans.of_top, plans.tops(directories))
        return [fault for plan in read for fault in (*plan.faults, *plan.doubts)]

    known = {(fault.path, fault.message) for fault in faults()}
    with in_memory(draft.files):
        fresh = [fault for fault in faults() if (fault.path, fault.message) not in known]
    if fresh:
        raise Refusal(*(_refused(one._replace(rule="move", severity="error")) for one in fresh))


def _warn_of_other_targets(draft: Draft, test: Test, to: Folder) -> None:
    was, now = (
        ", ".join(package_targets(test.suite, directory)) or "all targets"
        for directory in (test.directory, to.path)
    )
    if was != now and not test.targets:
        draft.warn(f"it applied to {was}, and now to {now}", to.path / "package.md")


def _checked(suite: Suite, directories: set[Path]) -> CheckReport:
    touched = (folder for folder in walk(suite.root) if folder.path in directories)
    packages = [f"{folder.path}/" for folder in touched if folder.describes_tests()]
    return check(suite, packages, use_cache=False) if packages else CheckReport([], [])


def _refused(finding: Finding) -> Finding:
    return finding._replace(message=f"after the move, {finding.message}; nothing was moved")
