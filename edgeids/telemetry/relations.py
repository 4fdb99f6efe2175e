"""Signals that move together: each is predicted from a few others, by least squares on a sample of moments."""

from array import array
from collections.abc import Iterator
from math import nan
from random import Random

from msgspec import Struct

MAX_COLUMNS = 2000
MAX_CELLS = 1_000_000
MAX_MOMENTS = 8192
FEWEST_MOMENTS = 100
PREDICTORS = 3
UNEXPLAINED = 0.1  # share of a signal's variance that a relation may leave, in moments that it was not fitted to
GAIN = 0.7  # another predictor must cut what is left to this share
MARGIN = 1.5  # times the largest error seen
ACCURACY = 0.005  # of each reading; no relation is held to more than an instrument can measure
LEAST_ERROR = 0.3  # standard deviations; an exact copy may still be rounded or late
EXACT = 0.01  # with no more than this left, another predictor only makes the relation brittle


class Relation(Struct):
    others: list[str]
    weights: list[float]
    offset: float
    tolerance: float


class Sample(Struct):
    """An even draw from all the moments of the learning period (reservoir sampling)."""

    names: list[str] = []
    moments: list[tuple[int, bytes]] = []  # its number, and a float32 for each name known by then
    offered: int = 0

    def wants(self) -> int | None:
        """Called once a moment. The place for it, if it is drawn."""
        self.offered += 1
        room = min(MAX_CELLS // max(len(self.names), 1), MAX_MOMENTS)
        draw = Random(self.offered).randrange
        while len(self.moments) > room:
            self.moments.pop(draw(len(self.moments)))
        if len(self.moments) < room:
            return len(self.moments)
        return place if (place := draw(self.offered)) < room else None

    def put(self, place: int, values: list[float]) -> None:
        self.moments[place : place + 1] = [(self.offered, array("f", values).tobytes())]

    def fit(self, usable: set[str]) -> Iterator[tuple[str, Relation]]:
        """A relation is chosen on the earlier half of the moments and must hold on the later half."""
        import numpy as np

        table = np.full((len(self.moments), len(self.names)), nan)
        for row, (_, values) in zip(table, sorted(self.moments), strict=True):
            row[: len(values) // 4] = np.frombuffer(values, np.float32)
        present = np.isfinite(table).sum(axis=0) >= 0.9 * len(table)
        columns = [at for at, name in enumerate(self.names) if name in usable and present[at]]
        table = table[:, columns]
        table = table[np.isfinite(table).all(axis=1)]
        if len(table) < FEWEST_MOMENTS or len(columns) < 2:
            return
        half = len(table) // 2
        centre, scale = table[:half].mean(axis=0), table[:half].std(axis=0)
        varies = scale > 1e-5 * np.abs(centre)  # by more than float32 rounds
        names = [self.names[at] for at, keep in zip(columns, varies, strict=True) if keep]
        centre, scale = centre[varies], scale[varies]
        table = (table[:, varies] - centre) / scale
        covariance = table[:half].T @ table[:half] / half

        for target, name in enumerate(names):
            # Forward selection: `shared` and `own` are the covariances and variances that are still unexplained.
            chosen: list[int] = []
            factors = np.empty((0, len(names)))
            left = 1.0
            while len(chosen) < PREDICTORS and left > EXACT:
                shared, own = covariance[target] - factors[:, target] @ factors, 1 - (factors**2).sum(axis=0)
                gains = np.where(own > 1e-4, shared**2 / np.maximum(own, 1e-4), 0)
                gains[target] = 0
                best = int(gains.argmax())
                if left - gains[best] > GAIN * left:
                    break
                factors = np.vstack([factors, (covariance[best] - factors[:, best] @ factors) / own[best] ** 0.5])
                chosen.append(best)
                left -= gains[best]
            if not chosen:
                continue
            weights = np.linalg.solve(covariance[np.ix_(chosen, chosen)], covariance[target, chosen])
            errors = table[:, target] - table[:, chosen] @ weights
            if max(left, (errors[half:] ** 2).mean()) <= UNEXPLAINED:
                weights *= scale[target] / scale[chosen]
                offset = centre[target] - weights @ centre[chosen]
                tolerance = max(MARGIN * np.abs(errors).max(), LEAST_ERROR) * scale[target]
                tolerance += ACCURACY * (abs(centre[target]) + np.abs(weights) @ np.abs(centre[chosen]))
                yield name, Relation([names[at] for at in chosen], weights.tolist(), float(offset), float(tolerance))
