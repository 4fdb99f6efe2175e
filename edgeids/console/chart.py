"""Lays out traffic over time, with the incidents above it. Places are percentages, so it fits any screen."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from edgeids.alerts.eve import timestamp
from edgeids.console.casebook import Case
from edgeids.console.survey import Timeline

STEPS = (1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 10800, 21600, 43200, 86400)
MAX_TICKS = 7
NEAR = 1.5  # incidents this close share a mark
LANES = 4
LETTER = 0.95  # the width of one, on a tablet


class Mark(NamedTuple):
    case: Case  # the worst of those that it stands for
    x: float
    end: float
    lane: int
    label: str  # empty if there was no room
    others: int
    is_flipped: bool  # its label is on its left


class Chart(NamedTuple):
    area: str  # a path in a box of 100 by 100
    top: float  # packets a second
    ticks: list[tuple[float, str]]
    marks: list[Mark]
    lanes: int
    width: int  # seconds that are averaged


def _round_up(value: float) -> float:
    power: float = 10 ** math.floor(math.log10(value))
    return next(step * power for step in (1, 2, 3, 4, 6, 8, 10) if step * power >= value)


def _ticks(start: float, span: float) -> list[tuple[float, str]]:
    step = next((step for step in STEPS if span / step <= MAX_TICKS), math.ceil(span / MAX_TICKS / 86400) * 86400)
    shown = slice(0, 10) if step >= 86400 else slice(5 if span > 86400 else 11, 16 if step >= 60 else 19)
    times = range(math.ceil(start / step) * step, int(start + span) + 1, step)
    ticks = [(100 * (time - start) / span, timestamp(time)[shown].replace("T", " ")) for time in times]
    return [(x, text) for x, text in ticks if 2 < x < 98]


def _marks(cases: Sequence[Case], start: float, span: float) -> list[Mark]:
    def place(time: float) -> float:
        return min(max(100 * (time - start) / span, 0), 100)

    near: dict[int, list[Case]] = {}
    for case in cases:
        if case.last_seen >= start:
            near.setdefault(int(place(case.first_seen) / NEAR), []).append(case)
    groups = [sorted(group, key=lambda case: case.severity) for group in near.values()]
    if sum(map(len, groups)) <= LANES:
        groups = [[case] for group in groups for case in group]
    taken: list[list[tuple[float, float]]] = [[] for _ in range(LANES)]
    marks = []
    for worst, *others in sorted(groups, key=lambda group: (group[0].severity, group[0].first_seen)):
        x, label = place(worst.first_seen), worst.title + f" +{len(others):,}" * bool(others)
        for text in (label, ""):
            width = 2 + LETTER * len(text) if text else 1
            is_flipped = x + width > 100
            left, right = (x - width, x + 1) if is_flipped else (x - 1, x + width)
            free = (n for n, lane in enumerate(taken) if all(right <= a or left >= b for a, b in lane))
            if (lane := next(free, None)) is not None and (len(groups) <= 4 * LANES or not text):
                taken[lane].append((left, right))
                marks.append(Mark(worst, x, place(worst.last_seen), lane, text, len(others), is_flipped))
                break
    return marks


def chart(timeline: Timeline, cases: Sequence[Case], until: float | None) -> Chart | None:
    """It ends `until` then, or with the last packet."""
    width, bars = timeline.bars
    bars, start, last = bars.copy(), timeline.first, timeline.last
    if not bars:
        return None
    span = max(max(last, until or last) - start, 1.0)
    steps = []
    for number, packets in sorted(bars.items()):
        left, right = max(number * width, start), min((number + 1) * width, start + span)
        steps.append(
            (
                100 * (left - start) / span,
                100 * (right - start) / span,
                packets / (width if until is None else max(right - left, 1)),
            )
        )
    top = _round_up(max(rate for _, _, rate in steps))
    area = "".join(
        f"M{left:.2f} 100V{99.5 - 99.5 * rate / top:.1f}H{max(right, left + 0.2):.2f}V100"
        for left, right, rate in steps
    )
    marks = _marks(cases, start, span)
    return Chart(area, top, _ticks(start, span), marks, max((mark.lane + 1 for mark in marks), default=0), width)
