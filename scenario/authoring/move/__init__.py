"""`scenario move`: giving a test another name, or taking it to another package."""

from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

from scenario.authoring.changes import Change, write_all
from scenario.authoring.move.draft import Draft
from scenario.authoring.move.implementations import move_implementation, name_neighbours
from scenario.authoring.move.manifests import move_build_entry, move_runs
from scenario.authoring.move.markdown import move_markdown
from scenario.authoring.move.mentions import files_near, name_mentions, rename_page
from scenario.authoring.move.places import destination, folder_at, refuse_if_taken, the_test
from scenario.authoring.move.verifying import verify
from scenario.core.findings import Finding
from scenario.languages.interface import Renaming
from scenario.suite.package import Package
from scenario.suite.root import Suite
from scenario.te.manifests import PACKAGE_XML


class Move(NamedTuple):
    """A move that has been checked, and of which nothing is written yet."""

    old: str  # references
    new: str
    changes: list[Change]
    left_behind: list[Finding]  # warnings about what cannot be taken along


def plan_move(suite: Suite, old: str, new: str) -> Move:
    """Work out a move in memory. It is refused if `check` would have a new error after it."""
    test = the_test(suite, old)
    home, (to, name) = folder_at(suite, test.directory), destination(suite, test, new)
    refuse_if_taken(suite, to, name)
    has_own_group = test.spec is not None and bool(test.spec.group)
    renaming = Renaming(
        test.reference,
        to.reference_of(name),
        (home.path.name, to.path.name),
        (test.group, test.group if has_own_group else Package(to).group),
    )
    draft, files, pages = Draft(), list(files_near(suite)), set()
    if test.spec:
        move_markdown(draft, suite, test, test.spec, to, name)
    for path in test.files:
        moved = to.path / (name + path.suffix)
        pages.add(move_implementation(draft, suite, path, moved, renaming))
        if to.path != home.path:
            name_neighbours(draft, home, path, moved, suite.root)
        if path.suffix == ".c":
            move_build_entry(draft, home.path / test.name, to.path / name)
            move_runs(draft, files, home.path / test.name, to.path / name)
    files = list(dict.fromkeys([*files, *draft.files]))
    for page in filter(None, pages):
        rename_page(draft, files, *page)
    name_mentions(draft, files, test, renaming)
    verify(suite, draft, renaming.old, renaming.new)
    if draft.undeclared:  # last, where it is seen
        lacking = ", ".join(dict.fromkeys(draft.undeclared))
        message = f"TE will run NO test of the suite until you declare this here: {lacking}"
        draft.leave(message, to.path / PACKAGE_XML)
    return Move(test.reference, renaming.new, draft.changes, draft.left_behind)


def carry_out(suite: Suite, move: Move, db: Path | None = None) -> None:
    """Write a move, and file the test's results under its new name. Does both or neither."""
    from scenario.results.history import move_history

    with ExitStack() as undo:
        write_all(move.changes, undo)
        move_history(suite.root, move.old, move.new, db)
        undo.pop_all()
