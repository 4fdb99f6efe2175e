"""Deep feature selection: train a CNN-BiLSTM, and see how much it loses without each feature.

A feature is taken away by swapping its whole series between windows, which keeps its course in time. Many features
here are near copies of each other, and would each look dispensable. So the weakest are dropped in rounds, and the
network trains on between rounds, which moves its weight onto the copies that are left.
"""

import keras
import numpy as np
from numpy.typing import NDArray
from sklearn.metrics import log_loss

from edgeids.models.bundle import Levels
from edgeids_trainer.datasets.task import Task
from edgeids_trainer.networks.architectures import cnn_bilstm
from edgeids_trainer.networks.training import logits, train
from edgeids_trainer.progress import progress
from edgeids_trainer.recipe import NetworkRecipe

TRAINING = NetworkRecipe(epochs=2, batch=256, learning_rate=0.005)
TRAINING_WINDOWS = 60_000
SCORED_WINDOWS = 4000
KEPT_EACH_ROUND = 0.6
KEPT_NEAR_THE_END = 0.85


def _losses(model: keras.Model, task: Task, levels: Levels, labels: NDArray[np.intp], seed: int) -> NDArray[np.float64]:
    """How much the loss rises without each feature, with every class counting alike."""
    weights, swap = 1 / np.bincount(labels)[labels], np.random.default_rng(seed).permutation(len(levels))

    def loss() -> float:
        scores = keras.ops.convert_to_numpy(keras.ops.softmax(logits(model, levels))).astype(float) + 1e-4
        scores /= scores.sum(axis=1, keepdims=True)
        return float(log_loss(labels, scores, sample_weight=weights, labels=range(len(task.classes))))

    whole, rises = loss(), []
    with progress(f"Weighing {len(task.features)} features", len(task.features)) as step:
        for column in range(len(task.features)):
            series = levels[:, :, column].copy()
            levels[:, :, column] = series[swap]
            rises.append(loss() - whole)
            levels[:, :, column] = series
            step()
    return np.array(rises)


def rank(task: Task, keep: int, seed: int) -> dict[str, float]:
    """The `keep` best features, the best first, each with the loss of going without it."""
    keras.utils.set_random_seed(seed)
    numbers, weights = np.random.default_rng(seed), None
    while True:
        sample = Task(task.windows, float(task.weights[0]), task.features)
        sample.training = numbers.permutation(task.training)[:TRAINING_WINDOWS]
        sample.validation = sample.validation[:0]
        model = cnn_bilstm(len(task.features), len(task.classes))
        if weights:
            model.set_weights(weights)
        train(model, sample, TRAINING, seed, verbose=False)
        rows = np.sort(numbers.permutation(task.training)[:SCORED_WINDOWS])
        rises = _losses(model, task, task.levels(rows), task.labels[rows], seed)
        order = np.argsort(-rises)
        if len(order) <= keep:
            return {task.features[column]: float(rises[column]) for column in order}
        share = KEPT_EACH_ROUND if len(order) > 2 * keep else KEPT_NEAR_THE_END
        kept = order[: max(int(len(order) * share), keep)]
        weights = model.get_weights()
        weights[0] = weights[0][:, kept]  # the convolution's kernel
        task = Task(task.windows, float(task.weights[0]), [task.features[column] for column in kept])
