"""Adds `drivers` to the model's alerts: the counts that made it decide, beside the device's usual values."""

from collections import deque

import numpy as np
from msgspec import Struct

from edgeids.alerts.eve import Record
from edgeids.alerts.findings import Finding
from edgeids.alerts.incidents import Incident
from edgeids.bounded import Recent
from edgeids.budget import Budget
from edgeids.detectors.base import Observations
from edgeids.detectors.model import ModelDetector
from edgeids.features.windows import Window
from edgeids.models.attribution import drivers
from edgeids.models.bundle import Levels, as_levels

SAMPLES = 7  # of each device's normal windows
SPACING_S = (10, 3600)  # between them: it grows with the time that the device has been known
ONSET_S = 10  # a window this soon before an alert may hold the attack's beginning


class Habit(Struct, gc=False):
    since: float
    sampled: float = 0.0
    peaks: bytes = b""  # of each feature, in each sample


class Explainer:
    def __init__(self, model: ModelDetector, devices: int, budget: Budget) -> None:
        self._model, self._budget = model, budget
        self._habits: Recent[tuple[int, int], Habit] = Recent(devices)
        self._normal: deque[Window] = deque()  # not sampled yet: a batch may reach far past its alerts
        self._flagged: list[Window] = []

    def see(self, seen: Observations) -> None:
        while self._normal:
            self._sample(self._normal.popleft())
        self._flagged = []
        if seen.windows:
            for window, verdict in zip(seen.windows, self._model.verdicts.tolist(), strict=True):
                (self._flagged if verdict else self._normal).append(window)

    def filed(self, finding: Finding, incident: Incident, record: Record | None) -> None:
        if record is None or finding.detector != "model" or not self._budget.has_time():
            return
        timely = [one for one in self._flagged if one.time == finding.time]
        window = next(
            one for party in (finding.attacker, finding.victim) for one in timely if (one.ip, one.mac) == party
        )
        while self._normal and self._normal[0].time < window.time:
            self._sample(self._normal.popleft())
        with self._budget.spending():
            seen = as_levels([window.levels])[0]
            record["alert"]["context"]["drivers"] = drivers(self._model.bundle, seen, self._usual(window))

    def _sample(self, window: Window) -> None:
        key = window.high, window.low
        habit = self._habits.get(key) or Habit(window.time)
        spacing = min(max((window.time - habit.since) / (2 * SAMPLES), SPACING_S[0]), SPACING_S[1])
        if abs(window.time - habit.sampled) >= spacing:
            peaks = as_levels([window.levels])[0].max(axis=0).tobytes()
            habit.peaks, habit.sampled = (habit.peaks + peaks)[-SAMPLES * len(peaks) :], window.time
            self._habits.put(key, habit)

    def _usual(self, window: Window) -> Levels | None:
        habit = self._habits.get((window.high, window.low))
        if habit is None:
            return None
        samples = np.frombuffer(habit.peaks, np.uint8).reshape(-1, as_levels([window.levels]).shape[2])
        samples = samples[:-1] if window.time - habit.sampled < ONSET_S else samples
        return np.sort(samples, axis=0)[(len(samples) - 1) // 2] if len(samples) else None
