"""From a problem and a recipe to a trained model: any selector, then any model."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from edgeids.models.autoencoder import pooled
from edgeids.models.bundle import Scores
from edgeids_trainer import classifiers
from edgeids_trainer.checkpoints import remembered
from edgeids_trainer.datasets.problem import Problem, Rows, in_parts
from edgeids_trainer.recipe import ModelRecipe
from edgeids_trainer.selection.choose import choose
from edgeids_trainer.tolerance import fit_tolerance


class Trained(NamedTuple):
    problem: Problem  # narrowed to the chosen features
    chosen: dict[str, float]  # the selector's scores
    model: Any  # Keras's or scikit-learn's
    history: dict[str, list[float]]
    probabilities: Callable[[Rows], Scores]


def fit(problem: Problem, recipe: ModelRecipe, keep: Path, earlier: list[NDArray[Any]] | None = None) -> Trained:
    """`keep` is a folder for checkpoints. `earlier` are the weights of a network to be fine-tuned."""
    chosen: dict[str, float] = {}
    if recipe.selector and not earlier:
        chosen = remembered(keep / "features.json", partial(choose, problem, recipe.selector, recipe.seed))
        # A network folds a row into steps, so neighbouring columns stay together.
        problem = problem.only([name for name in problem.features if name in chosen] if recipe.network else [*chosen])
    if not recipe.network:
        model = classifiers.fit_classifier(problem, recipe)
        return Trained(problem, chosen, model, {}, partial(classifiers.probabilities, model, problem))
    from edgeids_trainer.networks import fitting as networks  # Keras takes seconds to load

    model, history = networks.fit_network(problem, recipe.network, recipe.seed, keep, earlier)
    if not recipe.is_novelty:
        return Trained(problem, chosen, model, history, partial(networks.probabilities, model, problem))
    errors_of = partial(networks.reconstruction_errors, model, problem)
    tolerance, pooling = fit_tolerance(errors_of, problem, recipe), recipe.network.novelty_pooling

    def normal_or_novel(rows: Rows) -> Scores:
        oddness = np.concatenate([pooled(errors_of(part) / tolerance, pooling) for part in in_parts(rows)])
        return np.asarray(np.stack([np.ones_like(oddness), oddness], axis=1) / (1 + oddness[:, None]))

    return Trained(problem, chosen, model, history, normal_or_novel)
