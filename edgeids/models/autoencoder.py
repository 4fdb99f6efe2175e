"""Runs an autoencoder that was trained on one site's normal windows. What it cannot give back is novel."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from edgeids.models.bundle import Manifest, Scores
from edgeids.models.litert import BATCH, Int8File


def errors(inputs: NDArray[np.float32], rebuilt: NDArray[np.float32]) -> Scores:
    """Windows by features: the mean absolute error over the rows."""
    return np.asarray(np.abs(inputs - rebuilt).mean(axis=1))


class Autoencoder:
    def __init__(self, manifest: Manifest, model: bytes) -> None:
        """Raises ValueError if the model does not fit the manifest."""
        self.manifest = manifest
        self._file = Int8File(model, manifest, 1 if manifest.inputs == "telemetry" else BATCH)
        self._tolerances = np.array(manifest.tolerances, np.float32)

    def rebuild(self, inputs: NDArray[np.float32]) -> NDArray[np.float32]:
        return self._file.run(self._file.quantise(inputs))

    def oddness(self, windows: NDArray[Any]) -> tuple[Scores, NDArray[np.bool_]]:
        """Windows by features: each error as a multiple of its tolerance, and whether the value was too high.

        The error is taken against the true value, so one beyond the range of int8 counts in full.
        """
        inputs = self.manifest.scaling.apply(windows)
        rebuilt = self.rebuild(inputs)
        return errors(inputs, rebuilt) / self._tolerances, (inputs - rebuilt).sum(axis=1) > 0
