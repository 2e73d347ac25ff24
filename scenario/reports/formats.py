"""The table of what can be reported and in which formats, and the files that reports go to."""

import os
from codecs import BOM_UTF8
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from importlib import import_module
from os.path import realpath
from pathlib import Path
from typing import IO, TYPE_CHECKING, NamedTuple, Self

from scenario.core.files import write_atomically
from scenario.core.findings import WrongCall
from scenario.core.patterns import regex

if TYPE_CHECKING:
    from scenario.results.record import Result, Run

# How each of our reports begins: JUnit, a page, JSON, and the text of a run or of coverage.
_REPORT = regex(
    rb"(?i)(?:<\?xml[^>]*>\s*)?<testsuite|<!doctype html|\{\s*\"(?:run|percent|at)\":"
    rb"|run \d|(?:capability|requirement)  "
)
# The suffixes that reports usually have, and how a real file of each begins.
_OPENINGS = {".xml": (b"<",), ".html": (b"<",), ".json": (b"{", b"["), "": (b"#",)}


class Formats:
    """The writers of one kind of report, each as "module:function". The first is the default.

    A writer's module is imported when its format is asked for. It returns the text, or yields it
    in pieces if it can be large.
    """

    def __init__(self, **writers: str) -> None:
        self._writers = writers

    def __iter__(self) -> Iterator[str]:
        return iter(self._writers)

    def stream(self, form: str, *subject: object) -> Iterable[str]:
        module, _, function = self._writers[form].partition(":")
        text = getattr(import_module(f"{__package__}.{module}"), function)(*subject)
        return [text] if isinstance(text, str) else text

    def render(self, form: str, *subject: object) -> str:
        return "".join(self.stream(form, *subject))


RUN = Formats(
    text="run_text:as_text",
    json="run_json:as_json",
    junit="run_junit:as_junit",
    html="pages.run:as_html",
)
RESULT_PART = Formats(junit="run_junit:body_of", html="pages.page:details_of")
DRY_RUN = Formats(text="run_text:as_dry_run", json="run_json:as_json")
RUNS = Formats(text="history:runs_as_text", json="history:runs_as_json")
HISTORY = Formats(text="history:as_text", json="history:as_json")
COVERAGE = Formats(text="coverage:as_text", json="coverage:as_json", html="pages.coverage:as_html")
REQUIREMENTS = Formats(
    text="coverage:requirements_as_text",
    json="coverage:requirements_as_json",
    html="pages.coverage:requirements_as_html",
)
CHECK = Formats(
    text="findings:as_text",
    json="findings:as_json",
    github="findings:as_annotations",
    junit="findings:as_junit",
)
DIFF = Formats(text="diff:as_text", json="diff:as_json", markdown="diff:as_markdown")
LISTING = Formats(text="listing:as_text", json="listing:as_json")
TEST = Formats(text="listing:test_as_text", json="listing:test_as_json")


class _Part(NamedTuple):
    offset: int
    size: int
    ending: tuple[object, ...]  # of the result that it was drawn from


class DrawnResults:
    """Each result's part of a run's JUnit and HTML reports, drawn while the run goes on.

    Call `draw` with each result as it ends, and at the end hand this to the report's writer, as in
    `RUN.stream("html", run, drawn)`. The writer draws whatever is missing then. The parts wait in
    a temporary file, so a run's size does not show in memory.
    """

    def __init__(self, forms: Collection[str] = ()) -> None:
        self._forms = [form for form in RESULT_PART if form in forms]
        self._has_begun = False
        self._file: IO[bytes] | None = None
        self._parts: dict[tuple[str, int | None], _Part] = {}  # by format and position

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._file:
            self._file.close()

    def draw(self, run: "Run", position: int, result: "Result") -> None:
        """Draw a finished result, which has its steps. `run` need not have any results."""
        if not self._has_begun:
            self._has_begun = True
            for form in self._forms:  # so its templates are compiled now, while the bench is busy
                RUN.render(form, run)
        for form in self._forms:
            data = RESULT_PART.render(form, run, result).encode(errors="surrogatepass")
            with suppress(OSError):  # with no room for it, it is drawn again at the end
                file = self._opened()
                offset = file.seek(0, os.SEEK_END)
                if file.write(data) == len(data):
                    self._parts[form, position] = _Part(offset, len(data), _ending_of(result))

    def part(self, form: str, run: "Run", position: int | None, result: "Result") -> str:
        """Give a result's part of a report: as drawn earlier, unless the result has changed."""
        part = self._parts.get((form, position))
        if part is None or part.ending != _ending_of(result):
            return RESULT_PART.render(form, run, result)
        file = self._opened()
        file.seek(part.offset)
        return file.read(part.size).decode(errors="surrogatepass")

    def _opened(self) -> IO[bytes]:
        from tempfile import TemporaryFile

        if self._file is None:
            # With no buffer, a process that is forked meanwhile has nothing to write a second time.
            self._file = TemporaryFile(buffering=0)  # noqa: SIM115
        return self._file


def _ending_of(result: "Result") -> tuple[object, ...]:
    """What changes if a result is ended again, or run again on another bench."""
    return result.capability.id, result.outcome, result.reason, result.bench, result.started


class Destination:
    """A report's path, which may not be that of a store, or of a file that a suite is made of."""

    def __init__(self, path: Path, root: Path, *stores: Path) -> None:
        kept = {realpath(store) + end for store in stores for end in ("", "-wal", "-shm")}
        if realpath(path) in kept:
            raise WrongCall(f"{path} is the store of results, and a report would overwrite it")
        if _is_written_by_people(Path(realpath(path)), root):
            raise WrongCall(
                f"{path} is no report, and would be overwritten; name another file, or delete it"
            )
        self._path = path.absolute()

    def empty(self) -> None:
        """Empty the file before a run, so a bad path shows and no old report outlives a kill."""
        with self._writing():
            if not self._is_stream():
                self._path.write_bytes(b"")

    def refuse_to_share(self, other: "Destination") -> None:
        """Raise if another report would replace this one."""
        if realpath(self._path) == realpath(other._path) and not self._is_stream():
            raise WrongCall(f"{self._path} is given for two reports, and can hold only one")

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


def _is_written_by_people(path: Path, root: Path) -> bool:
    """Whether a file is the settings, or is under the root and is no report."""
    if not path.is_file() or not (path.is_relative_to(realpath(root)) or path.suffix == ".toml"):
        return False
    try:
        with path.open("rb") as file:
            start = file.read(256).removeprefix(BOM_UTF8).lstrip()
    except OSError:
        return True
    if path.suffix in _OPENINGS:  # a placeholder under such a name is nobody's work
        is_program = not path.suffix and os.access(path, os.X_OK)
        return (is_program or start.startswith(_OPENINGS[path.suffix])) and not _REPORT.match(start)
    return not _REPORT.match(start) if start else path.suffix in (".py", ".yaml", ".toml")
