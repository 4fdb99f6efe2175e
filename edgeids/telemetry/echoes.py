"""Finds stretches of a signal that were sent before. Real noise does not repeat; a recording does."""

from collections import deque
from itertools import pairwise

STRETCH = 24  # changes of value that must all be equal
EVERY = 8  # changes between the stretches that are remembered
REMEMBERED = 200_000  # stretches over all signals, and up to as many older ones
VARIETY = 6  # sizes of step, and turns, without which a stretch can recur by chance


class Echoes:
    def __init__(self) -> None:
        self._newer: set[int] = set()
        self._older: set[int] = set()

    def heard(self, name: str, stretch: deque[float], changes: int) -> bool:
        key = hash((name, *stretch))
        known = key in self._newer or key in self._older
        if changes % EVERY == 0:
            if len(self._newer) >= REMEMBERED:
                self._newer, self._older = set(), self._newer
            self._newer.add(key)
        return known and _is_noisy(stretch)


def _is_noisy(stretch: deque[float]) -> bool:
    steps = [b - a for a, b in pairwise(stretch)]
    turns = sum(a * b < 0 for a, b in pairwise(steps))
    return turns >= VARIETY and len({f"{step:.3g}" for step in steps}) >= VARIETY
