"""Modbus/TCP (Modbus Application Protocol V1.1b3, and the TCP implementation guide V1.0b)."""

from typing import Final, final

from mypy_extensions import i64, mypyc_attr

from edgeids import catalogue
from edgeids.decode.octets import be16, byte, mix
from edgeids.protocols import operations as op
from edgeids.protocols.base import LOST, Observer, Parser, Protocol
from edgeids.protocols.facts import Place

PORT: Final = 502
HEADER: Final = 7  # transaction, protocol, length, unit
MAX_LENGTH: Final = 1024  # the standard stops at 254, but some vendors' own functions go further
EXCEPTION: Final = 0x80

READ_COILS: Final = 1
READ_INPUTS: Final = 2
READ_HOLDING: Final = 3
READ_INPUT_REGISTERS: Final = 4
WRITE_COIL: Final = 5
WRITE_REGISTER: Final = 6
DIAGNOSTICS: Final = 8
WRITE_COILS: Final = 15
WRITE_REGISTERS: Final = 16
MASK_WRITE: Final = 22
READ_WRITE: Final = 23
UMAS: Final = 90  # Schneider's engineering protocol

DIAGNOSTIC_OPERATIONS: Final = {1: op.RESTART, 3: op.WRITE, 4: op.STOP, 10: op.WRITE, 20: op.WRITE}  # 4 is listen only
UMAS_OPERATIONS: Final = {0x02: op.IDENTIFY, 0x30: op.DOWNLOAD, 0x33: op.UPLOAD, 0x40: op.START, 0x41: op.STOP}

MAX_PENDING: Final = 64


def _is_write(function: i64) -> bool:
    return function in (WRITE_COIL, WRITE_REGISTER, WRITE_COILS, WRITE_REGISTERS, MASK_WRITE, READ_WRITE)


def _has_address(function: i64) -> bool:
    return READ_COILS <= function <= READ_INPUT_REGISTERS or _is_write(function)


def _is_header(data: bytes, at: i64) -> bool:
    return be16(data, at + 2) == 0 and 2 <= be16(data, at + 4) <= MAX_LENGTH


def _fault(function: i64, data: bytes, at: i64, end: i64) -> str:
    """How a request's data, from `at` on, breaks the standard; or nothing."""
    size = end - at
    if READ_COILS <= function <= WRITE_REGISTER:
        if size != 4:
            return "a request of the wrong length"
        if function == WRITE_COIL and be16(data, at + 2) not in (0, 0xFF00):
            return "a coil value that is neither on nor off"
    elif function in (WRITE_COILS, WRITE_REGISTERS):
        if size < 5 or byte(data, at + 4) != size - 5:
            return "a write whose byte count is not its length"
        quantity = be16(data, at + 2)
        if size - 5 < ((quantity + 7) // 8 if function == WRITE_COILS else quantity * 2):
            return "a write with fewer values than it announces"
    return ""


def _operation(function: i64, detail: i64) -> i64:
    """`detail` is the request's first two bytes, or -1."""
    if READ_COILS <= function <= READ_INPUT_REGISTERS or function in (7, 11, 12, 20, 24):  # status, logs, files, queues
        return op.READ
    if _is_write(function) or function == 21:
        return op.WRITE
    if function == DIAGNOSTICS:
        return DIAGNOSTIC_OPERATIONS.get(detail, op.READ)
    if function == UMAS:
        return UMAS_OPERATIONS.get(detail & 0xFF, op.OTHER)
    if function == 17 or (function == 43 and detail >> 8 == 14):
        return op.IDENTIFY
    return op.NONE if function & EXCEPTION else op.OTHER


def _command(out: Observer, unit: i64, function: i64, data: bytes, at: i64, end: i64) -> None:
    detail = be16(data, at) if end - at >= 2 else i64(-1)
    operation = _operation(function, detail)
    at += 4 if function == READ_WRITE else 0
    has_place = _is_write(function) and end - at >= 4
    first = be16(data, at) if has_place else i64(0)
    count = be16(data, at + 2) if has_place and function in (WRITE_COILS, WRITE_REGISTERS, READ_WRITE) else i64(1)
    if out.is_news("modbus", operation, True, ((unit << 16 | first) << 16 | count) << 8 | function):
        area = f"unit {unit} {'coils' if function in (WRITE_COIL, WRITE_COILS) else 'registers'}"
        words = f"function {function}" + (f", subfunction {detail}" if function == DIAGNOSTICS and detail >= 0 else "")
        out.command(
            "modbus", operation, True, words, Place(area, first, first + max(count, 1) - 1) if has_place else None
        )


@final
@mypyc_attr(acyclic=True)
class ModbusParser(Parser):
    def __init__(self) -> None:
        self.unbroken = True  # every byte from the client has been seen
        self.last_request: i64 = -1
        self.first_asks: dict[int, bool] = {}  # by transaction, for requests made for the first time: a new unit?

    def held(self) -> i64:
        return 64 * len(self.first_asks)

    def resumes(self, data: bytes, start: i64, end: i64, from_client: bool) -> bool:
        self.unbroken = self.unbroken and not from_client
        return end - start > HEADER and _is_header(data, start)

    def parse(self, out: Observer, data: bytes, start: i64, end: i64, from_client: bool) -> i64:
        if end - start <= HEADER:
            return start
        if not _is_header(data, start):
            if from_client and self.unbroken:
                out.malformed(catalogue.MODBUS_MALFORMED, "Modbus", "a header with a wrong protocol id or length")
            return LOST
        after = start + 6 + be16(data, start + 4)
        if after > end:
            return start
        transaction, unit, function = be16(data, start), byte(data, start + 6), byte(data, start + 7)
        if from_client:
            self._request(out, transaction, unit, function, data, start + 8, after)
            if out.watching or function in (DIAGNOSTICS, UMAS):
                _command(out, unit, function, data, start + 8, after)
        else:
            self._response(out, transaction, function)
        if out.transcribing:
            fields: dict[str, int | str] = {"transaction": transaction, "unit": unit, "function": function & 0x7F}
            if from_client and _has_address(function) and after - start >= 10:
                fields["address"] = be16(data, start + 8)
            out.message("modbus", from_client, fields)
        return after

    def _request(self, out: Observer, transaction: i64, unit: i64, code: i64, data: bytes, at: i64, end: i64) -> None:
        out.count(catalogue.MODBUS_REQUESTS)
        if _is_write(code):
            out.count(catalogue.MODBUS_WRITES)
        fault = _fault(code, data, at, end)
        if fault and self.unbroken:
            out.malformed(catalogue.MODBUS_MALFORMED, "Modbus", fault)
        place = code << 16 | (be16(data, at) if end - at >= 2 else i64(0))  # an address, or a sub-function
        request = unit << 24 | place
        if request == self.last_request:
            return
        self.last_request = request
        if not out.is_new_here(catalogue.MODBUS_MISSES, request):
            return
        out.count_if_new(catalogue.MODBUS_FUNCTIONS, code)
        out.count_if_new(catalogue.MODBUS_RANGES if _has_address(code) else catalogue.MODBUS_DIAGNOSTICS, place)
        # The first unit at each server is no news: a master may poll hundreds of servers.
        new_unit = out.is_new_here(catalogue.MODBUS_UNITS, mix(1, unit))
        new_unit = new_unit and not out.is_new_here(catalogue.MODBUS_UNITS, 0)
        if new_unit:
            out.count(catalogue.MODBUS_UNITS)
        if len(self.first_asks) >= MAX_PENDING:
            self.first_asks.clear()
        self.first_asks[transaction] = new_unit

    def _response(self, out: Observer, transaction: i64, function: i64) -> None:
        new_unit = self.first_asks.pop(transaction, None) if self.first_asks else None
        if function & EXCEPTION:
            out.count(catalogue.MODBUS_EXCEPTIONS)
            if new_unit is not None:
                out.count(catalogue.MODBUS_MISSES)
        elif new_unit:
            out.count(catalogue.MODBUS_UNITS, -1.0)


@final
class Modbus(Protocol):
    def __init__(self) -> None:
        super().__init__("modbus", (PORT,), exclusive=True)

    def recognise(self, data: bytes, start: i64, end: i64, from_client: bool, on_port: bool) -> Parser | None:
        if end - start <= HEADER or not _is_header(data, start):
            return None
        if not on_port:
            after, function = start + 6 + be16(data, start + 4), byte(data, start + 7)
            if not from_client or after > end or not _has_address(function) or _fault(function, data, start + 8, after):
                return None
        return ModbusParser()
