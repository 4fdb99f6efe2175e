"""Turns each second's counts into a row of levels, and a device's last rows into a window for the model.

A window is offered only when it could change the verdict, judged by an *envelope*: the highest level of each count
in the windows offered lately. A count well above it is offered at once. After that, or after a count a little above
it, the device is offered again in REVISIT, which is a window's length. A steady device is offered every ROUTINE.
"""

import math
from typing import Final, NamedTuple, final

from librt.vecs import vec
from mypy_extensions import i64, mypyc_attr, u8

from edgeids import catalogue
from edgeids.catalogue import ROWS, level
from edgeids.decode.addresses import ip_text, mac_text
from edgeids.decode.packet import SECOND
from edgeids.features.device import COUNTER_COUNT, Device, Timing, zeros
from edgeids.features.devices import Devices

STALE: Final = 600 * SECOND  # after such a silence, a window starts empty
REVISIT: Final = ROWS * SECOND
ROUTINE: Final = 60 * SECOND  # and at least ROWS rows, or STALE
RISE: Final = 8  # levels: about 50% more
CREEP: Final = 2  # about 10% more
TRICKLE: Final = 16.0  # steps a second: a plain volume below this is never news
FAINT: Final = 0.02  # a value below this has level 0
MAJORITY: Final = 0.3  # the margin, as a share of the votes, that makes a lead's target *the* target

WIDTH: Final = i64(len(catalogue.FEATURES))
TRENDING: Final = vec[i64]([index for index, counter in enumerate(catalogue.COUNTERS) if counter.trend])
TREND_COUNT: Final = i64(len(TRENDING))
FIRST_SHAPE: Final = COUNTER_COUNT + 2 * TREND_COUNT
PARTS: Final = vec[i64]([part for parts in catalogue.SUMS.values() for part in parts])
SUM_OF: Final = vec[i64]([whole for whole, parts in catalogue.SUMS.items() for _ in parts])
PER_STEP: Final = vec[float]([1.0 / feature.step for feature in catalogue.FEATURES])
EMPTY: Final = bytes(len(catalogue.FEATURES))
FLOOR: Final = bytes([0 if counter.trend else int(level(TRICKLE)) for counter in catalogue.COUNTERS]).ljust(
    WIDTH, b"\0"
)


class Target(NamedTuple):
    ip: str | None
    protocol: int
    src_port: int
    dst_port: int


@final
@mypyc_attr(acyclic=True)
class Window:
    """What the model judges, and what an alert needs to explain it."""

    def __init__(self, device: Device, levels: bytes, totals: vec[float]) -> None:
        self.levels = levels  # ROWS rows of every feature, the newest last; zeros before the first
        self.totals = totals  # each counter's sum over the last `span` seconds
        self.high = device.high
        self.low = device.low
        self.station = device.mac
        self.routed = False  # the station is a router
        self.time = 0.0  # of the device's last packet, in seconds since 1970
        self.span = 0.0
        self.aims: dict[int, tuple[int, int, int, int, int]] = {}

    @property
    def ip(self) -> str | None:
        return ip_text(self.high, self.low)

    @property
    def mac(self) -> str | None:
        return None if self.routed else mac_text(self.station)

    def total(self, counter: int) -> float:
        return max(self.totals[counter], 0.0)

    def target(self, lead: int) -> Target | None:
        """Whom most of one kind of activity was aimed at; None if it was spread over many hosts."""
        aim = self.aims.get(lead)
        return None if aim is None else Target(ip_text(aim[0], aim[1]), aim[2], aim[3], aim[4])


@final
@mypyc_attr(acyclic=True)
class History:
    def __init__(self) -> None:
        self.rows = [EMPTY] * ROWS  # a ring
        self.count: i64 = 0
        self.last_row: i64 = 0
        self.trends = vec[float]([0.0] * (2 * TREND_COUNT))
        self.envelope = vec[u8](EMPTY)
        self.next_envelope = vec[u8](EMPTY)  # the highest levels since the last routine window
        self.offered: i64 = 0
        self.unsettled = False  # a revisit is owed
        self.routine: i64 = 0  # when the last routine window was, and in which row
        self.routine_row: i64 = 0
        # Exact sums for explanations, in two batches of up to ROWS rows.
        self.older = zeros()
        self.newer = zeros()
        self.older_since: i64 = 0
        self.newer_since: i64 = 0
        self.newer_rows: i64 = 0


def _complete(device: Device) -> None:
    """Fill in the counts that follow from others."""
    counts = device.counts
    counts[catalogue.PACKETS], counts[catalogue.PACKETS + 1] = device.sent.packets, device.received.packets
    counts[catalogue.BYTES], counts[catalogue.BYTES + 1] = device.sent.size, device.received.size
    for index in range(len(PARTS)):
        if counts[PARTS[index]] != 0.0:
            counts[SUM_OF[index]] += counts[PARTS[index]]


def _begin_batch(device: Device, history: History, is_fresh: bool) -> None:
    sent, received = device.sent, device.received
    first = sent.first if sent.packets and (not received.packets or sent.first < received.first) else received.first
    if is_fresh:
        history.rows, history.newer, history.newer_since = [EMPTY] * ROWS, zeros(), first
    history.older, history.newer = history.newer, zeros()
    history.older_since, history.newer_since, history.newer_rows = history.newer_since, first, 0


@final
class Windows:
    def __init__(self, devices: Devices) -> None:
        self.devices = devices
        self.ready: list[Window] = []
        self.rows: i64 = 0
        # The row in hand. Most of it is zeros, so only the columns that are not are ever visited.
        self.row = vec[u8](EMPTY)
        self.columns = vec[i64]([0] * WIDTH)
        self.filled: i64 = 0

    def close(self, second: i64) -> None:
        """End the second that began at this moment, for every device that had traffic in it."""
        for device in self.devices.active:
            device.active = False
            history = device.history
            if not isinstance(history, History):
                history = device.history = History()
                history.last_row = second - 2 * STALE
            self._close(device, history, second)
        self.rows += len(self.devices.active)
        self.devices.active.clear()

    def _close(self, device: Device, history: History, second: i64) -> None:
        gap = second - history.last_row
        history.last_row = second
        if gap > STALE or history.newer_rows >= ROWS:
            _begin_batch(device, history, gap > STALE)
        history.newer_rows += 1
        seconds = float(min(gap, 100 * STALE)) / 1e6
        _complete(device)
        self._trends(device.counts, history.trends, seconds)
        self._counts(device.counts, history.newer)
        is_news = self._is_news(history, second, gap > STALE)
        self._put(FIRST_SHAPE, min(seconds, STALE / 1e6))
        self._shape(FIRST_SHAPE + 1, device.sent)
        self._shape(FIRST_SHAPE + 4, device.received)
        history.rows[history.count % ROWS] = bytes(self.row)
        history.count += 1
        for index in range(self.filled):
            self.row[self.columns[index]] = 0
        self.filled = 0
        fading = math.exp(-min(seconds, 5.0) / 10.0)
        for lead in device.leads:
            if lead is not None:
                lead.votes *= fading
                lead.margin *= fading
        if is_news:
            self.ready.append(self._window(device, history))

    def _put(self, column: i64, value: float) -> None:
        if value > FAINT:
            self.row[column] = u8(level(value * PER_STEP[column]))
            self.columns[self.filled] = column
            self.filled += 1

    def _trends(self, counts: vec[float], trends: vec[float], gap: float) -> None:
        minute, ten_minutes = math.exp(-gap / 60.0), math.exp(-gap / 600.0)
        for index in range(TREND_COUNT):
            added, slow = counts[TRENDING[index]], trends[TREND_COUNT + index]
            if added != 0.0 or slow != 0.0:  # the one-minute trend is never the higher
                self._trend(trends, index, trends[index] * minute + added)
                self._trend(trends, TREND_COUNT + index, slow * ten_minutes + added)

    def _trend(self, trends: vec[float], index: i64, value: float) -> None:
        trends[index] = value if value > FAINT else 0.0  # a count can be taken back, but not below nothing
        self._put(COUNTER_COUNT + index, value)

    def _counts(self, counts: vec[float], totals: vec[float]) -> None:
        for counter in range(COUNTER_COUNT):
            value = counts[counter]
            if value != 0.0:
                self._put(counter, value)
                totals[counter] += value
                counts[counter] = 0.0

    def _shape(self, column: i64, timing: Timing) -> None:
        packets = timing.packets
        if packets:
            mean = timing.size / packets
            self._put(column, mean)
            self._put(column + 1, math.sqrt(max(timing.squares / packets - mean * mean, 0.0)))
        self._put(column + 2, float(timing.last - timing.first) / 1e3 / (packets - 1.0) if packets > 1.0 else 1e3)
        timing.packets = timing.size = timing.squares = 0.0

    def _is_news(self, history: History, second: i64, is_fresh: bool) -> bool:
        row, columns = self.row, self.columns
        since = second - history.routine
        is_routine = is_fresh or since >= STALE or (since >= ROUTINE and history.count - history.routine_row >= ROWS)
        if is_routine:
            history.envelope = vec[u8](FLOOR) if is_fresh else history.next_envelope
            history.next_envelope = vec[u8](FLOOR)
            history.routine, history.routine_row = second, history.count
        envelope, next_envelope = history.envelope, history.next_envelope
        rise: i64 = 0
        for index in range(self.filled):
            column = columns[index]
            rise = max(rise, i64(row[column]) - i64(envelope[column]))
            if row[column] > next_envelope[column]:
                next_envelope[column] = row[column]
        is_owed = history.unsettled or rise > CREEP
        if not (is_routine or rise > RISE or (is_owed and second - history.offered >= REVISIT)):
            history.unsettled = is_owed
            return False
        history.offered, history.unsettled = second, rise > RISE
        for index in range(self.filled):
            column = columns[index]
            if row[column] > envelope[column]:
                envelope[column] = row[column]
        return True

    def _window(self, device: Device, history: History) -> Window:
        totals = zeros()
        for counter in range(COUNTER_COUNT):
            totals[counter] = history.older[counter] + history.newer[counter]
        oldest = history.count % ROWS
        window = Window(device, b"".join(history.rows[oldest:] + history.rows[:oldest]), totals)
        last = max(device.sent.last, device.received.last)
        window.time = self.devices.clock.seconds(last)
        window.span = float(last - history.older_since) / 1e6
        window.routed = self.devices.is_router(device.mac)
        for kind, lead in enumerate(device.leads):
            if lead is not None and lead.margin > MAJORITY * lead.votes:
                window.aims[kind] = (lead.high, lead.low, lead.protocol, lead.src_port, lead.dst_port)
        return window
