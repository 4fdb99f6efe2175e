"""Time for telemetry: it never runs backwards, and an outage of the whole feed is neither learned nor missed."""

from collections.abc import Callable

DISORDER_S = 5.0  # messages may be this much out of order; more means that the clock was set back
# Both are shorter than any signal's limit of silence, so that an outage is not taken for silent sensors.
PAUSE_S = 30.0  # the whole feed may always pause for this long
PAUSE_GAPS = 4  # or for this many gaps of its quickest signal


class Clock:
    def __init__(self, quickest_gap: Callable[[], float | None]) -> None:
        self.wall: float | None = None  # seconds since 1970
        self.now = 0.0  # seconds since the start
        self.observed = 0.0  # seconds in which messages came, earlier runs included
        self.resumed = 0.0  # the end of the last outage
        self._quickest_gap = quickest_gap
        self._last_message: float | None = None

    def advance(self, wall: float) -> None:
        step = 0.0 if self.wall is None else wall - self.wall
        if step >= 0:
            self.wall = wall
            self.now += step
        elif step < -DISORDER_S:
            self.wall = wall
            self.interrupt()

    def interrupt(self) -> None:
        self.now += 1e-3  # so that whatever was heard is from before it
        self.resumed = self.now
        self._last_message = None

    def message(self, wall: float) -> None:
        self.advance(wall)
        pause = 0.0 if self._last_message is None else self.now - self._last_message
        if pause > PAUSE_S and (gap := self._quickest_gap()) is not None and pause > PAUSE_GAPS * gap:
            self.interrupt()
        else:
            self.observed += pause
        self._last_message = self.now
