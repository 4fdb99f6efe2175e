"""What selectors and models see, whatever the data: windows of rows of features, their classes, and a split."""

from collections.abc import Sequence
from copy import copy
from hashlib import sha256
from typing import Any, TypeVar

import numpy as np
from msgspec.structs import astuple
from numpy.typing import NDArray

from edgeids.models import bundle
from edgeids.models.forest import forest_inputs

PART = 5000  # windows in memory at once

Rows = NDArray[np.intp]
Inputs = NDArray[np.float32]
P = TypeVar("P", bound="Problem")


def draw(rows: Rows, most: int, seed: int) -> Rows:
    """A sample, in the order of the disk."""
    return np.sort(np.random.default_rng(seed).permutation(rows)[:most])


def draw_each(rows: Rows, labels: NDArray[Any], most: int, seed: int) -> Rows:
    """Up to `most` of every class."""
    return np.sort(np.concatenate([draw(rows[labels[rows] == each], most, seed) for each in np.unique(labels[rows])]))


def in_parts(rows: Rows) -> list[Rows]:
    return np.array_split(rows, len(rows) // PART + 1)


class Problem:
    kind: bundle.Inputs = "table"
    scaling = bundle.Scaling()
    period_s: float | None = None

    def __init__(
        self,
        values: NDArray[Any],
        features: Sequence[str],
        labels: NDArray[Any],
        classes: Sequence[str],
        weights: NDArray[Any],
        training: Rows,
        validation: Rows,
    ) -> None:
        """`values` may be a memory map. Class 0 is normal, and `weights` are by class."""
        self.values = values
        self.features = list(features)
        self.columns = np.arange(len(features))  # where each feature is in `values`
        self.labels, self.classes, self.weights = labels, list(classes), weights.astype(np.float32)
        self.training, self.validation = training, validation
        self.length: int = values.shape[1]  # rows in a window

    def stored(self, rows: Rows) -> NDArray[Any]:
        """Windows by rows by features, in the type that they are kept in."""
        windows: NDArray[Any] = self.values[rows][:, -self.length :]
        return windows if np.array_equal(self.columns, np.arange(windows.shape[2])) else windows[:, :, self.columns]

    def inputs(self, rows: Rows) -> Inputs:
        """What a network sees."""
        return self.scaling.apply(self.stored(rows))

    def blur(self, inputs: Inputs, numbers: np.random.Generator) -> None:
        """Adds, in place, the noise that this kind of data is trained with."""

    def flat(self, rows: Rows) -> NDArray[Any]:
        """What the other classifiers see."""
        windows = (self.stored(part) for part in in_parts(rows))
        return np.concatenate([forest_inputs(each) if self.length > 1 else each[:, 0] for each in windows])

    def peaks(self, rows: Rows) -> NDArray[Any]:
        """One value for each feature, for the selectors that know nothing of time: its highest in the window."""
        return self.flat(rows)[:, -len(self.features) :]

    def only(self: P, features: Sequence[str]) -> P:
        narrower = copy(self)
        narrower.features = list(features)
        narrower.columns = self.columns[[self.features.index(name) for name in features]]
        if self.scaling.centres:
            both = [[each[self.features.index(name)] for name in features] for each in astuple(self.scaling)[1:]]
            narrower.scaling = bundle.Scaling(1, *both)
        return narrower

    def newest(self: P, length: int) -> P:
        """With shorter windows."""
        shorter = copy(self)
        shorter.length = length
        return shorter

    def on(self: P, training: Rows, validation: Rows) -> P:
        other = copy(self)
        other.training, other.validation = training, validation
        return other

    def normal(self: P) -> P:
        return self.on(*(rows[self.labels[rows] == 0] for rows in (self.training, self.validation)))

    def checking_rows(self, most: int, seed: int) -> Rows:
        """A sample of the held-out windows, or of the training ones if none is held out."""
        return draw(self.validation if len(self.validation) else self.training, most, seed)

    def digest(self) -> str:
        """Tells this problem from another, by its labels, its split and a sample of its values."""
        arrays = self.labels, self.training, self.validation, self.stored(draw(self.training, PART, 0))
        return sha256(b"".join([repr(self.features).encode(), *(each.tobytes() for each in arrays)])).hexdigest()
