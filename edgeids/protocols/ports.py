"""Kinds of service by port. They tell a flow's server from its client, and group ports for the features."""

from typing import Final

from librt.vecs import vec
from mypy_extensions import i64, u8

SYSTEM: Final = 1
LOGIN: Final = 2
TELNET: Final = 4
CONTROL: Final = 8
OTHER: Final = 16

KINDS: Final = {
    SYSTEM: tuple(range(1, 1024)),
    # FTP, SSH, Telnet, mail, SMB, rlogin, RDP, VNC
    LOGIN: (21, 22, 23, 110, 139, 143, 445, 513, 2222, 2323, 3389, 5900, 5901),
    TELNET: (23, 2323),
    # S7 and MMS, Modbus, MQTT, IEC 104, C37.118, OPC UA, HART-IP, FINS, DNP3, EtherNet/IP, BACnet, ADS
    CONTROL: (102, 502, 1883, 2404, 4712, 4713, 4840, 5094, 8883, 9600, 20000, 44818, 47808, 48898),
    # Databases, SSDP, STUN, WS-Discovery, IPsec, SIP, mDNS, LLMNR, CoAP, the web's second homes, memcached
    OTHER: (1433, 1521, 3306, 5432, 1900, 3478, 3702, 4500, 5060, 5353, 5355, 5683, 8000, 8080, 8443, 8888, 11211),
}


def _table() -> vec[u8]:
    table = vec[u8](bytes(65536))
    for bit, ports in KINDS.items():
        for port in ports:
            table[port] |= u8(bit)
    return table


_KIND: Final = _table()


def kind(port: i64) -> i64:
    """The kinds that this port belongs to, as bits; 0 for a port that is no known service."""
    return i64(_KIND[port])
