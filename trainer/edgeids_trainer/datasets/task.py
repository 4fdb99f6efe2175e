"""What a model is asked to learn: which windows, which features, which classes and how much each counts."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from edgeids.catalogue import COLUMN
from edgeids.errors import InputError
from edgeids.models.bundle import CLASSES, NORMAL, Levels
from edgeids_trainer.datasets.examples import TRAIN, VALIDATION
from edgeids_trainer.datasets.store import Windows


class Task:
    def __init__(
        self, windows: Windows, normal_weight: float, features: Sequence[str] = (), classes: Sequence[str] = ()
    ) -> None:
        """`classes` are kept even if the windows have none of them."""
        self.windows = windows
        self.training = windows.rows(TRAIN)
        self.validation = windows.rows(VALIDATION)
        present = {CLASSES[label] for label in np.unique(windows.labels[self.training])}
        self.classes = [*classes, *(name for name in CLASSES if name in present and name not in classes)]
        if NORMAL not in present or len(self.classes) < 2:
            found = ", ".join(sorted(present)) or "none"
            raise InputError(f"training needs windows of normal traffic and of an attack; these have: {found}")
        numbering = np.array([self.classes.index(name) if name in self.classes else -1 for name in CLASSES])
        self.labels = numbering[windows.labels]
        self.validation = self.validation[self.labels[self.validation] >= 0]
        self.features = list(features or windows.index.features)
        self.columns = np.array([COLUMN[name] for name in self.features])
        # Rare attacks are lifted halfway to the common ones, in the logarithm.
        counts = np.bincount(self.labels[self.training], minlength=len(self.classes))
        self.weights = np.sqrt(max(counts[1:].mean(), 1) / np.maximum(counts, 1)).clip(max=4).astype(np.float32)
        self.weights[0] = normal_weight

    def levels(self, rows: NDArray[np.intp]) -> Levels:
        levels = self.windows.levels[rows]
        return levels if self.features == self.windows.index.features else levels[:, :, self.columns]

    def checking_rows(self, most: int, seed: int) -> NDArray[np.intp]:
        """A sample of the held-out windows, or of the training ones if none is held out."""
        rows = self.validation if len(self.validation) else self.training
        return np.sort(np.random.default_rng(seed).permutation(rows)[:most])
