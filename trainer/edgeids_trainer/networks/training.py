"""Trains a network on windows that are read from disk a batch at a time."""

import math
import sys
from collections.abc import Iterator
from typing import Any

import keras
import numpy as np
from numpy.typing import NDArray

from edgeids.catalogue import FEATURES, SHAPES
from edgeids.models.bundle import Levels
from edgeids_trainer.datasets.task import Task
from edgeids_trainer.networks.architectures import DIVISOR
from edgeids_trainer.recipe import NetworkRecipe

SIZES = np.array([feature in SHAPES[1:] and "size" in feature.name for feature in FEATURES])
SIZE_NOISE = 0.35  # in input units: about a factor of three


def scaled(levels: Levels) -> NDArray[np.float32]:
    return np.multiply(levels, np.float32(1 / DIVISOR), dtype=np.float32)


def _batches(task: Task, recipe: NetworkRecipe, seed: int) -> Iterator[tuple[Any, Any, Any]]:
    """Packet sizes are blurred, since they mostly tell tools apart. Dropping features teaches not to lean on one."""
    numbers, rows = np.random.default_rng(seed), task.training
    sizes = np.flatnonzero(SIZES[task.columns])
    while True:
        for batch in np.array_split(numbers.permutation(rows), math.ceil(len(rows) / recipe.batch)):
            inputs = scaled(task.levels(batch))
            blur = numbers.normal(0, SIZE_NOISE, (len(batch), 1, len(sizes)))
            inputs[:, :, sizes] = np.maximum(inputs[:, :, sizes] + blur, 0) * (inputs[:, :, sizes] > 0)
            inputs *= numbers.random((len(batch), 1, inputs.shape[2])) >= recipe.feature_dropout
            yield inputs, task.labels[batch], task.weights[task.labels[batch]]


def train(model: keras.Model, task: Task, recipe: NetworkRecipe, seed: int, verbose: bool = True) -> None:
    steps = math.ceil(len(task.training) / recipe.batch)
    total = steps * recipe.epochs
    schedule = keras.optimizers.schedules.CosineDecay(
        0.0, total, alpha=0.01, warmup_target=recipe.learning_rate, warmup_steps=total // 30 + 1
    )
    model.compile(
        keras.optimizers.AdamW(schedule, weight_decay=recipe.weight_decay, global_clipnorm=1.0),
        keras.losses.SparseCategoricalCrossentropy(from_logits=True),
        metrics=["accuracy"],
    )
    held_out = np.sort(np.random.default_rng(seed).permutation(task.validation)[:8000])
    model.fit(
        _batches(task, recipe, seed),
        steps_per_epoch=steps,
        epochs=recipe.epochs,
        shuffle=False,
        validation_data=(scaled(task.levels(held_out)), task.labels[held_out]) if len(held_out) else None,
        validation_batch_size=1000,
        verbose=(1 if sys.stdout.isatty() else 2) if verbose else 0,
    )


def logits(model: keras.Model, levels: Levels) -> NDArray[np.float32]:
    return np.concatenate(
        [model.predict_on_batch(scaled(levels[at : at + 2000])) for at in range(0, len(levels), 2000)]
    )
