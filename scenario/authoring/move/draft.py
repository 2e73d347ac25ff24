"""The files of a move while it is being worked out."""

from pathlib import Path

from scenario.authoring.changes import Change
from scenario.core.files import exists, read_bytes
from scenario.core.findings import Finding, Refusal


class Draft:
    """The suite with the edits so far laid over it, and what is known to stay behind."""

    def __init__(self) -> None:
        self._changes: dict[Path, Change] = {}
        self.left_behind: list[Finding] = []
        self.undeclared: list[str] = []  # what the test's runs use and their new package lacks

    @property
    def changes(self) -> list[Change]:
        return [one for one in self._changes.values() if one.moved_from or one.before != one.after]

    @property
    def files(self) -> dict[Path, bytes | None]:
        """The changes as `in_memory` takes them."""
        gone = dict.fromkeys(change.source for change in self.changes)
        return gone | {change.path: change.after for change in self.changes}

    def read(self, path: Path) -> bytes:
        change = self._changes.get(path)
        return read_bytes(path) if change is None or change.after is None else change.after

    def write(self, path: Path, data: bytes) -> None:
        if path not in self._changes:
            self._changes[path] = Change(path, read_bytes(path) if exists(path) else None, data)
        self._changes[path] = self._changes[path]._replace(after=data)

    def rename(self, old: Path, new: Path) -> None:
        if old == new:
            return
        if exists(new) or new.is_symlink():
            raise Refusal(Finding("exists", f"this file is in the way of {old.name}", new))
        if old.is_symlink():
            raise Refusal(Finding("move", "this file is a symbolic link; move it by hand", old))
        self.write(old, self.read(old))
        self._changes[new] = self._changes.pop(old)._replace(path=new, moved_from=old)

    def warn(self, message: str, path: Path, line: int = 1) -> None:
        """Tell of something that stays behind."""
        self.left_behind.append(Finding("left-behind", message, path, line, "warning"))
