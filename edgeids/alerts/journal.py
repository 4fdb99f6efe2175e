"""Every alert and notice, in SQLite. Those that the broker has yet to take are the outbox.

Each commit reaches the disk before it returns, and nothing is written while there are no alerts.
"""

import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path

from edgeids.errors import InputError

FILE = "journal.db"
SCHEMA_VERSION = 1
SCHEMA = f"""
BEGIN;
CREATE TABLE records (
    number INTEGER PRIMARY KEY AUTOINCREMENT,
    event_type TEXT NOT NULL,
    pending INTEGER NOT NULL,
    eve TEXT NOT NULL
);
CREATE INDEX by_worth ON records (pending, event_type DESC, number);
PRAGMA user_version = {SCHEMA_VERSION};
COMMIT;
"""
SELECT = "SELECT event_type, CAST(eve AS BLOB), pending, number FROM records"


@dataclass(eq=False)
class Entry:
    event_type: str
    eve: bytes
    pending: bool
    number: int | None = None  # once it is in the journal


def is_damage(error: sqlite3.Error) -> bool:
    """SQLite's CORRUPT and NOTADB are the only errors that have no subclass."""
    return type(error) is sqlite3.DatabaseError


def check_version(database: sqlite3.Connection, path: Path) -> int:
    version: int = database.execute("PRAGMA user_version").fetchone()[0]
    if version > SCHEMA_VERSION:
        raise InputError(f"{path} was written by a newer edgeids (schema {version}); upgrade, or move the file away")
    return version


def set_aside_files(folder: Path) -> list[Path]:
    return sorted(folder.glob("*.corrupt"))


class Journal:
    """Its methods raise sqlite3.Error, and then have changed nothing."""

    def __init__(self, path: Path) -> None:
        self._database = database = sqlite3.connect(path, timeout=1, check_same_thread=False)
        try:
            version = check_version(database, path)
            if database.execute("PRAGMA quick_check(1)").fetchone() != ("ok",):
                raise sqlite3.DatabaseError("database disk image is malformed")
            database.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;")
            database.execute("PRAGMA journal_size_limit = 4194304")
            if not version:
                database.executescript(SCHEMA)
            self.size, self.waiting = database.execute("SELECT count(*), sum(pending) FROM records").fetchone()
            self.waiting = self.waiting or 0
        except BaseException:
            database.close()
            raise

    def write(self, new: list[Entry], delivered: Iterable[int], limit: int) -> int:
        """One commit. Past the limit, delivered records go first, then notices. Return how many undelivered went."""
        insert = "INSERT INTO records (event_type, pending, eve) VALUES (?, ?, CAST(? AS TEXT))"
        with self._database as database:
            numbers = [database.execute(insert, (one.event_type, one.pending, one.eve)).lastrowid for one in new]
            settle = "UPDATE records SET pending = 0 WHERE number = ? AND pending"
            settled = max(database.executemany(settle, zip(delivered)).rowcount, 0)
            least = "SELECT number, pending FROM records ORDER BY pending, event_type DESC, number LIMIT ?"
            excess = database.execute(least, [max(self.size + len(new) - limit, 0)]).fetchall()
            database.executemany("DELETE FROM records WHERE number = ?", [row[:1] for row in excess])
        for entry, number in zip(new, numbers, strict=True):
            entry.number = number
        lost: int = sum(pending for _, pending in excess)
        self.size += len(new) - len(excess)
        self.waiting += sum(entry.pending for entry in new) - settled - lost
        return lost

    def pending(self, event_type: str, after: int, most: int) -> list[Entry]:
        query = f"{SELECT} WHERE pending = 1 AND event_type = ? AND number > ? ORDER BY number LIMIT ?"
        return [Entry(*row) for row in self._database.execute(query, (event_type, after, most))]

    def close(self) -> None:
        self._database.close()


def latest(path: Path, most: int) -> Iterator[bytes]:
    """The last alerts, and the last notices, each oldest first. A journal that cannot be read has none."""
    query = f"{SELECT} WHERE number IN (SELECT number FROM records WHERE event_type = ? ORDER BY number DESC LIMIT ?)"
    with suppress(sqlite3.Error), closing(sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True, timeout=1)) as database:
        for event_type in ("alert", "notice"):
            yield from (row[1] for row in database.execute(f"{query} ORDER BY number", (event_type, most)))


def set_aside(path: Path, most: int) -> list[Entry]:
    """Rename a damaged journal, and return the undelivered records that can still be read from it."""
    rescued = []
    with closing(sqlite3.connect(path)) as database, suppress(sqlite3.Error):
        for event_type, eve, *_ in database.execute(f"{SELECT} NOT INDEXED WHERE pending = 1 LIMIT ?", [most]):
            if event_type in ("alert", "notice") and eve:
                rescued.append(Entry(event_type, eve, True))
    move_aside(path)
    return rescued


def move_aside(path: Path) -> None:
    """Give a damaged database, with its side files, a name that `set_aside_files` finds."""
    number = 1
    while (aside := path.with_name(f"{path.stem}-{number}.corrupt")).exists():
        number += 1
    for suffix in ("-wal", "-shm", "-journal", ""):
        with suppress(FileNotFoundError):
            Path(f"{path}{suffix}").rename(f"{aside}{suffix}")
