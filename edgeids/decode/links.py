"""Everything below IP: capture link types, Ethernet, and the tags and labels that may follow it."""

from typing import Final

from mypy_extensions import i64

from edgeids.decode import layers
from edgeids.decode.addresses import NO_MAC
from edgeids.decode.octets import be16, be48, byte
from edgeids.decode.packet import INVALID, LINK_ONLY, UNSUPPORTED, Packet

# From the tcpdump.org registry of link types.
LINK_NULL: Final = 0
LINK_ETHERNET: Final = 1
LINK_PPP: Final = 9
LINK_OLD_RAW: Final = 12
LINK_BSD_RAW: Final = 14
LINK_RAW: Final = 101
LINK_LOOP: Final = 108
LINK_SLL: Final = 113
LINK_IPV4: Final = 228
LINK_IPV6: Final = 229
LINK_SLL2: Final = 276

ALL_STATIONS: Final = 0xFFFF_FFFF_FFFF
ARPHRD_NETLINK: Final = 824


def first_layer(packet: Packet) -> i64:
    link = packet.link_type
    if link == LINK_ETHERNET:
        return ethernet(packet)
    packet.src_mac = packet.dst_mac = NO_MAC
    if link in (LINK_RAW, LINK_IPV4, LINK_IPV6, LINK_OLD_RAW, LINK_BSD_RAW):
        return layers.ANY_IP
    if link in (LINK_NULL, LINK_LOOP):
        return skip(packet, 4, layers.ANY_IP)  # the family's number and byte order differ between systems
    if link == LINK_SLL:
        return _cooked(packet, 16, 14, 2, 1, 5, 6)
    if link == LINK_SLL2:
        return _cooked(packet, 20, 0, 8, 10, 11, 12)
    return layers.PPP if link == LINK_PPP else UNSUPPORTED


def skip(packet: Packet, size: i64, then: i64) -> i64:
    packet.start += size
    return then if packet.start <= packet.end else i64(INVALID)


def by_type(packet: Packet, at: i64) -> i64:
    """The layer that the EtherType field at this offset names. Small values are lengths, and mean LLC."""
    packet.ether_type = be16(packet.data, at)
    return packet.ether_type if packet.ether_type >= 0x0600 else i64(layers.LLC)


def ethernet(packet: Packet) -> i64:
    at = packet.start
    if at + 14 > packet.end:
        return INVALID
    packet.dst_mac = be48(packet.data, at)
    packet.src_mac = be48(packet.data, at + 6)
    packet.start = at + 14
    return by_type(packet, at + 12)


def _cooked(packet: Packet, size: i64, protocol: i64, hardware: i64, kind: i64, length: i64, address: i64) -> i64:
    """Linux's two "any" headers hold the same fields, at the offsets given."""
    data, at = packet.data, packet.start
    if at + size > packet.end:
        return INVALID
    if be16(data, at + hardware) == ARPHRD_NETLINK:
        return UNSUPPORTED
    if byte(data, at + length) == 6:
        packet.src_mac = be48(data, at + address)
    if 1 <= byte(data, at + kind) <= 2:  # broadcast, multicast
        packet.dst_mac = ALL_STATIONS
    packet.start = at + size
    return by_type(packet, at + protocol)


def shim(packet: Packet, layer: i64) -> i64:
    """Step over one header that stands between Ethernet and IP."""
    data, at = packet.data, packet.start
    left = packet.end - at
    if layer in (layers.VLAN, layers.SERVICE_VLAN, layers.OLD_SERVICE_VLAN):
        return skip(packet, 4, by_type(packet, at + 2)) if left >= 4 else i64(INVALID)
    if layer == layers.LLC:
        is_snap = left >= 8 and be48(data, at) in (0xAAAA_0300_0000, 0xAAAA_0300_00F8)
        return skip(packet, 8, by_type(packet, at + 6)) if is_snap else LINK_ONLY
    if layer in (layers.MPLS, layers.MPLS_MULTICAST):
        return _mpls(packet) if left >= 5 else INVALID
    if layer == layers.PPPOE:
        return skip(packet, 6, layers.PPP)
    if layer == layers.PPP:
        return _ppp(packet) if left >= 4 else LINK_ONLY
    if layer == layers.BACKBONE:
        return skip(packet, 4, layers.ETHERNET)
    if layer == layers.ANY_IP:
        version = byte(data, at) >> 4 if left > 0 else 0
        return layers.IPV4 if version == 4 else layers.IPV6 if version == 6 else INVALID
    return LINK_ONLY


def _mpls(packet: Packet) -> i64:
    at = packet.start
    if byte(packet.data, at + 2) & 1 == 0:  # not the bottom of the stack
        return skip(packet, 4, layers.MPLS)
    if byte(packet.data, at + 4) >> 4 == 0:  # a pseudowire's control word
        return skip(packet, 8, layers.ETHERNET)
    return skip(packet, 4, layers.ANY_IP)


def _ppp(packet: Packet) -> i64:
    data, at = packet.data, packet.start
    if be16(data, at) == 0xFF03:  # HDLC address and control
        at += 2
    compressed = byte(data, at) & 1 == 1
    protocol = byte(data, at) if compressed else be16(data, at)
    packet.start = at + (1 if compressed else 2)
    return layers.IPV4 if protocol == 0x21 else layers.IPV6 if protocol == 0x57 else LINK_ONLY
