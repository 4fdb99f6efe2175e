"""Modbus masters: honest ones through pymodbus, and scans and floods written by hand."""

import logging
import struct
import time
from contextlib import suppress
from random import Random

from edgeids_trainer.lab import layout
from edgeids_trainer.lab.scripts import ask, connect


def master(
    rng: Random,
    tags: int,
    count: int,
    units: int = 1,
    each: int = 10_000,
    writes: int = 0,
    wrong: int = 0,
    lost: int = 0,
) -> None:
    """Polls a list of tags. `writes` is a percentage; `wrong` tags are out of range, and `lost` units are gone."""
    from pymodbus.client import ModbusTcpClient
    from pymodbus.exceptions import ModbusException

    logging.disable()
    client = ModbusTcpClient(layout.SERVER, timeout=0.3, retries=0)
    places = [rng.randrange(layout.MODBUS_REGISTERS - 130) for _ in range(tags)]
    places += [rng.randrange(10_000, 60_000) for _ in range(wrong)]
    kinds = [rng.choice([4, 5, 6, 7]) if rng.randrange(100) < writes else rng.choice([0, 1, 2, 2, 3]) for _ in places]
    ids = [*range(1, units + 1), *range(100, 100 + lost)]
    plan = [(unit, place, kind, rng.randint(1, 60)) for unit in ids for place, kind in zip(places, kinds, strict=True)]
    with suppress(ModbusException):
        if rng.random() < 0.3:
            rng.choice([client.read_device_information, client.report_device_id, client.read_exception_status])()
    reads = client.read_coils, client.read_discrete_inputs, client.read_holding_registers, client.read_input_registers
    for step in range(count):
        unit, place, kind, size = plan[step % len(plan)]
        with suppress(ModbusException):
            if kind < len(reads):
                reads[kind](place, count=size, device_id=unit)
            elif kind == 4:
                client.write_coil(place, bool(step % 2), device_id=unit)
            elif kind == 5:
                client.write_register(place, step, device_id=unit)
            elif kind == 6:
                client.write_coils(place, [True] * size, device_id=unit)
            else:
                client.write_registers(place, [step] * size, device_id=unit)
        if (step + 1) % each == 0:
            client.close()
        time.sleep(0.002)
    client.close()


def _frame(transaction: int, unit: int, function: int, data: bytes) -> bytes:
    return struct.pack("!HHHBB", transaction, 0, len(data) + 2, unit, function) + data


def _send_all(requests: list[tuple[int, int, bytes]], each: int) -> None:
    for first in range(0, len(requests), each):
        with connect(layout.MODBUS, 0.03) as connection:
            for number, request in enumerate(requests[first : first + each], first):
                ask(connection, _frame(number, *request))


def scan_units(rng: Random, count: int, each: int = 1000) -> None:
    function, data = rng.choice([(3, b"\0\0\0\1"), (17, b""), (43, b"\x0e\x01\0"), (1, b"\0\0\0\1")])
    first = rng.choice([layout.MODBUS_UNITS, layout.MODBUS_UNITS - 4])  # most servers have just one unit
    _send_all([(unit, function, data) for unit in range(first, min(first + count, 256))], each)


def scan_functions(rng: Random, count: int, each: int = 1000) -> None:
    data = rng.choice([b"", b"\0\0\0\1", b"\0\0\0\0"])
    _send_all([(1, function, data) for function in range(1, count + 1)], each)


def scan_diagnostics(rng: Random, count: int, each: int = 1000) -> None:
    requests = [(1, 8, struct.pack("!HH", code, 0)) for code in (0, 2, *range(10, 19))]  # none that silences the server
    requests += [(1, 43, bytes([14, code, 0])) for code in (1, 2, 3, 4)] + [(1, code, b"") for code in (7, 11, 12, 17)]
    _send_all(rng.sample(requests, count), each)


def scan_registers(rng: Random, count: int, stride: int, valid: int, each: int = 10_000) -> None:
    """`valid` is the percentage of the walk that lies in the server's range."""
    first = max(layout.MODBUS_REGISTERS - count * stride * valid // 100, 0)
    function, size = rng.choice([3, 4]), rng.choice([1, 1, min(stride, 100)])
    places = range(first, min(first + count * stride, 65000), stride)
    _send_all([(1, function, struct.pack("!HH", place, size)) for place in places], each)


def flood(rng: Random, count: int, burst: int) -> None:
    function, scattered = rng.choice([3, 3, 6, 4]), rng.random() < 0.5
    with connect(layout.MODBUS, 0.05) as connection:
        for first in range(0, count, burst):
            data = struct.pack("!HH", rng.randrange(3000) if scattered else 0, rng.randint(1, 20))
            ask(connection, b"".join(_frame(number, 1, function, data) for number in range(first, first + burst)))
