"""The networks. Each takes a window of scaled levels and gives one logit for each class.

The LSTM layers are unrolled: a window is short, that trains faster, and int8 conversion needs it.
"""

import keras
from keras import layers

from edgeids.catalogue import ROWS
from edgeids_trainer.recipe import NetworkRecipe

DIVISOR = 64.0  # from levels to inputs


def _bilstm(units: int, sequences: bool, name: str) -> layers.Layer:
    return layers.Bidirectional(layers.LSTM(units, return_sequences=sequences, unroll=True), name=name)


def cnn_bilstm_attention(recipe: NetworkRecipe, features: int, classes: int) -> keras.Model:
    """Convolutions, stacked BiLSTM and self-attention, with a short cut from the newest row to the verdict."""
    window = keras.Input((ROWS, features))
    rows = layers.Conv1D(recipe.row_units, 1, activation="relu", name="rows")(window)
    steps = layers.Conv1D(recipe.filters, 3, padding="same", activation="relu", name="convolution")(rows)
    steps = layers.MaxPooling1D(2)(steps)
    steps = _bilstm(recipe.lstm_units, True, "lower")(steps)
    steps = _bilstm(recipe.lstm_units, True, "upper")(steps)
    attended = layers.GlobalAveragePooling1D()(layers.Attention(use_scale=True, name="attention")([steps, steps]))
    newest = layers.Flatten()(layers.Cropping1D((ROWS - 1, 0))(rows))
    joined = layers.Dropout(recipe.dropout)(layers.Concatenate()([attended, newest]))
    hidden = layers.Dense(recipe.dense_units, activation="relu", name="hidden")(joined)
    return keras.Model(window, layers.Dense(classes, name="logits")(hidden))


def cnn_bilstm(features: int, classes: int) -> keras.Model:
    """The network that deep feature selection trains, in the sizes of its paper."""
    window = keras.Input((ROWS, features))
    steps = layers.MaxPooling1D(2)(layers.Conv1D(64, 3, activation="relu")(window))
    summary = layers.Dropout(0.3)(_bilstm(64, False, "bilstm")(steps))
    return keras.Model(window, layers.Dense(classes)(summary))
