"""One address's counts for the second in hand, and whom its activity is aimed at."""

from typing import Final, final

from librt.vecs import vec
from mypy_extensions import i64, mypyc_attr

from edgeids import catalogue
from edgeids.decode.addresses import NO_MAC

COUNTER_COUNT: Final = i64(len(catalogue.COUNTERS))
_ZEROS: Final = vec[float]([0.0] * len(catalogue.COUNTERS))


def zeros() -> vec[float]:
    return _ZEROS[:]


@final
@mypyc_attr(acyclic=True)
class Lead:
    """The likeliest target of one kind of activity, by a majority vote (Boyer and Moore) that fades with time."""

    def __init__(self) -> None:
        self.high: i64 = 0
        self.low: i64 = 0
        self.margin = 0.0
        self.votes = 0.0
        # The latest flow to that target.
        self.protocol: i64 = 0
        self.src_port: i64 = 0
        self.dst_port: i64 = 0

    def vote(self, high: i64, low: i64, protocol: i64, src_port: i64, dst_port: i64) -> None:
        self.votes += 1.0
        if low != self.low or high != self.high:
            if self.margin >= 1.0:
                self.margin -= 1.0
                return
            self.high, self.low, self.margin = high, low, -self.margin
        self.margin += 1.0
        self.protocol, self.src_port, self.dst_port = protocol, src_port, dst_port


@final
@mypyc_attr(acyclic=True)
class Timing:
    """The packets of one direction in the second in hand."""

    def __init__(self) -> None:
        self.first: i64 = 0
        self.last: i64 = 0
        self.packets = 0.0
        self.size = 0.0
        self.squares = 0.0  # of their sizes


@final
@mypyc_attr(acyclic=True)
class Device:
    def __init__(self, key: i64, high: i64, low: i64) -> None:
        self.key = key
        self.high = high
        self.low = low
        self.slot: i64 = -1  # in the device table; -1 once evicted, and for the stand-in of addresses not admitted
        self.mac: i64 = NO_MAC
        self.last_sent: i64 = 0
        self.moves: i64 = 0  # changes of MAC address in this second
        self.established = False  # it has been in a flow that came alive
        self.active = False  # it has a row in the making
        self.last_domain: i64 = 0
        self.counts = zeros()  # packets and bytes come from the timings, when the second ends
        self.sent = Timing()
        self.received = Timing()
        self.leads: list[Lead | None] = [None] * catalogue.LEAD_COUNT
        self.history: object = None  # kept by `windows.py`

    def add(self, counter: i64, amount: float) -> None:
        self.counts[counter] += amount

    def lead(self, kind: i64) -> Lead:
        lead = self.leads[kind]
        if lead is None:
            lead = self.leads[kind] = Lead()
        return lead

    def packet(self, direction: i64, size: float, now: i64) -> None:
        """Count a packet: direction 0 for sent, 1 for received."""
        timing = self.received if direction else self.sent
        if timing.packets == 0.0:
            timing.first = now
        timing.last = now
        timing.packets += 1.0
        timing.size += size
        timing.squares += size * size
