"""Valid requests in each control protocol, for captures that are written and never sent."""

import struct

from support.packets import Session


def modbus(function, *words, unit=1):
    return struct.pack(f"!HHHBB{len(words)}H", 1, 0, 2 + 2 * len(words), unit, function, *words)


def s7(parameters, kind=1):
    pdu = struct.pack("!BBHHHH", 0x32, kind, 0, 1, len(parameters), 0) + parameters
    return cotp(pdu)


def cotp(data, last=True):
    return struct.pack("!HHBBB", 0x0300, 7 + len(data), 2, 0xF0, 0x80 * last) + data


def _checked(block):
    crc = 0
    for byte in block:
        crc ^= byte
        for _ in range(8):
            crc = (crc >> 1) ^ 0xA6BC * (crc & 1)
    return block + struct.pack("<H", crc ^ 0xFFFF)


def dnp3(request, transport=0xC0):
    data = bytes([transport]) + request
    header = _checked(struct.pack("<BBBBHH", 5, 0x64, 5 + len(data), 0xC4, 4, 3))
    return header + b"".join(_checked(data[at : at + 16]) for at in range(0, len(data), 16))


def iec104(kind, cause=6, address=0, value=b"\x01"):
    asdu = struct.pack("<BBHH", kind, 1, cause, 7) + address.to_bytes(3, "little") + value
    return bytes([0x68, 4 + len(asdu), 0, 0, 0, 0]) + asdu


def cip(service, path, data=b""):
    return bytes([service, len(path) // 2]) + path + data


def enip(request):
    body = struct.pack("<IHHHHHH", 0, 10, 2, 0, 0, 0xB2, len(request)) + request
    return struct.pack("<HHII8xI", 0x6F, len(body), 1, 0, 0) + body


def mqtt(first, body):
    size, length = len(body), b""
    while size > 127:
        size, length = size >> 7, length + bytes([size & 0x7F | 0x80])
    return bytes([first]) + length + bytes([size]) + body


def string(text):
    return struct.pack("!H", len(text.encode())) + text.encode()


def connect(client="probe", version=4):
    return mqtt(0x10, string("MQTT") + bytes([version, 2, 0, 60]) + b"\0" * (version == 5) + string(client))


def publish(topic, payload=b"1", properties=None):
    return mqtt(0x30, string(topic) + (b"" if properties is None else bytes([len(properties)]) + properties) + payload)


def exchange(client, server, port, time, *requests):
    """A whole connection, in which the server acknowledges each request."""
    session = Session(client, server, port, time, client_port=33000 + int(time * 7) % 30000)
    for request in requests:
        session.ask(request).segment(1, "A")
    return session.close().packets


def polling(client, server, start, end, every=10, request=None):
    session = Session(client, server, 502, start, client_port=33000 + start % 30000)
    for time in range(start + 1, end, every):
        session.time = time
        session.ask(request or modbus(3, 0, 1)).answer(request or bytes.fromhex("0001000000050103020007"))
    return session.close().packets
