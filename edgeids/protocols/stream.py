"""Turns a TCP connection's segments into two ordered streams for a parser.

Segments that arrive in order and hold whole messages are parsed in place. Only an unfinished message, or a segment
that came early, is copied, and all connections share one budget for that. The first copy of a byte wins.
"""

from typing import Final, NamedTuple, final

from mypy_extensions import i64, mypyc_attr

from edgeids import catalogue
from edgeids.decode.packet import SECOND
from edgeids.protocols.base import DONE, LOST, MAX_MESSAGE, Observer, Parser, Protocol
from edgeids.protocols.registry import OVER_TCP, TCP_PORTS

MAX_HELD: Final = 8 << 20  # bytes, over all connections
SMALL: Final = 256  # what a connection may hold even past that
MAX_EARLY: Final = 64 << 10  # bytes waiting for one gap to be filled
FEW_EARLY: Final = 16  # segments that may wait for longer than PATIENCE
PATIENCE: Final = 2 * SECOND
SEGMENT_OVERHEAD: Final = 200
ENOUGH: Final = 24  # bytes that tell any of the protocols
TRIES: Final = 4  # segments looked at before a connection on an unknown port is left alone
UNKNOWN: Final = -1


@final
class Budget:
    def __init__(self) -> None:
        self.held: i64 = 0
        self.refused: i64 = 0


class Segment(NamedTuple):
    sequence: int
    data: bytes  # as captured
    size: int  # as sent


@final
@mypyc_attr(acyclic=True)
class Direction:
    def __init__(self, from_client: bool, first: i64) -> None:
        self.from_client = from_client
        self.next = first  # the sequence number expected, or UNKNOWN
        self.in_step = first != UNKNOWN
        self.skip: i64 = 0
        self.carry = b""
        self.early: tuple[Segment, ...] = ()  # in order
        self.early_bytes: i64 = 0
        self.early_since: i64 = 0


def _ahead(sequence: i64, of: i64) -> i64:
    return ((sequence - of + 0x8000_0000) & 0xFFFF_FFFF) - 0x8000_0000


@final
@mypyc_attr(acyclic=True)
class Connection:
    """Call `release` before dropping one."""

    def __init__(self, budget: Budget, server_port: i64, client_next: i64, server_next: i64) -> None:
        self.budget = budget
        self.client = Direction(True, client_next)
        self.server = Direction(False, server_next)
        self.expected: Protocol | None = TCP_PORTS.get(server_port)
        self.protocol: Protocol | None = None
        self.parser: Parser | None = None
        self.parser_holds: i64 = 0
        self.tries: i64 = 0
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
            if not side.early:
                side.early_since = packet.time
            self._postpone(side, Segment(packet.sequence, packet.data[packet.start : packet.end], packet.payload_size))
        if side.early:
            is_overdue = len(side.early) > FEW_EARLY and not -PATIENCE < packet.time - side.early_since < PATIENCE
            is_full = side.early_bytes > (MAX_EARLY if self.budget.held < MAX_HELD else SMALL)
            self._catch_up(out, side, is_overdue or is_full)
        if self.parser is not None and self.parser.held() != self.parser_holds:
            self._charge(self.parser.held())

    def close(self, out: Observer) -> None:
        self._catch_up(out, self.client, True)
        self._catch_up(out, self.server, True)
        if self.parser is not None:
            self.parser.close(out)

    def release(self) -> None:
        """Give back what it holds of the budget."""
        self.budget.held -= self.parser_holds + self.client.early_bytes + self.server.early_bytes
        self.budget.held -= len(self.client.carry) + len(self.server.carry)

    def _charge(self, holds: i64) -> None:
        if holds > max(SMALL, self.parser_holds) and self.budget.held + holds > MAX_HELD:
            self.budget.refused += 1
            self.parser, holds = None, 0
            self.client.in_step = self.server.in_step = False
        self.budget.held += holds - self.parser_holds
        self.parser_holds = holds

    def _postpone(self, side: Direction, segment: Segment) -> None:
        at = len(side.early)
        while at and _ahead(side.early[at - 1].sequence, segment.sequence) > 0:
            at -= 1
        side.early = (*side.early[:at], segment, *side.early[at:])
        self._hold_early(side, len(segment.data) + SEGMENT_OVERHEAD)

    def _hold_early(self, side: Direction, size: i64) -> None:
        side.early_bytes += size
        self.budget.held += size

    def _catch_up(self, out: Observer, side: Direction, over_gaps: bool) -> None:
        while side.early and (over_gaps or _ahead(side.early[0].sequence, side.next) <= 0):
            first, side.early = side.early[0], side.early[1:]
            self._hold_early(side, -len(first.data) - SEGMENT_OVERHEAD)
            self._take(out, side, first.sequence, first.data, 0, len(first.data), first.size)

    def _take(self, out: Observer, side: Direction, sequence: i64, data: bytes, at: i64, end: i64, size: i64) -> None:
        ahead = _ahead(sequence, side.next)
        if ahead + size <= 0 or self.done:
            return
        side.next = (sequence + size) & 0xFFFF_FFFF
        if ahead > 0:
            self._miss(out, side, ahead)
        elif ahead < 0:
            at, size = min(at - ahead, end), size + ahead
        if at < end:
            self._deliver(out, side, data, at, end)
        if size > end - at:
            self._miss(out, side, size - (end - at))

    def _miss(self, out: Observer, side: Direction, size: i64) -> None:
        if size <= side.skip:
            side.skip -= size
        else:
            side.skip, side.in_step = 0, False
            self._keep(side, b"")
            if self.parser is not None:
                self.parser.miss(out, side.from_client)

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
