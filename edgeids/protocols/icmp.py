"""What an ICMP or ICMPv6 message is for (RFC 792, 950, 4443, 4861)."""

from typing import Final

from mypy_extensions import i64

from edgeids.decode.packet import ICMP, Packet

# These form flows.
ECHO: Final = 0
REPLY: Final = 1
PROBE: Final = 2  # requests that little but fingerprinting tools sends, and types that do not exist
# These do not.
REFUSAL: Final = 3
EXPIRED: Final = 4
ADVICE: Final = 5  # other errors: too big, a better route, a bad parameter
HOUSEKEEPING: Final = 6  # neighbour and router discovery, multicast membership


def role(packet: Packet) -> i64:
    kind, code = packet.flags >> 8, packet.flags & 0xFF
    if packet.protocol == ICMP:
        if kind == 8:
            return PROBE if code else ECHO
        if kind in (0, 14, 16, 18):
            return REPLY
        if kind == 3:
            return ADVICE if code == 4 else REFUSAL
        if kind == 11:
            return EXPIRED
        return ADVICE if kind in (4, 5, 12) else HOUSEKEEPING if kind in (9, 10) else PROBE
    if kind == 128:
        return PROBE if code else ECHO
    if kind == 129:
        return REPLY
    return REFUSAL if kind == 1 else EXPIRED if kind == 3 else ADVICE if kind < 128 else HOUSEKEEPING
