from collections.abc import Iterable
from typing import NamedTuple, Protocol

from edgeids.alerts.findings import Finding
from edgeids.features.windows import Window


class Observations(NamedTuple):
    """What has happened since the detectors were last asked."""

    now: float  # seconds since 1970, by the packets' clock
    windows: list[Window]
    facts: list[object]  # of the types in `protocols/facts.py`, in order


class Detector(Protocol):
    def judge(self, seen: Observations) -> Iterable[Finding]: ...
