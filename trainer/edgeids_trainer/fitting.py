"""Trains each kind of model from its recipe, and exports it."""

import io
from hashlib import sha256

import keras
import numpy as np
from msgspec.structs import replace
from sklearn.ensemble import RandomForestClassifier

from edgeids.errors import InputError
from edgeids.models import bundle
from edgeids.models.bundle import Manifest, Scaling
from edgeids.models.forest import forest_inputs
from edgeids_trainer.datasets.store import Windows
from edgeids_trainer.datasets.task import Task
from edgeids_trainer.export import arrays, int8
from edgeids_trainer.export.bundles import Exported
from edgeids_trainer.networks.architectures import DIVISOR, cnn_bilstm_attention
from edgeids_trainer.networks.training import logits, scaled, train
from edgeids_trainer.recipe import ForestRecipe, ModelRecipe, NetworkRecipe
from edgeids_trainer.selection import deep

WEIGHTS = "weights.npz"  # the network before int8, for fine-tuning; the gateway does not read it
TYPICAL_WINDOWS = 1500


def read_weights(name: str) -> tuple[Manifest, list[np.ndarray]]:
    manifest, path = bundle.load(name).manifest, bundle.locate(name) / WEIGHTS
    if not path.is_file() or sha256(path.read_bytes()).hexdigest() != manifest.checksums.get(WEIGHTS):
        raise InputError(f"{name} cannot be fine-tuned: that needs a network with its {WEIGHTS} intact")
    with np.load(path) as file:
        return manifest, [file[key].astype(np.float32) for key in file.files]


def _start_from(model: keras.Model, weights: list[np.ndarray]) -> None:
    """A class that the earlier network did not have keeps its fresh weights."""
    fresh = model.get_weights()
    if [each.shape for each in fresh[:-2]] != [each.shape for each in weights[:-2]]:
        raise InputError("the recipe's layer sizes are not those of the network to be fine-tuned")
    for new, old in zip(fresh[-2:], weights[-2:], strict=True):
        new[..., : old.shape[-1]] = old
    model.set_weights([*weights[:-2], *fresh[-2:]])


def fit_network(
    windows: Windows, recipe: ModelRecipe, sizes: NetworkRecipe, earlier: tuple[Manifest, list[np.ndarray]] | None
) -> tuple[Task, Exported]:
    keras.utils.set_random_seed(recipe.seed)
    features, classes = (earlier[0].features, earlier[0].classes) if earlier else ([], [])
    task = Task(windows, recipe.normal_weight, features, classes)
    model = cnn_bilstm_attention(sizes, len(task.features), len(task.classes))
    if earlier:
        _start_from(model, earlier[1])
        sizes = replace(sizes, learning_rate=sizes.learning_rate / 10, weight_decay=0)
    train(model, task, sizes, recipe.seed)
    rows = np.sort(np.random.default_rng(recipe.seed).permutation(task.training)[:TYPICAL_WINDOWS])
    typical = scaled(task.levels(rows))
    file = io.BytesIO()
    np.savez_compressed(file, *(each.astype(np.float16) for each in model.get_weights()))
    converted = int8.convert(model, typical)
    extra = {WEIGHTS: file.getvalue()}
    return task, Exported("tflite", converted, Scaling(DIVISOR), lambda levels: logits(model, levels).argmax(1), extra)


def fit_forest(windows: Windows, recipe: ModelRecipe, sizes: ForestRecipe) -> tuple[Task, Exported]:
    features = list(deep.rank(Task(windows, recipe.normal_weight), sizes.features, recipe.seed))
    task = Task(windows, recipe.normal_weight, features)
    parts = np.array_split(task.training, len(task.training) // 5000 + 1)
    inputs, labels = np.concatenate([forest_inputs(task.levels(part)) for part in parts]), task.labels[task.training]
    forest = RandomForestClassifier(
        sizes.trees, max_leaf_nodes=sizes.leaves, max_depth=40, min_samples_leaf=3, n_jobs=-1, random_state=recipe.seed
    ).fit(inputs, labels, task.weights[labels])
    converted = arrays.convert(forest)
    return task, Exported("forest", converted, Scaling(), lambda levels: forest.predict(forest_inputs(levels)), {})
