"""Moving a test's markdown and code, and seeing to the other files that mention it."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from scenario.authoring.changes import Draft
from scenario.core.files import exists, read_bytes
from scenario.core.findings import Finding, Refusal
from scenario.core.text import Splice, TextBuffer, spliced, split_lines, without_line_end
from scenario.languages import NAME_BY_SUFFIX, RUNNABLE, language_of
from scenario.languages.file_kinds import setups_of
from scenario.languages.interface import Renaming, Source
from scenario.spec.markdown.moving import PageEditor
from scenario.spec.markdown.writer import package_heading
from scenario.spec.model import Spec
from scenario.suite.folders import Folder, walk
from scenario.suite.root import Suite
from scenario.suite.test import Test

_LINK_TARGET = re.compile(r"""(?:\]\(\s*<?|^ {0,3}\[[^^\]]*\]:\s*<?|\bsrc=["'])([^\s<>()#"']+)""")
_BESIDE_THE_ROOT = ("trc", "conf", "scripts", "jenkins", "doc")  # in a suite of TE
_READ_BY_DOXYGEN = (".c", ".h", ".dox", ".md", ".xml", ".py", ".yaml", ".yml", ".rst", ".txt")
_DOXYGEN_COMMAND = (
    rb"[@\\](?:ref|subpage|copy(?:doc|brief|details)|sa|see|link|(?:in|addto)group|\})[\s*`]+"
)


# The markdown


def move_markdown(draft: Draft, test: Test, spec: Spec, to: Folder, name: str) -> None:
    """Move a test's section, or else its own file and the link to it."""
    source, target = test.directory / "package.md", to.path / "package.md"
    described_in, link = target, ""
    if spec.label("id") == test.reference:  # first, while the spec's line numbers hold
        text = _editor(draft, spec.path).with_id(spec, to.reference_of(name))
        draft.write(spec.path, text.encode())
    if spec.path != source:
        own = spec.path.relative_to(test.directory)
        if own.stem == test.name:
            own = own.with_stem(name)
        described_in, link = to.path / own, own.as_posix()
        draft.write(spec.path, _editor(draft, spec.path).renamed(test.name, name).encode())
        draft.rename(spec.path, described_in)
    draft.write(source, _editor(draft, source).renamed(test.name, name, link).encode())
    if source != target:
        rest, excerpt = _editor(draft, source).cut(name)
        draft.write(source, rest.encode())
        if not exists(target):
            summary = to.path.name.replace("_", " ").capitalize()
            heading = package_heading(to.path.name, summary, "", test.suite.settings.templates)
            draft.write(target, heading.encode(errors="replace"))
        editor = _editor(draft, target)
        draft.write(target, editor.pasted(excerpt).encode())
        if not (test.files or link) and spec.language not in ("", editor.page.language):
            draft.warn(f"the front matter's language: {spec.language} stays here", source)
        moved = _lines_in(draft, described_in) if link else excerpt.lines
        _warn_of_broken_links(draft, moved, spec.path.parent, described_in)


def _editor(draft: Draft, path: Path) -> PageEditor:
    return PageEditor(draft.read(path).decode(), path)


def _lines_in(draft: Draft, path: Path) -> list[str]:
    return [without_line_end(line) for line in split_lines(draft.read(path).decode())]


def _warn_of_broken_links(draft: Draft, moved: list[str], old_folder: Path, path: Path) -> None:
    """Warn of each link in the moved lines that leads elsewhere from their new file."""
    lines = _lines_in(draft, path)
    for line in moved:
        for target in _LINK_TARGET.findall(line):
            old = os.path.normpath(old_folder / target)
            if old != os.path.normpath(path.parent / target) and exists(old):
                message = f"this link to {target} was written for the old folder"
                draft.warn(message, path, lines.index(line) + 1 if line in lines else 1)


# The code


def move_implementation(
    draft: Draft, suite: Suite, old: Path, new: Path, renaming: Renaming
) -> tuple[str, str] | None:
    """Move a C, Python or case file. Returns its old and new name in doxygen, if it has one."""
    before = suite.source(old)
    renamed = language_of(old.suffix).renamed(before, renaming)
    draft.write(old, renamed.data)
    draft.rename(old, new)
    for message, line in renamed.kept:
        draft.warn(message, new, line)
    if old.parent != new.parent:
        with suppress(Refusal):  # a file that cannot be read has its finding from check
            _warn_of_needs(draft, before, replace(before, path=new))
    return renamed.page


def _warn_of_needs(draft: Draft, before: Source, after: Source) -> None:
    """Warn of each header, module or shared step that a file no longer finds where it was."""
    language = language_of(before.path.suffix)
    found_now = {need.what: need.path for need in language.needs(after)}
    for need in language.needs(before):
        if found_now.get(need.what) == need.path:
            continue
        is_inside = need.path.is_relative_to(before.root)
        place = need.path.relative_to(before.root) if is_inside else need.path
        instead = "; it now gets another of that name" if need.what in found_now else ""
        draft.warn(f"the {need.what} stays in {place.as_posix()}{instead}", after.path, need.line)


def refuse_other_shared_steps(test: Test, old: Path, new: Path) -> None:
    """Refuse to move a case file to where a shared step that it uses says something else."""
    language, before = language_of(old.suffix), test.source(old)
    try:
        was = language.details(before, test.spec, "")
        now = language.details(replace(before, path=new), test.spec, "")
    except Refusal:  # check reports a broken file, and a shared step that is not found
        return
    if was != now:
        message = (
            f"in its new place {test.name} would get another shared step of the same name; "
            "rename one of the two, or make them the same; nothing was moved"
        )
        raise Refusal(Finding("move", message, old))


def warn_of_neighbours(draft: Draft, home: Folder, old: Path, new: Path, root: Path) -> None:
    """Warn of the data files that a test mentions, and any setup that no longer runs before it."""
    data = draft.read(new)
    for name in sorted(filter(_is_data_file, home.names)):
        mention = rb"(?<![\w.-])%s(?![\w-])" % re.escape(name.encode(errors="replace"))
        if line := _line_of(mention, data):
            draft.warn(f"the file {name} stays in {home.reference or 'the root'}", new, line)
    if old.suffix in RUNNABLE:
        for path in sorted({*setups_of(old.parent, root)} - {*setups_of(new.parent, root)}):
            draft.warn(f"this setup no longer runs before {new.stem}", path)


def _is_data_file(name: str) -> bool:
    is_source = name.endswith((".h", ".md", *NAME_BY_SUFFIX)) or name == "package.xml"
    return "." in name and not is_source


def _line_of(pattern: bytes, data: bytes) -> int | None:
    """The line on which a pattern first matches."""
    found = re.search(pattern, data)
    return TextBuffer(data).line_at(found.start()) if found else None


# The other files


def files_near(suite: Suite) -> list[Path]:
    """The suite's files, its settings, and the files of the folders that TE keeps beside it."""
    tops = [suite.root]
    if (suite.root / "package.xml").exists():
        beside = (suite.root.parent / name for name in _BESIDE_THE_ROOT)
        tops += (top for top in beside if top.is_dir() and top != suite.root)
    folders = [folder for top in tops for folder in walk(top)]
    paths = [folder.path / name for folder in folders for name in sorted(folder.names)]
    if suite.settings.path and not suite.settings.path.is_relative_to(suite.root):
        paths.append(suite.settings.path)
    return paths


def rename_page(draft: Draft, paths: list[Path], old: str, new: str) -> None:
    """Change the references to a doxygen name. Markdown may hold one without its command."""
    name = rb"(?P<name>%s)(?![\w-])" % re.escape(old.encode())
    for path, data in text_files(draft, paths):
        if path.suffix in _READ_BY_DOXYGEN and old.encode() in data:
            before = rb"(?<![\w/-])" if path.suffix == ".md" and "-" in old else _DOXYGEN_COMMAND
            spans = (found.span("name") for found in re.finditer(before + name, data))
            draft.write(path, spliced(data, (Splice(*span, new.encode()) for span in spans)))


def warn_of_mentions(draft: Draft, test: Test, path: Path, data: bytes) -> None:
    """Warn if a file still has the old reference, a link to the test or its TRC entry."""
    if test.name.encode() in data:
        for pattern, message in _possible_mentions(test, path, data):
            if line := _line_of(pattern, data):
                draft.warn(message, path, line)


def _possible_mentions(test: Test, path: Path, data: bytes) -> Iterator[tuple[bytes, str]]:
    """Each way in which a file can mention a test: its pattern, and the warning for it."""
    name, is_near = re.escape(test.name.encode()), path.is_relative_to(test.directory)
    if test.package:
        reference = rb"(?<![\w-])%s(?![\w/-])" % re.escape(test.reference.encode())
        yield reference, f"this still names {test.reference}"
    if path.suffix == ".md" and is_near:
        link = rb"\]\((?:[^()\s]*/)?(?:%s\.md|(?:package\.md)?#%s-)" % (name, name)
        yield link, f"this link still leads to {test.reference}"
    if path.suffix == ".xml" and _is_trc_of(test.directory.name.encode(), path, data):
        entry = rb"""<test\s[^<>]*?\bname=["']%s["']""" % name
        yield entry, f"this TRC entry is still that of {test.reference}"
    if path.suffix == ".py" and is_near and any(file.suffix == ".py" for file in test.files):
        statement = rb"(?m)^[ \t]*(?:from|import)[ \t]+%s\b" % name
        yield statement, f"this imports {test.name}.py, which has moved"


def _is_trc_of(package: bytes, path: Path, data: bytes) -> bool:
    """Whether a file of TRC holds tests of a package. One that names none goes by its path."""
    named = re.findall(rb"""<test\s(?=[^<>]*type=["']package)[^<>]*?name=["']([^"']*)""", data)
    return package in named if named else package in bytes(path)


def text_files(draft: Draft, paths: list[Path]) -> Iterator[tuple[Path, bytes]]:
    """Each file with its contents as the draft has them, less links and binary files."""
    edited = draft.files
    for path in paths:
        data = edited.get(path)
        if path not in edited and not path.is_symlink():
            with suppress(Refusal):  # too large, or no plain file
                data = read_bytes(path)
        if data and b"\0" not in data:
            yield path, data
