"""The file that a report goes to."""

from collections.abc import Iterator
from contextlib import contextmanager
from os.path import realpath
from pathlib import Path

from scenario.core.files import write_atomically
from scenario.core.findings import WrongCall


class Destination:
    def __init__(self, path: Path, *stores: Path) -> None:
        kept = {realpath(store) + end for store in stores for end in ("", "-wal", "-shm")}
        if realpath(path) in kept:
            raise WrongCall(f"{path} is the store of results, and a report would overwrite it")
        self._path = path.absolute()

    def empty(self) -> None:
        """Before a run: a bad path is found at once, and no old report outlives a killed run."""
        with self._writing():
            if not self._is_stream():
                self._path.write_bytes(b"")

    def save(self, text: str) -> None:
        with self._writing():
            write = Path.write_bytes if self._is_stream() else write_atomically
            write(self._path, text.encode())

    def _is_stream(self) -> bool:
        """Such as /dev/stdout or a pipe, which must not be replaced."""
        return self._path.exists() and not self._path.is_file()

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            if not self._path.parent.exists():
                self._path.parent.mkdir(parents=True, exist_ok=True)
            yield
        except BrokenPipeError:
            raise
        except OSError as error:
            raise WrongCall(f"cannot write {self._path}: {error.strerror}") from error
