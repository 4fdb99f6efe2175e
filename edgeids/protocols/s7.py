"""Siemens S7comm, over ISO transport on TCP (RFC 1006). There is no public standard; Wireshark's reading is followed.

S7comm-Plus is signed or encrypted, so all that is told of it is who speaks it to whom.
"""

from typing import Final, final

from mypy_extensions import i64, mypyc_attr

from edgeids.decode.octets import be16, be32, begins, byte, digest
from edgeids.protocols import operations as op
from edgeids.protocols.base import DONE, LOST, Observer, Parser, Protocol
from edgeids.protocols.facts import Place

NAME: Final = "s7comm"
HEADERS: Final = 7  # TPKT, and the shortest COTP
CONNECT: Final = 0xE0
DATA: Final = 0xF0
LAST_PART: Final = 0x80
MAX_PDU: Final = 2048  # controllers negotiate 960 at most

CLASSIC: Final = 0x32
PLUS: Final = 0x72
JOB: Final = 1
USER_DATA: Final = 7
WRITE_VARIABLE: Final = 0x05
INVOKE: Final = 0x28
ITEM: Final = 12

JOBS: Final = {
    0x04: op.READ,
    WRITE_VARIABLE: op.WRITE,
    0x1A: op.DOWNLOAD,
    0x1B: op.NONE,  # the controller fetches the block with these two
    0x1C: op.NONE,
    0x1D: op.UPLOAD,
    0x1E: op.NONE,
    0x1F: op.NONE,
    0x29: op.STOP,
    0xF0: op.NONE,  # every session begins with it
}
AREAS: Final = {0x81: "inputs", 0x82: "outputs", 0x83: "flags", 0x1C: "counters", 0x1D: "timers"}
WIDTHS: Final = {4: 2, 5: 2, 6: 4, 7: 4, 8: 4}  # bytes, by transport size: word, int, dword, dint, real


def _is_header(data: bytes, at: i64) -> bool:
    return be16(data, at) == 0x0300 and byte(data, at + 4) >= 2 and be16(data, at + 2) >= 5 + byte(data, at + 4)


def _invoked(data: bytes, at: i64, end: i64) -> i64:
    """What a program invocation does. Its name follows its arguments."""
    name = at + 11 + be16(data, at + 8) if at + 10 <= end else end
    if begins(data, name, end, b"p_program"):
        return op.START
    return op.DOWNLOAD if begins(data, name, end, b"_ins") or begins(data, name, end, b"_dele") else op.OTHER


def _user_operation(group: i64, function: i64) -> i64:
    if group == 1:  # a programming tool: modify, force, erase; or watch
        return op.WRITE if function in (8, 9) else op.DOWNLOAD if function == 12 else op.READ
    if group == 3 or (group == 4 and function == 1):  # lists of blocks, and the system status list
        return op.IDENTIFY
    if group == 7:
        return op.SET_TIME if function in (2, 4) else op.READ
    return op.READ if group in (2, 4) else op.WRITE if group == 6 else op.OTHER


def _place(data: bytes, item: i64) -> Place | None:
    if byte(data, item + 2) != 0x10:  # not addressed by area and offset
        return None
    area, first = byte(data, item + 8), (be32(data, item + 8) & 0xFF_FFFF) >> 3
    name = f"DB{be16(data, item + 6)}" if area in (0x84, 0x85) else AREAS.get(area, f"area {area}")
    size = be16(data, item + 4) * WIDTHS.get(byte(data, item + 3), 1)
    return Place(f"{name} bytes", first, first + max(size, 1) - 1)


@final
@mypyc_attr(acyclic=True)
class S7Parser(Parser):
    def __init__(self) -> None:
        self.parts = [b"", b""]  # of an unfinished PDU, from the server and from the client
        self.is_s7 = False

    def held(self) -> i64:
        return len(self.parts[0]) + len(self.parts[1])

    def resumes(self, data: bytes, start: i64, end: i64, from_client: bool) -> bool:
        self.parts[from_client] = b""
        return end - start >= HEADERS and _is_header(data, start)

    def parse(self, out: Observer, data: bytes, start: i64, end: i64, from_client: bool) -> i64:
        if end - start < HEADERS:
            return start
        if not _is_header(data, start):
            return LOST
        at, after = start + 5 + byte(data, start + 4), start + be16(data, start + 2)
        if byte(data, start + 5) != DATA or after - at > MAX_PDU:
            return after
        if after > end:
            return start
        end, is_last = after, byte(data, start + 6) & LAST_PART != 0
        if self.parts[from_client] or not is_last:
            data = (self.parts[from_client] + data[at:after])[:MAX_PDU]
            self.parts[from_client] = b"" if is_last else data
            at, end = 0, len(data)
        if not is_last or end - at < 12:
            return after
        if byte(data, at) == CLASSIC:
            self.is_s7 = True
            self._pdu(out, data, at, min(end, at + 10 + be16(data, at + 6)), from_client)
        elif byte(data, at) == PLUS:
            self.is_s7 = True
            if from_client and out.is_news(NAME, op.OTHER, True, PLUS):
                out.command(NAME, op.OTHER, True, "S7comm-Plus", None)
        elif not self.is_s7 and byte(data, at) in (0x0D, 0x0E):  # an ISO session opens: MMS shares the port
            return DONE
        return after

    def _pdu(self, out: Observer, data: bytes, start: i64, end: i64, from_client: bool) -> None:
        kind, at = byte(data, start + 1), start + 10
        if kind == JOB and at < end:
            function = byte(data, at)
            operation: i64 = _invoked(data, at, end) if function == INVOKE else JOBS.get(function, op.OTHER)
            if function == WRITE_VARIABLE and at + 2 + ITEM <= end:
                self._write(out, data, at + 2, end, from_client)
            elif out.is_news(NAME, operation, from_client, function):
                out.command(NAME, operation, from_client, f"function {function:#04x}", None)
        elif kind == USER_DATA and at + 7 <= end and byte(data, at + 5) >> 6 == 1:  # a request
            group, function = byte(data, at + 5) & 0x3F, byte(data, at + 6)
            operation = _user_operation(group, function)
            if out.is_news(NAME, operation, from_client, group << 8 | function):
                out.command(NAME, operation, from_client, f"function group {group}, subfunction {function}", None)

    def _write(self, out: Observer, data: bytes, item: i64, end: i64, from_client: bool) -> None:
        while item + ITEM <= end:
            if out.is_news(NAME, op.WRITE, from_client, digest(out.secret, data, item, item + ITEM)):
                out.command(NAME, op.WRITE, from_client, "function 0x05", _place(data, item))
            item += 2 + byte(data, item + 1)


@final
class S7(Protocol):
    def __init__(self) -> None:
        super().__init__(NAME, (102,))

    def recognise(self, data: bytes, start: i64, end: i64, from_client: bool, on_port: bool) -> Parser | None:
        if end - start < HEADERS or not _is_header(data, start):
            return None
        if not on_port:
            if end - start < 17:
                return None
            kind = byte(data, start + 5)
            names_access_point = kind == CONNECT and 0xC0 <= byte(data, start + 11) <= 0xC2
            if not names_access_point and not (kind == DATA and be16(data, start + 7) == CLASSIC << 8 | JOB):
                return None
        return S7Parser()
