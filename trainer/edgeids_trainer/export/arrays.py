"""Converts scikit-learn's forest to the arrays that `edgeids.models.forest` runs."""

import io

import numpy as np
from sklearn.ensemble import RandomForestClassifier


def convert(forest: RandomForestClassifier) -> bytes:
    trees = [estimator.tree_ for estimator in forest.estimators_]
    roots = np.cumsum([0, *(tree.node_count for tree in trees[:-1])])
    is_leaf = np.concatenate([tree.children_left < 0 for tree in trees])
    own = np.arange(len(is_leaf))
    left, right = (
        np.where(
            is_leaf, own, np.concatenate([getattr(tree, side) + root for tree, root in zip(trees, roots, strict=True)])
        )
        for side in ("children_left", "children_right")
    )
    shares = np.concatenate([tree.value[:, 0] / tree.value[:, 0].sum(axis=1, keepdims=True) for tree in trees])
    file = io.BytesIO()
    np.savez_compressed(
        file,
        roots=roots.astype(np.uint32),
        column=np.concatenate([tree.feature for tree in trees]).clip(0).astype(np.uint16),
        # Levels are whole numbers, so rounding a threshold down changes no decision.
        threshold=np.floor(np.concatenate([tree.threshold for tree in trees])).clip(0, 255).astype(np.uint8),
        left=left.astype(np.uint32),
        right=right.astype(np.uint32),
        votes=(np.round(shares * 255) * is_leaf[:, None]).astype(np.uint8),
    )
    return file.getvalue()
