"""Measures flows as CICFlowMeter defines them. docs/exports.md lists where we differ.

A flow lasts TIMEOUT at most, so flows end in the order in which they began. They are numbered in that order, kept in
a ring, and found through chains of numbers; a number below `oldest` ends a chain, so nothing is ever unlinked.
"""

import math
from typing import Final, final

from librt.vecs import vec
from mypy_extensions import i64

from edgeids.decode.decoder import Decoder
from edgeids.decode.octets import be16, byte, mix
from edgeids.decode.packet import ACK, FIN, IP, RST, SECOND, SYN, TCP, UDP, UNSUPPORTED, Frames, Packet
from edgeids.features.clock import Clock
from edgeids.features.slots import MISSING, Slots

TIMEOUT: Final = 120 * SECOND
IDLE_GAP: Final = 5 * SECOND
BURST_GAP: Final = SECOND  # ends a subflow, and a bulk
BULK_PACKETS: Final = 4.0
REMEMBERED: Final = 3600 * SECOND  # who is forward in a conversation that outlasts its flow
BATCH: Final = 2048

# A flow's numbers are one array. A series takes five places, from its offset on.
COUNT: Final = 0
TOTAL: Final = 1
SQUARES: Final = 2  # of the distances from the mean, by Welford's method
LEAST: Final = 3
MOST: Final = 4

# For each direction, from FORWARD or BACKWARD on.
SIZES: Final = 0
GAPS: Final = 5
LAST: Final = 10
HEADERS: Final = 11
WINDOW: Final = 12
PUSHES: Final = 13
URGENT: Final = 14
FINS: Final = 15
BULKS: Final = 16
IN_BULKS: Final = 17
BULK_BYTES: Final = 18
BULK_TIME: Final = 19
FORWARD: Final = 0
BACKWARD: Final = 20

ALL_GAPS: Final = 40
ACTIVE: Final = 45
IDLE: Final = 50
FLAGS: Final = 55  # one for each bit
_ZEROS: Final = vec[float]([0.0] * 63)


def _add(numbers: vec[float], at: i64, value: float) -> None:
    count = numbers[at + COUNT]
    if count == 0.0:
        numbers[at + LEAST] = numbers[at + MOST] = value
    else:
        distance = value - numbers[at + TOTAL] / count
        numbers[at + SQUARES] += distance * distance * count / (count + 1.0)
        numbers[at + LEAST] = min(numbers[at + LEAST], value)
        numbers[at + MOST] = max(numbers[at + MOST], value)
    numbers[at + COUNT] = count + 1.0
    numbers[at + TOTAL] += value


def _per(amount: float, whole: float) -> float:
    return amount / whole if whole > 0.0 else 0.0


def _mean(numbers: vec[float], at: i64) -> float:
    return _per(numbers[at + TOTAL], numbers[at + COUNT])


def _deviation(numbers: vec[float], at: i64) -> float:
    return math.sqrt(_per(numbers[at + SQUARES], numbers[at + COUNT] - 1.0))


@final
class Flow:
    def __init__(self, packet: Packet, key: i64, now: i64, is_forward: bool) -> None:
        self.key = key
        self.before: i64 = -1  # the next number in its chain
        self.protocol = packet.protocol
        self.src_high = packet.src_high if is_forward else packet.dst_high
        self.src_low = packet.src_low if is_forward else packet.dst_low
        self.src_port = packet.src_port if is_forward else packet.dst_port
        self.dst_high = packet.dst_high if is_forward else packet.src_high
        self.dst_low = packet.dst_low if is_forward else packet.src_low
        self.dst_port = packet.dst_port if is_forward else packet.src_port
        self.time = packet.time
        self.first = now
        self.last = now
        self.active_since = now
        self.opening = packet.sequence if packet.protocol == TCP and packet.flags & (SYN | ACK) == SYN else -1
        self.subflows = 1.0
        self.forward_data: i64 = 0
        self.least_header: i64 = 0
        # The latest run of payloads in one direction. It is a bulk once it has BULK_PACKETS.
        self.run_side: i64 = -1
        self.run_packets = 0.0
        self.run_bytes = 0.0
        self.run_first: i64 = 0
        self.run_last: i64 = 0
        self.numbers = _ZEROS[:]

    def is_forward(self, packet: Packet) -> bool:
        return packet.src_port == self.src_port and packet.src_low == self.src_low and packet.src_high == self.src_high

    def is_closed(self) -> bool:
        numbers = self.numbers
        return numbers[FLAGS + 2] > 0.0 or (numbers[FORWARD + FINS] > 0.0 and numbers[BACKWARD + FINS] > 0.0)

    def add(self, packet: Packet, now: i64) -> None:
        numbers = self.numbers
        side: i64 = FORWARD if self.is_forward(packet) else BACKWARD
        if numbers[FORWARD + SIZES] + numbers[BACKWARD + SIZES] > 0.0:
            self._gap(now)
        is_first = numbers[side + SIZES] == 0.0
        if not is_first:
            _add(numbers, side + GAPS, float(now - self.first) - numbers[side + LAST])
        numbers[side + LAST] = float(now - self.first)
        _add(numbers, side + SIZES, float(packet.payload_size))
        header: i64 = 8 if packet.protocol == UDP else 0
        if packet.protocol == TCP:
            header = (byte(packet.data, packet.transport + 12) >> 4) * 4
            if is_first and packet.transport + 16 <= packet.end:
                numbers[side + WINDOW] = float(be16(packet.data, packet.transport + 14))
            self._flags(side, packet.flags)
        numbers[side + HEADERS] += float(header)
        if side == FORWARD:
            self.least_header = header if is_first else min(self.least_header, header)
            self.forward_data += 1 if packet.payload_size else 0
        if packet.payload_size:
            if side != self.run_side or now - self.run_last > BURST_GAP:
                self._end_run()
                self.run_side, self.run_first = side, now
            self.run_packets += 1.0
            self.run_bytes += float(packet.payload_size)
            self.run_last = now

    def _gap(self, now: i64) -> None:
        gap = now - self.last
        _add(self.numbers, ALL_GAPS, float(gap))
        if gap > BURST_GAP:
            self.subflows += 1.0
        if gap > IDLE_GAP:
            self._end_activity()
            _add(self.numbers, IDLE, float(gap))
            self.active_since = now
        self.last = now

    def _flags(self, side: i64, flags: i64) -> None:
        numbers = self.numbers
        for bit in range(i64(8)):
            if flags >> bit & 1:
                numbers[FLAGS + bit] += 1.0
        numbers[side + FINS] += float(flags & FIN)
        numbers[side + PUSHES] += float(flags >> 3 & 1)
        numbers[side + URGENT] += float(flags >> 5 & 1)

    def _end_run(self) -> None:
        if self.run_packets >= BULK_PACKETS:
            numbers, side = self.numbers, self.run_side
            numbers[side + BULKS] += 1.0
            numbers[side + IN_BULKS] += self.run_packets
            numbers[side + BULK_BYTES] += self.run_bytes
            numbers[side + BULK_TIME] += float(self.run_last - self.run_first)
        self.run_packets = self.run_bytes = 0.0

    def _end_activity(self) -> None:
        if self.last > self.active_since:
            _add(self.numbers, ACTIVE, float(self.last - self.active_since))

    def measures(self) -> list[object]:
        """The columns from `Flow Duration` to `Idle Min`, in the order of `flows.COLUMNS`. It ends the flow."""
        self._end_run()
        self._end_activity()
        n, seconds = self.numbers, float(self.last - self.first) / 1e6
        sent, got = n[FORWARD + SIZES], n[BACKWARD + SIZES]
        sent_bytes, got_bytes = n[FORWARD + TOTAL], n[BACKWARD + TOTAL]
        packets, size = sent + got, sent_bytes + got_bytes
        apart = _mean(n, FORWARD) - _mean(n, BACKWARD)
        squares = n[FORWARD + SQUARES] + n[BACKWARD + SQUARES] + apart * apart * sent * got / packets
        variance = _per(squares, packets - 1.0)
        least = min(n[FORWARD + LEAST], n[BACKWARD + LEAST]) if sent and got else n[LEAST] + n[BACKWARD + LEAST]

        row: list[object] = [self.last - self.first, int(sent), int(got), int(sent_bytes), int(got_bytes)]
        for at in (FORWARD, BACKWARD):
            row += [int(n[at + MOST]), int(n[at + LEAST]), _mean(n, at), _deviation(n, at)]
        row += [_per(size, seconds), _per(packets, seconds)]
        self._series(row, ALL_GAPS)
        for at in (FORWARD + GAPS, BACKWARD + GAPS):
            row.append(int(n[at + TOTAL]))
            self._series(row, at)
        for at in (PUSHES, URGENT, HEADERS):
            row += [int(n[FORWARD + at]), int(n[BACKWARD + at])]
        row += [_per(sent, seconds), _per(got, seconds), int(least), int(max(n[FORWARD + MOST], n[BACKWARD + MOST]))]
        row += [size / packets, math.sqrt(variance), variance]
        for at in (0, 1, 2, 3, 4, 5, 7, 6):  # CWR, the top bit, comes before ECE
            row.append(int(n[FLAGS + at]))
        row += [_per(got, sent), size / packets, _mean(n, FORWARD), _mean(n, BACKWARD)]
        for at in (FORWARD, BACKWARD):
            bulks, bulk_bytes = n[at + BULKS], n[at + BULK_BYTES]
            row += [_per(bulk_bytes, bulks), _per(n[at + IN_BULKS], bulks), _per(bulk_bytes, n[at + BULK_TIME] / 1e6)]
        row += [sent / self.subflows, sent_bytes / self.subflows, got / self.subflows, got_bytes / self.subflows]
        row += [int(n[FORWARD + WINDOW]), int(n[BACKWARD + WINDOW]), self.forward_data, self.least_header]
        self._series(row, ACTIVE)
        self._series(row, IDLE)
        return row

    def _series(self, row: list[object], at: i64) -> None:
        n = self.numbers
        row += [_mean(n, at), _deviation(n, at), int(n[at + MOST]), int(n[at + LEAST])]


@final
class Meter:
    def __init__(self, size: i64, secret: i64) -> None:
        self.secret = secret
        self.packet = Packet()
        self.decoder = Decoder()
        self.clock = Clock()
        self.size = size
        self.ring: list[Flow | None] = [None] * size
        self.chains = vec[i64]([-1] * size)
        self.oldest: i64 = 0
        self.started: i64 = 0
        self.due: i64 = 0  # no flow ends before this
        self.forward = Slots(1 << 17)  # keys, mixed with the forward end, of conversations that may go on
        self.ended: list[Flow] = []
        self.evicted: i64 = 0
        self.unsupported: dict[int, int] = {}  # packets, by link type

    def consume(self, frames: Frames) -> bool:
        """Measure frames until there are none, or a batch has `ended`. Return whether to call again."""
        packet, clock = self.packet, self.clock
        while len(self.ended) < BATCH:
            if not frames.next(packet):
                return False
            steps_back = clock.steps_back
            clock.advance(packet.time)
            if clock.steps_back != steps_back:  # another recording
                self.flush()
            if clock.now > self.due:
                self._expire(clock.now)
            found = self.decoder.decode(packet)
            if found == IP:
                self._flow(packet, clock.now).add(packet, clock.now)
            elif found == UNSUPPORTED:
                self.unsupported[packet.link_type] = self.unsupported.get(packet.link_type, 0) + 1
        return True

    def flush(self) -> None:
        self._expire(self.clock.now + TIMEOUT + 1)
        self.due = 0

    def _end(self, high: i64, low: i64, port: i64) -> i64:
        return mix(mix(mix(self.secret, high), low), port)

    def _flow(self, packet: Packet, now: i64) -> Flow:
        source = self._end(packet.src_high, packet.src_low, packet.src_port)
        destination = self._end(packet.dst_high, packet.dst_low, packet.dst_port)
        key = mix((source >> 1) + (destination >> 1), packet.protocol)
        signals = packet.flags & (SYN | ACK | RST) if packet.protocol == TCP else 0
        number = self.chains[key % self.size]
        while number >= self.oldest:
            flow = self.ring[number % self.size]
            assert flow is not None
            if flow.key == key:
                if signals != SYN or (packet.sequence == flow.opening and flow.is_forward(packet)):
                    return flow
                break
            number = flow.before
        if self.started - self.oldest == self.size:
            self.evicted += 1
            self._retire()
        slot = MISSING if signals == SYN else self.forward.find(mix(key, destination))
        is_reply = signals == SYN | ACK or (slot != MISSING and self.forward.until[slot] >= now)
        flow = self.ring[self.started % self.size] = Flow(packet, key, now, not is_reply)
        flow.before = self.chains[key % self.size]
        self.chains[key % self.size] = self.started
        self.started += 1
        return flow

    def _expire(self, now: i64) -> None:
        self.due = now + TIMEOUT
        while self.oldest < self.started:
            flow = self.ring[self.oldest % self.size]
            assert flow is not None
            if now - flow.first <= TIMEOUT:
                self.due = flow.first + TIMEOUT
                return
            self._retire()

    def _retire(self) -> None:
        flow = self.ring[self.oldest % self.size]
        assert flow is not None
        self.ring[self.oldest % self.size] = None
        self.oldest += 1
        self.ended.append(flow)
        if flow.numbers[BACKWARD + SIZES] > 0.0 and not flow.is_closed():
            key = mix(flow.key, self._end(flow.src_high, flow.src_low, flow.src_port))
            slot = self.forward.find(key)
            if slot == MISSING:
                slot = self.forward.claim(key, self.clock.now)
            self.forward.until[slot] = flow.last + REMEMBERED
