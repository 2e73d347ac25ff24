"""Reading a suite's files as a git revision has them, without touching the working tree."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from scenario.core.files import MAX_BYTES, read_bytes
from scenario.core.findings import Refusal, WrongCall
from scenario.core.git import git
from scenario.languages import NAME_BY_SUFFIX

_READ_BY_SCENARIO = (".md", ".MD", ".Md", ".markdown", *NAME_BY_SUFFIX)


def commit_of(root: Path, base: str) -> str:
    """The commit that a revision names. `main...` is the one at which HEAD left main."""
    if (branch := base.removesuffix("HEAD")).endswith("..."):
        return (
            git(root, "merge-base", commit_of(root, branch[:-3] or "HEAD"), "HEAD").decode().strip()
        )
    is_shallow = git(root, "rev-parse", "--is-shallow-repository") == b"true\n"
    try:
        found = git(root, "rev-parse", "--verify", "--end-of-options", f"{base}^{{commit}}")
    except WrongCall:
        hint = "; this clone is shallow, so fetch it first" if is_shallow else ""
        if ".." in base:
            hint = "; diff compares the files on disk with one revision, such as main or main..."
        raise WrongCall(f"git knows no revision {base}{hint}") from None
    return found.decode().strip()


def files_at(root: Path, commit: str | None) -> dict[Path, bytes | None]:
    """The files that differ between a commit and the disk, as it has them. None if it has not."""
    blobs, submodules = {}, {}
    for entry in _entries(root, "ls-tree", "-r", "-l", commit) if commit else ():
        fields, _, name = entry.partition("\t")
        mode, kind, target, size = fields.split()
        if kind == "commit":
            submodules[name] = target
        elif mode.startswith("100") and int(size) <= MAX_BYTES:  # a link is no file of its own
            blobs[name] = target.encode()
    # Files that git ignores, or that a sparse checkout leaves out, count as unchanged.
    listed = _entries(root, "ls-files", "-t", "--cached", "--others", "--exclude-standard")
    left_out = {entry[2:] for entry in listed if entry[0] == "S"}
    new = {entry[2:] for entry in listed} - blobs.keys()
    wanted = [name for name in blobs if name.endswith(_READ_BY_SCENARIO)]
    then: dict[str, bytes | None] = {name: None for name in new if name.endswith(_READ_BY_SCENARIO)}
    then.update(zip(wanted, _contents(root, [blobs[name] for name in wanted]), strict=True))
    paths = {
        root / name: data
        for name, data in then.items()
        if name not in left_out or (root / name).exists()
    }
    changed = {p: data for p, data in paths.items() if not p.is_symlink() and data != _now(p)}
    for name in (name for name in new if os.path.exists(root / name / ".git")):
        changed |= files_at(root / name, submodules.get(name))
    return changed


def _entries(root: Path, command: str, *arguments: str) -> list[str]:
    return os.fsdecode(git(root, command, "-z", *arguments)).split("\0")[:-1]


def _now(path: Path) -> bytes | None:
    with suppress(Refusal):
        return read_bytes(path)
    return None


def _contents(root: Path, blobs: list[bytes]) -> Iterator[bytes]:
    """Ask one git process for all the blobs. It prints a line with each one's size before it."""
    printed = git(root, "cat-file", "--batch", stdin=b"".join(blob + b"\n" for blob in blobs))
    offset = 0
    for blob in blobs:
        start = printed.index(b"\n", offset) + 1
        size = printed[offset:start].split()[-1]
        if not size.isdigit():
            raise WrongCall(f"git lacks the object {blob.decode()}; fetch the revision in full")
        yield printed[start : start + int(size)]
        offset = start + int(size) + 1
