"""Makes windows of telemetry: a row holds each signal's latest value, and one is taken every period."""

from collections import deque
from math import inf, isnan, nan

import numpy as np
from numpy.typing import NDArray

from edgeids.telemetry.site import Site

EARLY = 0.9  # of a period, so that jitter does not cost every other reading


class Sampler:
    def __init__(self, names: list[str], period: float, rows: int) -> None:
        self.missing: list[str] = []  # signals that have not been heard; there is no window without them
        self._names, self._period = names, period
        self._rows: deque[list[float]] = deque(maxlen=rows)
        self._taken = -inf

    def window(self, site: Site) -> NDArray[np.float64] | None:
        """Call it after each message. It gives a batch of one window, when one is due."""
        now = site.clock.now
        if 0 <= now - self._taken < EARLY * self._period:
            return None
        row = [signal.value if (signal := site.signals.get(name)) else nan for name in self._names]
        self.missing = [name for name, value in zip(self._names, row, strict=True) if isnan(value)]
        if self.missing or not site.clock.resumed <= self._taken <= now:  # no window spans an outage
            self._rows.clear()
        self._taken = now
        if not self.missing:
            self._rows.append(row)
        return np.array([self._rows]) if len(self._rows) == self._rows.maxlen else None
