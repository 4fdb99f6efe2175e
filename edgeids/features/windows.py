"""Turns each second's counts into a row of levels, and a device's last rows into a window for the model.

A window is offered only when it could change the verdict: when some count is well above all that the device showed
in the windows offered lately, or when REVISIT has passed. A window is as long as that, so every row is seen.
"""

import math
from typing import Final, NamedTuple, final

from librt.vecs import vec
from mypy_extensions import i64, u8

from edgeids import catalogue
from edgeids.catalogue import ROWS, level
from edgeids.decode.addresses import ip_text, mac_text
from edgeids.decode.packet import SECOND
from edgeids.features.device import COUNTER_COUNT, Device, Timing, zeros
from edgeids.features.devices import Devices

STALE: Final = 600 * SECOND  # after such a silence, a window starts empty
REVISIT: Final = ROWS * SECOND
RISE: Final = 8  # levels: about 50% more
MAJORITY: Final = 0.3  # the margin, as a share of the votes, that makes a lead's target *the* target

WIDTH: Final = i64(len(catalogue.FEATURES))
TRENDING: Final = vec[i64]([index for index, counter in enumerate(catalogue.COUNTERS) if counter.trend])
TREND_COUNT: Final = i64(len(TRENDING))
FIRST_SHAPE: Final = COUNTER_COUNT + 2 * TREND_COUNT
PER_STEP: Final = vec[float]([1.0 / feature.step for feature in catalogue.FEATURES])
EMPTY: Final = bytes(ROWS * len(catalogue.FEATURES))


class Target(NamedTuple):
    ip: str | None
    protocol: int
    src_port: int
    dst_port: int


@final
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
class History:
    def __init__(self) -> None:
        self.levels = EMPTY
        self.last_row: i64 = 0
        self.trends = vec[float]([0.0] * (2 * TREND_COUNT))
        self.envelope = vec[u8](bytes(FIRST_SHAPE))
        self.envelope_since: i64 = -REVISIT
        # Exact sums for explanations, in two batches of up to ROWS rows.
        self.older = zeros()
        self.newer = zeros()
        self.older_since: i64 = 0
        self.newer_since: i64 = 0
        self.newer_rows: i64 = 0


@final
class Windows:
    def __init__(self, devices: Devices) -> None:
        self.devices = devices
        self.ready: list[Window] = []
        self.row = vec[u8](bytes(WIDTH))
        self.rows: i64 = 0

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
        self._fill(device, history, float(min(gap, 100 * STALE)) / 1e6)
        history.levels = (EMPTY if gap > STALE else history.levels)[WIDTH:] + bytes(self.row)
        self._add_up(device, history, gap)
        if self._is_news(history, second):
            self.ready.append(self._window(device, history))
        for counter in range(COUNTER_COUNT):
            device.counts[counter] = 0.0

    def _put(self, column: i64, value: float) -> None:
        self.row[column] = u8(level(value * PER_STEP[column])) if value > 0.02 else 0

    def _fill(self, device: Device, history: History, gap: float) -> None:
        counts, trends = device.counts, history.trends
        for counter in range(COUNTER_COUNT):
            self._put(counter, counts[counter])
        minute, ten_minutes = math.exp(-gap / 60.0), math.exp(-gap / 600.0)
        for index in range(2 * TREND_COUNT):
            is_short = index < TREND_COUNT
            added = counts[TRENDING[index if is_short else index - TREND_COUNT]]
            trend = trends[index] * (minute if is_short else ten_minutes) + added
            trends[index] = trend = trend if trend > 0.02 else 0.0  # a count can be taken back, but not below nothing
            self._put(COUNTER_COUNT + index, trend)
        self._put(FIRST_SHAPE, min(gap, STALE / 1e6))
        self._shape(FIRST_SHAPE + 1, device.sent, counts[catalogue.PACKETS], counts[catalogue.BYTES])
        self._shape(FIRST_SHAPE + 4, device.received, counts[catalogue.PACKETS + 1], counts[catalogue.BYTES + 1])
        for lead in device.leads:
            if lead is not None:
                fading = math.exp(-min(gap, 5.0) / 10.0)
                lead.votes *= fading
                lead.margin *= fading

    def _shape(self, column: i64, timing: Timing, packets: float, size: float) -> None:
        mean = size / packets if packets else 0.0
        self._put(column, mean)
        self._put(column + 1, math.sqrt(max(timing.squares / packets - mean * mean, 0.0)) if packets else 0.0)
        self._put(column + 2, float(timing.last - timing.first) / 1e3 / (packets - 1.0) if packets > 1.0 else 1e3)

    def _add_up(self, device: Device, history: History, gap: i64) -> None:
        sent, received = device.counts[catalogue.PACKETS] > 0.0, device.counts[catalogue.PACKETS + 1] > 0.0
        first = device.sent.first if sent else device.received.first
        if sent and received:
            first = min(first, device.received.first)
        if gap > STALE or history.newer_rows >= ROWS:
            history.older, history.newer = history.newer, history.older
            history.older_since, history.newer_since, history.newer_rows = history.newer_since, first, 0
            for counter in range(COUNTER_COUNT):
                history.newer[counter] = 0.0
        if gap > STALE:
            history.older, history.older_since = zeros(), first
        history.newer_rows += 1
        newer, counts = history.newer, device.counts
        for counter in range(COUNTER_COUNT):
            newer[counter] += counts[counter]

    def _is_news(self, history: History, second: i64) -> bool:
        row, envelope = self.row, history.envelope
        is_due = second - history.envelope_since >= REVISIT
        if is_due:
            history.envelope_since = second
        else:
            column: i64 = 0
            while column < FIRST_SHAPE and i64(row[column]) <= i64(envelope[column]) + RISE:
                column += 1
            if column == FIRST_SHAPE:
                return False
        for column in range(FIRST_SHAPE):
            if is_due or row[column] > envelope[column]:
                envelope[column] = row[column]
        return True

    def _window(self, device: Device, history: History) -> Window:
        totals = zeros()
        for counter in range(COUNTER_COUNT):
            totals[counter] = history.older[counter] + history.newer[counter]
        window = Window(device, history.levels, totals)
        last = max(device.sent.last, device.received.last)
        window.time = self.devices.clock.seconds(last)
        window.span = float(last - history.older_since) / 1e6
        window.routed = self.devices.is_router(device.mac)
        for kind, lead in enumerate(device.leads):
            if lead is not None and lead.margin > MAJORITY * lead.votes:
                window.aims[kind] = (lead.high, lead.low, lead.protocol, lead.src_port, lead.dst_port)
        return window
