"""Runs a full-int8 TFLite network with LiteRT. A classifier's output is one logit for each class."""

import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from edgeids.models.bundle import Levels, Manifest, Scores

with warnings.catch_warnings():  # on Python 3.10 it advises an upgrade, which a Jetson's owner cannot make
    warnings.simplefilter("ignore", FutureWarning)
    from ai_edge_litert.interpreter import Interpreter

BATCH = 32  # fixed, since resizing costs more than padding

_loads = count()


@contextmanager
def _first_time_silenced() -> Iterator[None]:
    """LiteRT announces its XNNPACK delegate on standard error, once in a process, and has no switch for that."""
    if next(_loads):
        yield
        return
    kept = os.dup(2)
    try:
        with Path(os.devnull).open("wb") as nowhere:
            os.dup2(nowhere.fileno(), 2)
        yield
    finally:
        os.dup2(kept, 2)
        os.close(kept)


class Int8File:
    def __init__(self, model: bytes, manifest: Manifest, batch: int = BATCH) -> None:
        shape = [manifest.rows, len(manifest.features)]
        self._output_shape = shape if manifest.tolerances else [len(manifest.classes)]
        try:
            self._interpreter = Interpreter(model_content=model, num_threads=1)
            (self._input,), (self._output,) = (
                self._interpreter.get_input_details(),
                self._interpreter.get_output_details(),
            )
            if self._input["dtype"] != np.int8 or self._output["dtype"] != np.int8:
                raise ValueError("its input and output are not int8")
            if list(self._input["shape"][1:]) != shape or list(self._output["shape"][1:]) != self._output_shape:
                raise ValueError("its tensors do not fit the manifest's rows, features and classes")
            self._interpreter.resize_tensor_input(self._input["index"], [batch, *shape])
            with _first_time_silenced():
                self._interpreter.allocate_tensors()
        except RuntimeError as error:
            raise ValueError(str(error).splitlines()[0]) from None
        self._batch = np.zeros([batch, *shape], np.int8)

    def quantise(self, values: NDArray[np.floating]) -> NDArray[np.int8]:
        scale, zero = self._input["quantization"]
        return np.asarray((np.round(values / scale) + zero).clip(-128, 127), np.int8)

    def run(self, inputs: NDArray[np.int8]) -> NDArray[np.float32]:
        outputs, batch = np.empty((len(inputs), *self._output_shape), np.float32), len(self._batch)
        for start in range(0, len(inputs), batch):
            part = inputs[start : start + batch]
            self._batch[: len(part)] = part
            self._interpreter.set_tensor(self._input["index"], self._batch)
            self._interpreter.invoke()
            outputs[start : start + batch] = self._interpreter.get_tensor(self._output["index"])[: len(part)]
        scale, zero = self._output["quantization"]
        outputs -= zero
        outputs *= scale
        return outputs


class Network:
    def __init__(self, model: bytes, manifest: Manifest) -> None:
        self._file = Int8File(model, manifest)
        self._table = self._file.quantise(np.arange(256) / manifest.scaling.divisor).tobytes()

    def predict(self, levels: Levels) -> Scores:
        logits = self._file.run(np.frombuffer(levels.tobytes().translate(self._table), np.int8).reshape(levels.shape))
        odds = np.exp(logits - logits.max(axis=1, keepdims=True))
        scores: Scores = odds / odds.sum(axis=1, keepdims=True)
        return scores
