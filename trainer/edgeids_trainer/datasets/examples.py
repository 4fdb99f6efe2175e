"""An example is some traffic, and the truth about it."""

import math
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple, Protocol

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from edgeids.decode.packet import Frames
from edgeids.models.bundle import Source
from edgeids.sources.captures import Capture
from edgeids.text import printable

TRAIN = "train"
VALIDATION = "validation"  # for choosing epochs and thresholds
TEST = "test"  # never learned from, and never extracted


class Attack(NamedTuple):
    label: str  # a class of `edgeids.models.bundle`
    attackers: list[str]  # IP or MAC addresses; none if they are forged, or not known
    victims: list[str]
    start: float = -math.inf
    end: float = math.inf
    moments: NDArray[np.float64] | None = None  # the times of its packets, where known


class Played(NamedTuple):
    frames: Callable[[], Iterator[Frames]]
    attacks: list[Attack]


class Example(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def split(self) -> str: ...

    def play(self) -> Played: ...


def warn(message: str) -> None:
    print(f"edgeids-train: warning: {printable(message)}", file=sys.stderr)


class LabelledCapture(Struct, frozen=True):
    path: Path
    attacks: list[Attack]
    source: Source
    split: str = TRAIN

    @property
    def name(self) -> str:
        return self.path.name

    def play(self) -> Played:
        return Played(lambda: iter(Capture(self.path, warn)), self.attacks)
