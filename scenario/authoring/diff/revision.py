"""Reading a suite's files as a git revision has them, without touching the working tree."""

import hashlib
import os
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from scenario.core.files import MAX_BYTES, read_bytes
from scenario.core.findings import Finding, Refusal, WrongCall
from scenario.core.git import GitFailed, git
from scenario.languages import NAME_BY_SUFFIX
from scenario.languages.file_kinds import YAML_SUFFIXES

_READ_BY_SCENARIO = (".md", ".MD", ".Md", ".markdown", ".xml", *NAME_BY_SUFFIX)


def commit_named(root: Path, base: str) -> str:
    """The commit that a revision names. `main...` is the one at which HEAD left main."""
    is_shallow = git(root, "rev-parse", "--is-shallow-repository") == b"true\n"
    hint = "; this clone is shallow, so fetch it first" if is_shallow else ""
    if base.endswith(("...", "...HEAD")):
        branch = base.rpartition("...")[0] or "HEAD"
        tip = commit_named(root, branch)
        try:
            return git(root, "merge-base", tip, "HEAD").decode().strip()
        except GitFailed:
            raise WrongCall(f"git knows no commit at which HEAD left {branch}{hint}") from None
    try:
        found = git(root, "rev-parse", "--verify", "--end-of-options", f"{base}^{{commit}}")
    except GitFailed:
        if ".." in base:
            hint = "; diff compares the files on disk with one revision, such as main or main..."
        raise WrongCall(f"git knows no revision {base}{hint}") from None
    return found.decode().strip()


class _Tree(NamedTuple):
    """What a commit has below a folder. Each path from there has its object's id."""

    files: dict[str, str]  # only those that scenario reads
    submodules: dict[str, str]


class _Checkout(NamedTuple):
    """A folder of a repository's working tree."""

    folder: Path
    options: tuple[str, ...] = ()  # for git, to find the repository of a folder that is gone

    def git(self, *arguments: str, stdin: bytes = b"") -> bytes:
        nearest = next(up for up in (self.folder, *self.folder.parents) if up.is_dir())
        return git(nearest, *self.options, *arguments, stdin=stdin)

    def line(self, *arguments: str) -> str:
        return os.fsdecode(self.git(*arguments)).removesuffix("\n")

    def records(self, command: str, *arguments: str) -> list[str]:
        return os.fsdecode(self.git(command, "-z", *arguments)).split("\0")[:-1]


class EarlierFiles:
    """The files of a suite that differ between a commit and the disk, as the commit has them."""

    def __init__(self, root: Path, commit: str) -> None:
        self.contents: dict[Path, bytes | None] = {}  # None for a file that the commit lacks
        self.findings: list[Finding] = []  # of submodules that cannot be compared
        self._compare(_Checkout(root), commit, is_root=True)

    def _compare(self, checkout: _Checkout, commit: str | None, is_root: bool = False) -> None:
        folder = checkout.folder
        today, left_out = _names_today(checkout)
        tree = _tree_of(checkout, commit) if commit else _Tree({}, {})
        if commit and is_root and not any(map(_describes_tests, today & tree.files.keys())):
            tree = _with_former_root(checkout, commit, tree, today)
        differing = {}
        for name, blob in tree.files.items():
            path = folder / name
            is_left_out = name in left_out and not path.exists()
            if not (is_left_out or path.is_symlink() or _is_blob(_on_disk(path), blob)):
                differing[name] = blob
        earlier = _checked_out(checkout, differing)
        for name in today - tree.files.keys():
            if name.endswith(_READ_BY_SCENARIO) and not (folder / name).is_symlink():
                earlier[name] = None
        for name, data in earlier.items():
            if data != _on_disk(folder / name):
                self.contents[folder / name] = data
        for name in sorted((today - tree.files.keys()) | tree.submodules.keys()):
            if os.path.exists(folder / name / ".git"):
                self._compare(_Checkout(folder / name), tree.submodules.get(name))
            elif name in tree.submodules and name not in today:
                self._read_removed_submodule(checkout, name, tree.submodules[name])

    def _read_removed_submodule(self, parent: _Checkout, name: str, commit: str) -> None:
        """Read a submodule from the repository that git keeps of it after `git rm`."""
        kept_as = "modules/" + parent.line("rev-parse", "--show-prefix") + name
        repository = parent.folder / parent.line("rev-parse", "--git-path", kept_as)
        options = f"--git-dir={repository}", "--work-tree=."
        gone = _Checkout(parent.folder / name, options)
        try:
            files = _checked_out(gone, _tree_of(gone, commit).files)
        except WrongCall:
            message = "this submodule is gone, and git has no copy of it to compare its tests with"
            self.findings.append(Finding("unreadable", message, gone.folder / ".git"))
        else:
            self.contents |= {gone.folder / file: data for file, data in files.items()}


def _names_today(checkout: _Checkout) -> tuple[set[str], set[str]]:
    """The paths that git does not ignore, and those of them that a sparse checkout leaves out."""
    names, left_out = set(), set()
    for record in checkout.records("ls-files", "-t", "--cached", "--others", "--exclude-standard"):
        status, _, name = record.partition(" ")
        names.add(name.removesuffix("/"))  # which ends the name of a repository inside this one
        if status == "S":
            left_out.add(name)
    return names, left_out


def _tree_of(checkout: _Checkout, commit: str, *options: str) -> _Tree:
    tree = _Tree({}, {})
    for record in checkout.records("ls-tree", "-r", *options, commit):
        fields, _, name = record.partition("\t")
        mode, kind, target = fields.split()
        if kind == "commit":
            tree.submodules[name] = target
        elif mode.startswith("100") and name.endswith(_READ_BY_SCENARIO):  # so it is no link
            tree.files[name] = target
    return tree


def _describes_tests(name: str) -> bool:
    return name.rpartition("/")[2] == "package.md" or name.endswith(YAML_SUFFIXES)


def _with_former_root(checkout: _Checkout, commit: str, tree: _Tree, today: set[str]) -> _Tree:
    """Add to a root's tree what the commit has under the root's former name, if it had another."""
    top = Path(checkout.line("rev-parse", "--show-toplevel"))
    whole = _tree_of(checkout, commit, "--full-tree")
    # What was below today's root is in `tree` already, under the path that it had there.
    root = checkout.line("rev-parse", "--show-prefix")
    gone = {
        name: blob
        for name, blob in whole.files.items()
        if not (name.startswith(root) or os.path.lexists(top / name))
    }
    former = _former_root([name for name in gone if _describes_tests(name)], today)
    if former is None:
        return tree
    submodules = {name: at for name, at in whole.submodules.items() if not (top / name).exists()}
    return _Tree(tree.files | _below(former, gone), tree.submodules | _below(former, submodules))


def _former_root(gone: Iterable[str], today: Collection[str]) -> str | None:
    """The folder from which the most files are gone that the root has today, by the same paths.

    They must be at least half of all that are gone from it. The folder is empty or ends in `/`.
    """
    lost, found_again = Counter[str](), Counter[str]()
    for name in gone:
        folder = ""
        for part in name.split("/"):
            lost[folder] += 1
            if name.removeprefix(folder) in today:
                found_again[folder] += 1
            folder += f"{part}/"
    likely = [folder for folder, count in found_again.items() if 2 * count >= lost[folder]]
    return max(likely, key=lambda folder: (found_again[folder], -len(folder)), default=None)


def _below(folder: str, objects: Mapping[str, str]) -> dict[str, str]:
    inside = (name for name in objects if name.startswith(folder))
    return {name.removeprefix(folder): objects[name] for name in inside}


def _on_disk(path: Path) -> bytes | None:
    with suppress(Refusal):
        return read_bytes(path)
    return None


def _is_blob(data: bytes | None, blob: str) -> bool:
    """Whether git would give these contents that id. Hashing is far quicker than asking git."""
    if data is None:
        return False
    digest = hashlib.new("sha1" if len(blob) == 40 else "sha256", usedforsecurity=False)
    digest.update(b"blob %d\0" % len(data) + data)
    return digest.hexdigest() == blob


def _checked_out(checkout: _Checkout, blobs: Mapping[str, str]) -> dict[str, bytes | None]:
    """Each blob as git would write it to its path: with its line ends converted, and filtered.

    One that is too large to be read is None.
    """
    if not blobs:
        return {}
    prefix = checkout.line("rev-parse", "--show-prefix")
    requests = []
    for name, blob in blobs.items():
        path = (prefix + name).replace("\n", "?")  # it only chooses the conversions
        requests.append(f"{blob} {path}\n")
    # The size that git prints is the one before conversion, so a separator must mark the ends.
    separator = os.urandom(16).hex()
    asked = os.fsencode("".join(requests))
    printed = checkout.git("cat-file", "--filters", f"--batch={separator}", stdin=asked)
    _, *contents = printed.split(f"{separator}\n".encode())
    if len(contents) != len(blobs):
        raise WrongCall("git lacks some files of that revision; fetch it in full")
    return {
        name: data.removesuffix(b"\n") if len(data) <= MAX_BYTES + 1 else None
        for name, data in zip(blobs, contents, strict=True)
    }
