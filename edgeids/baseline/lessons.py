"""Decides what may be learned, and keeps the time of learning."""

from collections import deque
from typing import NamedTuple

from edgeids.alerts.findings import Finding
from edgeids.alerts.incidents import QUIET_S
from edgeids.baseline.habits import Habit
from edgeids.baseline.memory import Baseline
from edgeids.bounded import Recent
from edgeids.protocols.facts import Host, Pulse

FEED_DOWN_S = 300  # a longer silence is an outage, and counts for nothing
HINDSIGHT_S = 15, 600  # an attack shows only after it has begun; between these, a tenth of the learning period
MAX_SUSPECTS = 10_000
MAX_LESSONS = 100_000


class Lesson(NamedTuple):
    time: float
    teacher: Host
    habit: Habit
    before: int | None


class Lessons:
    def __init__(self, baseline: Baseline) -> None:
        self.baseline = baseline
        self._pulse: float | None = None  # when the feed was last up
        self._unicast: float | None = None
        self._flood: float | None = None
        self._suspects: Recent[str, float] = Recent(MAX_SUSPECTS)  # when each was last in a finding
        self._recent: deque[Lesson] = deque()
        self._taught: dict[str, deque[Lesson]] = {}  # the same, by each address of their teacher

    def since_pulse(self, time: float) -> float:
        """The observed time that is not counted yet."""
        return _gap(self._pulse, time)

    def pulse(self, pulse: Pulse) -> None:
        """Where there is usually unicast, broadcasts alone mean that the port is no longer mirrored."""
        feed = self.baseline.feed
        if pulse.unicast:
            feed.unicast += _gap(self._unicast, pulse.time)
            self._unicast = pulse.time
        elif feed.unicast > feed.observed / 2:
            return
        gap, self._pulse = self.since_pulse(pulse.time), pulse.time
        feed.observed += gap
        if self.baseline.is_learning:
            self.baseline.learning.seconds += gap

    def is_flooded(self, time: float) -> bool:
        return _is_open(self._flood, time)

    def is_suspect(self, host: Host, time: float) -> bool:
        return any(_is_open(self._suspects.get(address), time) for address in (host.ip, host.station) if address)

    def suspect(self, finding: Finding) -> None:
        """Its attacker teaches nothing while the incident is open, and what it has just taught is taken back."""
        if finding.signature.family == "dos":
            self._flood = finding.time
        address = finding.attacker.address
        if address is None:
            return
        was_suspect = _is_open(self._suspects.get(address), finding.time)
        self._suspects.put(address, finding.time)
        hindsight = min(max(self.baseline.learning.period / 10, HINDSIGHT_S[0]), HINDSIGHT_S[1])
        while self._recent and abs(finding.time - self._recent[0].time) > hindsight:
            self._drop_oldest()
        if was_suspect:
            return
        for lesson in reversed(self._taught.get(address, ())):
            self.baseline.teach(lesson.habit, lesson.before)

    def settle(self) -> None:
        """The operator has had a say, which hindsight must not overrule."""
        self._recent.clear()
        self._taught.clear()

    def pardon(self, addresses: list[str]) -> None:
        for address in addresses:
            self._suspects.put(address, float("-inf"))

    def learn(self, time: float, teacher: Host, habit: Habit, value: int = 0) -> None:
        before = self.baseline.habits.get(habit)
        if (before is None or before < value) and not self.is_suspect(teacher, time):
            self.baseline.teach(habit, value)
            self._recent.append(lesson := Lesson(time, teacher, habit, before))
            for address in filter(None, teacher[:2]):
                self._taught.setdefault(address, deque()).append(lesson)
            if len(self._recent) > MAX_LESSONS:
                self._drop_oldest()

    def _drop_oldest(self) -> None:
        for address in filter(None, self._recent.popleft().teacher[:2]):
            self._taught[address].popleft()
            if not self._taught[address]:
                del self._taught[address]


def _gap(last: float | None, time: float) -> float:
    return time - last if last is not None and 0 < time - last <= FEED_DOWN_S else 0.0


def _is_open(last: float | None, time: float) -> bool:
    return last is not None and abs(time - last) <= QUIET_S
