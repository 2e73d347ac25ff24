"""The SQLite file: opening it, migrating it, transactions, and what to say when they fail."""

import os
import sqlite3
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from pathlib import Path, PurePath

from scenario.core.findings import WrongCall

APPLICATION_ID = 0x5343454E  # "SCEN"
MIGRATIONS = sorted(Path(__file__).with_name("migrations").glob("*.sql"), key=lambda p: int(p.stem))
OLDEST_SQLITE = (3, 31)  # the first with generated columns
PATIENCE_S = 60  # for another process's transaction to end

Values = Sequence[object] | Mapping[str, object]


class StoreError(WrongCall):
    """The store cannot be read or written. What it held before is still there."""


class Database:
    """One connection, which threads take turns to use.

    Opening migrates the file and calls `catch_up`. If the file cannot take that (the folder is
    read-only, or the disk is full), both are done to a copy in memory, which can only be read.
    """

    def __init__(self, path: Path, catch_up: Callable[["Database"], None]) -> None:
        if sqlite3.sqlite_version_info < OLDEST_SQLITE:
            raise StoreError(
                f"the store of results needs SQLite {'.'.join(map(str, OLDEST_SQLITE))} or later, "
                f"and this Python has {sqlite3.sqlite_version}; use a Python with a newer one"
            )
        self.path = path
        self.detached = False  # this is the copy
        self._refusal = ""  # why the file cannot be written
        self._turn = threading.Lock()
        with self.explaining():
            self._sql = _connect(_address(path))
        try:
            self._prepare(catch_up)
            self._file = path.stat()
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        with self._turn:
            self._sql.close()

    @contextmanager
    def explaining(self) -> Iterator[None]:
        """Turn SQLite's and the system's errors in a block into StoreErrors."""
        try:
            yield
        except (sqlite3.Error, OSError) as error:
            raise store_error(self.path, error) from error

    @property
    def is_deleted(self) -> bool:
        """Whether the file has left its path since it was opened. It can still be used."""
        return not (self.path.exists() and os.path.samestat(self._file, self.path.stat()))

    def move_to(self, path: Path) -> None:
        """Write all that the store holds into a new file, and go on with that if it works."""
        with self._turn, self.explaining():
            for suffix in ("-wal", "-shm"):  # any that are left belong to the old file
                Path(f"{path}{suffix}").unlink(missing_ok=True)
            with closing(_connect(file_uri(path.absolute()))) as copy:
                self._sql.backup(copy)
            moved = Database(path, lambda _: None)
            with closing(moved):
                if moved.detached or not moved._sql.execute("SELECT 1 FROM runs").fetchone():
                    raise OSError("it was deleted again")
                self._sql, moved._sql = moved._sql, self._sql
                self.path, self._file = path, moved._file

    @contextmanager
    def transaction(self, *, writes: bool = False) -> Iterator[sqlite3.Connection]:
        if writes and self._refusal:
            raise StoreError(self._refusal)
        with self._turn, self.explaining(), self._sql as sql:
            sql.execute("BEGIN IMMEDIATE" if writes else "BEGIN")
            yield sql

    def write(self, statement: str, values: Values) -> int:
        """Run one statement as a transaction, and give the number of rows that it changed."""
        with self.transaction(writes=True) as sql:
            return sql.execute(statement, values).rowcount

    def _prepare(self, catch_up: Callable[["Database"], None]) -> None:
        try:
            self._migrate()
            catch_up(self)
        except StoreError as error:
            if not error.__cause__:  # the file is not ours to read
                raise
            self._sql.close()
            with self.explaining(), closing(_connect(_address(self.path, full=True))) as file:
                self._sql, self.detached = _connect("file::memory:"), True
                file.backup(self._sql)
            self._migrate()
            catch_up(self)
            self._refusal = str(error)

    def _migrate(self) -> None:
        with self.transaction() as sql:
            version = self._version(sql)
        with self.explaining():
            # With a write-ahead log this still survives a killed process, and spares a sync.
            self._sql.execute("PRAGMA synchronous = NORMAL")
            # The log is emptied often, so that little of that is left for the end of a run.
            self._sql.execute("PRAGMA wal_autocheckpoint = 100")
            if version == len(MIGRATIONS):
                return
            self._start_log()
        with self.transaction(writes=True) as sql:
            for migration in MIGRATIONS[self._version(sql) :]:  # another process may have done it
                for statement in migration.read_text("utf-8").split(";\n"):
                    sql.execute(statement)
            sql.execute(f"PRAGMA application_id = {APPLICATION_ID}")
            sql.execute(f"PRAGMA user_version = {len(MIGRATIONS)}")

    def _version(self, sql: sqlite3.Connection) -> int:
        (version,) = sql.execute("PRAGMA user_version").fetchone()
        (owner,) = sql.execute("PRAGMA application_id").fetchone()
        blank = not (version or sql.execute("SELECT 1 FROM sqlite_master").fetchone())
        if owner != APPLICATION_ID and not blank:
            raise StoreError(f"{self.path} is another program's database, not a store of results")
        if version > len(MIGRATIONS):
            raise StoreError(
                f"{self.path} was written by a newer version of scenario (format {version}; this "
                f"one reads up to {len(MIGRATIONS)}). Upgrade scenario, or name another with --db"
            )
        return int(version)

    def _start_log(self) -> None:
        """Turn the write-ahead log on. SQLite waits for other locks, but not for this one."""
        deadline = time.monotonic() + PATIENCE_S
        while True:
            try:
                self._sql.execute("PRAGMA journal_mode = WAL")
                return
            except sqlite3.OperationalError as error:
                if error.sqlite_errorname != "SQLITE_BUSY" or time.monotonic() > deadline:
                    raise
                time.sleep(0.01)


def store_error(path: Path, cause: Exception) -> StoreError:
    """Put an error of SQLite's or the system's into words for the user."""
    hint = " (is the disk full?)" if "I/O" in str(cause) or "large" in str(cause) else ""
    return StoreError(f"cannot use the store {path}: {cause}{hint}")


def _connect(address: str) -> sqlite3.Connection:
    return sqlite3.connect(
        address, timeout=PATIENCE_S, isolation_level=None, check_same_thread=False, uri=True
    )


def _address(path: Path, full: bool = False) -> str:
    """Give the URI to open.

    A store that cannot be written is opened with no log, unless a run has one. SQLite could not
    make the log's files, or would leave them write-protected, which keeps later runs out.
    """
    log = Path(f"{path}-wal")
    in_use = log.exists() and (not full or log.stat().st_size > 0)
    can_write = not full and os.access(path, os.W_OK) and os.access(path.parent, os.W_OK)
    is_frozen = path.exists() and not in_use and not can_write
    return file_uri(path.absolute()) + ("?immutable=1" if is_frozen else "")


def file_uri(path: PurePath) -> str:
    """Spell a path for SQLite, which takes a Windows share's host only as part of the path."""
    uri = path.as_uri()
    return uri if uri.startswith("file:///") else uri.replace("file:", "file://", 1)
