"""Overwrites the secrets in a list of frames, also those that are split over TCP segments or sent twice.

Each different secret gets a number, as in `******#3`, so that guessing can still be told from one stale password.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from edgeids.decode.decoder import Decoder
from edgeids.decode.packet import ACK, IP, SYN, TCP, UDP, Packet
from edgeids.evidence.buffer import Frame
from edgeids.evidence.secrets import secrets_in

BLANK = b"*"
STRETCH = re.compile(b"\1+")
TELNET_PORTS = (23, 2323)
NEGOTIATION = (b"\xff\xfb", b"\xff\xfc", b"\xff\xfd", b"\xff\xfe")
CHECKSUM_AT = {TCP: 16, UDP: 6}

End = tuple[int, int, int]  # the halves of an address, and a port


class Piece(NamedTuple):
    sequence: int
    frame: bytearray
    start: int
    payload: bytes
    checksum: int | None  # where it is in the frame


def blanked(frames: Sequence[Frame]) -> list[bytearray]:
    decoder, packet = Decoder(), Packet()
    copies = [bytearray(frame.data) for frame in frames]
    streams: dict[tuple[End, End], list[Piece]] = defaultdict(list)
    numbers: dict[bytes, int] = {}
    opened: set[tuple[End, End]] = set()
    for frame, copy in zip(frames, copies, strict=True):
        packet.data, packet.start, packet.end = frame.data, 0, len(frame.data)
        packet.link_type, packet.wire_size, packet.time = frame.link_type, frame.wire_size, frame.time
        if decoder.decode(packet) != IP or packet.fragmented or packet.protocol not in CHECKSUM_AT:
            _blank([Piece(0, copy, 0, frame.data, None)], 0, False, numbers)
            continue
        way = (packet.src_high, packet.src_low, packet.src_port), (packet.dst_high, packet.dst_low, packet.dst_port)
        if packet.protocol == TCP and packet.flags & (SYN | ACK) == SYN:
            opened.add(way)
        if payload := frame.data[packet.start : packet.end]:
            piece = Piece(packet.sequence, copy, packet.start, payload, packet.transport + CHECKSUM_AT[packet.protocol])
            if packet.protocol == TCP:
                streams[way].append(piece)
            else:
                _blank([piece], packet.dst_port, False, numbers)
    for (sender, receiver), pieces in streams.items():
        firsts = pieces[:1] + streams.get((receiver, sender), [])[:1]
        is_client = (sender, receiver) in opened or ((receiver, sender) not in opened and sender[2] > receiver[2])
        negotiates = any(piece.payload.startswith(NEGOTIATION) for piece in firsts)
        for run in _runs(pieces):
            _blank(run, receiver[2], receiver[2] in TELNET_PORTS or (is_client and negotiates), numbers)
    return copies


def _runs(pieces: list[Piece]) -> Iterator[list[Piece]]:
    """The stretches of a stream with no byte missing, with sequence numbers that do not wrap."""
    origin = pieces[0].sequence - (1 << 31)
    placed = [piece._replace(sequence=(piece.sequence - origin) & 0xFFFF_FFFF) for piece in pieces]
    run: list[Piece] = []
    reach = 0
    for piece in sorted(placed, key=lambda piece: piece.sequence):
        if run and piece.sequence > reach:
            yield run
            run = []
        run.append(piece)
        reach = max(reach, piece.sequence + len(piece.payload))
    yield run


def _blank(run: list[Piece], port: int, is_typed: bool, numbers: dict[bytes, int]) -> None:
    origin, joined = run[0].sequence, bytearray()
    for piece in run:
        joined += piece.payload[origin + len(joined) - piece.sequence :]
    stream = bytes(joined)
    is_secret = bytearray(len(stream))
    for start, end in secrets_in(stream, port, is_typed):
        is_secret[start:end] = b"\1" * (min(end, len(stream)) - start)
    for start, end in map(re.Match.span, STRETCH.finditer(is_secret)):
        label = b"#%d" % numbers.setdefault(stream[start:end], len(numbers) + 1)
        joined[start:end] = (label if len(label) < end - start else b"").rjust(end - start, BLANK)
    for piece in run:
        first = piece.sequence - origin
        last = first + len(piece.payload)
        if stream[first:last] != piece.payload:  # other bytes under the same numbers, as when ports are used again
            _blank([piece], port, is_typed, numbers)
        for start, end in map(re.Match.span, STRETCH.finditer(is_secret, first, last)):
            piece.frame[piece.start + start - first : piece.start + end - first] = joined[start:end]
            if piece.checksum is not None:  # it would give away 16 bits of the secret
                piece.frame[piece.checksum : piece.checksum + 2] = b"\0\0"
