"""All the signals of a site: which ones are kept, when each has been learned, and the stored form of it all."""

import re
from collections.abc import Callable
from fnmatch import translate
from math import nan

import msgspec

from edgeids.alerts.findings import Finding
from edgeids.config.telemetry import TelemetrySettings
from edgeids.errors import InputError
from edgeids.telemetry.clock import Clock
from edgeids.telemetry.payloads import MAX_NAME
from edgeids.telemetry.profile import FEWEST, Profile
from edgeids.telemetry.relations import MAX_COLUMNS, Relation, Sample
from edgeids.telemetry.signals import Signal
from edgeids.telemetry.sparkplug import Declared, Sparkplug

VERSION = 1
PROVEN = 3  # readings; a signal with fewer gives way to a newer one when the table is full
ABANDONED_S = 86400  # and so does one that is still being learned and has been quiet for this long


class _Versioned(msgspec.Struct):
    version: int


class _Stored(_Versioned):
    observed: float
    period: float
    sample: Sample | None
    signals: list[tuple[str, str, Profile, Relation | None]]
    sparkplug: list[Declared]


class Site:
    def __init__(self, settings: TelemetrySettings, learn_for: float) -> None:
        self.period = learn_for
        self.signals: dict[str, Signal] = {}
        self.clock = Clock(self._quickest_gap)
        self.sparkplug = Sparkplug()
        self.sample: Sample | None = Sample()  # None once the site's learning period is over
        self.evicted = 0
        self.refused = 0
        self._limit = settings.max_signals
        self._ignored = re.compile("|".join(map(translate, settings.ignore)) or "(?!)").match
        self._unproven: dict[str, None] = {}  # oldest first

    def admit(self, name: str, source: str) -> Signal | None:
        if self._ignored(name):
            return None
        if len(name) > MAX_NAME or (len(self.signals) >= self._limit and not self._make_room()):
            self.refused += 1
            return None
        self._unproven[name] = None
        signal = self.signals[name] = Signal(name, source, Profile.blank(self.clock.observed))
        return signal

    def _make_room(self) -> bool:
        while self._unproven:
            name = next(iter(self._unproven))
            del self._unproven[name]
            if self.signals[name].profile.count < PROVEN:
                del self.signals[name]
                self.evicted += 1
                return True
        return False

    def _quickest_gap(self) -> float | None:
        # Readings that come in bursts have tiny gaps until a pause between two bursts has been learned too.
        profiles = [signal.profile for signal in self.signals.values()]
        known = [each for each in profiles if each.gap and (each.limits or each.gap_total >= 10)]
        return min((max(each.gap, each.longest_gap / 2) for each in known), default=None)

    def review(self) -> None:
        """Called once a second at most: draw a moment for the sample, and end the learning that is due."""
        if self.sample is not None:
            if self.clock.observed >= self.period:
                self.end_learning()
            else:
                self._draw(self.sample)
            return
        is_full = len(self.signals) >= self._limit
        for signal in [signal for signal in self.signals.values() if signal.profile.limits is None]:
            if signal.profile.count >= FEWEST and self.clock.observed - signal.profile.began >= self.period:
                signal.profile.settle()
            elif is_full and self.clock.now - max(signal.heard, 0) > ABANDONED_S:
                self.forget(signal.name)
                self.evicted += 1

    def _draw(self, sample: Sample) -> None:
        if (place := sample.wants()) is None:
            return
        known = set(sample.names)
        new = [name for name, signal in self.signals.items() if signal.profile.count >= PROVEN and name not in known]
        sample.names += new[: MAX_COLUMNS - len(known)]
        signals = map(self.signals.get, sample.names)
        sample.put(place, [each.value if each and each.heard >= self.clock.resumed else nan for each in signals])

    def end_learning(self) -> None:
        if self.sample is None:
            return
        self.period = min(self.period, self.clock.observed)
        steady = set()
        for name, signal in self.signals.items():
            profile = signal.profile
            # A signal that came late has not shown its whole range yet.
            if profile.count >= FEWEST and profile.began <= self.period / 2:
                profile.settle()
                if profile.is_steady(0.5):  # any two trends seem related, until one of them ends
                    steady.add(name)
        for name, relation in self.sample.fit(steady):
            self.signals[name].relation = relation
        self.sample = None

    def forget(self, name: str) -> None:
        self.signals.pop(name, None)
        self._unproven.pop(name, None)

    def save(self) -> bytes:
        signals = [(name, each.source, each.profile, each.relation) for name, each in self.signals.items()]
        stored = _Stored(VERSION, self.clock.observed, self.period, self.sample, signals, self.sparkplug.save())
        return msgspec.msgpack.encode(stored)

    def restore(self, saved: bytes) -> None:
        try:
            if (version := msgspec.msgpack.decode(saved, type=_Versioned).version) != VERSION:
                raise InputError(f"the learned telemetry has format {version}; this edgeids reads format {VERSION}")
            stored = msgspec.msgpack.decode(saved, type=_Stored)
        except ValueError as error:
            raise InputError(f"the learned telemetry is damaged: {error}") from None
        self.clock.observed, self.sample = stored.observed, stored.sample
        if stored.sample is None:
            self.period = stored.period
        self.sparkplug.restore(stored.sparkplug)
        for name, source, profile, relation in stored.signals:
            if signal := self.admit(name, source):
                signal.profile, signal.relation = profile, relation


Onlooker = Callable[[Site], list[Finding]]  # is shown the signals after each message
