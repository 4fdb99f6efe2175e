"""Runs a random forest from plain arrays, with NumPy alone.

All trees share one list of nodes. A node sends a window to `right` if its input in `column` is above `threshold`,
and else to `left`. A leaf points to itself. `votes` holds each node's class shares, in 255ths.
Every array is of unsigned integers, but for the thresholds of a forest that was trained on a table.
"""

import io
import zipfile

import numpy as np
from numpy.typing import NDArray

from edgeids.models.bundle import MAX_FILE, Levels, Manifest, Scores

ARRAYS = ("roots", "column", "threshold", "left", "right", "votes")
MAX_DEPTH = 64
MAX_TREES = 1000


def forest_inputs(levels: Levels) -> NDArray[np.uint8]:
    """What a forest sees of a window: each feature's newest level, then its highest."""
    return np.concatenate([levels[:, -1], levels.max(axis=1)], axis=1)


class Forest:
    def __init__(self, model: bytes, manifest: Manifest) -> None:
        try:
            with zipfile.ZipFile(io.BytesIO(model)) as archive:
                if sum(entry.file_size for entry in archive.infolist()) > MAX_FILE:
                    raise ValueError(f"its arrays unpack to over {MAX_FILE >> 20} MiB")
            with np.load(io.BytesIO(model)) as file:
                arrays = [file[name] for name in ARRAYS]
        except Exception as error:  # zipfile, its decompressors and NumPy each have errors of their own
            raise ValueError(f"its arrays cannot be read ({error})") from None
        self._roots, self._column, self._threshold, self._left, self._right, self._votes = arrays
        nodes = self._column.size
        fits = (
            all(array.dtype.kind in ("uf" if array is self._threshold else "u") for array in arrays)
            and all(array.shape == (nodes,) for array in arrays[1:5])
            and self._votes.shape == (nodes, len(manifest.classes))
            and self._roots.ndim == 1
            and 0 < len(self._roots) <= MAX_TREES
            and max(self._roots.max(), self._left.max(), self._right.max()) < nodes
            and self._column.max() < 2 * len(manifest.features)
        )
        if not fits:
            raise ValueError("its arrays do not fit each other or the manifest")

    def predict(self, levels: Levels) -> Scores:
        inputs = forest_inputs(levels)
        windows = np.arange(len(inputs))[:, None]
        nodes = np.tile(self._roots, (len(inputs), 1))
        for _ in range(MAX_DEPTH):
            above = inputs[windows, self._column[nodes]] > self._threshold[nodes]
            previous, nodes = nodes, np.where(above, self._right[nodes], self._left[nodes])
            if (nodes == previous).all():
                break
        votes = self._votes[nodes].sum(axis=1, dtype=np.float32)
        scores: Scores = votes / np.maximum(votes.sum(axis=1, keepdims=True), 1)
        return scores
