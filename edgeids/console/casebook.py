"""The incidents as the report and the console show them: open or over, each with its worst alert."""

from collections.abc import Iterable, Iterator
from datetime import datetime

import msgspec
from msgspec import Struct

from edgeids.alerts.eve import Record
from edgeids.alerts.findings import Finding
from edgeids.alerts.incidents import Incident, Incidents

MAX_CASES = 10_000  # of incidents; notices have half as many of their own
MAX_STEPS = 6


class Step(Struct, gc=False):
    """One kind of finding about one victim, as last seen."""

    title: str
    victim: str | None
    time: float
    explanation: str


class Case(Struct):
    id: str
    notice: bool
    severity: int
    title: str
    first_seen: float
    last_seen: float
    count: int
    attackers: list[str]
    victims: list[str]
    eve: bytes  # far smaller than the record that it spells
    steps: list[Step]
    alert_ids: tuple[str, ...]  # those that may have evidence

    def record(self) -> Record:
        return msgspec.json.decode(self.eve, type=Record)


def _seconds(timestamp: str) -> float:
    return datetime.fromisoformat(timestamp[:26] + "+00:00").timestamp()


class Casebook:
    def __init__(self, incidents: Incidents) -> None:
        self.evicted = 0
        self._incidents = incidents
        self._cases: dict[bool, dict[str, Case]] = {False: {}, True: {}}  # by `notice`; least recently active first

    def cases(self, notices: bool) -> list[Case]:
        """Another thread may call this."""
        return list(self._cases[notices].values())

    def is_open(self, case: Case) -> bool:
        return case.id in self._incidents

    def open_cases(self) -> Iterator[Case]:
        return filter(self.is_open, self.cases(False) + self.cases(True))

    def restore(self, records: Iterable[bytes]) -> None:
        """From the journal, oldest first."""
        for eve in records:
            try:
                self._enter(msgspec.json.decode(eve, type=Record))
            except (ValueError, LookupError, TypeError, msgspec.DecodeError):
                continue

    def filed(self, finding: Finding, incident: Incident, record: Record | None) -> None:
        cases = self._cases[finding.signature.notice]
        case = self._enter(record) if record else cases.pop(incident.id, None)
        if case is None:
            return
        cases[case.id] = case
        case.first_seen, case.last_seen, case.count = incident.first_seen, incident.last_seen, incident.count
        case.attackers, case.victims = incident.attackers, incident.victims
        if case.count > 1:
            step = Step(finding.signature.title, finding.victim.address, finding.time, finding.explanation)
            others = [other for other in case.steps if (other.title, other.victim) != (step.title, step.victim)]
            case.steps = [*others[1 - MAX_STEPS :], step]

    def _enter(self, record: Record) -> Case:
        alert, context, is_notice = record["alert"], record["alert"]["context"], record["event_type"] == "notice"
        cases, eve = self._cases[is_notice], bytes(memoryview(msgspec.json.encode(record)))  # without its spare room
        first, last = _seconds(context["first_seen"]), _seconds(record["timestamp"])
        case = cases.pop(context["incident_id"], None)
        if case is None or context["reason"] == "worse":
            steps, ids = (case.steps, case.alert_ids) if case else ([], ())
            facts = alert["severity"], alert["signature"], first, last
            case = Case(context["incident_id"], is_notice, *facts, 0, [], [], eve, steps, (*ids, context["alert_id"]))
        case.last_seen, case.count = last, context["count"]
        case.attackers, case.victims = context["attackers"], context["victims"]
        cases[case.id] = case
        if len(cases) > MAX_CASES >> is_notice:
            del cases[next(iter(cases))]
            self.evicted += 1
        return case
