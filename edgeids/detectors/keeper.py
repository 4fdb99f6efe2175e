"""Ties the telemetry detector to the baseline: what it learns is stored there, and operators correct it there."""

from collections.abc import Iterator, Sequence
from time import monotonic

from edgeids.alerts.findings import Finding
from edgeids.baseline.memory import Baseline
from edgeids.baseline.store import Change
from edgeids.config import Settings
from edgeids.config.baseline import seconds
from edgeids.detectors.base import Observations
from edgeids.detectors.telemetry import TelemetryDetector
from edgeids.protocols.facts import Pulse
from edgeids.telemetry.clock import PAUSE_S
from edgeids.telemetry.site import VERSION, Onlooker

SAVED_EVERY_S = 3600


class Telemetry:
    def __init__(
        self,
        settings: Settings,
        baseline: Baseline | None,
        learn_for: float | None = None,
        onlookers: Sequence[Onlooker] = (),
    ) -> None:
        """`learn_for` serves when there is no baseline to take the period from."""
        self._settings = settings
        self._baseline = baseline
        self._learn_for = learn_for or seconds(settings.baseline.learn_for)
        self._onlookers = onlookers
        self._last_traffic = 0.0
        self._open()

    def _open(self) -> None:
        settings, baseline, topics = self._settings, self._baseline, self._settings.mqtt.topics
        self.detector = TelemetryDetector(
            settings.telemetry,
            baseline.learning.period if baseline else self._learn_for,
            baseline.load_telemetry(VERSION) if baseline else None,
            [topic.of(settings.sensor) for topic in (topics.alerts, topics.notices, topics.status)],
        )
        self.detector.onlookers = self._onlookers
        if baseline and baseline.frozen:
            self.detector.end_learning()
        self._saved = monotonic(), self.detector.learning

    def judge(self, seen: Observations) -> Iterator[Finding]:
        """For captured messages. A sensor is missed only while other traffic shows that the feed is up."""
        yield from self.detector.judge(seen)
        pause = 0.0
        for fact in seen.facts:
            if isinstance(fact, Pulse):
                pause, self._last_traffic = max(pause, fact.time - self._last_traffic), fact.time
        yield from self.detector.tick(seen.now, max(pause, seen.now - self._last_traffic) < PAUSE_S)

    def follow(self, changes: list[Change]) -> None:
        """Act on what operators did, and save when that is due."""
        for change in changes:
            if change.replaces_telemetry:
                self._open()
            for subject in change.telemetry_subjects:
                self.detector.accept(subject)
        saved_at, was_learning = self._saved
        is_due = monotonic() - saved_at >= SAVED_EVERY_S or was_learning != self.detector.learning
        if is_due or any(change.telemetry_subjects for change in changes):
            self.save()

    def save(self) -> None:
        self._saved = monotonic(), self.detector.learning
        if self._baseline:
            self._baseline.save_telemetry(VERSION, self.detector.save())
