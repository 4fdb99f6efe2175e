"""Converts a Keras network to full-int8 TFLite with built-in operators only.

The converter runs in a process of its own, because it crashes the interpreter on some graphs and floods the terminal.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from edgeids.errors import InputError


def convert(model: Any, typical: NDArray[np.float32]) -> bytes:
    """`typical` inputs set each tensor's range."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        model.save(folder / "model.keras")
        np.save(folder / "typical.npy", typical)
        # Whichever back end trained it, TensorFlow converts it, and needs no GPU for that.
        environment = os.environ | {"KERAS_BACKEND": "tensorflow", "CUDA_VISIBLE_DEVICES": ""}
        command = [sys.executable, "-m", __name__, name]
        done = subprocess.run(command, capture_output=True, text=True, env=environment)
        if done.returncode:
            raise InputError(f"the int8 conversion failed: {done.stderr.strip().splitlines()[-1:]}")
        return (folder / "model.tflite").read_bytes()


def _without_reverse(layer: Any, *inputs: Any, **options: Any) -> Any:
    """Calls a layer, but turns a BiLSTM's backward half round with a slice.

    The converter may give REVERSE_V2 an output scale that differs from its input's, and the kernel only copies bytes.
    """
    import keras

    if isinstance(layer, keras.layers.Bidirectional) and layer.return_sequences:
        halves = [layer.forward_layer(*inputs), layer.backward_layer(*inputs)[:, ::-1]]
        return keras.layers.Concatenate(name=f"{layer.name}_halves")(halves)
    return layer(*inputs, **options)


def convert_saved(folder: Path) -> None:
    """From model.keras and typical.npy to model.tflite, in this process."""
    import keras
    import tensorflow as tf

    typical = np.load(folder / "typical.npy")
    model = keras.saving.load_model(folder / "model.keras", compile=False)
    model = keras.models.clone_model(model, clone_function=lambda layer: layer, call_function=_without_reverse)
    model.export(folder / "saved", verbose=False)
    converter = tf.lite.TFLiteConverter.from_saved_model(str(folder / "saved"))
    converter.optimizations = [tf.lite.Optimize.DEFAULT]
    converter.representative_dataset = lambda: ([typical[at : at + 1]] for at in range(len(typical)))
    converter.target_spec.supported_ops = [tf.lite.OpsSet.TFLITE_BUILTINS_INT8]
    converter.inference_input_type = converter.inference_output_type = tf.int8
    (folder / "model.tflite").write_bytes(converter.convert())


if __name__ == "__main__":
    convert_saved(Path(sys.argv[1]))
