"""The latest packets, copied as they pass, and the search through them for an incident's own.

They are kept in segments of `bytes`, which another thread can read while more are added. In a segment, each packet
is a header of HEADER bytes and then its frame.
"""

from typing import Final, NamedTuple, final

from librt.strings import BytesWriter, read_i64_le, write_i64_le
from mypy_extensions import i64

from edgeids.decode.addresses import MAPPED
from edgeids.decode.decoder import Decoder
from edgeids.decode.octets import be16, be32
from edgeids.decode.packet import ARP, FRAGMENT, IP, Frames, Packet

SEGMENT: Final = 60 << 10
HEADER: Final = 16  # the time; then 16 bits of link type, 24 of size on the wire and 24 of size captured
MOST: Final = 0xFF_FFFF


class Segment(NamedTuple):
    number: int
    latest: int  # the time of its latest packet
    data: bytes


class Frame(NamedTuple):
    time: int
    link_type: int
    wire_size: int
    data: bytes


@final
class Buffer(Frames):
    """Passes on the frames of its `source`, and keeps the last `limit` bytes of them."""

    def __init__(self, limit: i64) -> None:
        self.source = Frames()
        self.limit = limit
        self.segments: list[Segment] = []
        self.size: i64 = 0
        self.sealed: i64 = 0
        self.latest: i64 = 0
        self.open = BytesWriter()

    def next(self, packet: Packet) -> bool:
        if not self.source.next(packet):
            return False
        out, data, at, end = self.open, packet.data, packet.start, packet.end
        end = min(end, at + MOST)
        write_i64_le(out, packet.time)
        write_i64_le(out, (packet.link_type & 0x7FFF) << 48 | min(packet.wire_size, MOST) << 24 | (end - at))
        while at + 8 <= end:  # a slice would allocate
            write_i64_le(out, read_i64_le(data, at))
            at += 8
        while at < end:
            out.append(data[at])
            at += 1
        self.latest = max(self.latest, packet.time)
        if len(out) >= SEGMENT:
            self.seal()
        return True

    def seal(self) -> None:
        """Put every packet so far in `segments`."""
        if len(self.open):
            self.sealed += 1
            self.size += len(self.open)
            self.segments.append(Segment(self.sealed, self.latest, self.open.getvalue()))
            self.open.truncate(0)
            self.latest = 0
            while self.size > self.limit:
                self.size -= len(self.segments.pop(0).data)

    def forget(self, before: i64) -> None:
        while self.segments and self.segments[0].latest < before:
            self.size -= len(self.segments.pop(0).data)


@final
class Host:
    """An IP address as its halves or, where that is not known, a MAC address."""

    def __init__(self, high: i64, low: i64, mac: i64) -> None:
        self.high = high
        self.low = low
        self.mac = mac

    def is_in(self, packet: Packet, found: i64) -> bool:
        if self.mac:
            return packet.src_mac == self.mac or packet.dst_mac == self.mac
        if found in (IP, FRAGMENT):
            is_sender = packet.src_low == self.low and packet.src_high == self.high
            return is_sender or (packet.dst_low == self.low and packet.dst_high == self.high)
        data, at = packet.data, packet.start
        if found != ARP or self.high or at + 28 > packet.end or be16(data, at + 4) != 0x0604:
            return False
        return self.low == MAPPED | be32(data, at + 14) or self.low == MAPPED | be32(data, at + 24)


@final
class Search:
    """Finds the packets of a span of time that concern one of two hosts or, if `both`, pass between them."""

    def __init__(self, one: Host, other: Host, both: bool, since: i64, until: i64) -> None:
        self.one = one
        self.other = other
        self.both = both
        self.since = since
        self.until = until
        self.decoder = Decoder()
        self.packet = Packet()

    def within(self, data: bytes) -> list[Frame]:
        packet = self.packet
        frames: list[Frame] = []
        at: i64 = 0
        while at < len(data):
            time, sizes = read_i64_le(data, at), read_i64_le(data, at + 8)
            start = at + HEADER
            at = start + (sizes & MOST)
            if not self.since <= time <= self.until:
                continue
            packet.data, packet.start, packet.end, packet.time = data, start, at, time
            packet.link_type, packet.wire_size = sizes >> 48, sizes >> 24 & MOST
            found = self.decoder.decode(packet)
            one, other = self.one.is_in(packet, found), self.other.is_in(packet, found)
            if (one and other) if self.both else (one or other):
                frames.append(Frame(time, sizes >> 48, sizes >> 24 & MOST, data[start:at]))
        return frames
