"""The baseline's file. The daemon and `edgeids baseline` share it; each works in short transactions."""

import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

import msgspec
from msgspec import Struct

from edgeids.alerts.journal import is_damage
from edgeids.baseline.habits import Entry, Habit
from edgeids.baseline.inventory import Device
from edgeids.errors import InputError

T = TypeVar("T")

APPLICATION_ID = 0x45494442
VERSION = 1
MAX_OFFERS = 50_000
MAX_CHANGES = 1000
MAX_UNDO = 20
MAX_BLOB = 64 << 20

HABIT = "kind, actor, target, protocol, detail, first, last"
SCHEMA = (
    "CREATE TABLE state (name TEXT PRIMARY KEY, value BLOB NOT NULL)",
    "CREATE TABLE devices (key TEXT PRIMARY KEY, device BLOB NOT NULL)",
    f"CREATE TABLE habits ({HABIT}, value, PRIMARY KEY ({HABIT})) WITHOUT ROWID",
    f"CREATE TABLE offers (incident TEXT, {HABIT}, value, UNIQUE (incident, {HABIT}))",
    "CREATE TABLE changes (id INTEGER PRIMARY KEY, change BLOB NOT NULL, undo BLOB, announced INTEGER DEFAULT 0)",
    f"PRAGMA application_id = {APPLICATION_ID}",
    f"PRAGMA user_version = {VERSION}",
)


class UnusableError(InputError):
    pass


class DamagedError(UnusableError):
    pass


class Learning(Struct):
    period: float = 0.0
    is_period_fixed: bool = False  # by `relearn --for`; otherwise the settings have the say
    seconds: float = 0.0  # of traffic, so far
    ended: float | None = None
    round: int = 0  # changes when the operator replaces everything


class Feed(Struct):
    """Seconds in which traffic was arriving; and of those, the ones with more than broadcasts."""

    observed: float = 0.0
    unicast: float = 0.0


class Window(Struct):
    """A maintenance window, in seconds since 1970."""

    hosts: list[str]
    start: float
    end: float


class Blob(Struct):
    version: int = 0
    data: bytes | None = None


class Change(Struct, kw_only=True):
    """Something that an operator did."""

    time: float
    user: str
    action: str
    words: str
    incident: str | None = None  # that was accepted
    forgotten: list[str] = []  # devices' keys
    telemetry_subjects: list[str] = []  # that were accepted
    replaces_telemetry: bool = False  # its blob was dropped or put back


class Store:
    def __init__(self, path: Path | None, create: bool = False, patience_s: float = 20.0) -> None:
        """With no path, it lives in memory."""
        self.path = path
        with self._errors():
            if path and not create and not path.exists():
                raise InputError(f"there is no baseline at {path}; `run` makes one, and so does `replay --learn-for`")
            self._db = sqlite3.connect(path or ":memory:", timeout=patience_s, isolation_level=None)
        try:
            with self.transaction(writing=create):
                self._check(create)
        except InputError:
            self.close()
            raise

    def _check(self, create: bool) -> None:
        if create and not self._one("SELECT count(*) FROM sqlite_master"):
            for statement in SCHEMA:
                self._db.execute(statement)
        if self._one("PRAGMA application_id") != APPLICATION_ID:
            raise InputError(f"{self.path} is not a baseline")
        if (version := self._one("PRAGMA user_version")) != VERSION:
            raise InputError(f"{self.path} is a baseline of format {version}, and this edgeids reads format {VERSION}")

    def verify(self) -> None:
        with self._errors():
            if self._one("PRAGMA quick_check(1)") != "ok":
                raise sqlite3.DatabaseError("database disk image is malformed")

    def detach(self) -> None:
        """Go on with a copy in memory, and leave the file alone."""
        with self._errors():
            copy = sqlite3.connect(":memory:", isolation_level=None)
            self._db.backup(copy)
        self._db.close()
        self._db = copy

    def close(self) -> None:
        self._db.close()

    @contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except (OSError, sqlite3.Error, msgspec.DecodeError) as error:
            is_damaged = is_damage(error) if isinstance(error, sqlite3.Error) else not isinstance(error, OSError)
            kind = DamagedError if is_damaged else UnusableError
            raise kind(f"the baseline {self.path} cannot be used: {error}") from None

    @contextmanager
    def transaction(self, writing: bool = True) -> Iterator[None]:
        """Every other method is called inside one."""
        with self._errors(), self._db:
            self._db.execute("BEGIN IMMEDIATE" if writing else "BEGIN")
            yield

    def _one(self, query: str, *values: object) -> Any:
        row = self._db.execute(query, values).fetchone()
        return row[0] if row else None

    def get(self, name: str, kind: type[T]) -> T:
        value = self._one("SELECT value FROM state WHERE name = ?", name)
        return kind() if value is None else msgspec.msgpack.decode(value, type=kind)

    def put(self, name: str, value: object) -> None:
        self._db.execute("REPLACE INTO state VALUES (?, ?)", (name, msgspec.msgpack.encode(value)))

    def devices(self) -> list[Device]:
        return [msgspec.json.decode(row[0], type=Device) for row in self._db.execute("SELECT device FROM devices")]

    def put_device(self, key: str, device: Device | None) -> None:
        if device:
            self._db.execute("REPLACE INTO devices VALUES (?, ?)", (key, msgspec.json.encode(device)))
        else:
            self._db.execute("DELETE FROM devices WHERE key = ?", (key,))

    def habits(self) -> dict[Habit, int]:
        return {Habit(*row[:-1]): row[-1] for row in self._db.execute(f"SELECT {HABIT}, value FROM habits")}

    def put_habits(self, entries: Iterable[tuple[Habit, int | None]], replace_all: bool = False) -> None:
        """None removes one."""
        if replace_all:
            self._db.execute("DELETE FROM habits")
        for habit, value in entries:
            if value is None:
                self._db.execute(f"DELETE FROM habits WHERE ({HABIT}) = (?, ?, ?, ?, ?, ?, ?)", habit)
            else:
                self._db.execute("REPLACE INTO habits VALUES (?, ?, ?, ?, ?, ?, ?, ?)", (*habit, value))

    def offer(self, offers: Iterable[tuple[str, Habit, int]]) -> None:
        """Note what accepting each incident would teach."""
        rows = ((incident, *habit, value) for incident, habit, value in offers)
        self._db.executemany("REPLACE INTO offers VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", rows)
        self._db.execute("DELETE FROM offers WHERE rowid <= (SELECT max(rowid) FROM offers) - ?", (MAX_OFFERS,))

    def offered(self, incident: str) -> list[Entry]:
        rows = self._db.execute(f"SELECT {HABIT}, value FROM offers WHERE incident = ? ORDER BY rowid", (incident,))
        return [(Habit(*row[:-1]), row[-1]) for row in rows]

    def last_change(self) -> int:
        return int(self._one("SELECT max(id) FROM changes") or 0)

    def changes(self, after: int = 0) -> dict[int, Change]:
        rows = self._db.execute("SELECT id, change FROM changes WHERE id > ? ORDER BY id", (after,))
        return {number: msgspec.json.decode(change, type=Change) for number, change in rows}

    def last_announced(self) -> int:
        return int(self._one("SELECT max(id) FROM changes WHERE announced") or 0)

    def mark_announced(self, number: int) -> None:
        self._db.execute("UPDATE changes SET announced = 1 WHERE id = ?", (number,))

    def log(self, change: Change, undo: bytes | None) -> None:
        self._db.execute("INSERT INTO changes (change, undo) VALUES (?, ?)", (msgspec.json.encode(change), undo))
        self._db.execute("DELETE FROM changes WHERE id <= ?", (self.last_change() - MAX_CHANGES,))
        undoable = "SELECT id FROM changes WHERE undo IS NOT NULL ORDER BY id DESC LIMIT -1 OFFSET ?"
        self._db.execute(f"UPDATE changes SET undo = NULL WHERE id IN ({undoable})", (MAX_UNDO,))

    def pop_undo(self) -> tuple[Change, bytes] | None:
        query = "SELECT id, change, undo FROM changes WHERE undo IS NOT NULL ORDER BY id DESC"
        if (row := self._db.execute(query + " LIMIT 1").fetchone()) is None:
            return None
        self._db.execute("UPDATE changes SET undo = NULL WHERE id = ?", row[:1])
        return msgspec.json.decode(row[1], type=Change), row[2]
