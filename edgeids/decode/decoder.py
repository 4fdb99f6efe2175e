"""Walks a frame from its link layer to its innermost transport header.

`packet.payload_size` always holds the bytes that were sent from `packet.start` on, which a short snap length makes
more than `packet.end - packet.start`. No step reads at or past `packet.end`.
"""

from typing import Final, final

from librt.strings import read_i64_be
from mypy_extensions import i64

from edgeids.decode import layers, links, tunnels
from edgeids.decode.addresses import MAPPED
from edgeids.decode.fragments import Fragments
from edgeids.decode.octets import be16, be32, byte
from edgeids.decode.packet import ARP, FRAGMENT, ICMP, ICMP6, INVALID, IP, TCP, UDP, Packet

MAX_LAYERS: Final = 32  # tags, labels and tunnel headers in one frame
MAX_EXTENSIONS: Final = 16

HOP_BY_HOP: Final = 0
IP_IN_IP: Final = 4
IPV6_IN_IP: Final = 41
ROUTING: Final = 43
FRAGMENT_HEADER: Final = 44
GRE: Final = 47
AUTHENTICATION: Final = 51
DESTINATION_OPTIONS: Final = 60


@final
class Decoder:
    def __init__(self) -> None:
        self.fragments = Fragments()
        self.missing: i64 = 0  # bytes of this frame that the snap length cut off
        self.quoting = False

    def decode(self, packet: Packet) -> i64:
        """Fill in the packet's fields, and return what it is: one of the results in `packet.py`."""
        self.missing = packet.wire_size - (packet.end - packet.start)
        self.quoting = False
        packet.fragmented = False
        return self._walk(packet, links.first_layer(packet))

    def decode_quote(self, error: Packet, quote: Packet) -> bool:
        """Fill `quote` with the addresses and ports of the packet that an ICMP error is about."""
        quote.data, quote.start, quote.end = error.data, error.start, error.end
        self.quoting = True
        return self._walk(quote, layers.ANY_IP) == IP

    def _walk(self, packet: Packet, layer: i64) -> i64:
        for _depth in range(i64(MAX_LAYERS)):
            if layer == layers.IPV4:
                layer = self._ipv4(packet)
            elif layer == layers.TRANSPORT:
                layer = self._transport(packet)
            elif layer <= layers.LAST_RESULT:
                return layer
            elif layer == layers.IPV6:
                layer = self._ipv6(packet)
            elif layer == layers.ARP_FRAME:
                return ARP
            elif layer == layers.ETHERNET:
                layer = links.ethernet(packet)
            else:
                layer = links.shim(packet, layer)
        return INVALID

    def _ipv4(self, packet: Packet) -> i64:
        data, at = packet.data, packet.start
        if at + 20 > packet.end:
            return INVALID
        first = byte(data, at)
        header = (first & 0xF) * 4
        size = be16(data, at + 2)
        if size == 0:  # captured before segmentation offload
            size = packet.end - at + self.missing
        if first >> 4 != 4 or header < 20 or size < header or at + header > packet.end:
            return INVALID
        packet.protocol = byte(data, at + 9)
        packet.src_high = packet.dst_high = 0
        packet.src_low = MAPPED | be32(data, at + 12)
        packet.dst_low = MAPPED | be32(data, at + 16)
        identity = be16(data, at + 4)
        packet.fingerprint = identity << 16 | (size & 0xFFFF)
        _enter(packet, header, size)
        fragment = be16(data, at + 6) & 0x3FFF
        if fragment and not self._reassemble(packet, identity, (fragment & 0x1FFF) * 8, fragment & 0x2000 != 0):
            return FRAGMENT
        return layers.TRANSPORT

    def _ipv6(self, packet: Packet) -> i64:
        data, at = packet.data, packet.start
        if at + 40 > packet.end or byte(data, at) >> 4 != 6:
            return INVALID
        packet.protocol = byte(data, at + 6)
        size = 40 + be16(data, at + 4)
        if size == 40 and packet.protocol in (TCP, HOP_BY_HOP):  # offload, or a jumbogram
            size = packet.end - at + self.missing
        packet.src_high = read_i64_be(data, at + 8)
        packet.src_low = read_i64_be(data, at + 16)
        packet.dst_high = read_i64_be(data, at + 24)
        packet.dst_low = read_i64_be(data, at + 32)
        packet.fingerprint = size & 0xFFFF
        _enter(packet, 40, size)
        return self._extensions(packet)

    def _extensions(self, packet: Packet) -> i64:
        for _header in range(i64(MAX_EXTENSIONS)):
            kind, data, at = packet.protocol, packet.data, packet.start
            if kind not in (HOP_BY_HOP, ROUTING, FRAGMENT_HEADER, AUTHENTICATION, DESTINATION_OPTIONS):
                return layers.TRANSPORT
            if at + 8 > packet.end:
                break
            units = byte(data, at + 1)
            size = 8 if kind == FRAGMENT_HEADER else (units + 2) * 4 if kind == AUTHENTICATION else (units + 1) * 8
            if at + size > packet.end:
                break
            packet.protocol = byte(data, at)
            _step(packet, size)
            place = be16(data, at + 2) & 0xFFF9 if kind == FRAGMENT_HEADER else 0
            if place and not self._reassemble(packet, be32(data, at + 4), place & 0xFFF8, place & 1 != 0):
                return FRAGMENT
        return INVALID

    def _reassemble(self, packet: Packet, identity: i64, offset: i64, more: bool) -> bool:
        """Whether there is a transport header to go on with."""
        if self.quoting:
            return offset == 0
        packet.fragmented = True
        packet.src_port = packet.dst_port = 0
        if packet.end - packet.start < packet.payload_size:
            return offset == 0  # cut by the snap length, so it will never be whole
        whole = self.fragments.add(packet, identity, offset, more)
        if whole is None:
            return False
        packet.data, packet.start = whole, 0
        packet.end = packet.payload_size = len(whole)
        return True

    def _transport(self, packet: Packet) -> i64:
        data, at, protocol = packet.data, packet.start, packet.protocol
        left = packet.end - at
        packet.transport = at
        packet.src_port = packet.dst_port = packet.flags = 0
        if protocol in (TCP, UDP) and left >= 4:
            packet.src_port = be16(data, at)
            packet.dst_port = be16(data, at + 2)
        if self.quoting:
            return IP
        if protocol == TCP:
            header = (byte(data, at + 12) >> 4) * 4 if left >= 14 else i64(0)
            if header < 20 or header > packet.payload_size:
                return INVALID
            packet.sequence = be32(data, at + 4)
            packet.flags = byte(data, at + 13)
            acknowledged = be32(data, at + 8)
            packet.fingerprint ^= ((packet.sequence + acknowledged * 31 + packet.flags) & 0x7FFF_FFFF) << 32
            _step(packet, header)
        elif protocol in (UDP, ICMP, ICMP6):
            if left < 4 or packet.payload_size < (8 if protocol == UDP else 4):
                return INVALID
            packet.fingerprint ^= (be32(data, at + 4) & 0x7FFF_FFFF) << 32 if left >= 8 else i64(0)
            _step(packet, 8)
            if protocol == UDP:
                return tunnels.over_udp(packet)
            packet.flags = be16(data, at)
        elif protocol == GRE:
            return tunnels.gre(packet)
        elif protocol in (IP_IN_IP, IPV6_IN_IP) and left >= 20:
            return layers.ANY_IP
        return IP


def _enter(packet: Packet, header: i64, size: i64) -> None:
    """Move to the payload of the IP packet at `packet.start`."""
    packet.ip_size = size
    packet.payload_size = size - header
    packet.end = min(packet.end, packet.start + size)
    packet.start += header


def _step(packet: Packet, header: i64) -> None:
    packet.start = min(packet.start + header, packet.end)
    packet.payload_size = max(packet.payload_size - header, 0)
