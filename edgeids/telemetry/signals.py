"""One signal as it is now: its sliding windows, and how they compare with its profile."""

from collections import deque
from enum import Enum, auto
from math import inf, isnan, nan
from typing import NamedTuple

from edgeids.alerts.findings import Party
from edgeids.telemetry.echoes import EVERY, STRETCH, Echoes
from edgeids.telemetry.profile import BATCH, WINDOW, Limits, Profile
from edgeids.telemetry.relations import Relation
from edgeids.text import counted, duration, printable

IN_A_ROW = 3  # odd batches, or readings that break a relation
ODD_RATE_S = 10.0  # a shorter spell is a link catching up after a stall


class Kind(Enum):
    RANGE = auto()
    JUMP = auto()
    FROZEN = auto()
    REPLAYED = auto()
    APART = auto()
    SILENT = auto()
    RATE = auto()
    SEQUENCE = auto()
    DEATH = auto()


class Fault(NamedTuple):
    kind: Kind
    story: str  # a sentence, less the signal's name at its start


def shown(name: str) -> str:
    return printable(name, 120)


class Signal:
    def __init__(self, name: str, source: str, profile: Profile, relation: Relation | None = None) -> None:
        self.name = name
        self.source = source  # its topic, Sparkplug device or table
        self.profile = profile
        self.relation = relation
        self.publisher = Party()
        self.value = nan
        self.heard = -inf
        self.apart: Fault | None = None
        self._window: deque[float] = deque(maxlen=WINDOW)
        self._glitched = False  # the next wild reading is the second, and counts
        self._run = 0
        self._stretch: deque[float] = deque(maxlen=STRETCH)
        self._changes = 0
        self._echoed = -inf  # the change at which a stretch was last recognised
        self._replayed = -inf
        self._batch_began = 0.0
        self._batch_count = 0
        self._batch_took = 0.0
        self._odd_batches = 0
        self._odd_since = 0.0
        self._compared = -inf
        self._streak = 0
        self._streak_began = 0.0

    def add(self, now: float, value: float, resumed: float, echoes: Echoes) -> Fault | None:
        """Learn or judge a reading. Nothing is known of the time before `resumed`."""
        profile, limits = self.profile, self.profile.limits
        gap, previous = now - self.heard, self.value
        if profile.values.low <= value <= profile.values.high:
            self._glitched = False
        elif not self._glitched and not isnan(previous) and profile.is_glitch(value):
            value, self._glitched = previous, True
        unbroken = self.heard >= resumed and (limits is None or gap <= limits.silence)
        step = value - previous if unbroken else 0.0
        self.heard, self.value = now, value
        self._window.append(value)
        if value == previous:
            self._run += 1
        else:
            self._run = 1
            self._listen(value, echoes)
        self._time_batch(now, unbroken)
        if limits:
            return self._judge_value(limits, step, gap) or self._judge_habits(limits) or self.apart
        profile.add_value(value, step, self._run)
        if len(self._window) == WINDOW:
            profile.add_level(sum(self._window) / WINDOW)
        if unbroken:
            profile.add_gap(gap)
        return None

    def _listen(self, value: float, echoes: Echoes) -> None:
        self._stretch.append(value)
        self._changes += 1
        if self.profile.repeats_itself or not echoes.heard(self.name, self._stretch, self._changes):
            return
        if self.profile.limits is None:
            self.profile.repeats_itself = True
        elif self._changes - self._echoed <= EVERY:
            self._replayed = self._changes
        self._echoed = self._changes

    def _time_batch(self, now: float, unbroken: bool) -> None:
        self._batch_count += 1
        if not unbroken:
            self._batch_began, self._batch_count, self._odd_batches = now, 0, 0
        elif self._batch_count == BATCH:
            took = self._batch_took = now - self._batch_began
            self._batch_began, self._batch_count = now, 0
            if limits := self.profile.limits:
                self._odd_batches = 0 if limits.batch.low <= took <= limits.batch.high else self._odd_batches + 1
                if self._odd_batches == 1:
                    self._odd_since = now
            else:
                self.profile.batches.add(took)

    def _judge_value(self, limits: Limits, step: float, gap: float) -> Fault | None:
        value, profile = self.value, self.profile
        values, levels = profile.values, profile.levels
        if not values.low <= value <= values.high:
            if max(values.low - value, value - values.high) > limits.value_margin:
                self._window.pop()  # or one wild reading would hold the level out of range for a whole window
                return Fault(Kind.RANGE, f"is {value:.6g}; it has kept between {values.low:.6g} and {values.high:.6g}")
            reach = 3 * limits.level_margin  # nor may one spike carry the level there
            self._window[-1] = min(max(value, values.low - reach), values.high + reach)
        if not -limits.fall <= step <= limits.rise:
            lateness = gap / profile.longest_gap if gap > profile.longest_gap > 0 else 1.0
            if abs(step) > limits.rise * lateness:
                story = f"jumped from {value - step:.6g} to {value:.6g}; its largest step was {profile.steps.high:.3g}"
                return Fault(Kind.JUMP, story)
        if len(self._window) < WINDOW:
            return None
        level = sum(self._window) / WINDOW
        if not levels.low <= level <= levels.high:
            beyond = max(levels.low - level, level - levels.high)
            if beyond > limits.level_margin + 1e-12 * abs(level):
                story = f"averages {level:.6g} over {WINDOW} readings; that has kept between {levels.low:.6g} and "
                return Fault(Kind.RANGE, f"{story}{levels.high:.6g}")
            creep = min(beyond, limits.creep)
            for span in values, levels:
                span.add(span.low - creep if level < levels.low else span.high + creep)
        return None

    def _judge_habits(self, limits: Limits) -> Fault | None:
        if self._run > limits.frozen and self.value != limits.rest:
            story = f"has been exactly {self.value:.6g} for {counted(self._run, 'reading')}; it used to change within "
            return Fault(Kind.FROZEN, f"{story}{self.profile.other_run:,}")
        if self._changes - self._replayed <= EVERY:
            return Fault(Kind.REPLAYED, f"repeats {STRETCH + EVERY} or so of its earlier values, digit for digit")
        if self._odd_batches >= IN_A_ROW and self._batch_began - self._odd_since >= ODD_RATE_S:
            story = f"sent {BATCH} readings in {self._batch_took:,.1f} s; that used to take "
            return Fault(Kind.RATE, f"{story}{BATCH * self.profile.gap:,.1f} s")
        return None

    def judge_relation(self, relation: Relation, signals: dict[str, "Signal"], resumed: float) -> None:
        """Sets `apart`. It is called at the same kind of moment as the relation was fitted to."""
        if self.heard <= self._compared or self.heard < resumed:
            return
        streak, self._compared, self._streak, self.apart = self._streak, self.heard, 0, None
        expected, slowest = relation.offset, 0.0
        for name, weight in zip(relation.others, relation.weights, strict=True):
            other = signals.get(name)
            limits = other.profile.limits if other else None
            if not other or not limits or other.heard < max(resumed, self.heard - limits.silence):
                return
            expected += weight * other.value
            slowest = max(slowest, other.profile.gap)
        if abs(self.value - expected) <= relation.tolerance:
            return
        self._streak = streak + 1
        if not streak:
            self._streak_began = self.heard
        # The others must have had time to report the same change.
        if self._streak >= IN_A_ROW and self.heard - self._streak_began >= 1.5 * slowest:
            others = " and ".join(map(shown, relation.others))
            self.apart = Fault(
                Kind.APART, f"is {self.value:.6g}, but going by {others} it should be near {expected:.6g}"
            )

    def judge_silence(self, now: float, resumed: float) -> Fault | None:
        limits, quiet = self.profile.limits, now - max(self.heard, resumed)
        if limits is None or quiet <= limits.silence:
            return None
        story = f"has given no value for {duration(quiet)}; its longest pause was {duration(self.profile.longest_gap)}"
        return Fault(Kind.SILENT, story)
