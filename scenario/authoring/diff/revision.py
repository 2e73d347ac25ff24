"""Reading a suite's files as a git revision has them, without touching the working tree."""

import os
import subprocess
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from scenario.core.files import MAX_BYTES, read_bytes
from scenario.core.findings import Refusal, WrongCall
from scenario.languages import NAME_BY_SUFFIX

_READ_BY_SCENARIO = (".md", ".MD", ".Md", ".markdown", *NAME_BY_SUFFIX)


def commit_of(root: Path, base: str) -> str:
    """The commit that a revision names. `main...` is the one at which HEAD left main."""
    if (branch := base.removesuffix("HEAD")).endswith("..."):
        return _git(root, "merge-base", commit_of(root, branch[:-3]), "HEAD").decode().strip()
    _git(root, "rev-parse", "--show-toplevel")
    try:
        found = _git(root, "rev-parse", "--verify", "--end-of-options", f"{base}^{{commit}}")
    except WrongCall:
        hint = "in a shallow clone, fetch it first"
        raise WrongCall(f"git knows no revision {base}; {hint}") from None
    return found.decode().strip()


def files_at(root: Path, commit: str) -> dict[Path, bytes | None]:
    """The files that differ between a commit and the disk, as it has them. None if it has not."""
    blobs = {}
    for entry in _git(root, "ls-tree", "-r", "-l", "-z", commit).split(b"\0")[:-1]:
        fields, _, name = entry.partition(b"\t")
        mode, _, blob, size = fields.split()
        if mode.startswith(b"100") and int(size) <= MAX_BYTES:  # no link, and no submodule
            blobs[os.fsdecode(name)] = blob
    # Files that git ignores belong to no revision, so they count as unchanged.
    listed = _git(root, "ls-files", "-z", "--cached", "--others", "--exclude-standard")
    new = {os.fsdecode(name) for name in listed.split(b"\0")} - blobs.keys()
    wanted = [name for name in blobs if name.endswith(_READ_BY_SCENARIO)]
    then: dict[str, bytes | None] = {name: None for name in new if name.endswith(_READ_BY_SCENARIO)}
    then.update(zip(wanted, _contents(root, [blobs[name] for name in wanted]), strict=True))
    paths = ((root / name, data) for name, data in then.items())
    return {path: data for path, data in paths if not path.is_symlink() and data != _now(path)}


def _now(path: Path) -> bytes | None:
    with suppress(Refusal):
        return read_bytes(path)
    return None


def _contents(root: Path, blobs: list[bytes]) -> Iterator[bytes]:
    """Ask one git process for all the blobs. It prints a line with each one's size before it."""
    printed = _git(root, "cat-file", "--batch", given=b"".join(blob + b"\n" for blob in blobs))
    offset = 0
    for blob in blobs:
        start = printed.index(b"\n", offset) + 1
        size = printed[offset:start].split()[-1]
        if not size.isdigit():
            raise WrongCall(f"git lacks the object {blob.decode()}; fetch the revision in full")
        yield printed[start : start + int(size)]
        offset = start + int(size) + 1


def _git(root: Path, *arguments: str, given: bytes = b"") -> bytes:
    command = ["git", "--no-optional-locks", *arguments]
    try:
        done = subprocess.run(command, cwd=root, input=given, capture_output=True)
    except FileNotFoundError:
        raise WrongCall("diff needs git, which is not installed") from None
    if done.returncode:
        said = done.stderr.decode(errors="replace").strip().partition("\n")[0]
        raise WrongCall(f"git {arguments[0]} failed in {root}: {said or 'it found nothing'}")
    return done.stdout
