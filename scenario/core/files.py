"""Reading users' files, from disk or from memory, and writing them whole or not at all.

All that a check learns of files must come through `read_bytes`, `exists`, `is_directory` and
`entries`: only those see an editor's text, or tell the cache what a result depends on.
"""

import os
import stat
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from errno import EFBIG, EINVAL, ENOENT
from hashlib import sha256
from pathlib import Path

from scenario.core.findings import Finding, Refusal

MAX_BYTES = 16 * 2**20
# Without O_NONBLOCK, opening a pipe would wait for ever.
_READ = os.O_RDONLY | getattr(os, "O_NONBLOCK", 0) | getattr(os, "O_BINARY", 0)

Inputs = dict[str, bytes]  # by a question, such as "read PATH", a digest of its answer

_held: ContextVar[Mapping[str, bytes | None]] = ContextVar("held")  # by real path
_noted: ContextVar[Inputs | None] = ContextVar("noted", default=None)


@contextmanager
def noting() -> Iterator[Inputs]:
    """Collect what a block asks about files, so that the cache can tell when that has changed.

    The inputs count for any block around this one as well.
    """
    inputs: Inputs = {}
    token = _noted.set(inputs)
    try:
        yield inputs
    finally:
        _noted.reset(token)
        note_all(inputs)


def note(verb: str, subject: object, answer: bytes) -> None:
    """Count one question and its answer among the inputs."""
    noted = _noted.get()
    if noted is not None:
        _add(noted, f"{verb} {subject}", sha256(answer).digest())


def subject_of(question: str) -> str:
    """Give what one of the inputs is about, such as the PATH of "read PATH"."""
    return question.partition(" ")[2]


def note_all(inputs: Inputs) -> None:
    """Count inputs that were noted elsewhere, such as in another process."""
    noted = _noted.get()
    if noted is not None:
        for question, digest in inputs.items():
            _add(noted, question, digest)


def _add(noted: Inputs, question: str, digest: bytes) -> None:
    if noted.setdefault(question, digest) != digest:
        noted[question] = b""  # it changed during the work, so no answer will do


@contextmanager
def in_memory(documents: Mapping[Path, bytes | None]) -> Iterator[None]:
    """Make `read_bytes`, `exists` and `entries` see these contents in place of the disk's.

    None stands for a deleted file. An editor's unsaved text comes in this way, and so does a
    change that is checked before it is written.
    """
    real = {os.path.realpath(path): data for path, data in documents.items()}
    token = _held.set({**_held.get({}), **real})
    try:
        yield
    finally:
        _held.reset(token)


def _held_as(path: Path | str) -> str | None:
    """The name under which a file is held in memory, if it is."""
    held = _held.get(None)
    if not held:
        return None
    real = os.path.realpath(path)
    return real if real in held else None


def exists(path: Path | str) -> bool:
    name = _held_as(path)
    found = _held.get()[name] is not None if name else os.path.exists(path)
    note("exists", path, bytes(found))
    return found


def is_directory(path: Path | str) -> bool:
    """Whether a path is a directory on disk. Unlike `entries`, it depends on no other name."""
    found = os.path.isdir(path)
    note("directory", path, bytes(found))
    return found


def entries(directory: Path | str) -> tuple[set[str], set[str]]:
    """The names of a directory's files, and those of its directories."""
    files, directories = set[str](), set[str]()
    with suppress(FileNotFoundError, NotADirectoryError), os.scandir(directory) as scan:
        for entry in scan:
            # DirEntry.is_dir raises on a link that loops.
            is_file = entry.is_file(follow_symlinks=False) or not os.path.isdir(entry)
            if is_file:
                files.add(entry.name)
            else:
                directories.add(entry.name)
    held = _held.get({})
    inside = os.path.join(os.path.realpath(directory), "") if held else ""
    for path, data in held.items():
        if not path.startswith(inside):
            continue
        name, _, deeper = path.removeprefix(inside).partition(os.sep)
        if data is None and not deeper:
            files.discard(name)
        elif data is not None and deeper:
            directories.add(name)
        elif data is not None:
            files.add(name)
    note("list", directory, ascii((sorted(files), sorted(directories))).encode())
    return files, directories


def read_bytes(path: Path | str) -> bytes:
    """A file's contents. One that is missing, no plain file or too large is a Refusal."""
    name = _held_as(path)
    try:
        data = _held.get()[name] if name else _from_disk(path)
        if data is None:
            raise OSError(ENOENT, os.strerror(ENOENT))
    except OSError as error:
        note("read", path, f"\0{error.strerror}".encode())
        rule = "limit" if error.errno == EFBIG else "unreadable"
        raise Refusal(Finding(rule, str(error.strerror), Path(path))) from error
    note("read", path, data)
    return data


def _from_disk(path: Path | str) -> bytes:
    descriptor = os.open(path, _READ)
    try:
        status = os.fstat(descriptor)
        if not stat.S_ISREG(status.st_mode):
            raise OSError(EINVAL, "this is not a regular file")
        if status.st_size > MAX_BYTES:
            raise OSError(EFBIG, f"the file is over {MAX_BYTES >> 20} MiB")
        data = os.read(descriptor, status.st_size + 1)  # one call, unless the size was wrong
        while len(data) != status.st_size and (more := os.read(descriptor, 4096)):
            data += more
        return data
    finally:
        os.close(descriptor)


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


def write_atomically(path: Path, data: bytes | Iterable[bytes]) -> None:
    """Replace a file, or the one that it links to, keeping its permissions."""
    with staged(path, data) as draft:
        draft.replace(os.path.realpath(path))


@contextmanager
def staged(path: Path, data: bytes | Iterable[bytes]) -> Iterator[Path]:
    """A hidden file with a file's next contents, ready to replace it. Unused, it is deleted."""
    path = Path(os.path.realpath(path))
    draft = path.with_name(f".{path.name}.{os.urandom(4).hex()}")
    try:
        try:
            with draft.open("wb") as file:
                file.writelines([data] if isinstance(data, bytes) else data)
            if path.exists():
                draft.chmod(stat.S_IMODE(path.stat().st_mode))
        except OSError as error:
            raise OSError(error.errno, error.strerror, str(path)) from error
        yield draft
    finally:
        draft.unlink(missing_ok=True)


def state_folder(root: Path) -> Path:
    """The folder for the results, made on first use. Git ignores it."""
    folder = root / ".scenario"
    if not (folder / ".gitignore").exists():
        folder.mkdir(exist_ok=True)
        (folder / ".gitignore").write_text("*\n")
    return folder


def repository_of(path: Path) -> Path | None:
    """The top of the git checkout that a path is in, if it is in one."""
    return next((up for up in (path, *path.parents) if (up / ".git").exists()), None)


def shown(path: Path) -> str:
    """A path from the current directory, with forward slashes, as git and CI servers want it."""
    with suppress(ValueError):  # on Windows, no relative path leads to another drive
        return os.path.relpath(path).replace(os.sep, "/")
    return path.as_posix()
