"""What a model is asked to learn from device windows: which classes, and how much each counts."""

from collections.abc import Sequence

import numpy as np

from edgeids.catalogue import SHAPES
from edgeids.errors import InputError
from edgeids.models.bundle import CLASSES, NORMAL, Scaling
from edgeids_trainer.datasets.examples import TRAIN, VALIDATION
from edgeids_trainer.datasets.problem import Inputs, Problem
from edgeids_trainer.datasets.store import Windows

DIVISOR = 64.0  # from levels to a network's inputs
SIZES = [feature.name for feature in SHAPES if "size" in feature.name]
SIZE_NOISE = 0.35  # in input units: about a factor of three


class Task(Problem):
    kind = "traffic"
    scaling = Scaling(DIVISOR)

    def __init__(self, windows: Windows, normal_weight: float, classes: Sequence[str] = ()) -> None:
        """`classes` are kept even if the windows have none of them."""
        self.windows = windows
        training, validation = windows.rows(TRAIN), windows.rows(VALIDATION)
        present = {CLASSES[label] for label in np.unique(windows.labels[training])}
        classes = [*classes, *(name for name in CLASSES if name in present and name not in classes)]
        if NORMAL not in present or len(classes) < 2:
            found = ", ".join(sorted(present)) or "none"
            raise InputError(f"training needs windows of normal traffic and of an attack; these have: {found}")
        labels = np.array([classes.index(name) if name in classes else -1 for name in CLASSES])[windows.labels]
        # Rare attacks are lifted halfway to the common ones, in the logarithm.
        counts = np.bincount(labels[training], minlength=len(classes))
        weights = np.sqrt(max(counts[1:].mean(), 1) / np.maximum(counts, 1)).clip(max=4)
        weights[0] = normal_weight
        validation = validation[labels[validation] >= 0]
        super().__init__(windows.levels, windows.index.features, labels, classes, weights, training, validation)

    def blur(self, inputs: Inputs, numbers: np.random.Generator) -> None:
        """Packet sizes are blurred, since they mostly tell tools apart."""
        sizes = np.flatnonzero(np.isin(self.features, SIZES))
        noise = numbers.normal(0, SIZE_NOISE, (len(inputs), 1, len(sizes)))
        inputs[:, :, sizes] = np.maximum(inputs[:, :, sizes] + noise, 0) * (inputs[:, :, sizes] > 0)
