"""The protocols that are parsed. Each is tried first on its own ports, and then on any port in this order."""

from typing import Final

from edgeids.protocols.base import Protocol
from edgeids.protocols.databases import Mysql, Postgres
from edgeids.protocols.dnp3 import Dnp3
from edgeids.protocols.dns import Dns
from edgeids.protocols.enip import Enip
from edgeids.protocols.http import Http
from edgeids.protocols.iec104 import Iec104
from edgeids.protocols.kerberos import Kerberos
from edgeids.protocols.modbus import Modbus
from edgeids.protocols.mqtt import Mqtt
from edgeids.protocols.s7 import S7
from edgeids.protocols.shell import Shell
from edgeids.protocols.smb import Smb
from edgeids.protocols.ssh import Ssh
from edgeids.protocols.telnet import Telnet
from edgeids.protocols.textlogin import TextLogin

OVER_TCP: Final[list[Protocol]] = [
    Http(),
    Mqtt(),
    Modbus(),
    Ssh(),
    Smb(),
    Kerberos(4),
    TextLogin(),
    Telnet(),
    Shell(),
    S7(),
    Dnp3(datagrams=False),
    Enip(),
    Iec104(),
    Mysql(),
    Postgres(),
]
OVER_UDP: Final[list[Protocol]] = [Dns(), Kerberos(0), Dnp3(datagrams=True), Enip()]

TCP_PORTS: Final = {port: protocol for protocol in OVER_TCP for port in protocol.ports}
UDP_PORTS: Final = {port: protocol for protocol in OVER_UDP for port in protocol.ports}
