"""One interface's AF_PACKET socket and its TPACKET_V3 ring. See packet(7)."""

import fcntl
import mmap
import socket
import struct
from contextlib import ExitStack

from edgeids.config import Capture
from edgeids.decode.links import LINK_ETHERNET, LINK_RAW
from edgeids.errors import InputError
from edgeids.sources import bpf
from edgeids.sources.frames.blocks import Cursor

BLOCK = 128 << 10  # holds the 64 KiB packets that receive offload makes
FRAME = 2048  # version 3 only checks that this divides a block
RETIRE_MS = 50  # the kernel hands over a block that is not full after this long, or twice that

SOL_PACKET = 263
ADD_MEMBERSHIP, RX_RING, STATISTICS, VERSION, IGNORE_OUTGOING = 1, 5, 6, 10, 23
TPACKET_V3 = 2
PROMISCUOUS = 1
ETH_P_ALL = 3
ARPHRD_ETHER, ARPHRD_LOOPBACK = 1, 772
SIOCGIFFLAGS = 0x8913
IFF_UP, IFF_RUNNING = 0x1, 0x40

BLOCK_HEADER = struct.Struct("=8xII4xI16xI")  # status, packets, length, the second of its last packet
STATUS = 8
OURS = 1

NO_RIGHT = (
    "capturing needs the CAP_NET_RAW capability: start the service (sudo systemctl start edgeids), "
    "which is given it, or run this command with sudo"
)


def packet_socket(kind: int = socket.SOCK_RAW) -> socket.socket:
    """It receives nothing until it is bound to a protocol."""
    try:
        return socket.socket(socket.AF_PACKET, kind, 0)
    except PermissionError:
        raise InputError(NO_RIGHT) from None


def interface_names() -> str:
    return ", ".join(name for _, name in socket.if_nameindex())


class Ring:
    def __init__(self, name: str, settings: Capture) -> None:
        """Raises OSError if the interface is missing. One that is down starts to deliver when it comes up."""
        self.name = name
        with packet_socket() as probe:
            probe.bind((name, 0))
            hardware = probe.getsockname()[3]
        framed = hardware in (ARPHRD_ETHER, ARPHRD_LOOPBACK)  # on any other, such as a modem, take bare IP
        self.is_mirror = settings.promiscuous and hardware == ARPHRD_ETHER
        self.cursor = Cursor(LINK_ETHERNET if framed else LINK_RAW)
        self._blocks = (settings.ring_mb << 20) // BLOCK
        self._next = 0
        with ExitStack() as stack:
            self.socket = sock = stack.enter_context(packet_socket(socket.SOCK_RAW if framed else socket.SOCK_DGRAM))
            sock.setsockopt(SOL_PACKET, VERSION, TPACKET_V3)
            request = BLOCK, self._blocks, FRAME, self._blocks * BLOCK // FRAME, RETIRE_MS, 0, 0
            sock.setsockopt(SOL_PACKET, RX_RING, struct.pack("7I", *request))
            self._memory = stack.enter_context(mmap.mmap(sock.fileno(), self._blocks * BLOCK))
            self.set_filter(settings.filter)
            if hardware == ARPHRD_LOOPBACK:  # it shows each packet twice
                sock.setsockopt(SOL_PACKET, IGNORE_OUTGOING, 1)
            if self.is_mirror:
                membership = struct.pack("iHH8x", socket.if_nametoindex(name), PROMISCUOUS, 0)
                sock.setsockopt(SOL_PACKET, ADD_MEMBERSHIP, membership)
            sock.bind((name, ETH_P_ALL))
            self.close = stack.pop_all().close

    def set_filter(self, text: str) -> None:
        bpf.attach(self.socket, bpf.compile_filter(text, self.cursor.link_type))

    def refill(self, oldest: float) -> int:
        """Give the cursor the next block, if there is one. Return how many packets were skipped as too old."""
        skipped = 0
        while not self.cursor.left:
            at = self._next * BLOCK
            if not self._memory[at + STATUS] & OURS:
                break
            _, packets, length, second = BLOCK_HEADER.unpack_from(self._memory, at)
            if second < oldest:
                skipped += packets
            else:
                self.cursor.load(self._memory[at : at + length])
            self._memory[at + STATUS : at + STATUS + 4] = bytes(4)
            self._next = (self._next + 1) % self._blocks
        return skipped

    def take_drops(self) -> int:
        """Packets that found the ring full since the last call."""
        drops: int = struct.unpack("3I", self.socket.getsockopt(SOL_PACKET, STATISTICS, 12))[1]
        return drops

    def clear_error(self) -> None:
        """An interface that goes down leaves an error, which would wake `select` until it is read."""
        self.socket.getsockopt(socket.SOL_SOCKET, socket.SO_ERROR)

    def state(self) -> str:
        """`up`, `down`, `no link`, or `missing` once the interface is gone, even if another has taken its name."""
        try:
            flags = struct.unpack_from(
                "16xH", fcntl.ioctl(self.socket, SIOCGIFFLAGS, struct.pack("40s", self.name.encode()))
            )[0]
        except OSError:
            return "missing"
        if self.socket.getsockname()[0] != self.name:
            return "missing"
        return "up" if flags & IFF_RUNNING else "no link" if flags & IFF_UP else "down"
