"""One alert's packets: which they are, which to keep when they are too many, and the pcapng file that they make."""

import struct
from collections import deque
from collections.abc import Iterable
from ipaddress import ip_address

from edgeids.alerts.findings import Finding, Party
from edgeids.decode.addresses import halves
from edgeids.decode.packet import SECOND
from edgeids.evidence.buffer import Frame, Host, Search, Segment

BEFORE_S = 30
AFTER_S = 10
OVERHEAD = 36  # of a packet in the file, at most
SECTION, INTERFACE, PACKET = 0x0A0D0D0A, 1, 6


def _host(party: Party) -> Host | None:
    try:
        if party.ip:
            return Host(*halves(ip_address(party.ip)), 0)
        return Host(0, 0, int(party.mac.replace(":", ""), 16)) if party.mac else None
    except ValueError:  # a finding about telemetry may name no address
        return None


def search_for(finding: Finding) -> Search | None:
    """None if the finding names nobody."""
    attacker, victim = _host(finding.attacker), _host(finding.victim)
    one = attacker or victim
    if one is None:
        return None
    # The model counts all that a device sends, and an interception shows in what its victim gets from anyone.
    is_interception = finding.signature.family == "mitm"
    is_pair = not is_interception and (finding.conversation is not None or finding.detector != "model")
    other = (victim if is_pair or is_interception else None) or one
    since = finding.time - finding.span - BEFORE_S
    return Search(one, other, is_pair, int(since * SECOND), int((finding.time + AFTER_S) * SECOND))


def _block(kind: int, body: bytes) -> bytes:
    body += bytes(-len(body) % 4)
    return struct.pack("<II", kind, len(body) + 12) + body + struct.pack("<I", len(body) + 12)


class Excerpt:
    """Of too many packets, it keeps the first for a quarter of its limit, and the last before the alert for half."""

    def __init__(self, name: str, comment: str, search: Search, limit: int) -> None:
        self.name = name
        self.search = search
        self.is_full = False
        self.is_saved = True  # nothing has been added since
        self._comment = comment
        self._moment = search.until - AFTER_S * SECOND + 1000
        self._limit = limit - 8192  # for the file's own blocks
        self._first: list[Frame] = []
        self._last: deque[Frame] = deque()
        self._size = self._left_out = self._read_to = 0

    def gather(self, segments: Iterable[Segment]) -> None:
        for segment in segments:
            if segment.number > self._read_to and segment.latest >= self.search.since and not self.is_full:
                self._read_to = segment.number
                for frame in self.search.within(segment.data):
                    self._add(frame)

    def _add(self, frame: Frame) -> None:
        size = len(frame.data) + OVERHEAD
        if frame.time > self._moment and (self.is_full or self._size + size > self._limit):
            self.is_full = True
            return
        self.is_saved = False
        self._size += size
        (self._first if self._size <= self._limit // 4 and not self._last else self._last).append(frame)
        while frame.time <= self._moment and self._size > self._limit * 3 // 4 and self._last:
            self._size -= len(self._last.popleft().data) + OVERHEAD
            self._left_out += 1

    def pcapng(self) -> bytes:
        from edgeids.evidence.blanking import blanked

        frames = [*self._first, *self._last]
        cut = f" To keep it small, {self._left_out:,} packets after packet {len(self._first):,} are left out."
        comment = f"{self._comment} Passwords are overwritten with asterisks.{cut * bool(self._left_out)}".encode()
        option = struct.pack("<HH", 1, len(comment)) + comment + bytes(-len(comment) % 4 + 4)
        links = list(dict.fromkeys(frame.link_type for frame in frames))
        blocks = [_block(SECTION, struct.pack("<IHHq", 0x1A2B3C4D, 1, 0, -1) + option)]
        blocks += [_block(INTERFACE, struct.pack("<HHI", link, 0, 0)) for link in links]
        for frame, data in zip(frames, blanked(frames), strict=True):
            fields = links.index(frame.link_type), *divmod(max(frame.time, 0), 1 << 32), len(data), frame.wire_size
            blocks.append(_block(PACKET, struct.pack("<5I", *fields) + data))
        return b"".join(blocks)
