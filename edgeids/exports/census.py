"""An inventory where there is no baseline to keep one: a baseline in memory that never ends its learning."""

from collections import deque
from collections.abc import Iterable
from math import inf

from edgeids.baseline.memory import Baseline
from edgeids.baseline.store import Store
from edgeids.config import Settings
from edgeids.detectors.base import Observations
from edgeids.detectors.baseline import BaselineDetector
from edgeids.features.traffic import Traffic
from edgeids.pipeline import new_traffic
from edgeids.sources.captures import Capture


class Census:
    def __init__(self, settings: Settings, traffic: Traffic) -> None:
        self.baseline = Baseline(Store(None, create=True), settings.baseline, settings.watches)
        self.baseline.learning.period = inf
        self._detector = BaselineDetector(self.baseline)
        traffic.watch()

    def see(self, seen: Observations) -> None:
        deque(self._detector.judge(seen, ()), 0)


def census(captures: Iterable[Capture], settings: Settings) -> Store:
    traffic = new_traffic(settings)
    taker = Census(settings, traffic)
    for capture in captures:
        for frames in capture:
            while traffic.consume(frames):
                taker.see(Observations(0, *traffic.take()))
    traffic.flush()
    taker.see(Observations(0, *traffic.take()))
    taker.baseline.learning.period = taker.baseline.learning.seconds
    taker.baseline.save()
    return taker.baseline.store
