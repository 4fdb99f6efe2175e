"""The names that stations give themselves, and the addresses that they ask for: LLDP, PROFINET DCP, GOOSE, DHCP."""

from typing import Final

from mypy_extensions import i64

from edgeids.decode.addresses import MAPPED, ip_text
from edgeids.decode.octets import be16, be32, be48, byte, find

LLDP: Final = 0x88CC
PROFINET: Final = 0x8892
GOOSE: Final = 0x88B8
LINK_PROTOCOLS: Final = {
    LLDP: "lldp",
    PROFINET: "profinet",
    GOOSE: "goose",
    0x88BA: "sampled-values",
    0x88A4: "ethercat",
    0x88AB: "powerlink",
    0x88F7: "ptp",
    0x88E3: "mrp",
}
DCP_HELLO: Final = 0xFEFC
DCP_IDENTIFY_RESPONSE: Final = 0xFEFF
DHCP_SERVER_PORT: Final = 67
DHCP_COOKIE: Final = 0x6382_5363
DHCP_REQUEST: Final = 3
MAX_NAME: Final = 128


def _text(data: bytes, start: i64, end: i64) -> str:
    return data[start : min(end, start + MAX_NAME)].decode(errors="replace").strip("\0 ")


def is_dcp(ether_type: i64, data: bytes, at: i64, end: i64) -> bool:
    return ether_type == PROFINET and at + 12 <= end and be16(data, at) in (DCP_HELLO, DCP_IDENTIFY_RESPONSE)


def link_name(ether_type: i64, data: bytes, at: i64, end: i64) -> str:
    if ether_type == LLDP:
        while at + 2 <= end and be16(data, at):
            after = at + 2 + (be16(data, at) & 0x1FF)
            if byte(data, at) >> 1 == 5:  # the system's name
                return _text(data, at + 2, min(after, end))
            at = after
    elif is_dcp(ether_type, data, at, end):
        at += 12
        while at + 4 <= end:
            size = be16(data, at + 2)
            if be16(data, at) == 0x0202:  # the name of the station
                return _text(data, at + 6, min(at + 4 + size, end))
            at += 4 + size + (size & 1)
    elif ether_type == GOOSE and at + 10 <= end and byte(data, at + 8) == 0x61:
        at += 10 + (byte(data, at + 9) & 0x7F if byte(data, at + 9) & 0x80 else 0)
        if at + 2 <= end and byte(data, at) == 0x80:  # the control block's reference begins with the device's name
            return _text(data, at + 2, find(data, 47, at + 2, min(at + 2 + byte(data, at + 1), end)))
    return ""


def dhcp_request(mac: i64, data: bytes, start: i64, end: i64) -> tuple[str, str | None] | None:
    """The host name and the address in a request that this station makes for itself."""
    if end - start < 240 or be32(data, start + 236) != DHCP_COOKIE or be48(data, start + 28) != mac:
        return None
    name, address, is_request, at = "", be32(data, start + 12), False, start + 240
    while at + 2 <= end and byte(data, at) != 255:
        option, size = byte(data, at), byte(data, at + 1)
        if option == 0:  # padding
            at += 1
            continue
        if at + 2 + size > end:
            break
        if option == 12:
            name = _text(data, at + 2, at + 2 + size)
        elif option == 50 and size == 4:
            address = be32(data, at + 2)
        elif option == 53 and size == 1:
            is_request = byte(data, at + 2) == DHCP_REQUEST
        at += 2 + size
    return (name, ip_text(0, MAPPED | address)) if is_request else None
