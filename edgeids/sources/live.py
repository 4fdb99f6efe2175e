"""Live capture from interfaces that may come and go, under a clock that may be set at any moment."""

import errno
import select
import time
from collections import deque
from collections.abc import Callable
from ipaddress import ip_address

from edgeids.broker import OWN_CONNECTIONS, Endpoints
from edgeids.config import Capture, Settings
from edgeids.decode.packet import SECOND, Frames
from edgeids.errors import InputError
from edgeids.sources import bpf
from edgeids.sources.frames.blocks import OUTGOING, TO_HOST, TO_OTHERS, Blocks
from edgeids.sources.ring import RETIRE_MS, Ring, interface_names, packet_socket

SETTLED_S = 3 * RETIRE_MS / 1000  # by now, the kernel has handed a packet over
SLICE_S = 0.2  # the longest that `read` keeps its caller from other work
MAX_LAG_S = 10  # packets that have waited longer are skipped
STEP_S = 0.5  # a smaller jump of the clock needs no care


class Feed:
    """One configured interface, present or not."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.ring: Ring | None = None
        self.state = "missing"  # as `Ring.state` gives it, or why it cannot be opened
        self.packets = 0
        self.watched = 0  # unicast packets of the kind that we are here to see
        self.dropped = 0  # by the kernel, because the ring was full
        self.skipped = 0  # by us, to catch up
        self._counted = 0, 0

    def inspect(self, settings: Capture) -> None:
        if self.ring:
            self._count(self.ring)
            self.state = self.ring.state()
            if self.state != "missing":
                return
            self.close()
        try:
            self.ring, self._counted = Ring(self.name, settings), (0, 0)
            self.state = self.ring.state()
        except OSError as error:
            self.state = "missing" if error.errno == errno.ENODEV else str(error.strerror)
        except InputError as error:
            self.state = str(error)

    def _count(self, ring: Ring) -> None:
        types = list(ring.cursor.types)
        packets, watched = sum(types), types[TO_OTHERS] + (0 if ring.is_mirror else types[TO_HOST] + types[OUTGOING])
        self.packets += packets - self._counted[0]
        self.watched += watched - self._counted[1]
        self._counted = packets, watched
        self.dropped += ring.take_drops()

    def close(self) -> None:
        if self.ring:
            self.ring.close()
            self.ring = None


def check_sources(settings: Settings) -> None:
    if not settings.capture.interfaces and not settings.subscribes:
        raise InputError(
            f"no interface is set: give --interface NAME, or set capture.interfaces; there are {interface_names()}. "
            "To read telemetry alone, set telemetry.topics and mqtt.url"
        )
    check_capture(settings.capture)


def check_capture(settings: Capture) -> None:
    """Raise InputError for what no amount of waiting would mend."""
    if not settings.interfaces:
        return
    program = bpf.compile_filter(settings.filter)
    with packet_socket() as trial:
        bpf.attach(trial, program)


class Live:
    def __init__(self, settings: Capture, on_step: Callable[[float], None]) -> None:
        """`on_step` is told by how many seconds the clock was set, before any packet with the new time is read."""
        check_capture(settings)
        self.settings = settings
        self.feeds: dict[str, Feed] = {}
        self.frames = Blocks()
        self.clock_steps = 0
        self._on_step = on_step
        self._rings: list[tuple[Feed, Ring]] = []
        self._own: deque[Endpoints] = deque()
        self._offset = time.time() - time.monotonic()
        self._stepped_at = -float(MAX_LAG_S)
        self.frames.time = int(time.time() * SECOND)
        self.configure(settings)

    @property
    def now(self) -> float:
        """No packet from before this time is still to come."""
        return self.frames.time / SECOND

    def configure(self, settings: Capture) -> None:
        """Interfaces that stay keep their rings, and so their packets."""
        names = [interface.text for interface in settings.interfaces]
        for feed in self.feeds.values():
            if feed.name not in names:
                feed.close()
            elif feed.ring and settings.filter != self.settings.filter:
                try:
                    feed.ring.set_filter(settings.filter)
                except InputError:  # it does not suit this link type, as opening it again will report
                    feed.close()
        self.settings = settings
        self.feeds = {name: self.feeds.get(name) or Feed(name) for name in names}
        self.inspect()

    def inspect(self) -> None:
        """Bring each feed's state and counts up to date, and open those that have appeared."""
        for feed in self.feeds.values():
            feed.inspect(self.settings)
        self._rings = [(feed, feed.ring) for feed in self.feeds.values() if feed.ring]
        self.frames.cursors = [ring.cursor for _, ring in self._rings]

    def read(self, consume: Callable[[Frames], object], wait: float = 0.1) -> None:
        """Wait this long at most for packets, then have `consume` drain what has come."""
        idle = {ring.socket: ring for _, ring in self._rings if not ring.cursor.left}
        for woken in select.select(idle, [], [], wait if len(idle) == len(self._rings) else 0.01)[0]:
            idle[woken].clear_error()
        frames, deadline = self.frames, time.monotonic() + SLICE_S
        while time.monotonic() < deadline:
            now = self._read_clock()
            frames.horizon, frames.latest = int((now - SETTLED_S) * SECOND), int((now + 1) * SECOND)
            oldest = now - MAX_LAG_S if time.monotonic() - self._stepped_at > MAX_LAG_S else 0
            for feed, ring in self._rings:
                feed.skipped += ring.refill(oldest)
            self._leave_out_own()
            frames.used_up = False
            consume(frames)
            if not frames.used_up:
                frames.time = max(frames.time, frames.horizon)
                return

    def _read_clock(self) -> float:
        before, now, after = time.monotonic(), time.time(), time.monotonic()
        step = now - after - self._offset
        if abs(step) > STEP_S + after - before:
            self._offset += step
            self._stepped_at = after
            self.clock_steps += 1
            self.frames.time += int(step * SECOND)
            self._on_step(step)
        return now

    def _leave_out_own(self) -> None:
        if (own := OWN_CONNECTIONS.copy()) != self._own:
            self._own = own
            self.frames.leave_out(
                [(ip_address(ours).packed, port, ip_address(theirs).packed, to) for ours, port, theirs, to in own]
            )

    def close(self) -> None:
        for feed in self.feeds.values():
            feed.close()
