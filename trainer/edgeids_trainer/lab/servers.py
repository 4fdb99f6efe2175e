"""The lab's servers that are Python: pymodbus, a Telnet login with no shell behind it, and the chatter server.

A chatter request is two 32-bit sizes (the reply wanted, and its own) and filler. It stands in for any protocol.
"""

import asyncio
import logging
import os
import struct
from asyncio import StreamReader, StreamWriter
from contextlib import suppress
from typing import Any

from pymodbus.server import ModbusTcpServer
from pymodbus.simulator import DataType, SimData, SimDevice

from edgeids_trainer.lab import layout
from edgeids_trainer.lab.scripts import require_lab

MAX_REPLY = 4 << 20
INERT_PROGRAM = 1  # as a reply size: bytes that begin like a Windows program, and are none


async def chatter(reader: StreamReader, writer: StreamWriter) -> None:
    with suppress(asyncio.IncompleteReadError, ConnectionError):
        while True:
            reply, size = struct.unpack("!II", await reader.readexactly(8))
            if max(reply, size) > MAX_REPLY:
                break
            await reader.readexactly(size)
            stub = b"MZ" + bytes(76) + b"This program cannot be run in DOS mode." + bytes(60_000)
            writer.write(stub if reply == INERT_PROGRAM else os.urandom(reply))
    writer.close()


class UdpChatter(asyncio.DatagramProtocol):
    def connection_made(self, transport: Any) -> None:
        self.transport = transport

    def datagram_received(self, data: bytes, sender: tuple[str, int]) -> None:
        reply = int.from_bytes(data[:4], "big")
        if 0 < reply < 8000:
            self.transport.sendto(os.urandom(reply), sender)


async def telnet(reader: StreamReader, writer: StreamWriter) -> None:
    with suppress(asyncio.TimeoutError, ConnectionError):
        data = b"\xff"
        with suppress(asyncio.TimeoutError):
            data = await asyncio.wait_for(reader.read(4096), 0.1)
        if data.startswith(b"\xff"):
            await _login(reader, writer)
        else:  # a serial tunnel or a bot's heartbeat: both are echoed
            while data:
                writer.write(data)
                data = await reader.read(4096)
    writer.close()


async def _line(reader: StreamReader) -> bytes:
    line = b""
    while b"\r" not in line:
        if not (more := await asyncio.wait_for(reader.read(4096), 5)):
            raise ConnectionError
        line += more
    return line


async def _login(reader: StreamReader, writer: StreamWriter) -> None:
    before = b"\xff\xfb\x01\xff\xfb\x03"
    for _ in range(3):
        writer.write(before + b"\r\nplc login: ")
        await _line(reader)
        writer.write(b"Password: ")
        if layout.PASSWORD.encode() in await _line(reader):
            while True:
                writer.write(b"\r\nok\r\n$ ")
                await _line(reader)
        before = b"\r\nLogin incorrect"
    writer.write(before)


async def stranger(reader: StreamReader, writer: StreamWriter) -> None:
    """The far end of an imitated backdoor: it types a few words, and ignores the answers."""
    with suppress(ConnectionError):
        while await reader.read(65536):
            writer.write(b"status\n")
    writer.close()


async def main() -> None:
    logging.disable()
    loop = asyncio.get_running_loop()
    kept: list[object] = [
        await asyncio.start_server(chatter, "0.0.0.0", port) for port in layout.CHATTER_TCP + layout.REMOTE_DESKTOP
    ]
    kept += [await loop.create_datagram_endpoint(UdpChatter, (layout.SERVER, port)) for port in layout.CHATTER_UDP]
    kept += [await asyncio.start_server(telnet, "0.0.0.0", port) for port in (23, 2323)]
    kept.append(await asyncio.start_server(stranger, "0.0.0.0", layout.BACKDOOR))
    registers = SimData(0, count=layout.MODBUS_REGISTERS, values=7, datatype=DataType.REGISTERS)
    units = [SimDevice(unit, [registers]) for unit in range(1, layout.MODBUS_UNITS + 1)]
    await ModbusTcpServer(units, address=("0.0.0.0", layout.MODBUS)).serve_forever()


if __name__ == "__main__":
    require_lab()
    asyncio.run(main())
