"""A clock that never runs backwards, made from packet times that may.

It starts with the first packet, so rows fall in the same places whatever a capture's date.
"""

from typing import Final, final

from mypy_extensions import i64

from edgeids.decode.packet import SECOND

JITTER: Final = 2 * SECOND  # packets this late are taken as on time; any later, and the clock was set back
LONGEST_GAP: Final = 30 * 86400 * SECOND  # nothing is remembered for longer, so a longer jump is cut to this


@final
class Clock:
    def __init__(self) -> None:
        self.started = False
        self.now: i64 = SECOND
        self.offset: i64 = 0  # packet time less our own
        self.steps_back: i64 = 0

    def advance(self, time: i64) -> None:
        step = time - self.offset - self.now
        if -JITTER <= step <= LONGEST_GAP and self.started:
            self.now += max(step, 0)
            return
        if self.started and step > 0:
            self.now += LONGEST_GAP
        elif self.started:
            self.steps_back += 1
        self.started = True
        self.offset = time - self.now

    def seconds(self, moment: i64) -> float:
        """One of our own moments, in seconds since 1970."""
        return float(moment + self.offset) / 1e6
