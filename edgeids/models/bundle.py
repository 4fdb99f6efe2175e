"""A bundle is a folder with `manifest.json` and one model file. Nothing in it is pickled. See docs/models.md."""

from collections.abc import Sequence
from hashlib import sha256
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, Protocol

import msgspec
import numpy as np
from msgspec import Meta, Struct
from numpy.typing import NDArray

from edgeids.catalogue import COLUMN, FEATURES, ROWS
from edgeids.errors import InputError

if TYPE_CHECKING:
    from edgeids.models.autoencoder import Autoencoder

FORMAT_VERSION = 1
SHIPPED = Path(__file__).parent / "bundles"
MANIFEST = "manifest.json"
FILES = {"tflite": "model.tflite", "forest": "forest.npz"}
MAX_FILE = 64 << 20
FARTHEST = 1e6  # spreads, so that the wildest reading still fits a float32

NORMAL = "normal"
FLOODED = "flooded"  # family `dos`, seen in the victim's window: the sources are too many to have windows
FAMILIES = ("dos", "recon", "bruteforce", "injection", "malware", "mitm", "mqtt-abuse", "ics-abuse")
CLASSES = (NORMAL, FLOODED, *FAMILIES)

Levels = NDArray[np.uint8]  # windows by rows by features
Scores = NDArray[np.float32]  # windows by classes
Inputs = Literal["traffic", "telemetry", "table"]
Pooling = Literal["worst", "mean"]
Positive = Annotated[float, Meta(gt=0)]


class Scaling(Struct, frozen=True, omit_defaults=True):
    """A network's input is a feature's level divided by this. A forest compares the levels themselves."""

    divisor: Positive = 1.0
    centres: list[float] = []  # for telemetry, by signal: an input is (value - centre) / spread
    spreads: list[Positive] = []

    def apply(self, windows: NDArray[Any]) -> NDArray[np.float32]:
        if self.centres:
            return np.asarray(((windows - self.centres) / self.spreads).clip(-FARTHEST, FARTHEST), np.float32)
        return np.asarray(np.multiply(windows, np.float32(1 / self.divisor), dtype=np.float32))


class Source(Struct, frozen=True):
    name: str
    licence: str


class Manifest(Struct, frozen=True, kw_only=True):
    format_version: int = FORMAT_VERSION
    name: str
    kind: Literal["tflite", "forest"]
    inputs: Inputs = "traffic"
    period_s: Positive | None = None  # between the rows of telemetry
    rows: Annotated[int, Meta(ge=1, le=ROWS)] = ROWS
    features: Annotated[list[str], Meta(min_length=1)]
    scaling: Scaling = Scaling()
    classes: list[str]
    thresholds: dict[str, Annotated[float, Meta(gt=0, le=1)]]  # by class, on the probability of not being normal
    tolerances: list[Positive] = []  # by feature; an autoencoder has these, and no classes
    pooling: Pooling = "worst"  # from its features' errors to a window's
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
    """A shipped classifier by its name, or any other by its folder."""
    model = load_any(name)
    if not isinstance(model, Bundle):
        raise InputError(
            f"{name} scores novelty, and runs beside a classifier; list it under `novelty` in the settings"
        )
    return model


def load_novelty(name: str) -> "Autoencoder":
    model = load_any(name)
    if isinstance(model, Bundle):
        raise InputError(f"{name} is a classifier; `novelty` takes what was fitted on `edgeids export windows`")
    return model


def load_any(name: str) -> "Bundle | Autoencoder":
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
        if manifest.tolerances:
            from edgeids.models.autoencoder import Autoencoder

            return Autoencoder(manifest, model)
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
    if manifest.inputs == "table":
        raise ValueError(
            "it was trained on a table's columns, which the gateway does not compute from packets; "
            "train from captures instead, with `edgeids-train extract` and then `edgeids-train fit`"
        )
    features, scaling = manifest.features, manifest.scaling
    if manifest.inputs == "telemetry":
        if not (manifest.period_s and len(features) == len(scaling.centres) == len(scaling.spreads)):
            raise ValueError("it needs a period, and a centre and a spread for each signal")
    elif scaling.centres:
        raise ValueError("only telemetry is scaled by centres")
    elif unknown := [name for name in features if name not in COLUMN]:
        raise ValueError(
            f"it asks for features that the gateway does not compute ({', '.join(unknown[:3])}); "
            "train it on windows from `edgeids-train extract`"
        )
    if manifest.tolerances or manifest.inputs == "telemetry":
        if manifest.kind != "tflite" or len(manifest.tolerances) != len(features):
            raise ValueError("an autoencoder must be a network, with one tolerance for each feature")
        return
    attacks = manifest.classes[1:]
    if manifest.classes[:1] != [NORMAL] or not attacks or not set(attacks) <= set(CLASSES[1:]):
        raise ValueError(f"its classes must be {NORMAL}, then any of {', '.join(CLASSES[1:])}")
    if set(manifest.thresholds) != set(attacks):
        raise ValueError("it must have one threshold for each class but normal")
