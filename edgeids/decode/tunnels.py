"""The wrappers in which remote mirror ports and overlays send frames: GRE, ERSPAN, VXLAN and Geneve."""

from typing import Final

from mypy_extensions import i64

from edgeids.decode import layers
from edgeids.decode.links import shim, skip
from edgeids.decode.octets import be16, byte
from edgeids.decode.packet import INVALID, IP, Packet

VXLAN_PORT: Final = 4789
GENEVE_PORT: Final = 6081

GRE_CHECKSUM: Final = 0x8000
GRE_ROUTING: Final = 0x4000
GRE_KEY: Final = 0x2000
GRE_SEQUENCE: Final = 0x1000
GRE_ACKNOWLEDGEMENT: Final = 0x0080  # only in PPTP (RFC 2637)


def _is_carried(layer: i64) -> bool:
    return layer in (layers.IPV4, layers.IPV6, layers.ETHERNET, layers.MPLS)


def _over_pptp(packet: Packet, header: i64) -> i64:
    """What is encrypted, or only keeps the link up, counts for the outer hosts."""
    start = packet.start
    inside = shim(packet, skip(packet, header, layers.PPP))
    if not _is_carried(inside):
        packet.start = start
        return IP
    return inside


def gre(packet: Packet) -> i64:
    """The layer inside, or IP if this is to be taken as a plain packet of the outer hosts."""
    data, at = packet.data, packet.start
    if at + 4 > packet.end:
        return IP
    flags, inside = be16(data, at), be16(data, at + 2)
    if flags & (GRE_ROUTING | 6):  # source routes, or a version after PPTP's
        return IP
    size: i64 = 4
    size += 4 if flags & GRE_CHECKSUM else 0
    size += 4 if flags & GRE_KEY else 0
    size += 4 if flags & GRE_SEQUENCE else 0
    if inside == layers.PPP:
        return _over_pptp(packet, size + (4 if flags & GRE_ACKNOWLEDGEMENT else 0))
    if inside == layers.ERSPAN_2:  # type I has neither a sequence number nor a header
        return skip(packet, size + (8 if flags & GRE_SEQUENCE else 0), layers.ETHERNET)
    if inside == layers.ERSPAN_3:
        if at + size + 12 > packet.end:
            return INVALID
        trailer = be16(data, at + size + 10)
        holds_ip = (trailer >> 10) & 0x1F == 2
        return skip(packet, size + (20 if trailer & 1 else 12), layers.ANY_IP if holds_ip else layers.ETHERNET)
    return skip(packet, size, inside) if _is_carried(inside) else IP


def over_udp(packet: Packet) -> i64:
    """The layer inside a UDP payload, or IP if it is no tunnel."""
    data, at = packet.data, packet.start
    if at + 22 > packet.end:
        return IP
    if packet.dst_port == VXLAN_PORT and byte(data, at) & 0x08:
        return skip(packet, 8, layers.ETHERNET)
    if packet.dst_port == GENEVE_PORT and byte(data, at) >> 6 == 0 and _is_carried(be16(data, at + 2)):
        return skip(packet, 8 + 4 * (byte(data, at) & 0x3F), be16(data, at + 2))
    return IP
