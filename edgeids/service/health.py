"""Judges what the sensor can see. A fault has a short name, and a sentence that says how to mend it."""

from time import monotonic
from typing import Generic, TypeVar

from edgeids.decode.packet import SECOND, TCP
from edgeids.features.traffic import Traffic
from edgeids.sources.live import Feed, Live
from edgeids.text import duration

SAMPLE = 256  # flows looked at
ONE_WAY_SHARE = 0.9
ONE_WAY_PACKETS = 20  # fewer prove nothing
FIRST_PLAUSIBLE_TIME = 1_735_689_600  # 2025

STATES = {
    "missing": "does not exist; plug it in, or set capture.interfaces to a name from `ip link`",
    "down": "is down; bring it up with `ip link set {name} up`",
    "no link": "has no link; check the cable and the switch port",
}

T = TypeVar("T")


class Changes(Generic[T]):
    """How long ago each of some values last changed."""

    def __init__(self) -> None:
        self._last: dict[T, tuple[int, float]] = {}

    def age(self, key: T, value: int) -> float:
        """A value counts as changed when it is first seen."""
        if key not in self._last or self._last[key][0] != value:
            self._last[key] = value, monotonic()
        return monotonic() - self._last[key][1]

    def is_recent(self, key: T, value: int, period: float) -> bool:
        """Whether a count of mishaps has risen within the period."""
        return self.age(key, value) < period and value > 0


class Sight:
    def __init__(self, live: Live, traffic: Traffic) -> None:
        self._live = live
        self._traffic = traffic
        self._changes: Changes[tuple[str, str]] = Changes()

    def faults(self, period: float) -> dict[str, str]:
        """Call this regularly. A feed is judged by the last `period` seconds."""
        faults = {}
        for feed in self._live.feeds.values():
            for kind, text in self._of_feed(feed, period).items():
                faults[f"{kind}:{feed.name}"] = f"{feed.name} {text}"
        if self._is_one_way(period):
            faults["one-way"] = (
                "only one direction of each connection is seen; "
                "mirror both what the ports send and what they receive, or add the tap's other interface"
            )
        if self._live.now < FIRST_PLAUSIBLE_TIME:
            faults["clock"] = "the clock has not been set, so alerts carry the wrong date; set up NTP"
        return faults

    def _of_feed(self, feed: Feed, period: float) -> dict[str, str]:
        faults, changes, span = {}, self._changes, duration(period)
        silent_for = changes.age((feed.name, "packets"), feed.packets)
        blind_for = changes.age((feed.name, "watched"), feed.watched)
        if feed.state != "up":
            advice = STATES[feed.state].format(name=feed.name) if feed.state in STATES else None
            faults["interface"] = advice or f"cannot be opened: {feed.state}"
        elif silent_for >= period:
            suspects = "the switch's mirror settings" + " and capture.filter" * bool(self._live.settings.filter)
            faults["silent"] = f"has carried nothing for {span}; check {suspects}"
        elif blind_for >= period:
            faults["broadcast-only"] = (
                f"has carried only broadcasts and this machine's own traffic for {span}; plug it into a mirror port, "
                "or set capture.promiscuous to false if the traffic to watch passes through this machine"
            )
        if changes.is_recent((feed.name, "missed"), feed.dropped + feed.skipped, period):
            faults["overload"] = (
                "carries more than this machine can examine, and packets are being missed; "
                "narrow the mirror, set capture.filter, or raise capture.ring_mb if it comes in bursts"
            )
        return faults

    def _is_one_way(self, period: float) -> bool:
        """Whether, of the TCP connections that carry data, nearly all have had one silent end of late."""
        since = self._traffic.clock.now - int(period * SECOND)
        both = single = packets = 0
        for flow in self._traffic.flows.sample(SAMPLE):
            if flow.protocol == TCP and (flow.client.spoke or flow.server.spoke):
                heard = [end for end in (flow.client, flow.server) if end.packets and end.last_time >= since]
                both += len(heard) == 2
                if len(heard) == 1:
                    other = flow.server if heard[0] is flow.client else flow.client
                    if not other.packets or heard[0].last_time - other.last_time > int(period * SECOND):
                        single += 1
                        packets += heard[0].packets
        return packets >= ONE_WAY_PACKETS and single >= ONE_WAY_SHARE * (single + both)
