"""A site's normal windows on disk, in the order of time. `edgeids export windows` writes them, for the trainer."""

from pathlib import Path
from typing import Annotated, Any, BinaryIO, Literal

import msgspec
import numpy as np
from msgspec import Meta, Struct
from numpy.typing import ArrayLike, NDArray

from edgeids.catalogue import COLUMN, ROWS
from edgeids.errors import InputError

INDEX = "site.json"
WINDOWS = "windows.bin"
TYPES = {"traffic": "u1", "telemetry": "<f8"}
FEWEST = 100
MOST = 100_000
MOST_BYTES = 256 << 20
THINNED_TO = 0.75


class Index(Struct, frozen=True):
    inputs: Literal["traffic", "telemetry"]
    features: Annotated[list[str], Meta(min_length=1)]
    period_s: Annotated[float, Meta(gt=0)] | None = None


class Sample:
    """Takes any number of windows, and keeps an even sample of them in a file."""

    def __init__(self, file: BinaryIO, index: Index) -> None:
        self.offered = 0
        self._file, self._type = file, np.dtype(TYPES[index.inputs])
        self._size = ROWS * len(index.features) * self._type.itemsize
        self._most = min(MOST, MOST_BYTES // self._size)
        self._numbers = np.random.default_rng(0)
        self._lots: list[float] = []  # one for each window in the file; the lowest stay
        self._bar = 1.0

    def __len__(self) -> int:
        return len(self._lots)

    def add(self, windows: NDArray[Any], is_rare: ArrayLike = False) -> None:
        """Rare windows are the last to be thinned out."""
        self.offered += len(windows)
        lots = self._numbers.random(len(windows)) - np.asarray(is_rare)
        self._file.write(windows[lots < self._bar].astype(self._type).tobytes())
        self._lots += lots[lots < self._bar].tolist()
        if len(self._lots) > self._most:
            self._thin()

    def _thin(self) -> None:
        lots, file = np.array(self._lots), self._file
        self._bar = float(np.sort(lots)[int(THINNED_TO * self._most)])
        for to, at in enumerate(np.flatnonzero(lots < self._bar).tolist()):
            file.seek(at * self._size)
            window = file.read(self._size)
            file.seek(to * self._size)
            file.write(window)
        file.truncate()
        self._lots = lots[lots < self._bar].tolist()


def read_windows(folder: Path) -> tuple[Index, NDArray[Any]]:
    try:
        index = msgspec.json.decode((folder / INDEX).read_bytes(), type=Index)
        if index.inputs == "traffic" and not set(index.features) <= COLUMN.keys():
            raise ValueError("a newer version wrote them")
        return index, np.memmap(folder / WINDOWS, TYPES[index.inputs], "r").reshape(-1, ROWS, len(index.features))
    except (OSError, ValueError, msgspec.DecodeError) as error:
        raise InputError(f"{folder} holds no usable windows ({error}); run `edgeids export windows`") from None
