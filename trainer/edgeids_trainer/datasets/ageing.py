"""Makes innocent windows older than any scene is long.

A scene lasts minutes, and a plant runs for months. Whatever recurs in nearly every row would by then have filled its
trends, and a model that had never seen that would take a full trend for an attack.
"""

import numpy as np
from numpy.typing import NDArray

from edgeids.catalogue import COLUMN, FEATURES, LEVELS_PER_E
from edgeids.models.bundle import Levels

# What an innocent device can go on doing for ever. It cannot go on finding new ports, or failing with new passwords.
RECURRING = (
    *("flows_opened", "flows_refused", "flows_half_open", "flows_empty", "retries", "inbound_flows", "inbound_dead"),
    *("sent_stray_replies", "received_stray_replies", "login_flows", "login_successes", "repeated_credentials"),
    *("http_rejected", "dns_failures", "mqtt_connects"),
)
STEADY_ROWS = 6
STEPS = np.array([feature.step for feature in FEATURES])


def values(levels: Levels) -> NDArray[np.float64]:
    """Features in their own units, to within a level."""
    return np.asarray(np.expm1(levels / LEVELS_PER_E) * STEPS)


def aged(levels: Levels, numbers: np.random.Generator) -> Levels:
    """An older copy of each window that has something recurring in it."""
    found, older = values(levels), levels.copy()
    seconds = np.maximum(found[:, :, COLUMN["gap"]], 1).sum(axis=1)
    age = numbers.uniform(60, 1500, len(levels))
    stale_password = found[:, :, COLUMN["repeated_credentials"]].sum(axis=1) > 2
    for name in (*RECURRING, "login_failures"):
        counts = found[:, :, COLUMN[name]]
        is_steady = ((counts > 0).sum(axis=1) >= STEADY_ROWS) & (stale_password | (name in RECURRING))
        for suffix, span in (("1m", 60), ("10m", 600)):
            added = is_steady * counts.sum(axis=1) / seconds * span * -np.expm1(-age / span)
            column = COLUMN[f"{name}_{suffix}"]
            trend = np.maximum(found[:, :, column], added[:, None] * levels.any(axis=2))
            older[:, :, column] = np.minimum(np.round(LEVELS_PER_E * np.log1p(trend)), 255)
    changed: Levels = older[(older != levels).any(axis=(1, 2))]
    return changed
