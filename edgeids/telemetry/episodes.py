"""Gathers the signals that go wrong together, so that one upset is one incident however slowly the plant reports."""

from math import inf

from edgeids.alerts.findings import Party
from edgeids.telemetry.signals import Fault

# Each is so many seconds or so many of the signal's gaps, whichever is longer.
TOGETHER = 60.0, 6  # a signal that goes wrong this soon after an episode began is part of it
KIN = 600.0, 60  # and this soon, if it comes from the same source
CALM = 300.0, 30  # a signal that has been well for this long leaves its episode


def _lasting(rule: tuple[float, int], gap: float) -> float:
    return max(rule[0], rule[1] * gap)


class Episode:
    def __init__(self, name: str, source: str, fault: Fault, publisher: Party, now: float) -> None:
        self.name = name  # of the first signal
        self.source = source
        self.first_kind = fault.kind
        self.latest = name  # the signal that `fault` is about
        self.fault = fault
        self.publisher = publisher
        self.began = now
        self.reported = -inf
        self.severity = inf  # the worst that was reported
        self.calm_at: dict[str, float] = {}  # for each of its signals


class Episodes:
    """Joining ends soon after the start, so that a sensor that stays broken hides no later trouble."""

    def __init__(self) -> None:
        self._of: dict[str, Episode] = {}
        self._latest: Episode | None = None

    def add(self, name: str, source: str, gap: float, fault: Fault, publisher: Party, now: float) -> Episode:
        episode = self._of.get(name)
        if episode is None:
            episode = self._to_join(source, gap, now)
            if episode is None:
                episode = self._latest = Episode(name, source, fault, publisher, now)
            self._of[name] = episode
        episode.calm_at[name] = now + _lasting(CALM, gap)
        return episode

    def _to_join(self, source: str, gap: float, now: float) -> Episode | None:
        if self._latest and self._latest.calm_at and now - self._latest.began <= _lasting(TOGETHER, gap):
            return self._latest
        since = now - _lasting(KIN, gap)
        return next((each for each in self._of.values() if each.source == source and each.began >= since), None)

    def expire(self, now: float) -> None:
        for name in [name for name, episode in self._of.items() if episode.calm_at[name] < now]:
            self.drop(name)

    def drop(self, name: str) -> None:
        if episode := self._of.pop(name, None):
            del episode.calm_at[name]

    def signals_with(self, subject: str) -> list[str]:
        return [name for name, episode in self._of.items() if episode.name == subject]
