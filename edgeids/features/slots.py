"""The hash table under all the others: fixed in size, and never allocating.

A key is a keyed 63-bit hash, and stands for the thing itself: two things share one with a chance of 1 in 10^14.
Each entry is wanted *until* some time. When a set is full, the entry with the earliest such time gives way, so a
table protects what it values by wanting it for longer.
"""

from typing import Final, final

from librt.vecs import vec
from mypy_extensions import i64

WAYS: Final = 8
MISSING: Final = -1


@final
class Slots:
    def __init__(self, size: i64) -> None:
        sets: i64 = 1
        while sets * WAYS < size:
            sets *= 2
        self.size = sets * WAYS
        self.mask = sets - 1
        self.keys = vec[i64]([0] * self.size)
        self.until = vec[i64]([0] * self.size)
        self.evicted: i64 = 0

    def find(self, key: i64) -> i64:
        """The key's slot, even if it is no longer wanted; or MISSING."""
        first = (key & self.mask) * WAYS
        for slot in range(first, first + WAYS):
            if self.keys[slot] == key:
                return slot
        return MISSING

    def claim(self, key: i64, now: i64) -> i64:
        """A slot for a key that has none. It prefers slots that were used before, whose objects can be reused."""
        best = first = (key & self.mask) * WAYS
        for slot in range(first, first + WAYS):
            if self.until[slot] < now:
                best = slot
                break
            if self.until[slot] < self.until[best]:
                best = slot
        if self.until[best] >= now:
            self.evicted += 1
        self.keys[best] = key
        return best
