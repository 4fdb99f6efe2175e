"""How far an autoencoder may be wrong about each feature before a window counts as novel. No attack is looked at."""

from collections.abc import Callable

import numpy as np

from edgeids.models.autoencoder import pooled
from edgeids.models.bundle import Scores
from edgeids_trainer.datasets.problem import Problem, Rows, draw, in_parts
from edgeids_trainer.recipe import ModelRecipe

WINDOWS = 100_000
LEAST = 1e-6


def fit_tolerance(errors_of: Callable[[Rows], Scores], problem: Problem, recipe: ModelRecipe) -> Scores:
    """All but the recipe's budget of the normal windows, held-out ones included, stay within it before the margin."""
    assert recipe.network and recipe.network.novelty_margin
    normal, kept = problem.normal(), 1 - recipe.false_alert_budget
    rows = draw(np.concatenate([normal.training, normal.validation]), WINDOWS, recipe.seed)
    errors = np.concatenate([errors_of(part) for part in in_parts(rows)])
    pooling, scale = recipe.network.novelty_pooling, np.ones(errors.shape[1], np.float32)
    if pooling == "worst":
        scale = np.maximum(np.quantile(errors, kept, axis=0), recipe.network.novelty_floor)
    reach = max(np.quantile(pooled(errors / scale, pooling), kept), 1 if pooling == "worst" else LEAST)
    return np.asarray(scale * reach * recipe.network.novelty_margin, np.float32)
