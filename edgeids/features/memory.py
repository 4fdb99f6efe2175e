"""Remembers what each device has tried lately, so that "new" and "distinct" can be counted in fixed space."""

from typing import Final, final

from mypy_extensions import i64

from edgeids.decode.packet import SECOND
from edgeids.features.slots import MISSING, Slots

NEW: Final = 0
TRIED: Final = 1
ALIVE: Final = 2  # it has worked before

TRIED_FOR: Final = 900 * SECOND
ALIVE_FOR: Final = 7 * 86400 * SECOND  # also why a scan cannot push out a device's real peers


@final
class Memory:
    """The lowest bit of an entry's time says whether it is alive."""

    def __init__(self, size: i64) -> None:
        self.slots = Slots(size)
        self.repeated = False  # the key last recalled had been recalled in the same second

    def recall(self, key: i64, now: i64) -> i64:
        """What was known of the key. From now on it is at least TRIED."""
        slots = self.slots
        slot = slots.find(key)
        known: i64 = NEW
        self.repeated = False
        if slot == MISSING:
            slot = slots.claim(key, now)
        elif slots.until[slot] >= now:
            known = ALIVE if slots.until[slot] & 1 else TRIED
            self.repeated = slots.until[slot] - i64(ALIVE_FOR if known == ALIVE else TRIED_FOR) >= now - now % SECOND
        slots.until[slot] = (now + ALIVE_FOR) | 1 if known == ALIVE else (now + TRIED_FOR) & ~1
        return known

    def prove(self, key: i64, now: i64) -> bool:
        """Mark a key as alive, and say whether it had been only TRIED."""
        slots = self.slots
        slot = slots.find(key)
        if slot == MISSING or slots.until[slot] & 1:
            return False
        was_tried = slots.until[slot] >= now
        slots.until[slot] = (now + ALIVE_FOR) | 1
        return was_tried
