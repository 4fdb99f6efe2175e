"""A baseline in use: held in memory, saved now and then, and kept in step with what operators do to its file."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from math import inf
from time import monotonic

from edgeids.baseline.habits import Habit, Habits
from edgeids.baseline.inventory import Inventory
from edgeids.baseline.store import MAX_BLOB, MAX_OFFERS, Blob, Change, Feed, Learning, Store, Window
from edgeids.bounded import Recent
from edgeids.config.baseline import BaselineSettings, seconds
from edgeids.config.section import Address
from edgeids.errors import InputError

NEWS_SAVED_S = 30  # something learned waits no longer than this for the disk
ROUTINE_SAVED_S = 600


class Baseline:
    def __init__(
        self, store: Store, settings: BaselineSettings, is_local: Callable[[str], bool], frozen: bool = False
    ) -> None:
        """A `frozen` one judges with what it has, even if learning is not over, and saves only its offers."""
        self.store = store
        self.settings = settings
        self.frozen = frozen
        self.problem: str | None = None  # why the file could not be written, until it can
        self._unsaved: dict[Habit, int | None] = {}
        self._offers: list[tuple[str, Habit, int]] = []
        self._offered: Recent[tuple[str, Habit], int] = Recent(MAX_OFFERS)
        self._news: dict[int, Change] = {}
        self._blob: Blob | None = None
        self._saved_at = -inf
        with store.transaction(writing=False):
            self.inventory = Inventory(settings.max_devices, lru_cache(4096)(is_local), store.devices())
            self.feed = store.get("feed", Feed)
            self.learning = store.get("learning", Learning)
            self._load()
            self._news = store.changes(store.last_announced())
        self._saved = self._outline()

    def _load(self) -> None:
        self.habits = Habits(self.settings.max_habits, self.store.habits().items())
        windows = self.store.get("windows", list[Window])
        self._windows = [(window, [Address(host) for host in window.hosts]) for window in windows]
        self._last_change = self.store.last_change()
        if self.is_learning and not self.learning.is_period_fixed:
            self.learning.period = seconds(self.settings.learn_for)

    @property
    def is_learning(self) -> bool:
        return self.learning.ended is None and not self.frozen

    def in_maintenance(self, time: float, ip: str | None, mac: str | None) -> bool:
        return any(
            window.start <= time < window.end and any(host.covers(ip, mac) for host in hosts)
            for window, hosts in self._windows
        )

    def teach(self, habit: Habit, value: int | None) -> None:
        """None takes it back."""
        if value is None or self.habits.has_room(habit):
            self.habits.put(habit, value)
            self._unsaved[habit] = value

    def offer(self, incident: str, entries: Iterable[tuple[Habit, int]]) -> None:
        for habit, value in entries:
            known = self._offered.get((incident, habit))
            if (known is None or known < value) and len(self._offers) < MAX_OFFERS:
                self._offers.append((incident, habit, self._offered.put((incident, habit), value)))

    def load_telemetry(self, version: int) -> bytes | None:
        """What `save_telemetry` was last given, unless that was of another version."""
        with self.store.transaction(writing=False):
            blob = self._blob or self.store.get("telemetry", Blob)
        return blob.data if blob.version == version else None

    def save_telemetry(self, version: int, data: bytes) -> None:
        """It reaches the file with the next save."""
        if len(data) > MAX_BLOB:
            raise InputError(f"what telemetry has learned takes over {MAX_BLOB >> 20} MiB, and cannot be saved")
        self._blob = Blob(version, data)

    @contextmanager
    def _trying(self) -> Iterator[None]:
        """A full disk must not stop detection. What was not written is kept for the next try."""
        try:
            yield
        except InputError as error:
            self.problem = str(error)

    def save_offers(self) -> None:
        if self._offers:
            with self._trying():
                with self.store.transaction():
                    self.store.offer(self._offers)
                self._offers.clear()

    def sync(self) -> list[Change]:
        """Take in the operators' changes, return those not yet announced, and save if that is due."""
        with self._trying():
            with self.store.transaction(writing=False):
                self._catch_up()
            has_news = self._unsaved or self._blob or self._offers or self.problem or self._saved != self._outline()
            if self._news or monotonic() - self._saved_at >= (NEWS_SAVED_S if has_news else ROUTINE_SAVED_S):
                self.save()
        news, self._news = list(self._news.values()), {}
        return news

    def _outline(self) -> tuple[float | None, int]:
        return self.learning.ended, len(self.inventory.devices)

    def _catch_up(self) -> None:
        if self.store.last_change() == self._last_change:
            return
        changes = self.store.changes(self._last_change)
        stored = self.store.get("learning", Learning)
        if stored.round != self.learning.round:
            self.learning = stored
            self._unsaved.clear()
        if any(change.replaces_telemetry for change in changes.values()):
            self._blob = None
        forgotten = {key for change in changes.values() for key in change.forgotten}
        self._unsaved = {habit: value for habit, value in self._unsaved.items() if habit.actor not in forgotten}
        self._load()
        for habit, value in self._unsaved.items():
            self.habits.put(habit, value)
        self._news |= changes

    def save(self) -> None:
        """Raises InputError if the file cannot be written."""
        self.save_offers()
        if self.frozen:
            return
        store, inventory = self.store, self.inventory
        self._saved_at = monotonic()
        with store.transaction():
            self._catch_up()
            store.put_habits(self._unsaved.items())
            for key in inventory.changed:
                store.put_device(key, inventory.devices.get(key))
            store.put("learning", self.learning)
            store.put("feed", self.feed)
            if self._blob:
                store.put("telemetry", self._blob)
            if self._news:
                store.mark_announced(max(self._news))
        self._unsaved.clear()
        inventory.changed.clear()
        self._blob, self.problem, self._saved = None, None, self._outline()

    def counters(self) -> dict[str, int]:
        return {
            "learning": int(self.is_learning),
            "learned_s": round(self.learning.seconds),
            "learn_for_s": round(self.learning.period),
            "devices": len(self.inventory.devices),
            "devices_evicted": self.inventory.evicted,
            "devices_refused": self.inventory.refused,
            "habits": len(self.habits),
            "habits_refused": self.habits.refused,
        }
