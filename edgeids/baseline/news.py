"""What a baseline can have to tell, and what accepting it would teach."""

from typing import Any

from edgeids.alerts.findings import Finding, Signature
from edgeids.baseline.habits import Entry, Habit

NEW_MASTER = Signature(9_300_001, "New master", "ics-abuse", 2, "T0848")
NEW_OPERATION = Signature(9_300_002, "Operation that this host never used", "ics-abuse", 2, "T1692.001")
NEW_TARGET = Signature(9_300_003, "Operation that this host never used on this controller", "ics-abuse", 2, "T1692.001")
HIGH_RATE = Signature(9_300_004, "Command rate far above the usual", "ics-abuse", 2, "T0806")
SECOND_PUBLISHER = Signature(9_300_005, "Second publisher on a known topic", "mqtt-abuse", 2, "T1692.002")
NEW_DEVICE = Signature(9_300_020, "New device", "anomaly", 3, "T0864", notice=True)
NEW_SERVICE = Signature(9_300_021, "New service", "anomaly", 3, "T0886", notice=True)
NEW_PLACE = Signature(9_300_022, "New write range", "ics-abuse", 3, "T0836", notice=True)
NEW_READING = Signature(9_300_023, "Known master reads something new", "ics-abuse", 3, "T0801", notice=True)
NEW_TOPIC = Signature(9_300_024, "New topic", "mqtt-abuse", 3, "T1692.002", notice=True)
NEW_WILDCARD = Signature(9_300_025, "New wildcard subscriber", "mqtt-abuse", 3, "T0802", notice=True)
SILENT = Signature(9_300_026, "Regular device has fallen silent", "anomaly", 3, "T0829", notice=True)
LEARNED = Signature(9_300_040, "Learning has ended: review the masters", "anomaly", 3, "T0848", notice=True)
MAINTENANCE = Signature(9_300_041, "Activity in a maintenance window", "anomaly", 3, "T1692.001", notice=True)
CHANGED = Signature(9_300_042, "Baseline changed by an operator", "anomaly", 3, "T1685", notice=True)


class News(Finding, frozen=True, kw_only=True):
    teaches: tuple[Entry, ...] = ()  # if its incident is accepted


def news_of(time: float, signature: Signature, words: str, subject: str, *habits: Habit, **fields: Any) -> News:
    teaches = tuple((habit, 0) for habit in habits)
    return News(
        time=time,
        signature=signature,
        detector="baseline",
        explanation=words,
        subject=subject,
        teaches=teaches,
        **fields,
    )
