"""Folds findings into incidents, and decides when an incident is worth another alert.

Findings about one attacker and family are one incident. So are findings about one victim from a crowd of sources.
An incident alerts when it opens, when its severity gets worse, and at lengthening intervals while it lasts.
"""

from collections import OrderedDict
from collections.abc import Iterator
from hashlib import blake2s
from typing import Literal, NamedTuple

from msgspec import Struct

from edgeids.alerts.findings import Finding

QUIET_S = 30 * 60  # an incident with no finding for this long is over
FIRST_REMINDER_S = 3600  # doubles each time
LONGEST_REMINDER_S = 86400
CROWD = 3  # sources against one victim that get an incident each; later ones join the last
MAX_OPEN = 10_000
MAX_PARTIES = 100  # attackers, and victims, listed for one incident

Reason = Literal["opened", "worse", "ongoing"]
Key = tuple[bool, str, str, str | None]


class Incident(Struct):
    id: str
    finding: Finding  # the latest among the most severe
    first_seen: float
    last_seen: float
    alerted_at: float
    attackers: list[str]
    victims: list[str]
    keys: list[Key]  # the attackers whose findings come here
    count: int = 0  # findings
    alerts: int = 0


class Alert(NamedTuple):
    """A reason to tell someone about an incident. The incident goes on changing, so use it at once."""

    incident: Incident
    finding: Finding
    reason: Reason


def _key(finding: Finding, address: str | None) -> Key:
    return finding.signature.notice, finding.signature.family, finding.subject, address


def _list_party(parties: list[str], address: str | None) -> None:
    if address and len(parties) < MAX_PARTIES and address not in parties:
        parties.append(address)


class Incidents:
    def __init__(self, sensor: str) -> None:
        self.sensor = sensor
        self.opened = 0
        self.evicted = 0
        self._open: OrderedDict[str, Incident] = OrderedDict()  # least recently active first
        self._by_attacker: dict[Key, Incident] = {}
        self._by_victim: dict[Key, list[Incident]] = {}
        self._victim_key: dict[str, Key] = {}

    def __iter__(self) -> Iterator[Incident]:
        return iter(self._open.values())

    def __len__(self) -> int:
        return len(self._open)

    def __contains__(self, incident_id: str) -> bool:
        return incident_id in self._open

    @property
    def latest(self) -> Incident:
        """The one that the last finding went into."""
        return next(reversed(self._open.values()))

    def add(self, finding: Finding) -> Alert | None:
        self.expire(finding.time)
        incident = self._match(finding) or self._start(finding)
        self._open.move_to_end(incident.id)
        incident.count += 1
        incident.last_seen = finding.time
        _list_party(incident.attackers, finding.attacker.address)
        _list_party(incident.victims, finding.victim.address)
        attacker = _key(finding, finding.attacker.address)
        if finding.attacker.address and attacker not in self._by_attacker and len(incident.keys) < MAX_PARTIES:
            incident.keys.append(attacker)
            self._by_attacker[attacker] = incident

        reason = self._reason(incident, finding)
        if finding.signature.severity <= incident.finding.signature.severity:
            incident.finding = finding
        if reason is None:
            return None
        incident.alerts += 1
        incident.alerted_at = finding.time
        return Alert(incident, finding, reason)

    def expire(self, now: float) -> None:
        """Close the incidents that have gone quiet. A clock that was set far back closes them too."""
        while self._open and abs(now - next(iter(self)).last_seen) > QUIET_S:
            self.close(next(iter(self)))

    def close(self, incident: Incident) -> None:
        del self._open[incident.id]
        for key in incident.keys:
            del self._by_attacker[key]
        victim = self._victim_key.pop(incident.id)
        self._by_victim[victim] = [other for other in self._by_victim[victim] if other is not incident]
        if not self._by_victim[victim]:
            del self._by_victim[victim]

    def _match(self, finding: Finding) -> Incident | None:
        attacker, victim = finding.attacker.address, finding.victim.address
        if known := self._by_attacker.get(_key(finding, attacker)):
            return known
        others = self._by_victim.get(_key(finding, victim))
        if not others or (attacker and not victim):
            return None
        # A flood's sources are as likely forged as not, so they never count as separate attackers.
        crowded = not attacker or finding.signature.family == "dos" or len(others) >= CROWD
        return others[-1] if crowded else None

    def _start(self, finding: Finding) -> Incident:
        if len(self._open) >= MAX_OPEN:
            self.close(next(iter(self)))
            self.evicted += 1
        self.opened += 1
        seed = repr((self.sensor, self.opened, finding.time, finding.signature.id, finding.attacker, finding.victim))
        name = blake2s(seed.encode(), digest_size=6).hexdigest()
        incident = self._open[name] = Incident(name, finding, finding.time, finding.time, finding.time, [], [], [])
        victim = self._victim_key[name] = _key(finding, finding.victim.address)
        self._by_victim.setdefault(victim, []).append(incident)
        return incident

    @staticmethod
    def _reason(incident: Incident, finding: Finding) -> Reason | None:
        if not incident.alerts:
            return "opened"
        if finding.signature.severity < incident.finding.signature.severity:
            return "worse"
        interval = min(FIRST_REMINDER_S << min(incident.alerts - 1, 8), LONGEST_REMINDER_S)
        return "ongoing" if finding.time - incident.alerted_at >= interval else None
