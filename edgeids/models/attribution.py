"""Which counts made the deployed model judge a window an attack: their Shapley values, by sampling.

The counts that are above the device's usual are raised from that to what was seen, one after another, in several
orders. Each is credited with the mean rise in the model's log-odds at its turn. Taking one away at a time would credit
none, since any attack shows in several counts at once. A count and its trends move together.
"""

import math
import random
from typing import Any

import numpy as np
from numpy.typing import NDArray

from edgeids.catalogue import COLUMN, COUNTERS, FEATURES, LEVELS_PER_E
from edgeids.models.bundle import Bundle, Levels

ORDERS = 4  # each is also taken backwards
MARGIN = 3  # levels above the usual that make a count a candidate
MAX_DRIVERS = 5
LEAST_SHARE = 0.04
FLOOR = 1e-4  # of a probability
SPANS = {"": "1s", "_1m": "1m", "_10m": "10m"}
PLAIN = 10  # in one second; with less, a trend says more


def _value(column: int, levels: Levels) -> float:
    value = FEATURES[column].step * math.expm1(int(levels[column]) / LEVELS_PER_E)
    return float(f"{value:.2g}") if value < 0.8 or value >= 10 else float(round(value))


def _credits(bundle: Bundle, seen: Levels, reference: Levels, groups: list[list[int]]) -> NDArray[np.float64]:
    shuffler, credits = random.Random(0), np.zeros(len(groups))
    for _ in range(ORDERS):
        forwards = shuffler.sample(range(len(groups)), len(groups))
        for order in (forwards, forwards[::-1]):
            steps = np.repeat(reference[None], len(groups) + 1, axis=0)
            for step, group in enumerate(order, 1):
                steps[step:, :, groups[group]] = seen[:, groups[group]]
            scores = bundle.predict(steps)
            credits[order] += np.diff(np.log(scores[:, 1:].sum(axis=1) + FLOOR) - np.log(scores[:, 0] + FLOOR))
    return credits.clip(0)


def _groups(bundle: Bundle) -> dict[str, dict[str, int]]:
    """For each counter that the model is given in some form, the columns by their span."""
    given = set(bundle.manifest.features)
    names = (counter.feature.name for counter in COUNTERS)
    return {name: {span: COLUMN[name + end] for end, span in SPANS.items() if name + end in given} for name in names}


def _most_telling(columns: dict[str, int], peaks: Levels, excess: NDArray[np.int_]) -> str:
    if "1s" in columns and excess[columns["1s"]] >= MARGIN and _value(columns["1s"], peaks) >= PLAIN:
        return "1s"
    return max(columns, key=lambda span: excess[columns[span]] - MARGIN * list(columns).index(span))


def drivers(bundle: Bundle, seen: Levels, usual: Levels | None) -> list[dict[str, Any]]:
    """`seen` is one window, and `usual` the device's usual peak of each feature. The strongest come first."""
    peaks = seen.max(axis=0)
    ceiling = np.zeros_like(peaks) if usual is None else usual
    excess = peaks.astype(int) - ceiling
    raised = [(name, spans) for name, spans in _groups(bundle).items() if any(excess[list(spans.values())] >= MARGIN)]
    if not raised:
        return []
    groups = [list(spans.values()) for _, spans in raised]
    reference, columns = seen.copy(), [column for group in groups for column in group]
    reference[:, columns] = np.minimum(seen[:, columns], ceiling[columns])
    credits = _credits(bundle, seen, reference, groups)
    shares = credits / max(credits.sum(), 1e-9)
    found = []
    for index in np.argsort(-shares, kind="stable")[: min(MAX_DRIVERS, int((shares >= LEAST_SHARE).sum()))]:
        name, spans = raised[index]
        span = _most_telling(spans, peaks, excess)
        found.append(
            {
                "feature": name,
                "share": round(float(shares[index]), 2),
                "over": span,
                "value": _value(spans[span], peaks),
                "usual": None if usual is None else _value(spans[span], usual),
            }
        )
    return found
