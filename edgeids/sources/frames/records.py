"""What the two capture file formats share: a buffer that is fed in chunks, and either byte order."""

from typing import Final

from mypy_extensions import i64

from edgeids.decode.octets import be16, be32, le16, le32
from edgeids.decode.packet import Frames

MAX_RECORD: Final = 16 << 20


class Records(Frames):
    def __init__(self) -> None:
        self.data = b""
        self.at: i64 = 0
        self.big_endian = False
        self.damage = ""  # why reading cannot go on

    def feed(self, chunk: bytes) -> None:
        self.data = self.data[self.at :] + chunk
        self.at = 0

    def left(self) -> i64:
        return i64(len(self.data)) - self.at

    def u16(self, at: i64) -> i64:
        return be16(self.data, at) if self.big_endian else le16(self.data, at)

    def u32(self, at: i64) -> i64:
        return be32(self.data, at) if self.big_endian else le32(self.data, at)

    def give_up(self, damage: str) -> bool:
        self.damage = damage
        return False
