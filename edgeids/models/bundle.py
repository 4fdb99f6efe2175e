"""A bundle is a folder with `manifest.json` and one model file. Nothing in it is pickled. See docs/models.md."""

from collections.abc import Sequence
from hashlib import sha256
from pathlib import Path
from typing import Annotated, Any, Literal, Protocol

import msgspec
import numpy as np
from msgspec import Meta, Struct
from numpy.typing import NDArray

from edgeids.catalogue import COLUMN, FEATURES, ROWS
from edgeids.errors import InputError

FORMAT_VERSION = 1
SHIPPED = Path(__file__).parent / "bundles"
MANIFEST = "manifest.json"
FILES = {"tflite": "model.tflite", "forest": "forest.npz"}
MAX_FILE = 64 << 20

NORMAL = "normal"
FLOODED = "flooded"  # family `dos`, seen in the victim's window: the sources are too many to have windows
FAMILIES = ("dos", "recon", "bruteforce", "injection", "malware", "mitm", "mqtt-abuse", "ics-abuse")
CLASSES = (NORMAL, FLOODED, *FAMILIES)

Levels = NDArray[np.uint8]  # windows by rows by features
Scores = NDArray[np.float32]  # windows by classes


class Scaling(Struct, frozen=True):
    """A network's input is a feature's level divided by this. A forest compares the levels themselves."""

    divisor: Annotated[float, Meta(gt=0)] = 1.0


class Source(Struct, frozen=True):
    name: str
    licence: str


class Manifest(Struct, frozen=True, kw_only=True):
    format_version: int = FORMAT_VERSION
    name: str
    kind: Literal["tflite", "forest"]
    rows: Annotated[int, Meta(ge=1, le=ROWS)] = ROWS
    features: Annotated[list[str], Meta(min_length=1)]
    scaling: Scaling = Scaling()
    classes: list[str]
    thresholds: dict[str, Annotated[float, Meta(gt=0, le=1)]]  # by class, on the probability of not being normal
    checksums: dict[str, str]  # SHA-256, by file
    sources: list[Source] = []
    scores: dict[str, Any] = {}


class _Version(Struct):
    format_version: int


class BackEnd(Protocol):
    def predict(self, levels: Levels) -> Scores:
        """Each class's probability. The result for a window never depends on the others."""


def as_levels(windows: Sequence[bytes]) -> Levels:
    return np.frombuffer(b"".join(windows), np.uint8).reshape(len(windows), ROWS, len(FEATURES))


class Bundle:
    def __init__(self, manifest: Manifest, model: bytes) -> None:
        """Raises ValueError if the model does not fit the manifest."""
        self.manifest = manifest
        self.digest = sha256(model).hexdigest()
        columns = [COLUMN[name] for name in manifest.features]
        self._columns = slice(None) if columns == list(range(len(FEATURES))) else np.array(columns)
        self._back_end: BackEnd
        if manifest.kind == "tflite":
            from edgeids.models.litert import Network

            self._back_end = Network(model, manifest)
        else:
            from edgeids.models.forest import Forest

            self._back_end = Forest(model, manifest)

    def predict(self, levels: Levels) -> Scores:
        """From windows that hold every feature of the catalogue."""
        return self._back_end.predict(levels[:, ROWS - self.manifest.rows :, self._columns])

    def judge(self, levels: Levels) -> tuple[NDArray[np.intp], Scores]:
        """For each window, the index of its class, and how sure it is that the window is not normal."""
        likeliest, confidence = suspicion(self.predict(levels))
        thresholds = np.array([self.manifest.thresholds.get(name, np.inf) for name in self.manifest.classes])
        return np.where(confidence >= thresholds[likeliest], likeliest, 0), confidence


def suspicion(scores: Scores) -> tuple[NDArray[np.intp], Scores]:
    """The likeliest class other than normal, and the probability of any such class."""
    return scores[:, 1:].argmax(axis=1) + 1, 1 - scores[:, 0]


def locate(name: str) -> Path:
    shipped = sorted(path.parent.name for path in SHIPPED.glob(f"*/{MANIFEST}"))
    if name in shipped:
        return SHIPPED / name
    if not (Path(name) / MANIFEST).is_file():
        raise InputError(f"no model {name!r}: give {' or '.join(shipped)}, or a folder that holds a {MANIFEST}")
    return Path(name)


def load(name: str) -> Bundle:
    """A shipped bundle by its name, or any other by its folder."""
    folder = locate(name)
    try:
        text = _read(folder / MANIFEST)
        version = msgspec.json.decode(text, type=_Version).format_version
        if version != FORMAT_VERSION:
            raise ValueError(f"it has format version {version}, and this edgeids reads {FORMAT_VERSION}")
        manifest = msgspec.json.decode(text, type=Manifest)
        _check(manifest)
        file = FILES[manifest.kind]
        model = _read(folder / file)
        if sha256(model).hexdigest() != manifest.checksums.get(file):
            raise ValueError(f"{file} does not match its checksum")
        return Bundle(manifest, model)
    except OSError as error:
        raise InputError(f"the model in {folder} cannot be read: {error.filename}: {error.strerror}") from None
    except (ValueError, RecursionError, msgspec.DecodeError) as error:
        raise InputError(f"the model in {folder} cannot be used: {error}") from None


def _read(path: Path) -> bytes:
    if path.stat().st_size > MAX_FILE:
        raise ValueError(f"{path.name} is over {MAX_FILE >> 20} MiB")
    return path.read_bytes()


def _check(manifest: Manifest) -> None:
    if unknown := [name for name in manifest.features if name not in COLUMN]:
        raise ValueError(
            f"it asks for features that the gateway does not compute ({', '.join(unknown[:3])}); "
            "train it on windows from `edgeids-train extract`"
        )
    attacks = manifest.classes[1:]
    if manifest.classes[:1] != [NORMAL] or not attacks or not set(attacks) <= set(CLASSES[1:]):
        raise ValueError(f"its classes must be {NORMAL}, then any of {', '.join(CLASSES[1:])}")
    if set(manifest.thresholds) != set(attacks):
        raise ValueError("it must have one threshold for each class but normal")
