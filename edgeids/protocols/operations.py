"""One vocabulary for what a master can ask of a controller, whatever the protocol."""

from typing import Final

from edgeids.protocols.facts import Place
from edgeids.text import printable

NONE: Final = -1  # an answer, an acknowledgement, or the next part of a transfer
READ: Final = 0
IDENTIFY: Final = 1
SET_UP: Final = 2  # what masters do on connecting: open a channel, ask for reports, clear a restart flag
WRITE: Final = 3
SET_TIME: Final = 4
OTHER: Final = 5  # a vendor's own function, whose effect is not known
UPLOAD: Final = 6  # a program or file, from the controller
DOWNLOAD: Final = 7  # a program or file, to the controller; or deleting one
START: Final = 8
STOP: Final = 9
RESTART: Final = 10

# Baselines store these, so a released name stays.
NAMES: Final = (
    "read",
    "identify",
    "set-up",
    "write",
    "set time",
    "vendor function",
    "program upload",
    "program download",
    "start",
    "stop",
    "restart",
)
HARMLESS: Final = frozenset(("read", "identify", "set-up"))

TITLES: Final = {"modbus": "Modbus", "s7comm": "S7comm", "dnp3": "DNP3", "enip": "EtherNet/IP", "iec104": "IEC 104"}


def place_text(place: Place) -> str:
    numbers = "" if place.first < 0 else f" {place.first}" + (f"-{place.last}" if place.last > place.first else "")
    return printable(place.area, 120) + numbers
