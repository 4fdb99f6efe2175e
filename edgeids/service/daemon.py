"""The service's loop. One thread captures and detects; the disk, the broker and reloading each have their own."""

import logging
import mmap
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from heapq import nsmallest
from pathlib import Path
from typing import TYPE_CHECKING, Any

from edgeids import __version__
from edgeids.alerts import journal
from edgeids.alerts.eve import Record, timestamp
from edgeids.alerts.incidents import Incident
from edgeids.alerts.lines import alert_line
from edgeids.alerts.outbox import Outbox
from edgeids.baseline.memory import Baseline
from edgeids.decode.packet import SECOND
from edgeids.errors import InputError
from edgeids.pipeline import Pipeline
from edgeids.service.health import Changes, Sight
from edgeids.service.learned import open_baseline
from edgeids.service.loading import Setup, reloadable
from edgeids.service.outlets import Outlets
from edgeids.service.signals import Signals
from edgeids.service.systemd import notify
from edgeids.sources.live import Live

if TYPE_CHECKING:
    from edgeids.service.subscriber import Subscriber

ROUND_S = 1.0  # between looks at the interfaces and at health
HEARTBEAT_S = 60.0  # between status messages, when health does not change
RATE_ROUNDS = 10
MISHAP_S = 3600.0  # how long a loss or an internal fault stays in the status
MAX_LISTED = 100  # open incidents in `edgeids status`

log = logging.getLogger(__name__)


class Daemon:
    def __init__(self, setup: Setup, load: Callable[[], Setup]) -> None:
        self.settings = setup.settings
        self.outbox = Outbox(setup.settings, setup.broker)
        self.baseline: Baseline | None = None
        self._unsaved: str | None = None
        if self.settings.baseline.enabled:
            self.baseline, self._unsaved = open_baseline(self.settings)
        self.pipeline = Pipeline(setup.settings, setup.model, self._emit, self.baseline)
        self.pipeline.use_novelty(setup.novelty)
        self.subscriber: Subscriber | None = None
        if topics := self.settings.telemetry.topics:
            telemetry = self.pipeline.add_telemetry(captured=not self.settings.subscribes)
            if self.settings.subscribes:
                from edgeids.service import subscriber

                self.subscriber = subscriber.Subscriber(telemetry, self.settings.mqtt, topics)
        self.outlets = Outlets(setup, self.pipeline)
        self.live = Live(setup.settings.capture, self._clock_stepped)
        self.faults: dict[str, str] = {}
        self.sight = Sight(self.live, self.pipeline.traffic)
        self._mishaps: Changes[str] = Changes()
        self._errors, self._last_error = 0, ""
        self._load = load
        self._loader = ThreadPoolExecutor(1, "reload")
        self._loading: Future[Setup] | None = None
        self._reload_faults: dict[str, str] = {}
        self._reloads = 0
        self._digest = setup.settings.digest()
        self._started = time.monotonic()
        self._next_round = self._next_status = 0.0
        self._totals = deque([(self._started, 0, 0)], RATE_ROUNDS + 1)

    def run(self, signals: Signals, answer: Callable[[Callable[[], Any]], None]) -> None:
        broker = self.settings.mqtt.url or "no broker"
        sources = ", ".join([*self.live.feeds, *(["telemetry"] if self.subscriber else [])])
        log.info("edgeids %s is watching %s and publishing to %s", __version__, sources, broker)
        notify(READY=1)
        try:
            while not signals.stop:
                self._guarded(self.detect)
                self._reload(signals)
                if time.monotonic() >= self._next_round:
                    self._round()
                answer(self.details)
        finally:
            notify(STOPPING=1)
            self._guarded(self.detect)
            self._guarded(self.pipeline.finish)
            self._guarded(self._save)
            self._guarded(self.outlets.close)
            self.live.close()
            if self.subscriber:
                self.subscriber.close()
            self.outbox.close()
        log.info("stopped")

    def detect(self) -> None:
        self.live.read(self.outlets.feed)
        self.pipeline.tick(self.live.now)
        if self.subscriber:
            self.pipeline.report(self.subscriber.findings())
        self.outlets.advance(self.live.now)

    def _save(self) -> None:
        if self.baseline:
            try:
                self.baseline.save()
            except InputError as error:
                log.error("%s", error)

    def _guarded(self, work: Callable[[], object]) -> None:
        try:
            work()
        except Exception as error:  # a fault of ours: it costs one batch, and is counted and reported
            if type(error).__name__ != self._last_error:
                log.exception("a fault in edgeids; please report it")
            self._errors, self._last_error = self._errors + 1, type(error).__name__

    def _emit(self, record: Record) -> None:
        self.outbox.add(record)
        self.outlets.add(record)
        log.log(logging.WARNING if record["event_type"] == "alert" else logging.INFO, "%s", alert_line(record))

    def _clock_stepped(self, step: float) -> None:
        """Move the dates and leave the ages alone, so that no flow or incident ends for it."""
        log.info("the clock was set by %+.1f s", step)
        self.pipeline.traffic.clock.offset += int(step * SECOND)
        if self.subscriber:
            self.subscriber.clock_stepped()
        for incident in self.pipeline.incidents:
            incident.first_seen += step
            incident.last_seen += step
            incident.alerted_at += step

    def _reload(self, signals: Signals) -> None:
        if signals.reload and not self._loading:
            signals.reload = False
            notify(RELOADING=1, MONOTONIC_USEC=time.monotonic_ns() // 1000)
            self._loading = self._loader.submit(self._load)
        if self._loading and self._loading.done():
            if error := self._loading.exception():
                cause = error if isinstance(error, InputError) else type(error).__name__
                self._reload_faults["reload"] = f"the reload was refused, and the old settings still run: {cause}"
            else:
                self._apply(self._loading.result())
            self._loading, self._reloads = None, self._reloads + 1
            self._next_round = self._next_status = 0.0
            notify(READY=1)

    def _apply(self, setup: Setup) -> None:
        self.settings, waiting = reloadable(self.settings, setup.settings)
        self._digest = self.settings.digest()
        self.pipeline.settings = self.settings
        self.pipeline.model.bundle = setup.model
        self.pipeline.use_novelty(setup.novelty)
        self.live.configure(self.settings.capture)
        self.outbox.configure(self.settings, setup.broker)
        self.outlets.configure(self.settings, setup.access)
        if (subscriber := self.subscriber) and self.settings.mqtt.url:
            self._guarded(lambda: subscriber.configure(self.settings.mqtt))
        self._reload_faults = {"restart": f"a restart is needed to apply {', '.join(waiting)}"} if waiting else {}
        log.info("reloaded: settings %s, model %s", self._digest, setup.model.manifest.name)

    def _round(self) -> None:
        now, traffic = time.monotonic(), self.pipeline.traffic
        self._next_round = now + ROUND_S
        self._totals.append((now, traffic.packets, traffic.bytes))
        self.live.inspect()
        self._guarded(self.pipeline.sync_baseline)
        before, self.faults = self.faults, self._find_faults()
        for name in before.keys() - self.faults.keys():
            log.info("health: %s is over", name)
        for name, text in self.faults.items() - before.items():
            log.error("health: %s: %s", name, text)
        self.outlets.show(self._overview)
        if self.faults != before or now >= self._next_status:
            self._next_status = now + HEARTBEAT_S
            self.outbox.announce(self.status())
        notify(WATCHDOG=1, STATUS="; ".join(self.faults.values()) or "healthy")

    def _find_faults(self) -> dict[str, str]:
        settings, traffic = self.settings, self.pipeline.traffic
        faults = self.sight.faults(settings.capture.silent_after_s) | self.outbox.faults() | self._reload_faults
        faults |= self.outlets.faults()
        if self.subscriber:
            faults |= self.subscriber.faults(settings.capture.silent_after_s)
        if problem := self._unsaved or (self.baseline and self.baseline.problem):
            faults["baseline"] = problem
        if damaged := journal.set_aside_files(settings.state_dir):
            faults["corrupt-state"] = f"damaged state was set aside as {damaged[-1]}; remove that file to clear this"
        if self._mishaps.is_recent("lost", self.outbox.counters()["records_lost"], MISHAP_S):
            faults["alerts-lost"] = "the outbox was full and alerts were lost; mend the broker or the disk"
        if self._mishaps.is_recent("errors", self._errors + traffic.faults, MISHAP_S):
            faults["internal"] = f"a fault in edgeids ({self._last_error or traffic.last_fault}); please report it"
        if _memory_mb() > settings.memory_mb * 0.9:
            faults["memory"] = f"memory is near the budget of {settings.memory_mb} MB; lower the tables or the ring"
        return faults

    def status(self) -> Record:
        """What goes to the status topic."""
        model, feeds = self.pipeline.model.bundle, self.live.feeds.values()
        first, last = self._totals[0], self._totals[-1]
        seconds = max(last[0] - first[0], ROUND_S)
        counters: dict[str, Any] = self.pipeline.counters() | self.outbox.counters() | self.outlets.counters()
        counters["internal_faults"] += self._errors
        if self.subscriber:
            counters["telemetry"] |= self.subscriber.counters()
        return {
            "sensor": self.settings.sensor,
            "state": "degraded" if self.faults else "healthy",
            "faults": self.faults,
            "timestamp": timestamp(time.time()),
            "uptime_s": round(time.monotonic() - self._started),
            "version": __version__,
            "profile": self.settings.profile,
            "model": model.manifest.name,
            "model_hash": model.digest[:12],
            "config_hash": self._digest,
            "packets_per_s": round((last[1] - first[1]) / seconds, 1),
            "bits_per_s": round((last[2] - first[2]) * 8 / seconds),
            "lag_s": round(max(time.time() - self.live.now, 0), 2),
            "memory_mb": _memory_mb(),
            "open_incidents": len(self.pipeline.incidents),
            "interfaces": {
                feed.name: {key: getattr(feed, key) for key in ("state", "packets", "dropped", "skipped")}
                for feed in feeds
            },
            "counters": {
                "packets": self.pipeline.traffic.packets,
                "bytes": self.pipeline.traffic.bytes,
                "packets_missed": sum(feed.dropped + feed.skipped for feed in feeds),
                "own_packets": self.live.frames.own_packets,
                "clock_steps": self.live.clock_steps,
                "reloads": self._reloads,
                **counters,
            },
        }

    def _overview(self) -> Record:
        url = self.settings.mqtt.url
        return self.status() | {"broker": {"url": url.text, "connected": self.outbox.is_connected()} if url else None}

    def details(self) -> Record:
        """What `edgeids status` gets."""
        worst = nsmallest(MAX_LISTED, self.pipeline.incidents, key=_urgency)
        return self._overview() | {
            "console": self.settings.console.url if self.outlets.console else None,
            "incidents": [_summary(incident) for incident in worst],
        }


def _urgency(incident: Incident) -> tuple[bool, int, float]:
    return incident.finding.signature.notice, incident.finding.signature.severity, -incident.last_seen


def _summary(incident: Incident) -> Record:
    signature = incident.finding.signature
    return {
        "incident_id": incident.id,
        "event_type": "notice" if signature.notice else "alert",
        "signature": signature.title,
        "severity": signature.severity,
        "attackers": incident.attackers[:3],
        "victims": incident.victims[:3],
        "count": incident.count,
        "first_seen": timestamp(incident.first_seen),
        "last_seen": timestamp(incident.last_seen),
    }


def _memory_mb() -> int:
    return int(Path("/proc/self/statm").read_text().split()[1]) * mmap.PAGESIZE >> 20
