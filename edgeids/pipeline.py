"""The wiring: frames to features to detectors to incidents. `replay` and `run` both drive this."""

import os
from collections.abc import Callable
from typing import Any

from edgeids.alerts.eve import Record, alert_record, stats_record
from edgeids.alerts.incidents import Incidents
from edgeids.config import Settings
from edgeids.decode.packet import SECOND, Frames
from edgeids.detectors.base import Detector, Observations
from edgeids.detectors.commands import DangerousCommands
from edgeids.detectors.model import ModelDetector
from edgeids.detectors.protocol import ProtocolDetector
from edgeids.features.traffic import Sizes, Traffic
from edgeids.models.bundle import Bundle


class Pipeline:
    def __init__(self, settings: Settings, bundle: Bundle, emit: Callable[[Record], None]) -> None:
        self.settings = settings
        self.emit = emit
        tables = settings.tables
        secret = int.from_bytes(os.urandom(7), "big")
        self.traffic = Traffic(Sizes(tables.flows, tables.devices, tables.contacts), secret)
        self.model = ModelDetector(bundle)
        self.detectors: list[Detector] = [self.model, ProtocolDetector(), DangerousCommands()]
        self.incidents = Incidents(settings.sensor)
        self.alerts = 0
        self.notices = 0

    @property
    def now(self) -> float:
        """Seconds since 1970 by the packets' clock; 0 before the first packet."""
        clock = self.traffic.clock
        return clock.seconds(clock.now) if clock.started else 0.0

    def feed(self, frames: Frames) -> None:
        """Process frames. Judging waits for a full batch, a `tick` or `finish`."""
        while self.traffic.consume(frames):
            self._judge()

    def tick(self, now: float) -> None:
        """No packet from before this time is still to come: close the seconds that are over, and judge."""
        self.traffic.tick(int(now * SECOND))
        self._judge()

    def finish(self) -> None:
        self.traffic.flush()
        self._judge()

    def _judge(self) -> None:
        seen = Observations(self.now, *self.traffic.take())
        findings = [finding for detector in self.detectors for finding in detector.judge(seen)]
        for finding in sorted(findings, key=lambda finding: finding.time):
            if alert := self.incidents.add(finding):
                self.notices += finding.signature.notice
                self.alerts += not finding.signature.notice
                self.emit(alert_record(alert, self.settings.sensor))
        self.incidents.expire(seen.now)

    def counters(self) -> dict[str, Any]:
        return {
            **self.traffic.counters(),
            "windows_judged": self.model.judged,
            "incidents": self.incidents.opened,
            "incidents_evicted": self.incidents.evicted,
            "alerts": self.alerts,
            "notices": self.notices,
        }

    def stats(self) -> Record:
        return stats_record(self.now, self.settings.sensor, self.traffic.packets, self.traffic.bytes, self.counters())
