"""DNP3 (IEEE 1815) over TCP and UDP. Either end may be the master: outstations can dial out.

A request is judged by its function and its first object.
"""

from typing import Final, final

from mypy_extensions import i64, mypyc_attr

from edgeids.decode.octets import be16, byte, le16, mix
from edgeids.protocols import operations as op
from edgeids.protocols.base import LOST, Observer, Parser, Protocol
from edgeids.protocols.facts import Place

NAME: Final = "dnp3"
HEADER: Final = 10
BLOCK: Final = 16  # bytes of data between checksums
FIRST_PART: Final = 0x40
LAST_PART: Final = 0x80
HEAD: Final = 32  # as much of a request as is ever read

READ: Final = 1
WRITE: Final = 2
OPEN_FILE: Final = 25
RESPONSE: Final = 0x81

ATTRIBUTES: Final = 0
TIME: Final = 50
FILE: Final = 70
INDICATIONS: Final = 80

FUNCTIONS: Final = {
    function: operation
    for operation, functions in (
        (op.NONE, (0, 26, 30, 32, 33)),  # confirm, close or abort a file, authenticate
        (op.READ, (READ, 7, 8, 11, 12, 28)),  # with freezing counters, and asking about a file
        (op.WRITE, (WRITE, 3, 4, 5, 6, 9, 10)),  # with select, operate, and clearing counters
        (op.RESTART, (13, 14, 15, 16)),  # cold, warm, and initialising the data or the application
        (op.START, (17,)),
        (op.STOP, (18,)),
        (op.DOWNLOAD, (19, OPEN_FILE, 27, 31)),  # save or activate a configuration, delete a file
        (op.SET_UP, (20, 21, 22, 23, 24, 29)),  # unsolicited reports, classes, measuring the delay
    )
    for function in functions
}


def _is_header(data: bytes, at: i64) -> bool:
    return be16(data, at) == 0x0564 and byte(data, at + 2) >= 5


def _has_sound_checksum(data: bytes, start: i64) -> bool:
    crc: i64 = 0
    for at in range(start, start + 8):
        crc ^= byte(data, at)
        for _ in range(i64(8)):
            crc = (crc >> 1) ^ 0xA6BC if crc & 1 else crc >> 1
    return crc ^ 0xFFFF == le16(data, start + 8)


def _operation(data: bytes, at: i64, end: i64) -> i64:
    function = byte(data, at + 1)
    group = byte(data, at + 2) if at + 2 < end else -1
    if function == READ and group == ATTRIBUTES:
        return op.IDENTIFY
    if function == WRITE and group == FILE:
        return op.DOWNLOAD
    if function == WRITE and group == TIME and end - at <= 17:  # the lengths leave no room for a second object
        return op.SET_TIME
    if function == WRITE and group == INDICATIONS and end - at <= 10:
        return op.SET_UP
    if function == OPEN_FILE and at + 30 <= end and le16(data, at + 28) == 1:  # to read it
        return op.UPLOAD
    return op.NONE if function >= RESPONSE else FUNCTIONS.get(function, op.OTHER)


def _first_point(data: bytes, at: i64, end: i64) -> i64:
    """The index in the object header at this offset, or -1."""
    qualifier = byte(data, at + 2) if at + 7 <= end else -1
    if qualifier in (0x00, 0x17):
        return byte(data, at + (4 if qualifier else 3))
    if qualifier in (0x01, 0x28):
        return le16(data, at + (3 if qualifier == 1 else 5))
    return -1


@final
@mypyc_attr(acyclic=True)
class Dnp3Parser(Parser):
    def __init__(self, datagrams: bool) -> None:
        self.datagrams = datagrams
        self.heads: list[bytes | None] = [None, None]  # of an unfinished request, from the server and the client

    def resumes(self, data: bytes, start: i64, end: i64, from_client: bool) -> bool:
        self.heads[from_client] = None
        return end - start >= HEADER and _is_header(data, start)

    def parse(self, out: Observer, data: bytes, start: i64, end: i64, from_client: bool) -> i64:
        after = self._frame(out, data, start, end, from_client)
        while self.datagrams and start < after < end:
            start, after = after, self._frame(out, data, after, end, from_client)
        return after

    def _frame(self, out: Observer, data: bytes, start: i64, end: i64, from_client: bool) -> i64:
        if end - start < HEADER:
            return start
        if not _is_header(data, start):
            return LOST
        at, size = start + HEADER, byte(data, start + 2) - 5
        after = at + size + 2 * ((size + BLOCK - 1) // BLOCK)
        if after > end:
            return start
        if size < 2:
            return after
        transport, station = byte(data, at), le16(data, start + 4)
        head = b"" if transport & FIRST_PART else self.heads[from_client]
        if head is None:
            return after
        self.heads[from_client] = None
        if transport & FIRST_PART and size >= 3 and byte(data, at + 2) >= RESPONSE:
            return after
        if transport & FIRST_PART and transport & LAST_PART and size <= BLOCK:
            self._request(out, station, data, at + 1, at + size, from_client)
            return after
        for block in range(at, after, BLOCK + 2):
            head += data[block + (1 if block == at else 0) : min(block + BLOCK, after - 2)]
        if len(head) >= HEAD or transport & LAST_PART:
            self._request(out, station, head, 0, len(head), from_client)
        else:
            self.heads[from_client] = head
        return after

    def _request(self, out: Observer, station: i64, data: bytes, at: i64, end: i64, from_client: bool) -> None:
        if end - at < 2:
            return
        function, operation = byte(data, at + 1), _operation(data, at, end)
        point = _first_point(data, at + 2, end) if operation == op.WRITE else -1
        group = byte(data, at + 2) if point >= 0 else 0
        if out.is_news(NAME, operation, from_client, mix(station << 16 | group << 8 | function, point << 32)):
            place = Place(f"outstation {station} group {group} points", point, point) if point >= 0 else None
            out.command(NAME, operation, from_client, f"function {function}", place)


@final
class Dnp3(Protocol):
    def __init__(self, datagrams: bool) -> None:
        super().__init__(NAME, (20000,))
        self.datagrams = datagrams

    def recognise(self, data: bytes, start: i64, end: i64, from_client: bool, on_port: bool) -> Parser | None:
        if end - start < HEADER or not _is_header(data, start) or not (on_port or _has_sound_checksum(data, start)):
            return None
        return Dnp3Parser(self.datagrams)
