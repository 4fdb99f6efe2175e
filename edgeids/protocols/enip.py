"""EtherNet/IP explicit messages (ODVA's CIP, volumes 1 and 2), with Rockwell's tag services and PCCC.

Cyclic I/O on UDP port 2222 has no commands to read.
"""

from typing import Final, final

from mypy_extensions import i64, mypyc_attr

from edgeids.decode.octets import byte, digest, le16, le32
from edgeids.protocols import operations as op
from edgeids.protocols.base import LOST, Observer, Parser, Protocol
from edgeids.protocols.facts import Place

NAME: Final = "enip"
HEADER: Final = 24
LIST_SERVICES: Final = 0x04
LIST_IDENTITY: Final = 0x63
LIST_INTERFACES: Final = 0x64
REGISTER: Final = 0x65
UNCONNECTED: Final = 0x6F
CONNECTED: Final = 0x70
CONNECTED_ITEM: Final = 0xB1
UNCONNECTED_ITEM: Final = 0xB2
MAX_DEPTH: Final = 8  # messages within messages

# Services.
MULTIPLE: Final = 0x0A
EXECUTE_PCCC: Final = 0x4B
UNCONNECTED_SEND: Final = 0x52
REPLY: Final = 0x80

# Classes. A service from 0x4B up means something else in each.
TAG: Final = 0  # a path with no class
IDENTITY: Final = 0x01
CONNECTION_MANAGER: Final = 0x06
FILE: Final = 0x37
PCCC: Final = 0x67
WALL_CLOCK: Final = 0x8B
SYMBOL: Final = 0x91  # the path segment that names a tag

PCCC_FUNCTIONS: Final = {
    function: operation
    for operation, functions in (
        (op.READ, (0x01, 0x04, 0x17, 0x29, 0x68, 0xA1, 0xA2, 0xA7)),
        (op.WRITE, (0x00, 0x02, 0x03, 0x26, 0x67, 0x79, 0xA9, 0xAA, 0xAB, 0xAF)),
        (op.DOWNLOAD, (0x05, 0x08, 0x18, 0x50, 0x57, 0x88)),
        (op.UPLOAD, (0x06, 0x09, 0x53)),
        (op.STOP, (0x07,)),
        (op.RESTART, (0x0A,)),
    )
    for function in functions
}


def _is_header(data: bytes, at: i64) -> bool:
    command = le16(data, at)
    return (command in (0, LIST_SERVICES) or LIST_IDENTITY <= command <= 0x73) and le32(data, at + 20) == 0


def _class(data: bytes, at: i64, end: i64) -> i64:
    if at + 10 <= end and byte(data, at) == 0x34:  # an electronic key
        at += 10
    if at + 2 <= end and byte(data, at) == 0x20:
        return byte(data, at + 1)
    return le16(data, at + 2) if at + 4 <= end and byte(data, at) == 0x21 else TAG


def _operation(service: i64, kind: i64) -> i64:
    if service in (0x01, 0x03, 0x0E, 0x11, 0x18):  # get attributes, instances or members
        return op.IDENTIFY if kind == IDENTITY else op.READ
    if service in (0x02, 0x04, 0x10, 0x19):
        return op.SET_TIME if kind == WALL_CLOCK else op.WRITE
    if service == 0x05:  # any other object's reset clears a counter or a fault
        return op.RESTART if kind == IDENTITY else op.WRITE
    if service in (0x06, 0x07):
        return op.START if service == 0x06 else op.STOP
    if kind == CONNECTION_MANAGER:
        return op.SET_UP
    if kind == FILE:
        return op.UPLOAD if service in (0x4B, 0x4F) else op.DOWNLOAD
    if kind in (TAG, 0x6B, 0x6C, 0x72, 0xB2):  # Logix: symbols, templates, memory, and an HMI's lists of tags
        if service in (0x4C, 0x52, 0x55):
            return op.READ
        if service in (0x4D, 0x4E, 0x53):
            return op.SET_UP if kind == 0xB2 else op.WRITE
    return op.SET_UP if kind == 0xB2 else op.OTHER


def _pccc_operation(command: i64, function: i64, mode: i64) -> i64:
    if command != 0x0F:
        return op.IDENTIFY if command == 6 else op.READ if command in (1, 4) else op.WRITE if command <= 8 else op.OTHER
    if function == 0x80:  # change mode
        return op.STOP if mode == 1 else op.START if mode == 6 else op.OTHER
    return PCCC_FUNCTIONS.get(function, op.OTHER)


def _place(data: bytes, at: i64, end: i64) -> Place:
    """The tag that a path names, without array indices; or else the path itself."""
    names = []
    while at + 2 <= end and byte(data, at) == SYMBOL:
        size = byte(data, at + 1)
        names.append(data[at + 2 : min(at + 2 + size, end)].decode(errors="replace"))
        at += 2 + size + (size & 1)
    return Place(f"tag {'.'.join(names)}" if names else f"path {data[at:end].hex()}", -1, -1)


def _pccc(out: Observer, data: bytes, at: i64, end: i64) -> None:
    at += byte(data, at)  # the requester's id
    if at + 5 > end:
        return
    command, function = byte(data, at), byte(data, at + 4)
    operation = _pccc_operation(command, function, byte(data, at + 5) if at + 5 < end else 0)
    has_place = operation == op.WRITE and command == 0x0F and 0xA9 <= function <= 0xAB and at + 9 <= end
    file, element = (byte(data, at + 6), byte(data, at + 8)) if has_place else (i64(0), i64(0))
    if out.is_news(NAME, operation, True, file << 24 | element << 16 | command << 8 | function):
        place = Place(f"data file {file} elements", element, element) if has_place else None
        out.command(NAME, operation, True, f"service 0x4b, PCCC command {command:#04x} function {function:#04x}", place)


def _request(out: Observer, data: bytes, at: i64, end: i64, depth: i64) -> None:
    if at + 2 > end or byte(data, at) & REPLY:
        return
    service, path, body = byte(data, at), at + 2, at + 2 + 2 * byte(data, at + 1)
    if body > end:
        return
    kind = _class(data, path, body)
    if service == MULTIPLE and depth < MAX_DEPTH and body + 2 <= end:
        count = min(le16(data, body), (end - body - 2) // 2)
        done = body + 2 + 2 * count  # parts may not overlap, so no byte is read twice
        for index in range(count):
            first = max(body + le16(data, body + 2 + 2 * index), done)
            done = max(min(body + le16(data, body + 4 + 2 * index), end) if index + 1 < count else end, first)
            _request(out, data, first, min(done, end), depth + 1)
    elif service == UNCONNECTED_SEND and kind == CONNECTION_MANAGER and depth < MAX_DEPTH and body + 4 <= end:
        _request(out, data, body + 4, min(body + 4 + le16(data, body + 2), end), depth + 1)
    elif service == EXECUTE_PCCC and kind == PCCC and body < end:
        _pccc(out, data, body, end)
    else:
        operation = (
            op.OTHER if service in (MULTIPLE, UNCONNECTED_SEND) and depth >= MAX_DEPTH else _operation(service, kind)
        )
        key = digest(out.secret, data, at, body) if operation == op.WRITE else kind << 8 | service
        if out.is_news(NAME, operation, True, key):
            function = f"service {service:#04x}" + (f", class {kind:#04x}" if kind != TAG else "")
            out.command(NAME, operation, True, function, _place(data, path, body) if operation == op.WRITE else None)


@final
@mypyc_attr(acyclic=True)
class EnipParser(Parser):
    def resumes(self, data: bytes, start: i64, end: i64, from_client: bool) -> bool:
        return end - start >= HEADER and _is_header(data, start)

    def parse(self, out: Observer, data: bytes, start: i64, end: i64, from_client: bool) -> i64:
        if end - start < HEADER:
            return start
        if not _is_header(data, start):
            return LOST
        command, after = le16(data, start), start + HEADER + le16(data, start + 2)
        if not from_client:
            return after
        if after > end:
            return start
        if command in (UNCONNECTED, CONNECTED):
            self._items(out, data, start + HEADER + 8, after)
        asks = command in (LIST_SERVICES, LIST_IDENTITY, LIST_INTERFACES) and after == start + HEADER
        if asks and out.is_news(NAME, op.IDENTIFY, True, command << 32):
            out.command(NAME, op.IDENTIFY, True, f"command {command:#04x}", None)
        return after

    def _items(self, out: Observer, data: bytes, at: i64, end: i64) -> None:
        while at + 4 <= end:
            kind, after = le16(data, at), at + 4 + le16(data, at + 2)
            if kind in (CONNECTED_ITEM, UNCONNECTED_ITEM):
                _request(out, data, at + (6 if kind == CONNECTED_ITEM else 4), min(after, end), 0)
            at = after


@final
class Enip(Protocol):
    def __init__(self) -> None:
        super().__init__(NAME, (44818,))

    def recognise(self, data: bytes, start: i64, end: i64, from_client: bool, on_port: bool) -> Parser | None:
        if end - start < HEADER or not _is_header(data, start):
            return None
        registers = end - start == HEADER + 4 and le32(data, start) == 4 << 16 | REGISTER
        return EnipParser() if on_port or registers else None
