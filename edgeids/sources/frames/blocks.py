"""The blocks of AF_PACKET TPACKET_V3 rings (linux/if_packet.h), merged into one stream in the order of time.

A passive tap gives each direction an interface of its own, so order across rings matters. The kernel writes in the
machine's byte order, which is little-endian on every board that we run on.
"""

from typing import Final, final

from librt.vecs import vec
from mypy_extensions import i64, u8

from edgeids.decode.octets import be16, byte, le16, le32
from edgeids.decode.packet import SECOND, TCP, Frames, Packet

# In struct tpacket_block_desc.
BLOCK_PACKETS: Final = 12
BLOCK_FIRST: Final = 16

# In struct tpacket3_hdr, which begins with the offset of the next, and the sockaddr_ll after it.
SECONDS: Final = 4
NANOSECONDS: Final = 8
CAPTURED: Final = 12
WIRE_SIZE: Final = 16
LINK_HEADER: Final = 24
NETWORK_HEADER: Final = 26
ETHER_TYPE: Final = 50
PACKET_TYPE: Final = 58

# Packet types.
TO_HOST: Final = 0
TO_OTHERS: Final = 3
OUTGOING: Final = 4


@final
class Cursor:
    """A place in one ring's current block."""

    def __init__(self, link_type: i64) -> None:
        self.link_type = link_type
        self.data = b""
        self.at: i64 = 0
        self.left: i64 = 0  # packets
        self.time: i64 = 0  # of the next one
        self.types = vec[i64]([0] * 8)  # packets passed on, by packet type

    def load(self, block: bytes) -> None:
        self.data = block
        self.left = le32(block, BLOCK_PACKETS)
        self.move(le32(block, BLOCK_FIRST))

    def move(self, at: i64) -> None:
        self.at = at
        if self.left:
            self.time = le32(self.data, at + SECONDS) * SECOND + le32(self.data, at + NANOSECONDS) // 1000


@final
class Blocks(Frames):
    """`next` stops when a block is used up, or when a ring with no block might yet bring an earlier packet."""

    def __init__(self) -> None:
        self.cursors: list[Cursor] = []
        self.time: i64 = 0  # no packet is given an earlier one
        self.horizon: i64 = 0  # the kernel has handed over every packet up to this time
        self.latest: i64 = 0  # a packet from after this was stamped before the clock was set back
        self.used_up = False
        self.own_packets: i64 = 0
        self.own_ports = vec[u8](bytes(65536))
        self.own_flows: set[bytes] = set()

    def leave_out(self, connections: list[tuple[bytes, int, bytes, int]]) -> None:
        """Our own TCP connections, each as our address and port, then the other end's."""
        self.own_ports = vec[u8](bytes(65536))
        self.own_flows = set()
        for ours, port, theirs, their_port in connections:
            self.own_ports[port] = 1
            near, far = port.to_bytes(2, "big"), their_port.to_bytes(2, "big")
            self.own_flows |= {ours + theirs + near + far, theirs + ours + far + near}

    def next(self, packet: Packet) -> bool:
        while not self.used_up:
            cursor = self._earliest()
            if cursor is None:
                return False
            data, at = cursor.data, cursor.at
            if self.time < cursor.time <= self.latest:
                self.time = cursor.time
            cursor.left -= 1
            cursor.move(at + le32(data, at))
            self.used_up = cursor.left == 0
            start = at + le16(data, at + LINK_HEADER)
            end = start + le32(data, at + CAPTURED)
            if self._is_own(data, at, end):
                self.own_packets += 1
                continue
            cursor.types[byte(data, at + PACKET_TYPE) & 7] += 1
            packet.data, packet.start, packet.end = data, start, end
            packet.wire_size = le32(data, at + WIRE_SIZE)
            packet.link_type = cursor.link_type
            packet.time = self.time
            return True
        return False

    def _earliest(self) -> Cursor | None:
        best: Cursor | None = None
        waiting = False
        for cursor in self.cursors:
            if not cursor.left:
                waiting = True
            elif cursor.time > self.latest:
                return cursor
            elif best is None or cursor.time < best.time:
                best = cursor
        return None if best is None or (waiting and best.time > self.horizon) else best

    def _is_own(self, data: bytes, header: i64, end: i64) -> bool:
        at = header + le16(data, header + NETWORK_HEADER)
        if at + 40 > end:
            return False
        ether_type = be16(data, header + ETHER_TYPE)
        if ether_type == 0x0800 and byte(data, at + 9) == TCP:
            first, last, ports = at + 12, at + 20, at + (byte(data, at) & 0xF) * 4
        elif ether_type == 0x86DD and byte(data, at + 6) == TCP:
            first, last, ports = at + 8, at + 40, at + 40
        else:
            return False
        if ports + 4 > end or not (self.own_ports[be16(data, ports)] or self.own_ports[be16(data, ports + 2)]):
            return False
        return data[first:last] + data[ports : ports + 4] in self.own_flows
