"""Runs a full-int8 TFLite network with LiteRT. The network's output is one logit for each class."""

import numpy as np
from ai_edge_litert.interpreter import Interpreter, OpResolverType

from edgeids.models.bundle import Levels, Manifest, Scores

BATCH = 32  # fixed, since resizing costs more than padding


class Network:
    def __init__(self, model: bytes, manifest: Manifest) -> None:
        shape = [manifest.rows, len(manifest.features)]
        try:
            # The default delegate announces itself on standard error, and is no faster on tensors this small.
            resolver = OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES
            self._interpreter = Interpreter(model_content=model, experimental_op_resolver_type=resolver)
            (self._input,), (self._output,) = (
                self._interpreter.get_input_details(),
                self._interpreter.get_output_details(),
            )
            if self._input["dtype"] != np.int8 or self._output["dtype"] != np.int8:
                raise ValueError("its input and output are not int8")
            if list(self._input["shape"][1:]) != shape or list(self._output["shape"][1:]) != [len(manifest.classes)]:
                raise ValueError("its tensors do not fit the manifest's rows, features and classes")
            self._interpreter.resize_tensor_input(self._input["index"], [BATCH, *shape])
            self._interpreter.allocate_tensors()
        except RuntimeError as error:
            raise ValueError(str(error).splitlines()[0]) from None
        scale, zero = self._input["quantization"]
        quantised = np.round(np.arange(256) / manifest.scaling.divisor / scale) + zero
        self._table = quantised.clip(-128, 127).astype(np.int8).tobytes()
        self._batch = np.zeros([BATCH, *shape], np.int8)

    def predict(self, levels: Levels) -> Scores:
        inputs = np.frombuffer(levels.tobytes().translate(self._table), np.int8).reshape(levels.shape)
        logits = np.empty((len(levels), self._output["shape"][1]), np.float32)
        for start in range(0, len(levels), BATCH):
            part = inputs[start : start + BATCH]
            self._batch[: len(part)] = part
            self._interpreter.set_tensor(self._input["index"], self._batch)
            self._interpreter.invoke()
            logits[start : start + BATCH] = self._interpreter.get_tensor(self._output["index"])[: len(part)]
        odds = np.exp((logits - logits.max(axis=1, keepdims=True)) * self._output["quantization"][0])
        scores: Scores = odds / odds.sum(axis=1, keepdims=True)
        return scores
