"""Turns a TCP connection's segments into two ordered streams for a parser.

Segments that arrive in order and hold whole messages are parsed in place. Only an unfinished message, or a segment
that came early, is copied, and all connections share one budget for that. The first copy of a byte wins.
"""

from typing import Final, final

from mypy_extensions import i64

from edgeids import catalogue
from edgeids.protocols.base import DONE, LOST, MAX_MESSAGE, Observer, Parser, Protocol
from edgeids.protocols.registry import OVER_TCP, TCP_PORTS

MAX_HELD: Final = 8 << 20  # bytes, over all connections
SMALL: Final = 256  # what a connection may hold even past that
MAX_EARLY: Final = 16  # segments waiting for a gap to be filled
ENOUGH: Final = 24  # bytes that tell any of the protocols
TRIES: Final = 4  # segments looked at before a connection on an unknown port is left alone
UNKNOWN: Final = -1


@final
class Budget:
    def __init__(self) -> None:
        self.held: i64 = 0
        self.refused: i64 = 0


@final
class Direction:
    def __init__(self, from_client: bool) -> None:
        self.from_client = from_client
        self.next: i64 = UNKNOWN  # the sequence number expected
        self.in_step = False
        self.skip: i64 = 0
        self.carry = b""
        self.early: list[tuple[int, bytes, int]] = []  # sequence number, captured bytes, size as sent


def _ahead(sequence: i64, of: i64) -> i64:
    return ((sequence - of + 0x8000_0000) & 0xFFFF_FFFF) - 0x8000_0000


@final
class Connection:
    """Reused from flow to flow: call `reset` first."""

    def __init__(self, budget: Budget) -> None:
        self.budget = budget
        self.client = Direction(True)
        self.server = Direction(False)
        self.expected: Protocol | None = None
        self.protocol: Protocol | None = None
        self.parser: Parser | None = None
        self.tries: i64 = 0
        self.done = False

    def reset(self, server_port: i64, client_next: i64, server_next: i64) -> None:
        for side, sequence in ((self.client, client_next), (self.server, server_next)):
            self._release(side)
            side.next, side.in_step, side.skip = sequence, sequence != UNKNOWN, 0
        self.expected = TCP_PORTS.get(server_port)
        self.protocol = self.parser = None
        self.tries = 0
        self.done = False

    def segment(self, out: Observer, from_client: bool) -> None:
        """Take the payload of the observer's packet."""
        packet = out.packet
        side = self.client if from_client else self.server
        other = self.server if from_client else self.client
        if other.early:  # it is being answered, so the gap is the capture's and will never be filled
            self._catch_up(out, other, True)
        if side.next == UNKNOWN:
            side.next = packet.sequence
        if _ahead(packet.sequence, side.next) <= 0:
            self._take(out, side, packet.sequence, packet.data, packet.start, packet.end, packet.payload_size)
        else:
            side.early.append((packet.sequence, packet.data[packet.start : packet.end], packet.payload_size))
            self.budget.held += packet.end - packet.start
        if side.early:
            self._catch_up(out, side, len(side.early) > MAX_EARLY or self.budget.held > MAX_HELD)

    def close(self, out: Observer) -> None:
        self._catch_up(out, self.client, True)
        self._catch_up(out, self.server, True)
        if self.parser is not None:
            self.parser.close(out)

    def _catch_up(self, out: Observer, side: Direction, over_gaps: bool) -> None:
        early = side.early
        while early:
            first: i64 = 0
            for index in range(1, i64(len(early))):
                if _ahead(early[index][0], early[first][0]) < 0:
                    first = index
            if _ahead(early[first][0], side.next) > 0 and not over_gaps:
                return
            sequence, data, size = early.pop(first)
            self.budget.held -= len(data)
            self._take(out, side, sequence, data, 0, len(data), size)

    def _take(self, out: Observer, side: Direction, sequence: i64, data: bytes, at: i64, end: i64, size: i64) -> None:
        ahead = _ahead(sequence, side.next)
        if ahead + size <= 0 or self.done:
            return
        side.next = (sequence + size) & 0xFFFF_FFFF
        if ahead > 0:
            self._miss(side, ahead)
        elif ahead < 0:
            at, size = min(at - ahead, end), size + ahead
        if at < end:
            self._deliver(out, side, data, at, end)
        if size > end - at:
            self._miss(side, size - (end - at))

    def _miss(self, side: Direction, size: i64) -> None:
        if size <= side.skip:
            side.skip -= size
        else:
            side.skip, side.in_step = 0, False
            self._keep(side, b"")

    def _deliver(self, out: Observer, side: Direction, data: bytes, at: i64, end: i64) -> None:
        if side.skip:
            skipped = min(side.skip, end - at)
            side.skip -= skipped
            at += skipped
            if at == end:
                return
        parser = self.parser
        if side.carry:
            carry = side.carry
            self._keep(side, b"")
            # Out of step, it cannot be told whether a scrap ended one message or began the next.
            if side.in_step or parser is not None or self._match(side, data, at, end) is None:
                data = carry + data[at:end]
                at, end = 0, len(data)
        if parser is None:
            parser = self._recognise(out, side, data, at, end)
            if parser is None:
                return
        if not side.in_step:
            side.in_step = parser.resumes(data, at, end, side.from_client)
        while side.in_step and at < end:
            after = parser.parse(out, data, at, end, side.from_client)
            if after == at:
                self._keep(side, data[at:end])
                return
            if after == LOST:
                side.in_step = False
            elif after == DONE:
                self.done = True
                return
            elif after > end:
                side.skip = after - end
            at = after

    def _match(self, side: Direction, data: bytes, at: i64, end: i64) -> Parser | None:
        expected = self.protocol = self.expected
        if expected is not None:
            self.parser = expected.recognise(data, at, end, side.from_client, True)
        if self.parser is None and self.tries < TRIES:
            for protocol in OVER_TCP:
                self.protocol = protocol
                self.parser = protocol.recognise(data, at, end, side.from_client, False)
                if self.parser is not None:
                    break
        if self.parser is None:
            self.protocol = None
        return self.parser

    def _recognise(self, out: Observer, side: Direction, data: bytes, at: i64, end: i64) -> Parser | None:
        expected = self.expected
        if self._match(side, data, at, end) is None:
            if end - at < ENOUGH:
                self._keep(side, data[at:end])
                return None
            self.tries += 1
            self.done = self.tries >= TRIES and expected is None
        wrong = expected is not None and expected.exclusive and self.protocol is not expected
        if wrong and side.in_step and side.from_client:
            out.count(catalogue.WRONG_PROTOCOL)
        side.in_step = side.in_step and self.parser is not None
        return self.parser

    def _keep(self, side: Direction, carry: bytes) -> None:
        size = len(carry)
        if size > MAX_MESSAGE or (size > SMALL and self.budget.held + size > MAX_HELD):
            self.budget.refused += 1
            carry, side.in_step = b"", False
        self.budget.held += len(carry) - len(side.carry)
        side.carry = carry

    def _release(self, side: Direction) -> None:
        self._keep(side, b"")
        while side.early:
            self.budget.held -= len(side.early.pop()[1])
