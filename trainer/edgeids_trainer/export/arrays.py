"""Converts scikit-learn's forest or tree to the arrays that `edgeids.models.forest` runs."""

import io
from typing import Any

import numpy as np
from numpy.typing import NDArray


def _narrowed(thresholds: NDArray[np.float64], on_levels: bool) -> NDArray[Any]:
    """Rounded down to the type of the inputs, which changes no decision."""
    if on_levels:
        return np.floor(thresholds).clip(0, 255).astype(np.uint8)
    near = thresholds.astype(np.float32)
    return np.where(near > thresholds, np.nextafter(near, np.float32(-np.inf)), near)


def convert(model: Any, classes: int, on_levels: bool) -> bytes:
    trees = [estimator.tree_ for estimator in getattr(model, "estimators_", [model])]
    roots = np.cumsum([0, *(tree.node_count for tree in trees[:-1])])
    is_leaf = np.concatenate([tree.children_left < 0 for tree in trees])
    own = np.arange(len(is_leaf))
    left, right = (
        np.where(
            is_leaf, own, np.concatenate([getattr(tree, side) + root for tree, root in zip(trees, roots, strict=True)])
        )
        for side in ("children_left", "children_right")
    )
    shares = np.zeros((len(own), classes))  # a class may have had no training row
    shares[:, model.classes_] = np.concatenate([tree.value[:, 0] for tree in trees])
    shares /= shares.sum(axis=1, keepdims=True)
    file = io.BytesIO()
    np.savez_compressed(
        file,
        roots=roots.astype(np.uint32),
        column=np.concatenate([tree.feature for tree in trees]).clip(0).astype(np.uint32),
        threshold=_narrowed(np.concatenate([tree.threshold for tree in trees]), on_levels),
        left=left.astype(np.uint32),
        right=right.astype(np.uint32),
        votes=(np.round(shares * 255) * is_leaf[:, None]).astype(np.uint8),
    )
    return file.getvalue()
