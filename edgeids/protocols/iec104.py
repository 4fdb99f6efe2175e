"""IEC 60870-5-104. The cause of transmission tells a command from its echo, so either end may be the master."""

from typing import Final, final

from mypy_extensions import i64, mypyc_attr

from edgeids.decode.octets import byte, le16
from edgeids.protocols import operations as op
from edgeids.protocols.base import LOST, Observer, Parser, Protocol
from edgeids.protocols.facts import Place

NAME: Final = "iec104"
START: Final = 0x68
HEADER: Final = 6
SHORTEST_ASDU: Final = 9  # type, count, cause (2), common address (2), object address (3)
START_TRANSFER: Final = 0x07

REQUEST: Final = 5
ACTIVATE: Final = 6
DEACTIVATE: Final = 8
FILE_TRANSFER: Final = 13

READ_COMMAND: Final = 102
FILE_READY: Final = 120
CALL_FILE: Final = 122


def _is_header(data: bytes, at: i64) -> bool:
    size = byte(data, at + 1)
    is_numbered = byte(data, at + 2) & 1 == 0
    return byte(data, at) == START and (4 < size <= 253 if is_numbered else size == 4)


def _operation(kind: i64, cause: i64, from_client: bool) -> i64:
    if cause == FILE_TRANSFER and from_client:
        return op.DOWNLOAD if kind == FILE_READY else op.UPLOAD if kind == CALL_FILE else op.NONE
    if cause == REQUEST and kind in (READ_COMMAND, CALL_FILE):
        return op.READ
    if cause not in (ACTIVATE, DEACTIVATE):
        return op.NONE
    if 45 <= kind <= 64 or 110 <= kind <= 113:  # commands and set points; parameters
        return op.WRITE
    if 100 <= kind <= READ_COMMAND:  # interrogations
        return op.READ
    if kind in (104, 106, 107):  # tests, and measuring the delay
        return op.SET_UP
    return op.SET_TIME if kind == 103 else op.RESTART if kind == 105 else op.OTHER


@final
@mypyc_attr(acyclic=True)
class Iec104Parser(Parser):
    def resumes(self, data: bytes, start: i64, end: i64, from_client: bool) -> bool:
        return end - start >= HEADER and _is_header(data, start)

    def parse(self, out: Observer, data: bytes, start: i64, end: i64, from_client: bool) -> i64:
        if end - start < HEADER:
            return start
        if not _is_header(data, start):
            return LOST
        at, after = start + HEADER, start + 2 + byte(data, start + 1)
        if after > end:
            return start
        if byte(data, start + 2) == START_TRANSFER and out.is_news(NAME, op.SET_UP, from_client, 0):
            out.command(NAME, op.SET_UP, from_client, "STARTDT", None)
        if after - at >= SHORTEST_ASDU:
            kind, station = byte(data, at), le16(data, at + 4)
            operation = _operation(kind, byte(data, at + 2) & 0x3F, from_client)
            address = le16(data, at + 6) | byte(data, at + 8) << 16 if operation == op.WRITE else 0
            if out.is_news(NAME, operation, from_client, station << 32 | address << 8 | kind):
                place = Place(f"station {station} objects", address, address) if operation == op.WRITE else None
                out.command(NAME, operation, from_client, f"type {kind}", place)
        return after


@final
class Iec104(Protocol):
    def __init__(self) -> None:
        super().__init__(NAME, (2404,))

    def recognise(self, data: bytes, start: i64, end: i64, from_client: bool, on_port: bool) -> Parser | None:
        if end - start < HEADER or not _is_header(data, start):
            return None
        return Iec104Parser() if on_port or data[start : start + HEADER] == b"\x68\x04\x07\0\0\0" else None
