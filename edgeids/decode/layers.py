"""Names for what comes next in a frame.

A layer is an EtherType where one exists, or a number from 0x10000 up. Each decoding step returns the next layer.
The small numbers of `packet.py` (IP, ARP, INVALID, ...) end the walk.
"""

from typing import Final

LAST_RESULT: Final = 5

IPV4: Final = 0x0800
ARP_FRAME: Final = 0x0806
IPV6: Final = 0x86DD
ETHERNET: Final = 0x6558  # "transparent Ethernet bridging", as GRE and Geneve name it
VLAN: Final = 0x8100
SERVICE_VLAN: Final = 0x88A8
OLD_SERVICE_VLAN: Final = 0x9100
BACKBONE: Final = 0x88E7
MPLS: Final = 0x8847
MPLS_MULTICAST: Final = 0x8848
PPPOE: Final = 0x8864
PPP: Final = 0x880B
ERSPAN_2: Final = 0x88BE
ERSPAN_3: Final = 0x22EB

LLC: Final = 0x10000
ANY_IP: Final = 0x10001
TRANSPORT: Final = 0x10002
