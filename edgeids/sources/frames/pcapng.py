"""The pcapng format (draft-ietf-opsawg-pcapng): sections, interfaces and the three kinds of packet block."""

from typing import Final, final

from mypy_extensions import i64

from edgeids.decode.octets import be32, byte, le32
from edgeids.decode.packet import SECOND, Packet
from edgeids.sources.frames.records import MAX_RECORD, Records

MAGIC: Final = b"\x0a\x0d\x0d\x0a"
BYTE_ORDER: Final = 0x1A2B3C4D
MAX_INTERFACES: Final = 4096
LATEST: Final = 1 << 58  # microseconds: some 9,000 years, with room left for arithmetic

SECTION: Final = 0x0A0D0D0A
INTERFACE: Final = 1
OBSOLETE_PACKET: Final = 2
SIMPLE_PACKET: Final = 3
ENHANCED_PACKET: Final = 6

RESOLUTION_OPTION: Final = 9
OFFSET_OPTION: Final = 14


@final
class Interface:
    def __init__(self, link_type: i64, snap_length: i64) -> None:
        self.link_type = link_type
        self.snap_length = snap_length
        self.ticks_per_second = SECOND
        self.offset = 0  # seconds

    def microseconds(self, high: i64, low: i64) -> i64:
        if self.offset == 0 and high < 1 << 30:  # native arithmetic is enough for the two usual clocks
            if self.ticks_per_second == SECOND:
                return min(high << 32 | low, LATEST)
            if self.ticks_per_second == 1000 * SECOND:
                return (high << 32 | low) // 1000
        time = (int(high) << 32 | int(low)) * SECOND // self.ticks_per_second + self.offset * SECOND
        return i64(min(max(time, 0), LATEST))


@final
class Pcapng(Records):
    def __init__(self) -> None:
        super().__init__()
        self.interfaces: list[Interface] = []
        self.time: i64 = 0  # a simple packet block has none of its own

    def next(self, packet: Packet) -> bool:
        while self.left() >= 12 and not self.damage:
            at = self.at
            if le32(self.data, at) == SECTION:
                self.big_endian = be32(self.data, at + 8) == BYTE_ORDER
                if self.u32(at + 8) != BYTE_ORDER:
                    return self.give_up("a section has no byte-order mark")
            kind, size = self.u32(at), self.u32(at + 4)
            if size < 12 or size & 3 or size > MAX_RECORD:
                return self.give_up(f"a block claims to hold {size:,} bytes")
            if self.left() < size:
                return False
            self.at = at + size
            start, end = at + 8, at + size - 4
            if kind in (ENHANCED_PACKET, OBSOLETE_PACKET, SIMPLE_PACKET):
                return self._packet(packet, kind, start, end)
            if kind == SECTION:
                self.interfaces = []
            elif kind == INTERFACE:
                self._interface(start, end)
        return False

    def _packet(self, packet: Packet, kind: i64, at: i64, end: i64) -> bool:
        start = at + (4 if kind == SIMPLE_PACKET else 20)
        if start > end:
            return self.give_up("a packet block is too short")
        number = self.u32(at) if kind == ENHANCED_PACKET else self.u16(at) if kind == OBSOLETE_PACKET else i64(0)
        if number >= len(self.interfaces):
            return self.give_up(f"a packet belongs to interface {number}, which was never described")
        interface = self.interfaces[number]
        wire_size = self.u32(start - 4)
        if kind == SIMPLE_PACKET:
            size = min(min(wire_size, end - start), interface.snap_length if interface.snap_length else wire_size)
        else:
            size = self.u32(at + 12)
            self.time = interface.microseconds(self.u32(at + 4), self.u32(at + 8))
        if start + size > end:
            return self.give_up("a packet is longer than its block")
        packet.data, packet.start, packet.end = self.data, start, start + size
        packet.wire_size = max(wire_size, size)
        packet.link_type = interface.link_type
        packet.time = self.time
        return True

    def _interface(self, at: i64, end: i64) -> None:
        if at + 8 > end or len(self.interfaces) >= MAX_INTERFACES:
            self.give_up(f"an interface block is too short, or there are over {MAX_INTERFACES:,} of them")
            return
        interface = Interface(self.u16(at), self.u32(at + 4))
        self.interfaces.append(interface)
        at += 8
        while at + 4 <= end:
            code, size = self.u16(at), self.u16(at + 2)
            at += 4
            if code == 0 or at + size > end:
                break
            if code == RESOLUTION_OPTION and size == 1:
                power = int(byte(self.data, at))
                interface.ticks_per_second = 2 ** (power & 0x7F) if power & 0x80 else 10**power
            elif code == OFFSET_OPTION and size == 8:
                value = self.data[at : at + 8]
                interface.offset = int.from_bytes(value, "big" if self.big_endian else "little", signed=True)
            at += (size + 3) & ~3
