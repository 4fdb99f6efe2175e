"""The networks. Each takes windows by rows by features, and gives one logit for each class.

The LSTM layers are unrolled: a window is short, that trains faster, and int8 conversion needs it.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import keras
from keras import layers

from edgeids_trainer.recipe import NetworkRecipe

Tensor = Any


class Body(NamedTuple):
    summary: Tensor  # what the last layer classifies
    reconstruction: Tensor = None  # of the window, by an autoencoder


class Built(NamedTuple):
    classifier: keras.Model
    autoencoder: keras.Model | None  # shares its layers with the classifier


class Variant(NamedTuple):
    cnn: bool = True
    lstm: bool = True
    attention: str | None = None  # on the `joined` branches, or on `each`
    dense_layers: int = 2  # the last included
    pooling: bool = False
    dropout: bool = False


VARIANTS = {  # the rows of Table I in the LSTM-CNN-Attention paper
    1: Variant(lstm=False),
    2: Variant(cnn=False),
    3: Variant(cnn=False, attention="each"),
    4: Variant(),
    5: Variant(attention="joined"),
    6: Variant(attention="joined", dense_layers=3),
    7: Variant(attention="joined", pooling=True),
    8: Variant(attention="each"),
    9: Variant(attention="each", dropout=True),
}


def _lstm(units: int, sequences: bool = True) -> layers.Layer:
    return layers.LSTM(units, return_sequences=sequences, unroll=True)


def _bilstm(units: int, sequences: bool = True) -> layers.Layer:
    return layers.Bidirectional(_lstm(units, sequences))


def _convolution(filters: int, activation: str = "relu") -> layers.Layer:
    return layers.Conv1D(filters, 3, padding="same", activation=activation)


def _normalised(steps: Tensor) -> Tensor:
    """The usual epsilon would blow up a quiet channel thirty times, and int8's rounding with it."""
    return layers.BatchNormalization(momentum=0.9, epsilon=0.1)(steps)


def _pooled(steps: Tensor) -> Tensor:
    return layers.MaxPooling1D(2, padding="same")(steps)


def _sequence(window: Tensor, recipe: NetworkRecipe) -> Tensor:
    """A lone row has no time, so the papers run along its features. Taking several at a step is many times faster."""
    _, length, features = window.shape
    if length > 1:
        return window
    width = math.ceil(features / recipe.steps)
    padded = layers.ZeroPadding1D((0, width * recipe.steps - features))(layers.Reshape((features, 1))(window))
    return layers.Reshape((recipe.steps, width))(padded)


def _self_attention(steps: Tensor, bound: str | None = "tanh") -> Tensor:
    """Scaled dot-product attention. Unless `steps` are bounded, queries and keys must be, or int8 loses the weights."""
    width = steps.shape[-1]
    query, value, key = (layers.Dense(width, activation)(steps) for activation in (bound, None, bound))
    return layers.Add()([steps, layers.Attention()([layers.Rescaling(width**-0.5)(query), value, key])])


def cnn_bilstm_attention(window: Tensor, recipe: NetworkRecipe) -> Body:
    """Convolutions, stacked BiLSTM and self-attention, with a short cut from the newest row to the verdict."""
    rows = layers.Conv1D(recipe.row_units, 1, activation="relu")(window)
    steps = _pooled(_convolution(recipe.filters)(rows))
    steps = _bilstm(recipe.lstm_units)(_bilstm(recipe.lstm_units)(steps))
    attended = layers.GlobalAveragePooling1D()(layers.Attention(use_scale=True)([steps, steps]))
    newest = layers.Flatten()(layers.Cropping1D((window.shape[1] - 1, 0))(rows))
    joined = layers.Dropout(recipe.dropout)(layers.Concatenate()([attended, newest]))
    return Body(layers.Dense(recipe.dense_units, activation="relu")(joined))


def cnn_ah_bilstm(window: Tensor, recipe: NetworkRecipe) -> Body:
    steps = _pooled(_convolution(recipe.filters)(_sequence(window, recipe)))
    steps = _self_attention(_bilstm(recipe.lstm_units)(_bilstm(recipe.lstm_units)(steps)), bound=None)
    return Body(layers.Dense(recipe.dense_units, activation="relu")(layers.Dropout(recipe.dropout)(_flat(steps))))


def _flat(steps: Tensor) -> Tensor:
    """Not `Flatten`, whose shape with a free batch size is worked out at run time."""
    return layers.Reshape((math.prod(steps.shape[1:]),))(steps)


def lstm_cnn_attention(window: Tensor, recipe: NetworkRecipe) -> Body:
    variant, sequence, branches = VARIANTS[recipe.variant], _sequence(window, recipe), []
    if variant.cnn:
        steps = _normalised(_convolution(recipe.filters, "relu6")(_convolution(recipe.filters, "relu6")(sequence)))
        branches.append(layers.Dropout(recipe.dropout)(steps) if variant.dropout else steps)
    if variant.lstm:
        steps = _lstm(recipe.lstm_units)(_lstm(recipe.lstm_units)(sequence))
        branches.append(_normalised(steps))
    if variant.attention == "each":
        branches = [_self_attention(branch) for branch in branches]
    steps = layers.Concatenate()(branches) if len(branches) > 1 else branches[0]
    steps = _pooled(steps) if variant.pooling else steps
    hidden = _flat(_self_attention(steps) if variant.attention == "joined" else steps)
    for _ in range(variant.dense_layers - 1):
        hidden = layers.Dense(recipe.dense_units, activation="relu6")(hidden)
    return Body(hidden)


def dae_dffnn(window: Tensor, recipe: NetworkRecipe) -> Body:
    hidden = _flat(window)
    for units in 10, 3, 10:
        hidden = layers.Dense(units, activation="tanh")(hidden)
    return Body(hidden, layers.Reshape(window.shape[1:])(layers.Dense(math.prod(window.shape[1:]))(hidden)))


def bilstm_ae(window: Tensor, recipe: NetworkRecipe) -> Body:
    _, length, features = window.shape
    sequence = _sequence(window, recipe)
    code = _bilstm(recipe.lstm_units, False)(sequence)
    steps = _bilstm(recipe.lstm_units)(layers.RepeatVector(sequence.shape[1])(code))
    rebuilt = layers.Dense(sequence.shape[2])(steps)  # the same for each step
    if length == 1:
        unfolded = layers.Reshape((-1, 1))(rebuilt)
        rebuilt = layers.Reshape((1, features))(layers.Cropping1D((0, unfolded.shape[1] - features))(unfolded))
    return Body(layers.Dropout(recipe.dropout)(layers.Dense(recipe.dense_units, activation="relu")(code)), rebuilt)


def cnn_bilstm(window: Tensor, recipe: NetworkRecipe, cnn: bool = True, bilstm: bool = True) -> Body:
    """The network of deep feature selection, whose ablations leave out one half."""
    steps = _sequence(window, recipe)
    if cnn:
        padding = "valid" if steps.shape[1] >= 4 else "same"
        steps = _pooled(layers.Conv1D(recipe.filters, 3, padding=padding, activation="relu")(steps))
    return Body(layers.Dropout(recipe.dropout)(_bilstm(recipe.lstm_units, False)(steps) if bilstm else _flat(steps)))


Architecture = Callable[[Tensor, NetworkRecipe], Body]
ARCHITECTURES: dict[str, Architecture] = {
    "cnn-bilstm-attention": cnn_bilstm_attention,
    "cnn-ah-bilstm": cnn_ah_bilstm,
    "lstm-cnn-attention": lstm_cnn_attention,
    "dae-dffnn": dae_dffnn,
    "bilstm-ae": bilstm_ae,
    "cnn-bilstm": cnn_bilstm,
}


def build(
    recipe: NetworkRecipe, length: int, features: int, classes: int, architecture: Architecture | None = None
) -> Built:
    window = keras.Input((length, features))
    body = (architecture or ARCHITECTURES[recipe.architecture])(window, recipe)
    autoencoder = None if body.reconstruction is None else keras.Model(window, body.reconstruction)
    return Built(keras.Model(window, layers.Dense(classes)(body.summary)), autoencoder)
