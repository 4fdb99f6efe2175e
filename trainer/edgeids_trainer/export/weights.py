"""A network's weights before int8, kept in its bundle for fine-tuning. The gateway does not read them."""

import io
from hashlib import sha256
from typing import Any

import numpy as np
from numpy.typing import NDArray

from edgeids.errors import InputError
from edgeids.models import bundle

WEIGHTS = "weights.npz"


def pack_weights(weights: list[NDArray[Any]]) -> bytes:
    file = io.BytesIO()
    np.savez_compressed(file, *(each.astype(np.float16) for each in weights))
    return file.getvalue()


def read_weights(name: str) -> tuple[bundle.Manifest, list[NDArray[Any]]]:
    manifest, path = bundle.load(name).manifest, bundle.locate(name) / WEIGHTS
    if not path.is_file() or sha256(path.read_bytes()).hexdigest() != manifest.checksums.get(WEIGHTS):
        raise InputError(f"{name} cannot be fine-tuned: that needs a network with its {WEIGHTS} intact")
    with np.load(path) as file:
        return manifest, [file[key].astype(np.float32) for key in file.files]
