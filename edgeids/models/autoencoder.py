"""Runs an autoencoder that was trained on one site's normal windows. What it cannot give back is novel."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from edgeids.models.bundle import Manifest, Pooling, Scores
from edgeids.models.litert import BATCH, Int8File

NAMED = 3  # features, as the reasons why a window is novel


def errors(inputs: NDArray[np.float32], rebuilt: NDArray[np.float32]) -> Scores:
    """Windows by features: the mean absolute error over the rows."""
    return np.asarray(np.abs(inputs - rebuilt).mean(axis=1))


def pooled(oddness: Scores, pooling: Pooling) -> Scores:
    """One figure for each window. Above 1, it is novel."""
    return np.asarray(oddness.max(axis=1) if pooling == "worst" else oddness.mean(axis=1))


class Autoencoder:
    def __init__(self, manifest: Manifest, model: bytes) -> None:
        """Raises ValueError if the model does not fit the manifest."""
        self.manifest = manifest
        self._file = Int8File(model, manifest, 1 if manifest.inputs == "telemetry" else BATCH)
        self._tolerances = np.array(manifest.tolerances, np.float32)

    def rebuild(self, inputs: NDArray[np.float32]) -> NDArray[np.float32]:
        return self._file.run(self._file.quantise(inputs))

    def judge(self, windows: NDArray[Any]) -> tuple[Scores, dict[int, list[tuple[str, bool]]]]:
        """Each window's oddness; and for the novel ones, the oddest features, with whether each was too high.

        The error is taken against the true value, so one beyond the range of int8 counts in full.
        """
        inputs = self.manifest.scaling.apply(windows)
        rebuilt = self.rebuild(inputs)
        by_feature = errors(inputs, rebuilt) / self._tolerances
        oddness, reasons = pooled(by_feature, self.manifest.pooling), {}
        for at in np.flatnonzero(oddness > 1).tolist():
            odd = [column for column in np.argsort(-by_feature[at])[:NAMED] if by_feature[at, column] > 1]
            is_high = (inputs[at] - rebuilt[at]).sum(axis=0) > 0
            reasons[at] = [(self.manifest.features[column], bool(is_high[column])) for column in odd]
        return oddness, reasons
