"""The file that a report goes to."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from os.path import realpath
from pathlib import Path

from scenario.core.files import write_atomically
from scenario.core.findings import WrongCall


class Destination:
    """A report's path, which may not be that of a store."""

    def __init__(self, path: Path, *stores: Path) -> None:
        kept = {realpath(store) + end for store in stores for end in ("", "-wal", "-shm")}
        if realpath(path) in kept:
            raise WrongCall(f"{path} is the store of results, and a report would overwrite it")
        self._path = path.absolute()

    def empty(self) -> None:
        """Empty the file before a run, so a bad path shows and no old report outlives a kill."""
        with self._writing():
            if not self._is_stream():
                self._path.write_bytes(b"")

    def save(self, report: Iterable[str]) -> None:
        """Write the pieces as they come. A file is replaced only by a whole report."""
        data = map(str.encode, report)
        with self._writing():
            if self._is_stream():
                with self._path.open("wb") as stream:
                    stream.writelines(data)
            else:
                write_atomically(self._path, data)

    def _is_stream(self) -> bool:
        """Whether it is /dev/stdout, a pipe or the like, which must not be replaced."""
        return self._path.exists() and not self._path.is_file()

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            if not self._path.parent.exists():
                self._path.parent.mkdir(parents=True, exist_ok=True)
            yield
        except BrokenPipeError:
            pass  # a reader that leaves early has seen enough
        except OSError as error:
            raise WrongCall(f"cannot write {self._path}: {error.strerror}") from error
