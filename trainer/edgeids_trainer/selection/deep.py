"""Deep feature selection: train a CNN-BiLSTM, and see how much it loses without each feature.

A feature is taken away by swapping its whole series between windows, which keeps its course in time. Where many
features are near copies of each other, each would look dispensable. So the weakest can be dropped in rounds, and the
network trains on between rounds, which moves its weight onto the copies that are left.
"""

from functools import partial

import keras
import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax

from edgeids_trainer.datasets.problem import Problem, Rows, draw, draw_each
from edgeids_trainer.networks.architectures import build, cnn_bilstm
from edgeids_trainer.networks.training import outputs, train
from edgeids_trainer.progress import progress
from edgeids_trainer.recipe import NetworkRecipe, SelectionRecipe

NETWORK = NetworkRecipe(steps=1, filters=64, lstm_units=64, dropout=0.3, epochs=2, batch=256, learning_rate=0.005)
TRAINING_WINDOWS = 60_000
SCORED_SHARE = 1 / 15  # of that number
KEPT_EACH_ROUND = 0.6
KEPT_NEAR_THE_END = 0.85


def _losses(model: keras.Model, problem: Problem, rows: Rows, seed: int) -> NDArray[np.float64]:
    """How much the loss rises without each feature, with every class counting alike."""
    inputs, labels = problem.inputs(rows), problem.labels[rows]
    weights, swap = 1 / np.bincount(labels)[labels], np.random.default_rng(seed).permutation(len(rows))

    def loss() -> float:
        right = softmax(outputs(model, inputs), axis=1)[np.arange(len(rows)), labels]
        return float(np.average(-np.log(right + 1e-4), weights=weights))

    whole, rises = loss(), []
    with progress(f"Weighing {len(problem.features)} features", len(problem.features)) as step:
        for column in range(len(problem.features)):
            series = inputs[:, :, column].copy()
            inputs[:, :, column] = series[swap]
            rises.append(loss() - whole if (series != series[swap]).any() else 0.0)
            inputs[:, :, column] = series
            step()
    return np.array(rises)


def _taught(problem: Problem, size: int, seed: int) -> Rows:
    """Half is spread over the classes, or the network would not learn the rare ones, nor miss their features."""
    even = draw_each(problem.training, problem.labels, size // 2 // len(problem.classes), seed)
    return np.union1d(even, draw(np.setdiff1d(problem.training, even), size - len(even), seed))


def rank(problem: Problem, recipe: SelectionRecipe, keep: int, seed: int) -> dict[str, float]:
    """The `keep` best features, the best first, each with the loss of going without it."""
    keras.utils.set_random_seed(seed)
    architecture = partial(cnn_bilstm, cnn=recipe.method != "deep-bilstm", bilstm=recipe.method != "deep-cnn")
    size, kept = recipe.sample or TRAINING_WINDOWS, np.arange(0)
    weights: list[NDArray[np.float32]] = []
    while True:
        model = build(NETWORK, problem.length, len(problem.features), len(problem.classes), architecture).classifier
        if weights:  # only the kernels that read the features have changed their shape
            pairs = zip(weights, model.get_weights(), strict=True)
            model.set_weights([old if old.shape == new.shape else old.take(kept, axis=-2) for old, new in pairs])
        train(model, problem.on(_taught(problem, size, seed), problem.validation[:0]), NETWORK, seed)
        seed += 1
        scored = max(int(size * SCORED_SHARE), 500) // len(problem.classes) + 1
        rises = _losses(model, problem, draw_each(problem.training, problem.labels, scored, seed), seed)
        order = np.argsort(-rises, kind="stable")
        if len(order) <= keep or not recipe.rounds:
            return {problem.features[column]: float(rises[column]) for column in order[:keep]}
        share = KEPT_EACH_ROUND if len(order) > 2 * keep else KEPT_NEAR_THE_END
        kept, weights = order[: max(int(len(order) * share), keep)], model.get_weights()
        problem = problem.only([problem.features[column] for column in kept])
