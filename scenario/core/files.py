"""Reading users' files within a limit, and writing them whole or not at all."""

import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from scenario.core.findings import Finding, Refusal

MAX_BYTES = 16 * 2**20
# Without O_NONBLOCK, opening a pipe would wait for ever.
_READ = os.O_RDONLY | getattr(os, "O_NONBLOCK", 0) | getattr(os, "O_BINARY", 0)


def read_bytes(path: Path | str) -> bytes:
    try:
        descriptor = os.open(path, _READ)
        try:
            status = os.fstat(descriptor)
            if not stat.S_ISREG(status.st_mode):
                raise Refusal(Finding("unreadable", "this is not a regular file", Path(path)))
            if status.st_size > MAX_BYTES:
                raise Refusal(
                    Finding("limit", f"the file is over {MAX_BYTES >> 20} MiB", Path(path))
                )
            data = os.read(descriptor, status.st_size + 1)  # one call, unless the size was wrong
            while len(data) != status.st_size and (more := os.read(descriptor, 4096)):
                data += more
            return data
        finally:
            os.close(descriptor)
    except OSError as error:
        raise Refusal(Finding("unreadable", str(error.strerror), Path(path))) from error


def decode(data: bytes, path: Path) -> str:
    """UTF-8 text less its byte order mark, with its line ends as they are."""
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        message = f"byte 0x{error.object[error.start]:02x} is not UTF-8; save the file as UTF-8"
        raise Refusal(Finding("unreadable", message, path, line)) from error


def read_text(path: Path) -> str:
    return decode(read_bytes(path), path)


def write_atomically(path: Path, data: bytes) -> None:
    """Replace a file, or the one that it links to, keeping its permissions."""
    with staged(path, data) as draft:
        draft.replace(os.path.realpath(path))


@contextmanager
def staged(path: Path, data: bytes) -> Iterator[Path]:
    """A hidden file with a file's next contents, ready to replace it. Unused, it is deleted."""
    path = Path(os.path.realpath(path))
    draft = path.with_name(f".{path.name}.{os.urandom(4).hex()}")
    try:
        try:
            draft.write_bytes(data)
            if path.exists():
                draft.chmod(stat.S_IMODE(path.stat().st_mode))
        except OSError as error:
            raise OSError(error.errno, error.strerror, str(path)) from error
        yield draft
    finally:
        draft.unlink(missing_ok=True)


def state_folder(root: Path) -> Path:
    """The folder for the cache and the results, made on first use. Git ignores it."""
    folder = root / ".scenario"
    if not (folder / ".gitignore").exists():
        folder.mkdir(exist_ok=True)
        (folder / ".gitignore").write_text("*\n")
    return folder
