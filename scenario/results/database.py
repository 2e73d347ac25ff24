"""The SQLite file: opening it, migrating it, transactions, and what to say when they fail."""

import os
import sqlite3
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from scenario.core.findings import WrongCall

APPLICATION_ID = 0x5343454E  # "SCEN"
MIGRATIONS = sorted(Path(__file__).with_name("migrations").glob("*.sql"), key=lambda p: int(p.stem))
PATIENCE_S = 60  # for another process's transaction to end

Values = Sequence[object] | Mapping[str, object]


class StoreError(WrongCall):
    """The store cannot be read or written. What it held before is still there."""


class Database:
    """One connection, which threads take turns to use."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._turn = threading.Lock()
        self._explained = _Explained(path)
        with self._explained:
            self._sql = sqlite3.connect(
                _address(path),
                timeout=PATIENCE_S,
                isolation_level=None,
                check_same_thread=False,
                uri=True,
            )
        try:
            self._migrate()
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        with self._turn:
            self._sql.close()

    @contextmanager
    def transaction(self, *, writes: bool = False) -> Iterator[sqlite3.Connection]:
        with self._turn, self._explained, self._sql as sql:
            sql.execute("BEGIN IMMEDIATE" if writes else "BEGIN")
            yield sql

    def write(self, statement: str, values: Values) -> int:
        """One statement as its own transaction. Gives the number of rows that it changed."""
        with self._turn, self._explained:
            return self._sql.execute(statement, values).rowcount

    def _migrate(self) -> None:
        with self.transaction() as sql:
            version = self._version(sql)
        with self._explained:
            # With a write-ahead log this still survives a killed process, and spares a sync a step.
            self._sql.execute("PRAGMA synchronous = NORMAL")
            if version == len(MIGRATIONS):
                return
            self._sql.execute("PRAGMA page_size = 2048")  # each step writes whole pages to the log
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
        """SQLite does not wait for the lock that this takes, as it does for the others."""
        deadline = time.monotonic() + PATIENCE_S
        while True:
            try:
                self._sql.execute("PRAGMA journal_mode = WAL")
                return
            except sqlite3.OperationalError as error:
                if error.sqlite_errorname != "SQLITE_BUSY" or time.monotonic() > deadline:
                    raise
                time.sleep(0.01)


class _Explained:
    """Within it, SQLite's errors become StoreErrors."""

    def __init__(self, path: Path) -> None:
        self._path = path

    def __enter__(self) -> None:
        pass

    def __exit__(self, _: object, error: BaseException | None, __: object) -> None:
        if isinstance(error, sqlite3.Error):
            hint = " (is the disk full?)" if "I/O" in str(error) else ""
            raise StoreError(f"cannot use the store {self._path}: {error}{hint}") from error


def _address(path: Path) -> str:
    """In a read-only folder no log can be made, and SQLite reads only once it is told so."""
    frozen = path.exists() and not (os.access(path.parent, os.W_OK) or Path(f"{path}-wal").exists())
    return path.absolute().as_uri() + ("?immutable=1" if frozen else "")
