"""What the report and the console keep of the traffic: how much there was, who talks to whom, and the incidents.

The thread that captures writes it. Readers in other threads copy a table in one call, and need no lock.
"""

from math import inf

from msgspec import Struct

from edgeids.alerts.eve import Record
from edgeids.alerts.findings import Finding
from edgeids.alerts.incidents import Incident
from edgeids.console.casebook import Casebook
from edgeids.detectors.base import Observations
from edgeids.exports.census import Census
from edgeids.pipeline import Pipeline
from edgeids.protocols.facts import Command, Contact, Pulse, Talk, TopicUse

BARS = 360
MAX_LINKS = 10_000


class Timeline:
    """Packets in each stretch of `width` seconds. The stretches double as the span grows."""

    def __init__(self, horizon: float) -> None:
        self.bars: tuple[int, dict[int, int]] = 1, {}  # the width, and the packets by a stretch's number
        self.first, self.last = inf, -inf
        self._horizon = horizon  # what lies further than this from the latest packet is dropped

    def add(self, time: float, packets: int) -> None:
        width, bars = self.bars
        number = int((time - 0.5) // width)
        if number not in bars and not self.last - self._horizon <= time <= self.first + self._horizon:
            bars = {other: count for other, count in bars.items() if abs(other * width - time) < self._horizon * 0.99}
            self.first, self.last = min(bars, default=inf) * width, max(bars, default=-inf) * width
        bars[number] = bars.get(number, 0) + packets
        self.first, self.last = min(self.first, time - 1), max(self.last, time)
        while self.last - self.first > BARS * width:
            width, narrow, bars = 2 * width, bars, {}
            for number, count in narrow.items():
                bars[number // 2] = bars.get(number // 2, 0) + count
        self.bars = width, bars


class Link(Struct, gc=False):
    client: str
    server: str
    transport: int
    port: int  # 0 for any that is handed out on demand
    protocol: str = ""  # if it was parsed
    operations: tuple[str, ...] = ()


class Survey:
    def __init__(self, pipeline: Pipeline, horizon: float = inf) -> None:
        self.timeline = Timeline(horizon)
        self.casebook = Casebook(pipeline.incidents)
        self.links: dict[tuple[str, str, int, int], Link] = {}  # least recently used first
        self.links_evicted = 0
        self.has_baseline = pipeline.site is not None
        self._census: Census | None = None
        if pipeline.site:
            self.baseline = pipeline.site.baseline
        else:
            self._census = Census(pipeline.settings, pipeline.traffic)
            self.baseline = self._census.baseline

    def see(self, seen: Observations) -> None:
        if self._census:
            self._census.see(seen)
        for fact in seen.facts:
            if isinstance(fact, Pulse):
                self.timeline.add(fact.time, fact.packets)
            elif isinstance(fact, Contact):
                self._link(fact.talk, fact.port)
            elif isinstance(fact, Command) and fact.talk.real:
                self._link(fact.talk, fact.talk.target_port, fact.protocol, fact.operation)
            elif isinstance(fact, TopicUse) and fact.talk.real:
                self._link(fact.talk, fact.talk.target_port, "mqtt", "publish" if fact.publishes else "subscribe")

    def filed(self, finding: Finding, incident: Incident, record: Record | None) -> None:
        self.casebook.filed(finding, incident, record)

    def _link(self, talk: Talk, port: int, protocol: str = "", operation: str = "") -> None:
        key = talk.actor.ip or "", talk.target.ip or "", talk.protocol, port
        link = self.links[key] = self.links.pop(key) if key in self.links else Link(*key)
        if operation and operation not in link.operations:
            link.protocol, link.operations = protocol, (*link.operations, operation)
        if len(self.links) > MAX_LINKS:
            del self.links[next(iter(self.links))]
            self.links_evicted += 1
