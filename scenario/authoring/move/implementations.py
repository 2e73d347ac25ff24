"""Moving a test's C, Python or case file, and naming what it needs from its old folder."""

import re
from contextlib import suppress
from pathlib import Path

from scenario.authoring.move.draft import Draft
from scenario.core.findings import Refusal
from scenario.languages import NAME_BY_SUFFIX, RUNNABLE, language_of
from scenario.languages.interface import Renaming, Source
from scenario.languages.setups import setups_of
from scenario.suite.folders import Folder
from scenario.suite.root import Suite


def move_implementation(
    draft: Draft, suite: Suite, old: Path, new: Path, renaming: Renaming
) -> tuple[str, str] | None:
    """Returns the old and the new name by which documentation refers to the test, if it has any."""
    before = suite.source(old)
    renamed = language_of(old.suffix).renamed(before, renaming)
    draft.write(old, renamed.data)
    draft.rename(old, new)
    for message, line in renamed.kept:
        draft.leave(message, new, line)
    if old.parent != new.parent:
        with suppress(Refusal):  # a file that cannot be read has its finding from check
            _name_needs(draft, before, before._replace(path=new))
    return renamed.page


def _name_needs(draft: Draft, before: Source, after: Source) -> None:
    needs = language_of(before.path.suffix).needs
    now = {need.what: need.path for need in needs(after)}
    for what, path, line in needs(before):
        if now.get(what) != path:
            old_place = path.relative_to(before.root) if path.is_relative_to(before.root) else path
            instead = "; it now gets another of that name" if what in now else ""
            draft.leave(f"the {what} stays in {old_place.as_posix()}{instead}", after.path, line)


def name_neighbours(draft: Draft, home: Folder, old: Path, new: Path, root: Path) -> None:
    """Name the data files that a test mentions, and any setup that no longer runs before it."""
    data = draft.read(new)
    for name in sorted(home.names):
        is_source = name.endswith((".h", ".md", *NAME_BY_SUFFIX)) or "." not in name
        mention = rb"(?<![\w.-])%s(?![\w-])" % re.escape(name.encode(errors="replace"))
        if not is_source and name != "package.xml" and (found := re.search(mention, data)):
            line = data.count(b"\n", 0, found.start()) + 1
            draft.leave(f"the file {name} stays in {home.reference or 'the root'}", new, line)
    if old.suffix in RUNNABLE:
        for path in sorted({*setups_of(old.parent, root)} - {*setups_of(new.parent, root)}):
            draft.leave(f"this setup no longer runs before {new.stem}", path)
