"""Extracted windows on disk. They are read through a memory map, so their number is bounded by the disk alone."""

from collections.abc import Iterable
from pathlib import Path

import msgspec
import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from edgeids.catalogue import COLUMN, FEATURES, ROWS
from edgeids.errors import InputError
from edgeids.models.bundle import Levels, Source

INDEX = "windows.json"


class Entry(Struct, frozen=True):
    """One example, whose windows follow those of the entry before."""

    name: str
    split: str
    innocent: bool
    windows: int


class Index(Struct, frozen=True):
    features: list[str]
    sources: list[Source]
    entries: list[Entry]


def write(folder: Path, sources: list[Source], parts: Iterable[tuple[Entry, Levels, NDArray[np.int8]]]) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    (folder / INDEX).unlink(missing_ok=True)  # it is written last, so an interrupted run leaves nothing that opens
    entries = []
    with (folder / "levels.u8").open("wb") as all_levels, (folder / "labels.i8").open("wb") as all_labels:
        for entry, levels, labels in parts:
            all_levels.write(levels.tobytes())
            all_labels.write(labels.tobytes())
            entries.append(entry)
    (folder / INDEX).write_bytes(msgspec.json.encode(Index([feature.name for feature in FEATURES], sources, entries)))


class Windows:
    def __init__(self, folder: Path) -> None:
        try:
            self.index = msgspec.json.decode((folder / INDEX).read_bytes(), type=Index)
            self.labels = np.fromfile(folder / "labels.i8", np.int8)
            if not set(self.index.features) <= set(COLUMN):
                raise ValueError("they were extracted by a later version")
            shape = len(self.labels), ROWS, len(self.index.features)
            self.levels: Levels = np.memmap(folder / "levels.u8", np.uint8, "r", shape=shape)
        except (OSError, ValueError, msgspec.DecodeError) as error:
            raise InputError(f"{folder} holds no usable windows ({error}); run `edgeids-train extract`") from None
        self.example = np.repeat(np.arange(len(self.index.entries)), [entry.windows for entry in self.index.entries])

    def rows(self, split: str) -> NDArray[np.intp]:
        in_split = np.array([entry.split == split for entry in self.index.entries])
        return np.flatnonzero(in_split[self.example])

    def is_innocent(self, rows: NDArray[np.intp]) -> NDArray[np.bool_]:
        """Whether each window is from an example with no attack in it."""
        return np.array([entry.innocent for entry in self.index.entries])[self.example[rows]]
