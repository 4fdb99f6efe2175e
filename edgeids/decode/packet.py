"""The packet in hand. One object is filled again for every frame, so nothing may keep it."""

from typing import Final, final

from mypy_extensions import i64

SECOND: Final = 1_000_000  # all times are in microseconds

# What decoding found.
UNSUPPORTED: Final = 0  # a link type that we cannot read
INVALID: Final = 1  # headers that are cut short or contradict themselves
LINK_ONLY: Final = 2  # not IP: GOOSE, PROFINET, LLDP and the like
ARP: Final = 3
FRAGMENT: Final = 4  # part of a datagram that is not whole yet
IP: Final = 5

ICMP: Final = 1
TCP: Final = 6
UDP: Final = 17
ICMP6: Final = 58

FIN: Final = 0x01
SYN: Final = 0x02
RST: Final = 0x04
PSH: Final = 0x08
ACK: Final = 0x10
URG: Final = 0x20


@final
class Packet:
    def __init__(self) -> None:
        # Set by the source.
        self.data = b""
        self.start: i64 = 0  # of the frame; after decoding, of the payload
        self.end: i64 = 0  # of the captured bytes; after decoding, without padding
        self.wire_size: i64 = 0
        self.link_type: i64 = 0
        self.time: i64 = 0  # since 1970

        # Set by the decoder. In a tunnel, they describe the innermost packet.
        self.src_mac: i64 = 0
        self.dst_mac: i64 = 0
        self.ether_type: i64 = 0
        self.src_high: i64 = 0
        self.src_low: i64 = 0
        self.dst_high: i64 = 0
        self.dst_low: i64 = 0
        self.protocol: i64 = 0
        self.ip_size: i64 = 0
        self.fragmented = False
        self.transport: i64 = 0  # where the TCP, UDP or ICMP header is in `data`
        self.src_port: i64 = 0
        self.dst_port: i64 = 0
        self.flags: i64 = 0  # TCP's flags, or ICMP's type and code
        self.sequence: i64 = 0
        self.payload_size: i64 = 0  # as sent; a short snap length leaves less in `data`
        self.fingerprint: i64 = 0  # equal for two copies of one packet


class Frames:
    """A source of frames."""

    def next(self, packet: Packet) -> bool:
        """Put the next frame in `packet`, or return False if there is none for now."""
        raise NotImplementedError
