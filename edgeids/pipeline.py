"""The wiring: frames to features to detectors to incidents. `replay` and `run` both drive this."""

import os
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any, Protocol

from edgeids.alerts.eve import Record, alert_record, stats_record
from edgeids.alerts.findings import Finding
from edgeids.alerts.incidents import Incident, Incidents
from edgeids.alerts.site import review
from edgeids.config import Settings
from edgeids.decode.packet import SECOND, Frames
from edgeids.detectors.base import Detector, Observations
from edgeids.detectors.commands import DangerousCommands
from edgeids.detectors.model import ModelDetector
from edgeids.detectors.protocol import ProtocolDetector
from edgeids.features.traffic import Sizes, Traffic
from edgeids.models.bundle import Bundle, load, load_any, load_novelty

if TYPE_CHECKING:
    from edgeids.baseline.memory import Baseline
    from edgeids.baseline.store import Change
    from edgeids.detectors.baseline import BaselineDetector
    from edgeids.detectors.keeper import Telemetry
    from edgeids.detectors.novelty import NoveltyDetector
    from edgeids.models.autoencoder import Autoencoder
    from edgeids.telemetry.site import Onlooker


class Watcher(Protocol):
    """Looks on, for the report, the console or the evidence. It changes no verdict."""

    def see(self, seen: Observations) -> None:
        """The detectors have judged this, and their findings come next."""

    def filed(self, finding: Finding, incident: Incident, record: Record | None) -> None:
        """`record` is the finding's alert, if it makes one. It has not been emitted yet."""


def load_models(names: Iterable[str], settings: Settings) -> "tuple[Bundle, list[Autoencoder]]":
    """The classifier and the site-trained models. Those that are named take the place of the settings' own."""
    named = list(map(load_any, names))
    classifier = next((each for each in named[::-1] if isinstance(each, Bundle)), None) or load(settings.model)
    novelty = [each for each in named if not isinstance(each, Bundle)]
    return classifier, novelty or [load_novelty(str(folder)) for folder in settings.novelty]


def new_traffic(settings: Settings) -> Traffic:
    """With the configured tables, and a fresh secret for their hashes."""
    tables = settings.tables
    return Traffic(Sizes(tables.flows, tables.devices, tables.contacts), int.from_bytes(os.urandom(7), "big"))


class Pipeline:
    def __init__(
        self, settings: Settings, bundle: Bundle, emit: Callable[[Record], None], baseline: "Baseline | None" = None
    ) -> None:
        self.settings = settings
        self.emit = emit
        self.traffic = new_traffic(settings)
        self.model = ModelDetector(bundle)
        self.detectors: list[Detector] = [self.model, ProtocolDetector()]
        self.site: BaselineDetector | None = None
        if baseline:
            from edgeids.detectors import baseline as detector

            self.site = detector.BaselineDetector(baseline)
            self.traffic.watch()
        else:
            self.detectors.append(DangerousCommands())
        self.telemetry: Telemetry | None = None
        self.novelty: NoveltyDetector | None = None
        self._onlookers: list[Onlooker] = []
        self.incidents = Incidents(settings.sensor)
        self.watchers: list[Watcher] = []
        self.alerts = 0
        self.notices = 0
        self.suppressed = 0
        self._ticked = 0.0

    def add_telemetry(self, captured: bool, learn_for: float | None = None) -> "Telemetry":
        """Unless its messages are `captured`, the caller gives them to its detector, and findings to `report`."""
        from edgeids.detectors.keeper import Telemetry

        self.telemetry = Telemetry(self.settings, self.site.baseline if self.site else None, learn_for, self._onlookers)
        if captured:
            self.traffic.want_topics(list(self.settings.telemetry.topics))
            self.detectors.append(self.telemetry)
        return self.telemetry

    def use_novelty(self, models: "Sequence[Autoencoder]") -> None:
        """These site-trained models take the place of any before them."""
        if models and not self.novelty:
            from edgeids.detectors import novelty

            self.novelty = novelty.NoveltyDetector()
            self.detectors.append(self.novelty)
            self._onlookers.append(self.novelty.look)
        if self.novelty:
            self.novelty.use(models)

    @property
    def now(self) -> float:
        """Seconds since 1970 by the packets' clock; before the first packet, by the last tick."""
        clock = self.traffic.clock
        return clock.seconds(clock.now) if clock.started else self._ticked

    def feed(self, frames: Frames) -> None:
        """Process frames. Judging waits for a full batch, `judge`, `tick` or `finish`."""
        while self.traffic.consume(frames):
            self.judge()

    def tick(self, now: float) -> None:
        """No packet from before this time is still to come: close the seconds that are over, and judge."""
        self._ticked = now
        self.traffic.tick(int(now * SECOND))
        self.judge()

    def finish(self) -> None:
        self.traffic.flush()
        self.judge(is_last=True)
        if self.telemetry:
            self.telemetry.save()

    def report(self, findings: Iterable[Finding]) -> None:
        """Take findings that do not come from frames."""
        self._file(self._reviewed(findings))

    def sync_baseline(self) -> "list[Change]":
        """For the daemon, about once a second: save the baseline when due, and act on what operators did to it."""
        if self.site is None:
            return []
        changes = self.site.baseline.sync()
        for change in changes:
            for incident in [incident for incident in self.incidents if incident.id == change.incident]:
                self.incidents.close(incident)
                self.site.lessons.pardon(incident.attackers)
            self.report([self.site.changed(change, self.now)])
        if changes:
            self.traffic.tally.watch.forget()
        if self.telemetry:
            self.telemetry.follow(changes)
        return changes

    def judge(self, is_last: bool = False) -> None:
        seen = Observations(self.now, *self.traffic.take())
        findings = self._reviewed(finding for detector in self.detectors for finding in detector.judge(seen))
        if self.site:
            findings += self._reviewed(self.site.judge(seen, findings, is_last))
        self._file(findings, seen)
        self.incidents.expire(seen.now)

    def _reviewed(self, findings: Iterable[Finding]) -> list[Finding]:
        reviewed = [review(finding, self.settings) for finding in findings]
        self.suppressed += reviewed.count(None)
        return sorted(filter(None, reviewed), key=lambda finding: finding.time)

    def _file(self, findings: list[Finding], seen: Observations | None = None) -> None:
        filed = []
        for finding in sorted(findings, key=lambda finding: finding.time):
            if alert := self.incidents.add(finding):
                self.notices += finding.signature.notice
                self.alerts += not finding.signature.notice
            filed.append((finding, self.incidents.latest, alert_record(alert, self.settings.sensor) if alert else None))
            if self.site:
                self.site.filed(finding, alert)
        if self.site:  # first, so that an incident can be accepted as soon as anyone hears of it
            self.site.baseline.save_offers()
        try:
            for watcher in self.watchers:
                if seen:
                    watcher.see(seen)
                for one in filed:
                    watcher.filed(*one)
        finally:  # a watcher's fault must cost no alert
            for _, _, record in filed:
                if record:
                    self.emit(record)

    def counters(self) -> dict[str, Any]:
        return {
            **self.traffic.counters(),
            "windows_judged": self.model.judged,
            "incidents": self.incidents.opened,
            "incidents_evicted": self.incidents.evicted,
            "alerts": self.alerts,
            "notices": self.notices,
            "findings_suppressed": self.suppressed,
            **({"baseline": self.site.baseline.counters()} if self.site else {}),
            **({"telemetry": self.telemetry.detector.counters()} if self.telemetry else {}),
            **({"novelty": self.novelty.counters()} if self.novelty else {}),
        }

    def stats(self) -> Record:
        return stats_record(self.now, self.settings.sensor, self.traffic.packets, self.traffic.bytes, self.counters())
