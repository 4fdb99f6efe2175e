"""Takes each record to the journal, then to the EVE file and the broker, in a thread of its own.

A slow disk therefore never holds up detection. While the journal cannot be written, records wait in memory and are
published from there.
"""

import sqlite3
from collections import deque
from contextlib import suppress
from threading import Event, Thread
from time import monotonic, sleep
from typing import cast

import msgspec

from edgeids.alerts import evefile, journal
from edgeids.alerts.eve import Record
from edgeids.alerts.journal import Entry, Journal
from edgeids.alerts.mqtt import Message, Publisher
from edgeids.broker import Broker
from edgeids.config import Settings
from edgeids.errors import InputError

EVENT_TYPES = ("alert", "notice")  # each has its own window, so that a refused topic cannot hold up the other
WINDOW = 200  # records with the publisher
IN_MEMORY = 10_000  # records that are not in the journal yet
SETTLE_S = 1.0  # between commits that only note deliveries, or that try a failed disk again
LAST_WORDS_S = 2.0


class Outbox:
    def __init__(self, settings: Settings, broker: Broker | None) -> None:
        self.published = 0
        self.lost = 0  # neither published nor kept
        self._refused = 0  # `add` counts these; the other thread, `lost`
        self._settings, self._broker = self._wanted = settings, broker
        self._path = settings.state_dir / journal.FILE
        self._journal: Journal | None = None
        self._disk: dict[str, str] = {}  # faults
        self._incoming: deque[Entry] = deque()
        self._unsaved: list[Entry] = []
        self._delivered: set[int] = set()  # and not yet noted in the journal
        self._flying: set[Entry] = set()
        self._read_to = dict.fromkeys(EVENT_TYPES, 0)
        self._written_at = -SETTLE_S
        self._status: Record = {}
        self._wake, self._closing = Event(), False
        self._save()
        self._publisher = self._connect()
        self._thread = Thread(target=self._run, name="outbox", daemon=True)
        self._thread.start()

    def add(self, record: Record) -> None:
        if len(self._incoming) < IN_MEMORY:
            self._incoming.append(Entry(record["event_type"], msgspec.json.encode(record), True))
            self._wake.set()
        else:
            self._refused += 1

    def announce(self, status: Record) -> None:
        self._status = status
        self._wake.set()

    def configure(self, settings: Settings, broker: Broker | None) -> None:
        self._wanted = settings, broker
        self._wake.set()

    def counters(self) -> dict[str, int]:
        stored = self._journal
        waiting = (stored.waiting if stored else 0) - len(self._delivered) + sum(one.pending for one in self._unsaved)
        return {"published": self.published, "outbox": max(waiting, 0), "records_lost": self.lost + self._refused}

    def is_connected(self) -> bool:
        publisher = self._publisher
        return publisher is not None and publisher.link.connected

    def faults(self) -> dict[str, str]:
        if not self._thread.is_alive() and not self._closing:
            raise InputError("the outbox has stopped, so alerts would be lost; the cause is logged above")
        faults, publisher = self._disk.copy(), self._publisher
        if publisher and (problem := publisher.problem):
            faults["broker"] = problem
        return faults

    def close(self) -> None:
        """Save what has been added, and give the broker a moment to take it."""
        self._closing = True
        self._wake.set()
        self._thread.join()

    def _run(self) -> None:
        while not self._closing:
            self._wake.wait(0.01 if self._flying and self.is_connected() else SETTLE_S)
            self._wake.clear()
            self._work()
        deadline = monotonic() + LAST_WORDS_S
        self._work()
        while self._flying and self.is_connected() and monotonic() < deadline:
            sleep(0.01)
            self._work()
        self._disconnect(farewell=True)
        self._save()
        if self._journal:
            self._journal.close()

    def _work(self) -> None:
        if (wanted := self._wanted) != (self._settings, self._broker):
            self._reconnect(*wanted)
        new = [self._incoming.popleft() for _ in range(len(self._incoming))]
        for entry in new:
            entry.pending = self._broker is not None
        self._unsaved += new
        self._collect()
        is_due = monotonic() - self._written_at >= SETTLE_S
        if (new and "journal" not in self._disk) or (is_due and (self._delivered or "journal" in self._disk)):
            self._save()
        if len(self._unsaved) > IN_MEMORY:
            self._unsaved.sort(key=lambda entry: (entry.pending, entry.event_type == "alert"))
            self.lost += sum(entry.pending or not self._broker for entry in self._unsaved[:-IN_MEMORY])
            del self._unsaved[:-IN_MEMORY]
        if self._publisher:
            self._publish(self._publisher)
        if new:
            self._log(new)

    def _save(self) -> None:
        self._written_at = monotonic()
        try:
            self._journal = self._journal or Journal(self._path)
            self.lost += self._journal.write(self._unsaved, self._delivered, self._settings.journal.records)
        except sqlite3.Error as error:
            self._failed(error)
        else:
            self._unsaved, self._delivered = [], set()
            self._disk.pop("journal", None)

    def _failed(self, error: sqlite3.Error) -> None:
        self._disk["journal"] = f"{self._path} cannot be written ({error}); alerts wait in memory until it can"
        if journal.is_damage(error):
            if self._journal:
                self._journal.close()
            self._journal, self._delivered, self._read_to = None, set(), dict.fromkeys(EVENT_TYPES, 0)
            for entry in self._flying:
                entry.number = None
            with suppress(OSError, sqlite3.Error):
                self._unsaved[:0] = journal.set_aside(self._path, IN_MEMORY)

    def _log(self, entries: list[Entry]) -> None:
        path = evefile.eve_path(self._settings)
        try:
            evefile.append(path, (entry.eve for entry in entries), self._settings.journal.eve_mb << 20)
            self._disk.pop("eve-file", None)
        except OSError as error:
            self._disk["eve-file"] = f"{path} could not be written ({error.strerror}), so it lacks alerts"

    def _collect(self) -> None:
        while self._publisher and not self._publisher.delivered.empty():
            entry = cast(Entry, self._publisher.delivered.get())
            self._flying.discard(entry)
            self.published += 1
            entry.pending = False
            if entry.number is not None:
                self._delivered.add(entry.number)

    def _publish(self, publisher: Publisher) -> None:
        if self._status:
            self._set_status(publisher, self._status)
        for event_type in EVENT_TYPES:
            room = WINDOW - sum(entry.event_type == event_type for entry in self._flying)
            entries = self._stored(event_type, room)
            entries += [
                entry
                for entry in self._unsaved
                if entry.pending and entry.event_type == event_type and entry not in self._flying
            ][: room - len(entries)]
            topic = self._settings.mqtt.topics.for_event(event_type).of(self._settings.sensor)
            for entry in entries:
                self._flying.add(entry)
                publisher.send(Message(entry, topic, entry.eve))

    def _stored(self, event_type: str, most: int) -> list[Entry]:
        try:
            entries = self._journal.pending(event_type, self._read_to[event_type], most) if self._journal else []
        except sqlite3.Error as error:
            self._failed(error)
            return []
        if entries:
            self._read_to[event_type] = entries[-1].number or 0
        sent = self._delivered | {entry.number for entry in self._flying}
        return [entry for entry in entries if entry.number not in sent]

    def _set_status(self, publisher: Publisher, status: Record) -> None:
        message = Message("status", _status_topic(self._settings), msgspec.json.encode(status))
        if message != publisher.status:
            publisher.status = message

    def _absent(self, state: str) -> Record:
        return {"sensor": self._settings.sensor, "state": state}

    def _connect(self) -> Publisher | None:
        will = _status_topic(self._settings), msgspec.json.encode(self._absent("lost"))
        return Publisher(self._broker, will) if self._broker else None

    def _reconnect(self, settings: Settings, broker: Broker | None) -> None:
        old, new = ((one.mqtt.url, _status_topic(one)) for one in (self._settings, settings))
        self._disconnect(farewell=old != new)
        self._settings, self._broker = settings, broker
        self._flying, self._read_to = set(), dict.fromkeys(EVENT_TYPES, 0)
        self._publisher = self._connect()

    def _disconnect(self, farewell: bool) -> None:
        if publisher := self._publisher:
            if farewell:
                self._set_status(publisher, self._absent("stopped"))
            deadline = monotonic() + LAST_WORDS_S
            while (
                publisher.link.connected and publisher.status_taken is not publisher.status and monotonic() < deadline
            ):
                sleep(0.01)
            publisher.close()
            self._collect()


def _status_topic(settings: Settings) -> str:
    return settings.mqtt.topics.status.of(settings.sensor)
