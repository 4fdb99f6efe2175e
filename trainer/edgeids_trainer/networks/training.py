"""Trains a network on windows that are read from disk a batch at a time."""

import math
import sys
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

import keras
import numpy as np
from numpy.typing import NDArray

from edgeids_trainer.checkpoints import remembered
from edgeids_trainer.datasets.problem import Inputs, Problem, draw
from edgeids_trainer.progress import progress
from edgeids_trainer.recipe import NetworkRecipe

VALIDATION_WINDOWS = 8000
BATCH = 2000  # when nothing is learned

History = dict[str, list[float]]  # each measure, by epoch


@cache
def announce_device() -> None:
    """Keras takes a GPU whenever its back end sees one."""
    gpus = [name for name in keras.distribution.list_devices() if name.startswith("gpu")]
    print(f"Training with Keras on {keras.backend.backend()}, on the {'GPU' if gpus else 'CPU'}", file=sys.stderr)


def _batches(problem: Problem, recipe: NetworkRecipe, seed: int, rebuilds: bool) -> Iterator[tuple[Any, ...]]:
    """Dropping features teaches not to lean on one."""
    numbers, rows = np.random.default_rng(seed), problem.training
    while True:
        for batch in np.array_split(numbers.permutation(rows), math.ceil(len(rows) / recipe.batch)):
            inputs, labels = problem.inputs(batch), problem.labels[batch]
            if rebuilds:
                yield inputs, inputs
                continue
            problem.blur(inputs, numbers)
            if recipe.feature_dropout:
                inputs *= numbers.random((len(batch), 1, inputs.shape[2])) >= recipe.feature_dropout
            yield inputs, labels, problem.weights[labels]


def _compile(model: keras.Model, recipe: NetworkRecipe, steps: int, rebuilds: bool) -> None:
    schedule = keras.optimizers.schedules.CosineDecay(
        0.0, steps, alpha=0.01, warmup_target=recipe.learning_rate, warmup_steps=steps // 30 + 1
    )
    optimizer = keras.optimizers.AdamW(schedule, weight_decay=recipe.weight_decay, global_clipnorm=1.0)
    optimizer.build(model.trainable_variables)  # so that a backup can be read into it
    if rebuilds:
        model.compile(optimizer, "mae" if recipe.architecture == "bilstm-ae" else "mse")
    else:
        model.compile(optimizer, keras.losses.SparseCategoricalCrossentropy(from_logits=True), metrics=["accuracy"])


def train(model: keras.Model, problem: Problem, recipe: NetworkRecipe, seed: int, keep: Path | None = None) -> History:
    """An autoencoder learns to give back its input, and sees no label. Progress is kept in the folder `keep`."""
    announce_device()
    rebuilds = len(model.output_shape) == 3
    steps = math.ceil(len(problem.training) / recipe.batch)
    _compile(model, recipe, steps * recipe.epochs, rebuilds)
    held_out, validation, callbacks = draw(problem.validation, VALIDATION_WINDOWS, seed), None, []
    if len(held_out):
        inputs, labels = problem.inputs(held_out), problem.labels[held_out]
        validation = (inputs, inputs) if rebuilds else (inputs, labels)
        if recipe.patience:
            # While the learning rate is high, the loss says little about where it will end.
            patience, start = recipe.patience, recipe.epochs // 2
            callbacks.append(
                keras.callbacks.EarlyStopping(patience=patience, restore_best_weights=True, start_from_epoch=start)
            )
    if keep:
        callbacks.append(keras.callbacks.BackupAndRestore(keep / "backup", double_checkpoint=True))

    def fit() -> History:
        with progress("Learning to reconstruct" if rebuilds else "Training", recipe.epochs) as step:
            report = keras.callbacks.LambdaCallback(
                on_epoch_end=lambda epoch, logs: step(epoch + 1, f"epoch {epoch + 1}, {_losses(logs)}")
            )
            history: History = model.fit(
                _batches(problem, recipe, seed, rebuilds),
                steps_per_epoch=steps,
                epochs=recipe.epochs,
                shuffle=False,
                validation_data=validation,
                validation_batch_size=BATCH,
                callbacks=[*callbacks, report],
                verbose=0,
            ).history
        if keep:
            np.savez(keep / "weights.npz", *model.get_weights())
        return history

    if not keep:
        return fit()
    history = remembered(keep / "history.json", fit)
    with np.load(keep / "weights.npz") as file:
        model.set_weights([file[name] for name in file.files])
    return history


def _losses(logs: dict[str, float]) -> str:
    return ", ".join(f"{name.replace('val_', 'held-out ')} {logs[name]:.4f}" for name in logs if "loss" in name)


def outputs(model: keras.Model, inputs: Inputs) -> NDArray[np.float32]:
    return np.concatenate([model.predict_on_batch(inputs[at : at + BATCH]) for at in range(0, len(inputs), BATCH)])
