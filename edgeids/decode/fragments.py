"""Puts fragmented IP datagrams together, within fixed limits. Where pieces overlap, the lower offset wins."""

from typing import Final, final

from mypy_extensions import i64

from edgeids.decode.packet import SECOND, Packet

MAX_BYTES: Final = 4 << 20
PIECE_OVERHEAD: Final = 256  # charged for each piece, which also bounds their number
MAX_DATAGRAM: Final = 65535
LIFETIME: Final = 30 * SECOND

Key = tuple[int, int, int, int, int, int]


@final
class Datagram:
    def __init__(self, time: i64) -> None:
        self.time = time
        self.pieces: dict[int, bytes] = {}
        self.cost: i64 = 0
        self.received: i64 = 0
        self.size: i64 = -1  # known once the last piece is here
        self.next_try: i64 = 0

    def whole(self) -> bytes | None:
        if self.size < 0 or self.received < self.size or self.received < self.next_try:
            return None
        joined = bytearray()
        for offset in sorted(self.pieces):
            if offset > len(joined):
                # Enough bytes but a hole: pieces overlap. Sorting again for every tiny piece would be quadratic.
                self.next_try = self.received + len(self.pieces) // 8
                return None
            joined += self.pieces[offset][len(joined) - offset :]
        return bytes(joined[: self.size]) if len(joined) >= self.size else None


@final
class Fragments:
    def __init__(self) -> None:
        self.waiting: dict[Key, Datagram] = {}  # oldest first
        self.cost: i64 = 0
        self.evicted: i64 = 0

    def add(self, packet: Packet, identity: i64, offset: i64, more: bool) -> bytes | None:
        """Take the packet's payload as a piece, and return the datagram if that completes it."""
        size = packet.end - packet.start
        if offset + size > MAX_DATAGRAM:
            return None
        key: Key = (packet.src_high, packet.src_low, packet.dst_high, packet.dst_low, packet.protocol, identity)
        datagram = self.waiting.get(key)
        if datagram is not None and not -LIFETIME < packet.time - datagram.time < LIFETIME:
            self._drop(key)
            datagram = None
        if datagram is None:
            datagram = self.waiting[key] = Datagram(packet.time)
        if offset not in datagram.pieces:
            datagram.pieces[offset] = packet.data[packet.start : packet.end]
            datagram.received += size
            datagram.cost += size + PIECE_OVERHEAD
            self.cost += size + PIECE_OVERHEAD
        if not more:
            datagram.size = offset + size
        whole = datagram.whole()
        if whole is not None:
            self._drop(key)
        if self.cost > MAX_BYTES:
            for oldest in list(self.waiting)[: len(self.waiting) // 4 + 1]:
                self._drop(oldest)
                self.evicted += 1
        return whole

    def _drop(self, key: Key) -> None:
        self.cost -= self.waiting.pop(key).cost
