"""Writing a site into a folder that may hold other people's files.

Each file ends with a seal: a comment with a hash of its path and its text. A file whose seal is
right is one that we wrote and nobody has changed, and no other is ever replaced or deleted.
"""

import os
from collections.abc import Callable, Mapping
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

from scenario.core.files import shown, write_atomically
from scenario.core.findings import WrongCall
from scenario.reports.site.files import FOLDERS, TOP_FILES


def write_site(folder: Path, files: Mapping[str, Callable[[], str]]) -> None:
    """Bring a folder up to date. If a file that is not ours is in the way, write nothing."""
    present = {*files, *TOP_FILES}
    for name in FOLDERS:
        present.update(p.relative_to(folder).as_posix() for p in (folder / name).rglob("*.html"))
    ours = {name: seal for name in present if (seal := _seal_of(folder, name))}
    folders = {str(parent) for name in files for parent in Path(name).parents[:-1]}
    wanted = (*files.keys() - ours.keys(), *(f for f in folders if not (folder / f).is_dir()))
    if others := sorted(folder / name for name in wanted if os.path.lexists(folder / name)):
        more = f" and {len(others) - 1} more" * (len(others) > 1)
        raise WrongCall(
            f"{shown(others[0])}{more} would be replaced, but publish did not write "
            "what is there; move it away, or choose another directory"
        )
    for name, make in files.items():
        text = make().replace("\r\n", "\n").removesuffix("\n").encode() + b"\n"
        if (seal := _seal(name, text)) != ours.get(name):
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            write_atomically(folder / name, text + seal)
    for name in ours.keys() - files.keys():
        if _seal_of(folder, name):  # where case is ignored, a new page may have taken its place
            (folder / name).unlink()
        with suppress(OSError):  # stops at the first folder that is not empty
            for parent in Path(name).parents[:-1]:
                (folder / parent).rmdir()


def _seal(name: str, text: bytes) -> bytes:
    digest = sha256(os.fsencode(name) + b"\0" + text).hexdigest()[:32]
    comment = "<!-- {} -->\n" if name.endswith(".html") else "/* {} */\n"
    return comment.format(f"Written by scenario publish: {digest}").encode()


def _seal_of(folder: Path, name: str) -> bytes | None:
    """A file's seal, if it is the right one."""
    path = folder / name
    if path.is_symlink() or not path.is_file():
        return None
    data = path.read_bytes().replace(b"\r\n", b"\n")  # git may have changed the line ends
    start = data.rfind(b"\n", 0, -1) + 1
    return data[start:] if data[start:] == _seal(name, data[:start]) else None
