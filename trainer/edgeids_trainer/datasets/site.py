"""A site's own windows, from `edgeids export windows`. All of them count as normal."""

from pathlib import Path

import numpy as np

from edgeids.errors import InputError
from edgeids.exports.saved import FEWEST, read_windows
from edgeids.models.bundle import NORMAL, Scaling
from edgeids_trainer.datasets.problem import Problem, draw
from edgeids_trainer.datasets.task import DIVISOR

STRETCHES = 20  # neighbouring windows share rows, so whole stretches of time are held out: every fifth
SCALED_ON = 20_000
STILL = 0.05  # of its value: the spread of a signal that never moved


class SiteProblem(Problem):
    def __init__(self, folder: Path) -> None:
        index, windows = read_windows(folder)
        if len(windows) < FEWEST:
            raise InputError(f"{folder} holds {len(windows)} windows, and at least {FEWEST} are needed")
        rows = np.arange(len(windows))
        is_held = rows * STRETCHES // len(rows) % 5 == 4
        labels = np.zeros(len(rows), np.int8)
        super().__init__(windows, index.features, labels, [NORMAL, "novel"], np.ones(2), rows[~is_held], rows[is_held])
        self.kind, self.period_s, self.scaling = index.inputs, index.period_s, Scaling(DIVISOR)
        if self.kind == "telemetry":
            values = windows[draw(rows, SCALED_ON, 0), -1]
            centres, moved = values.mean(axis=0), np.ptp(values, axis=0) > 0
            spreads = np.where(moved, values.std(axis=0), STILL * abs(centres))
            self.scaling = Scaling(1, centres.tolist(), np.where(spreads > 0, spreads, STILL).tolist())
