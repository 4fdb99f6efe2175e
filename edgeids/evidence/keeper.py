"""Gives each incident its file: at once, and again with the packets that follow the alert.

The thread that captures only copies packets and queues alerts. `work` does the rest, and may run in another.
"""

from collections import deque

from edgeids.alerts.eve import Record
from edgeids.alerts.findings import Finding
from edgeids.alerts.incidents import Incident
from edgeids.alerts.lines import alert_line
from edgeids.budget import Budget
from edgeids.config import EvidenceSettings
from edgeids.decode.packet import SECOND, Frames
from edgeids.detectors.base import Observations
from edgeids.evidence.buffer import Buffer
from edgeids.evidence.excerpt import Excerpt, search_for
from edgeids.evidence.shelf import Shelf, file_name
from edgeids.text import printable

MAX_WAITING = 1000  # of alerts, and of notices
MAX_FOLLOWED = 8  # at once; other files end with the packets that had come when they were written


class Evidence:
    def __init__(self, settings: EvidenceSettings, shelf: Shelf, buffer_mb: int) -> None:
        self.buffer = Buffer(buffer_mb << 20)
        self.shelf = shelf
        self.saved = 0
        self.missed = 0  # for want of room or time
        self.problem: str | None = None
        self._refused = 0  # `filed` counts these; `work`, `missed`
        self._limit = settings.file_kb << 10
        self._waiting: dict[str, deque[Excerpt]] = {"alert": deque(), "notice": deque()}
        self._followed: list[Excerpt] = []
        self._sealed_to = 0

    def through(self, frames: Frames) -> Frames:
        """The same frames, copied as they are read."""
        self.buffer.source = frames
        return self.buffer

    @property
    def is_busy(self) -> bool:
        return bool(self._followed or any(self._waiting.values()))

    def see(self, seen: Observations) -> None:
        if self._followed:
            self.buffer.seal()
        self._sealed_to = int(seen.now * SECOND)

    def filed(self, finding: Finding, incident: Incident, record: Record | None) -> None:
        if record is None or record["alert"]["context"]["reason"] == "ongoing":
            return
        if search := search_for(finding):
            waiting, alert_id = self._waiting[record["event_type"]], record["alert"]["context"]["alert_id"]
            if len(waiting) >= MAX_WAITING:
                self._refused += 1
                return
            self.buffer.seal()
            comment = f"edgeids {alert_id}, {printable(alert_line(record), 600)}."
            waiting.append(Excerpt(file_name(record["event_type"], alert_id), comment, search, self._limit))

    def work(self, budget: Budget, is_last: bool = False) -> None:
        """What the budget has no time for goes on waiting, while the buffer moves on."""
        now = self._sealed_to
        for excerpt in self._followed.copy():
            with budget.spending():
                excerpt.gather(self.buffer.segments.copy())
                if is_last or excerpt.is_full or not excerpt.search.since <= now <= excerpt.search.until:
                    self._followed.remove(excerpt)
                    self._save(excerpt)
        while budget.has_time() and (waiting := self._waiting["alert"] or self._waiting["notice"]):
            with budget.spending():
                excerpt = waiting.popleft()
                excerpt.gather(self.buffer.segments.copy())
                self.missed += excerpt.is_saved and waiting is self._waiting["alert"]  # its packets are gone
                if self._save(excerpt):
                    self.saved += 1
                    if len(self._followed) < MAX_FOLLOWED and not is_last:
                        self._followed.append(excerpt)

    def _save(self, excerpt: Excerpt) -> bool:
        if excerpt.is_saved:
            return False
        try:
            excerpt.is_saved = self.shelf.put(excerpt.name, excerpt.pcapng())
            self.problem = None
        except OSError as error:
            self.problem = f"{self.shelf.folder} could not be written ({error.strerror}), so evidence was lost"
        self.missed += not excerpt.is_saved
        return excerpt.is_saved

    def counters(self) -> dict[str, int]:
        missed = self.missed + self._refused
        return {"evidence_saved": self.saved, "evidence_missed": missed, "evidence_evicted": self.shelf.evicted}
