"""The classic pcap format (draft-ietf-opsawg-pcap)."""

from typing import Final, final

from mypy_extensions import i64

from edgeids.decode.octets import byte
from edgeids.decode.packet import SECOND, Packet
from edgeids.sources.frames.records import MAX_RECORD, Records

MAGICS: Final = (b"\xd4\xc3\xb2\xa1", b"\xa1\xb2\xc3\xd4", b"\x4d\x3c\xb2\xa1", b"\xa1\xb2\x3c\x4d")
MICROSECONDS: Final = 0xA1B2C3D4
FILE_HEADER: Final = 24
RECORD_HEADER: Final = 16


@final
class Pcap(Records):
    def __init__(self) -> None:
        super().__init__()
        self.link_type: i64 = -1
        self.nanoseconds = False

    def next(self, packet: Packet) -> bool:
        at, left = self.at, self.left()
        if left < RECORD_HEADER:
            return False
        size = self.u32(at + 8)
        # A record of no length may be the header of another file, as `cat a.pcap b.pcap` leaves it.
        while self.link_type < 0 or (size == 0 and self.data[at : at + 4] in MAGICS):
            if not self._file_header() or self.left() < RECORD_HEADER:
                return False
            at, left, size = self.at, self.left(), self.u32(self.at + 8)
        if size > MAX_RECORD:
            return self.give_up(f"a packet claims to hold {size:,} bytes")
        if left < RECORD_HEADER + size:
            return False
        fraction = self.u32(at + 4)
        packet.time = self.u32(at) * SECOND + (fraction // 1000 if self.nanoseconds else fraction)
        packet.data = self.data
        packet.start = at + RECORD_HEADER
        packet.end = self.at = at + RECORD_HEADER + size
        packet.wire_size = max(self.u32(at + 12), size)
        packet.link_type = self.link_type
        return True

    def _file_header(self) -> bool:
        if self.left() < FILE_HEADER:
            return False
        self.big_endian = byte(self.data, self.at) == 0xA1
        self.nanoseconds = self.u32(self.at) != MICROSECONDS
        self.link_type = self.u32(self.at + 20) & 0xFFFF  # the upper bits describe a frame check sequence
        self.at += FILE_HEADER
        return True
