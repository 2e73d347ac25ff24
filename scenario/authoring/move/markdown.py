"""Moving what the markdown says of a test: its section, or its file and the link to it."""

import os
import re
from pathlib import Path

from scenario.authoring.move.draft import Draft
from scenario.core.files import exists
from scenario.spec.markdown.moving import PageEditor
from scenario.spec.markdown.writer import package_heading
from scenario.spec.model import Spec
from scenario.suite.folders import Folder
from scenario.suite.root import Suite
from scenario.suite.test import Test

_TARGET = re.compile(r"""(?:\]\(\s*<?|^ {0,3}\[[^^\]]*\]:\s*<?|\bsrc=["'])([^\s<>()#"']+)""")


def move_markdown(
    draft: Draft, suite: Suite, test: Test, spec: Spec, to: Folder, name: str
) -> None:
    source, target = test.directory / "package.md", to.path / "package.md"
    described, link = target, ""
    if spec.path != source:
        own = spec.path.relative_to(test.directory)
        own = own.with_stem(name) if own.stem == test.name else own
        described, link = to.path / own, own.as_posix()
        draft.write(spec.path, _editor(draft, spec.path).renamed(test.name, name).encode())
        draft.rename(spec.path, described)
    draft.write(source, _editor(draft, source).renamed(test.name, name, link).encode())
    if source != target:
        rest, excerpt = _editor(draft, source).cut(name)
        draft.write(source, rest.encode())
        if not exists(target):
            summary = to.path.name.replace("_", " ").capitalize()
            heading = package_heading(to.path.name, summary, "", suite.settings.templates)
            draft.write(target, heading.encode(errors="replace"))
        editor = _editor(draft, target)
        draft.write(target, editor.pasted(excerpt).encode())
        if not (test.files or link) and spec.language not in ("", editor.page.language):
            draft.leave(f"the front matter's language: {spec.language} stays here", source)
        moved = draft.read(described).decode().splitlines() if link else excerpt.lines
        _name_broken_links(draft, moved, spec.path.parent, described)
    if spec.label("id") == test.reference:
        pattern = rb"(?im)^(\W*id\W+)%s\b" % re.escape(test.reference.encode())
        new_id = to.reference_of(name).encode()
        draft.write(described, re.sub(pattern, lambda m: m[1] + new_id, draft.read(described)))


def _editor(draft: Draft, path: Path) -> PageEditor:
    return PageEditor(draft.read(path).decode(), path)


def _name_broken_links(draft: Draft, moved: list[str], old_home: Path, described: Path) -> None:
    lines = draft.read(described).decode().splitlines()
    for line in moved:
        for target in _TARGET.findall(line):
            old, new = (os.path.normpath(home / target) for home in (old_home, described.parent))
            if old != new and exists(Path(old)):
                message = f"this link to {target} was written for the old folder"
                draft.leave(message, described, lines.index(line) + 1 if line in lines else 1)
