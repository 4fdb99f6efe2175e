"""The `telemetry` detector: sensor values that are forged, frozen, out of range or missing.

It takes messages or table rows, and ticks. Each call returns the findings that it led to.
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from math import inf

from edgeids.alerts.findings import Finding, Party, Signature
from edgeids.alerts.incidents import QUIET_S
from edgeids.bounded import Recent
from edgeids.config.telemetry import TelemetrySettings
from edgeids.detectors.base import Observations
from edgeids.protocols.facts import Publication
from edgeids.telemetry import payloads, sparkplug
from edgeids.telemetry.echoes import Echoes
from edgeids.telemetry.episodes import Episode, Episodes
from edgeids.telemetry.signals import Fault, Kind, shown
from edgeids.telemetry.site import Onlooker, Site
from edgeids.text import counted
from edgeids.topics import matcher

SIGNATURES = {
    Kind.RANGE: Signature(9_400_001, "Sensor value out of range", "telemetry", 2, "T0832"),
    Kind.JUMP: Signature(9_400_002, "Impossible jump in a sensor value", "telemetry", 2, "T0832"),
    Kind.FROZEN: Signature(9_400_003, "Frozen sensor value", "telemetry", 2, "T0832"),
    Kind.REPLAYED: Signature(9_400_004, "Replayed sensor values", "telemetry", 2, "T0832"),
    Kind.APART: Signature(9_400_005, "Signals no longer move together", "telemetry", 2, "T0832"),
    Kind.SILENT: Signature(9_400_006, "Sensor fell silent", "telemetry", 3, "T0829"),
    Kind.RATE: Signature(9_400_007, "Sensor's message rate changed", "telemetry", 3, "T0832"),
    Kind.SEQUENCE: Signature(9_400_008, "Sparkplug messages out of sequence", "telemetry", 2, "T0832"),
    Kind.DEATH: Signature(9_400_009, "Sparkplug node or device went offline", "telemetry", 3, "T0829", notice=True),
}

REPEAT_S = 60  # between the findings that keep an incident open
MAX_LISTED = 20  # signals named in a finding
# A lost message makes a sequence number skip ahead. Only a second sender makes it go back, again and again.
SETBACKS = 3
SETBACKS_WITHIN_S = 600
NOBODY = Party()
DEATH = Fault(Kind.DEATH, "was declared dead; its values are not missed until it is back")


class TelemetryDetector:
    def __init__(
        self, settings: TelemetrySettings, learn_for: float, saved: bytes | None = None, own_topics: Iterable[str] = ()
    ) -> None:
        """`saved` is what `save` gave. `own_topics` are the filters that edgeids publishes under."""
        self.abnormal: set[str] = set()  # the signals whose latest judgement was a fault
        self.onlookers: Sequence[Onlooker] = ()
        self.site = Site(settings, learn_for)
        if saved is not None:
            self.site.restore(saved)
        self._clock = self.site.clock
        self._wanted = matcher(settings.topics or ["#"])
        self._own = matcher(["edgeids/#", *own_topics])
        self._echoes = Echoes()
        self._episodes = Episodes()
        self._due: dict[Episode, None] = {}
        self._setbacks: Recent[str, list[float]] = Recent(sparkplug.MAX_NODES)
        self._offline: Recent[str, float] = Recent(sparkplug.MAX_NODES)
        self._reviewed = self._swept = -inf
        self._messages = self._readings = self._retained = self._unread = 0

    @property
    def learning(self) -> bool:
        return self.site.sample is not None

    def watches(self, topic: str) -> bool:
        return self._wanted(topic) and not self._own(topic)

    def message(
        self, time: float, topic: str, payload: bytes, retained: bool = False, publisher: Party = NOBODY
    ) -> list[Finding]:
        """`retained` means that the broker sent it from its store, so that its age is unknown."""
        if not self.watches(topic):
            return []
        self._messages += 1
        if len(payload) > payloads.MAX_PAYLOAD or len(topic) > payloads.MAX_NAME:
            self._unread += 1
            return []
        if topic.startswith(sparkplug.NAMESPACE):
            return self._sparkplug(time, topic, payload, retained, publisher)
        if retained:
            self._retained += 1
            return []
        readings = payloads.readings(topic, payload)
        self._unread += not readings
        return self._take(time, topic, readings, publisher)

    def judge(self, seen: Observations) -> Iterator[Finding]:
        """Captured PUBLISH packets. Not together with a subscription, or each reading would count twice."""
        for fact in seen.facts:
            if isinstance(fact, Publication):
                publisher = Party(fact.ends.client_ip, fact.ends.client_mac)
                yield from self.message(fact.time, fact.topic, fact.payload, publisher=publisher)

    def row(self, time: float, readings: payloads.Readings) -> list[Finding]:
        """A row of a table: the finite values in it, by column name."""
        self._messages += 1
        return self._take(time, "", readings, NOBODY)

    def tick(self, now: float, listening: bool = True) -> list[Finding]:
        """Lets silence show. While not `listening`, as when the broker is away, nothing is missed."""
        self._clock.advance(now)
        if not listening:
            self._clock.interrupt()
        self._review(heard=False)
        return self._findings()

    def end_learning(self) -> None:
        """Judge from now on, with what has been seen so far."""
        self.site.end_learning()

    def accept(self, subject: str) -> None:
        """The incident with this `Finding.subject` is the new normal: its signals are learned afresh."""
        for name in {subject, *self._episodes.signals_with(subject)}:
            self.site.forget(name)
            self._episodes.drop(name)
            self.abnormal.discard(name)

    def save(self) -> bytes:
        return self.site.save()

    def counters(self) -> dict[str, int]:
        site = self.site
        return {
            "learning": int(self.learning),
            "learn_for_s": round(site.period),
            "messages": self._messages,
            "readings": self._readings,
            "retained": self._retained,
            "without_numbers": self._unread,
            "unknown_aliases": site.sparkplug.unknown_aliases,
            "sparkplug_overflows": site.sparkplug.overflows,
            "observed_s": round(self._clock.observed),
            "signals": len(site.signals),
            "signals_judged": sum(signal.profile.limits is not None for signal in site.signals.values()),
            "relations": sum(signal.relation is not None for signal in site.signals.values()),
            "signals_evicted": site.evicted,
            "readings_refused": site.refused,
        }

    def _sparkplug(self, time: float, topic: str, payload: bytes, retained: bool, publisher: Party) -> list[Finding]:
        message = self.site.sparkplug.read(topic, payload)
        if message is None or retained:
            self._retained += retained
            self._unread += not retained
            return []
        source = message.source
        findings = self._take(time, source, message.readings, publisher)
        now = self._clock.now
        if message.skipped and (message.skipped[1] - message.skipped[0]) % 256 >= 128:
            self._setback(source, *message.skipped, publisher)
        if message.died:
            self._offline.put(source, now)
            if not self.learning:
                findings.append(self._finding(Episode(source, source, DEATH, publisher, now)))
        return findings + self._findings()

    def _setback(self, source: str, due: int, sent: int, publisher: Party) -> None:
        namespace, group, name = source.split("/")[:3]
        if not (
            self.watches(f"{namespace}/{group}/NDATA/{name}") and self.watches(f"{namespace}/{group}/DDATA/{name}/+")
        ):
            return  # only a part of the node's messages is seen
        node, now = f"{namespace}/{group}/{name}", self._clock.now
        times = self._setbacks.put(node, [*(self._setbacks.get(node) or [])[1 - SETBACKS :], now])
        if len(times) == SETBACKS and times[0] >= max(now - SETBACKS_WITHIN_S, self._clock.resumed):
            story = f"keeps going back in its sequence numbers, now from {due} to {sent}: someone may be using its name"
            self._note(node, source, 0.0, Fault(Kind.SEQUENCE, story), publisher)

    def _take(self, time: float, source: str, readings: payloads.Readings, publisher: Party) -> list[Finding]:
        site, clock, abnormal = self.site, self._clock, self.abnormal
        clock.message(time)
        self._review(heard=True)  # first, so that after a pause it sees the last round of messages complete
        now, resumed, signals = clock.now, clock.resumed, site.signals
        self._readings += len(readings)
        for name, value in readings:
            if signal := signals.get(name) or site.admit(name, source):
                signal.publisher = publisher
                if fault := signal.add(now, value, resumed, self._echoes):
                    abnormal.add(name)
                    self._note(name, source, signal.profile.gap, fault, publisher)
                elif abnormal:
                    abnormal.discard(name)
        findings = self._findings()
        for look in self.onlookers:
            findings += look(site)
        return findings

    def _review(self, heard: bool) -> None:
        """The work that is done once a second: for relations when a message comes, and for silence on ticks too."""
        now, resumed, signals = self._clock.now, self._clock.resumed, self.site.signals
        if heard and now - self._reviewed >= 1:
            self._reviewed = now
            self.site.review()
            for signal in signals.values():
                if signal.relation:
                    signal.judge_relation(signal.relation, signals, resumed)
        if self.learning or now - self._swept < 1:
            return
        self._swept = now
        self._episodes.expire(now)
        for signal in signals.values():
            if (fault := signal.judge_silence(now, resumed)) and not self._has_signed_off(signal.source, signal.heard):
                self.abnormal.add(signal.name)
                self._note(signal.name, signal.source, signal.profile.gap, fault, signal.publisher)

    def _has_signed_off(self, source: str, heard: float) -> bool:
        deaths = self._offline.get(source), self._offline.get(source.rpartition("/")[0])
        return any(death is not None and death >= heard for death in deaths)

    def _note(self, name: str, source: str, gap: float, fault: Fault, publisher: Party) -> None:
        now = self._clock.now
        episode = self._episodes.add(name, source, gap, fault, publisher, now)
        severity = SIGNATURES[fault.kind].severity
        # After a longer pause the incident has closed, and another finding would open a second one.
        if severity < episode.severity or (
            severity == episode.severity and REPEAT_S <= now - episode.reported < QUIET_S
        ):
            episode.fault, episode.latest, episode.severity, episode.reported = fault, name, severity, now
            self._due[episode] = None

    def _findings(self) -> list[Finding]:
        if not self._due:
            return []
        due, self._due = self._due, {}
        return [self._finding(episode) for episode in due]

    def _finding(self, episode: Episode) -> Finding:
        others = len(episode.calm_at) - 1
        is_missing = episode.first_kind in (Kind.SILENT, Kind.DEATH)
        return Finding(
            time=self._clock.wall or 0.0,
            signature=SIGNATURES[episode.fault.kind],
            detector="telemetry",
            explanation=f"{shown(episode.latest)} {episode.fault.story}"
            + (f" ({counted(others, 'other signal')} too)" if others > 0 else ""),
            attacker=NOBODY if is_missing else episode.publisher,
            victim=episode.publisher if is_missing else NOBODY,
            subject=episode.name,
            context={"signals": [shown(name) for name in islice(episode.calm_at, MAX_LISTED)]},
        )
