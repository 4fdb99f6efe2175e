"""Trains a network as its recipe says: afresh or from an earlier one, as a classifier or as a novelty score."""

from pathlib import Path
from typing import Any

import keras
import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray
from scipy.special import softmax

from edgeids.errors import InputError
from edgeids.models.autoencoder import errors
from edgeids.models.bundle import Scores
from edgeids_trainer.datasets.problem import Problem, Rows, in_parts
from edgeids_trainer.networks.architectures import build
from edgeids_trainer.networks.training import History, outputs, train
from edgeids_trainer.recipe import NetworkRecipe


def _start_from(model: keras.Model, weights: list[NDArray[Any]]) -> None:
    """A class that the earlier network did not have keeps its fresh weights."""
    fresh = model.get_weights()
    if [each.shape for each in fresh[:-2]] != [each.shape for each in weights[:-2]]:
        raise InputError("the recipe's layer sizes are not those of the network to be fine-tuned")
    for new, old in zip(fresh[-2:], weights[-2:], strict=True):
        new[..., : old.shape[-1]] = old
    model.set_weights([*weights[:-2], *fresh[-2:]])


def fit_network(
    problem: Problem, recipe: NetworkRecipe, seed: int, keep: Path, earlier: list[NDArray[Any]] | None
) -> tuple[keras.Model, History]:
    keras.utils.set_random_seed(seed)
    classifier, autoencoder = build(recipe, problem.length, len(problem.features), len(problem.classes))
    if recipe.novelty_margin:
        return autoencoder, train(autoencoder, problem.normal(), recipe, seed, keep / "autoencoder")
    if earlier:
        _start_from(classifier, earlier)
        recipe = replace(recipe, learning_rate=recipe.learning_rate / 10, weight_decay=0)
    elif recipe.pretraining_epochs:
        train(autoencoder, problem, replace(recipe, epochs=recipe.pretraining_epochs), seed, keep / "autoencoder")
    return classifier, train(classifier, problem, recipe, seed, keep / "classifier")


def probabilities(model: keras.Model, problem: Problem, rows: Rows) -> Scores:
    return np.concatenate([softmax(outputs(model, problem.inputs(part)), axis=1) for part in in_parts(rows)])


def reconstruction_errors(model: keras.Model, problem: Problem, rows: Rows) -> Scores:
    parts = (problem.inputs(part) for part in in_parts(rows))
    return np.concatenate([errors(inputs, outputs(model, inputs)) for inputs in parts])
