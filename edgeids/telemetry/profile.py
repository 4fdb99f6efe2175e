"""What one signal did while it was learned, in a fixed amount of memory, and the limits that follow from it."""

from itertools import pairwise
from math import inf
from statistics import fmean

from msgspec import Struct

WINDOW = 16  # readings in the sliding mean, the signal's "level"
BATCH = 20  # readings that are timed together to tell the message rate
FEWEST = 64  # readings; with fewer, a signal goes on learning
COURSE = 64  # means kept of the whole learning period

# Margins, in widths of the range that was seen.
VALUE_MARGIN = 1.0
LEVEL_MARGIN = 0.75
DRIFT_MARGIN = 16.0  # for a signal that was nothing but drift
GLITCH = 20.0
CONSTANT_MARGIN = 0.1  # of the value, for a signal that never changed
DRIFT_BELOW = 0.5  # von Neumann's ratio: 1 for independent values, near 0 for a trend or a random walk
CYCLING = 6  # passes between the lowest and the highest third of its course; so many make a cycle, not a drift

# Multiples of the most that was seen.
JUMP = 3.0
FROZEN = 4
SILENCE = 5.0
FASTER, SLOWER = 1.6, 2.0

NORMAL_TAIL = 6.0  # the largest step of normal noise, in mean steps
LONGEST_TAIL = 4.0
SHORTEST_FREEZE = 30  # readings
SHORTEST_SILENCE_S = 60.0
OFTEN = 20  # times that something must have happened to count as a habit


class Span(Struct, array_like=True):
    low: float = inf
    high: float = -inf

    def add(self, value: float) -> None:
        if value < self.low:
            self.low = value
        if value > self.high:
            self.high = value

    @property
    def width(self) -> float:
        return self.high - self.low


class Limits(Struct):
    value_margin: float
    level_margin: float
    creep: float  # how far the range may follow a drifting signal with each reading
    rise: float
    fall: float
    frozen: float  # equal readings in a row
    rest: float | None  # a value at which it may stay for ever, as a stopped pump's flow does
    silence: float  # seconds
    batch: Span  # seconds


class Profile(Struct):
    began: float  # on the clock of observed time
    values: Span
    glitches: Span  # lone readings far outside `values`
    levels: Span
    steps: Span  # sizes of the changes
    batches: Span  # seconds
    course: list[float]  # each the mean of `stride` levels
    stride: int = 1
    pending: float = 0.0  # sum of the levels that are not in `course` yet
    pending_count: int = 0
    count: int = 0
    travel: float = 0.0  # sum of the steps
    rises: int = 0
    falls: int = 0
    rest: float = 0.0  # the value of the longest run of equal readings
    rest_run: int = 0
    other_run: int = 0  # the longest at any other value
    gaps: int = 0
    gap_total: float = 0.0
    longest_gap: float = 0.0
    repeats_itself: bool = False
    limits: Limits | None = None  # set when learning ends

    @classmethod
    def blank(cls, began: float) -> "Profile":
        return cls(began, Span(), Span(), Span(), Span(), Span(), [])

    @property
    def gap(self) -> float:
        """The usual seconds between readings."""
        return self.gap_total / self.gaps if self.gaps else 0.0

    @property
    def is_counter(self) -> bool:
        """A total, an uptime or a clock: it has no range, and may be reset."""
        return self.rises >= OFTEN and self.falls <= min(2, self.rises // OFTEN)

    def is_steady(self, most_drift: float) -> bool:
        """`most_drift` is a share of its range."""
        return not self.is_counter and self.drift() <= most_drift * self.levels.width

    def is_glitch(self, value: float) -> bool:
        """A sensor's occasional -127 or 65535 must neither stretch its range nor alert when it comes again."""
        if self.limits:
            slack = CONSTANT_MARGIN * abs(value)
            return self.glitches.low - slack <= value <= self.glitches.high + slack
        reach = GLITCH * self.values.width
        if self.count < WINDOW or not reach or self.values.low - reach <= value <= self.values.high + reach:
            return False
        self.glitches.add(value)
        return True

    def add_value(self, value: float, step: float, run: int) -> None:
        self.count += 1
        self.values.add(value)
        if step:
            self.steps.add(abs(step))
            self.travel += abs(step)
            self.rises += step > 0
            self.falls += step < 0
        if value == self.rest:
            self.rest_run = max(self.rest_run, run)
        elif run > self.rest_run:
            self.rest, self.rest_run, self.other_run = value, run, self.rest_run
        elif run > self.other_run:
            self.other_run = run

    def add_level(self, level: float) -> None:
        self.levels.add(level)
        if self.count % WINDOW:
            return
        self.pending += level
        self.pending_count += 1
        if self.pending_count >= self.stride:
            self.course.append(self.pending / self.pending_count)
            self.pending, self.pending_count = 0.0, 0
            if len(self.course) == COURSE:
                self.course = [(a + b) / 2 for a, b in zip(self.course[::2], self.course[1::2], strict=True)]
                self.stride *= 2

    def add_gap(self, gap: float) -> None:
        self.gaps += 1
        self.gap_total += gap
        if gap > self.longest_gap:
            self.longest_gap = gap

    def drift(self) -> float:
        """How far the signal wandered without coming back. Its range says that much less about its future."""
        mean = fmean(self.course or [0.0])
        spread = sum((level - mean) ** 2 for level in self.course)
        if not spread:
            return 0.0
        low, high = min(self.course), max(self.course)
        middle, width = (low + high) / 2, high - low
        sides = [level > middle for level in self.course if abs(level - middle) > width / 6]
        if sum(a != b for a, b in pairwise(sides)) >= CYCLING:
            return 0.0
        ratio = sum((b - a) ** 2 for a, b in pairwise(self.course)) / (2 * spread)
        # A drift that is small beside the noise is mostly chance, and soon turns round.
        share = width / self.values.width if self.values.width > width else 1.0
        return width * max(0.0, 1 - ratio / DRIFT_BELOW) * share**3

    def settle(self) -> None:
        drift = self.drift()
        changes = self.rises + self.falls
        # The smallest change is the sensor's resolution, and one notch more than was seen is no news.
        notch = self.steps.low if changes else CONSTANT_MARGIN * abs(self.rest)
        slack = inf if self.is_counter else DRIFT_MARGIN * drift
        # Noise with a long tail will outdo its records by far more than normal noise does.
        tail = min(max((self.steps.high * changes / self.travel / NORMAL_TAIL) ** 2, 1), LONGEST_TAIL) if changes else 1
        jump = tail * JUMP * self.steps.high if changes >= OFTEN else inf
        is_lively = changes >= OFTEN and self.other_run * OFTEN <= self.count
        is_regular = self.gaps >= OFTEN and self.longest_gap * OFTEN <= self.gap_total
        is_timed = is_regular and self.batches.high > 0
        self.limits = Limits(
            value_margin=max(tail * VALUE_MARGIN * self.values.width, 2 * notch) + slack,
            level_margin=max(LEVEL_MARGIN * self.levels.width, notch / 2) + slack,
            creep=2 * drift / self.count,
            rise=jump,
            fall=inf if self.is_counter else jump,
            frozen=max(FROZEN * self.other_run, SHORTEST_FREEZE) if is_lively else inf,
            rest=self.rest if self.rest_run > 2 * self.other_run and self.rest_run >= WINDOW else None,
            silence=max(SILENCE * self.longest_gap, SHORTEST_SILENCE_S) if is_regular else inf,
            batch=Span(self.batches.low / FASTER, self.batches.high * SLOWER) if is_timed else Span(-inf, inf),
        )
