"""An address is two native integers, the halves of an IPv6 address.

IPv4 is mapped into IPv6 as ::ffff:a.b.c.d. A station that has only a MAC address has `STATION` as its high half.
"""

from ipaddress import IPv4Address, IPv6Address
from typing import Final

from mypy_extensions import i64

MAPPED: Final = 0xFFFF_0000_0000
STATION: Final = -1
NO_MAC: Final = 0


def is_ipv4(high: i64, low: i64) -> bool:
    return high == 0 and low >> 32 == 0xFFFF


def is_group(high: i64, low: i64) -> bool:
    """Whether this is a multicast or the broadcast address."""
    if is_ipv4(high, low):
        return (low >> 28) & 0xF == 0xE or low & 0xFFFF_FFFF == 0xFFFF_FFFF
    return (high >> 56) & 0xFF == 0xFF


def is_group_mac(mac: i64) -> bool:
    return (mac >> 40) & 1 == 1


def is_unspecified(high: i64, low: i64) -> bool:
    return high == 0 and (low == 0 or low == MAPPED)


def ip_text(high: int, low: int) -> str | None:
    if high == STATION or is_unspecified(high, low):
        return None
    if is_ipv4(high, low):
        return str(IPv4Address(low & 0xFFFF_FFFF))
    return str(IPv6Address(high.to_bytes(8, "big", signed=True) + low.to_bytes(8, "big", signed=True)))


def mac_text(mac: int) -> str | None:
    return None if mac == NO_MAC else mac.to_bytes(6, "big").hex(":")


def halves(address: IPv4Address | IPv6Address) -> tuple[int, int]:
    if isinstance(address, IPv4Address):
        return 0, MAPPED | int(address)
    packed = address.packed
    return int.from_bytes(packed[:8], "big", signed=True), int.from_bytes(packed[8:], "big", signed=True)
