"""Reads and hashes over `bytes` with offsets.

Every read is widened to `i64`, because narrower native integers wrap. Every product is masked, so that the compiled
and the interpreted code agree. In per-packet code, give both arms of a conditional expression the type `i64`, and
never name a loop's variable `_`: mypyc would allocate an object for either.
"""

from typing import Final

from librt.strings import read_u16_be, read_u16_le, read_u32_be, read_u32_le
from mypy_extensions import i64

POSITIVE: Final = 0x7FFF_FFFF_FFFF_FFFF


def byte(data: bytes, at: i64) -> i64:
    return i64(data[at])


def be16(data: bytes, at: i64) -> i64:
    return i64(read_u16_be(data, at))


def be32(data: bytes, at: i64) -> i64:
    return i64(read_u32_be(data, at))


def le16(data: bytes, at: i64) -> i64:
    return i64(read_u16_le(data, at))


def le32(data: bytes, at: i64) -> i64:
    return i64(read_u32_le(data, at))


def be48(data: bytes, at: i64) -> i64:
    return be16(data, at) << 32 | be32(data, at + 2)


def find(data: bytes, value: i64, start: i64, end: i64) -> i64:
    """The offset of the first such byte, or `end`."""
    while start < end and byte(data, start) != value:
        start += 1
    return start


def begins(data: bytes, start: i64, end: i64, word: bytes) -> bool:
    """Whether `word`, given in lower case, stands at `start` in either case."""
    size = i64(len(word))
    if end - start < size:
        return False
    for at in range(size):
        found = byte(data, start + at)
        if (found + 32 if 65 <= found <= 90 else found) != byte(word, at):
            return False
    return True


def mix(state: i64, value: i64) -> i64:
    """One step of a hash. Start from a secret state, and outsiders cannot choose keys that collide."""
    state = ((state ^ value ^ (value >> 32)) * 0x5851_F42D_4C95_7F2D) & POSITIVE
    state = ((state ^ (state >> 29)) * 0x2545_F491_4F6C_DD1D) & POSITIVE
    return state ^ (state >> 32)


def digest(state: i64, data: bytes, start: i64, end: i64) -> i64:
    while start + 4 <= end:
        state = mix(state, le32(data, start))
        start += 4
    while start < end:
        state = mix(state, byte(data, start))
        start += 1
    return state
