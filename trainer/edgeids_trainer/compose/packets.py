"""A capture as columns, so that a million packets can be moved in time and given other addresses at once.

Addresses and ports live in their columns, and are written back into the frames by `pcap`. Checksums are not mended.
"""

import struct
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from edgeids.decode.packet import ICMP, SECOND, TCP, UDP, Packet
from edgeids.sources.captures import Capture

HEAD = 72  # bytes of a frame that can be rewritten: enough for the ports that an ICMP error quotes
BROADCAST = (1 << 48) - 1
ARP = 256  # in the protocol column
OTHER = 257  # anything but plain ARP or IPv4 over Ethernet; it is left as it is

COLUMNS = np.dtype(
    [
        ("time", "f8"),
        ("src", "u4"),
        ("dst", "u4"),
        ("src_mac", "u8"),
        ("dst_mac", "u8"),
        ("src_port", "u2"),  # for an ICMP error, of the reply that it stands in for
        ("dst_port", "u2"),
        ("protocol", "u2"),
        ("has_ports", "?"),
        ("is_error", "?"),
        ("flags", "u1"),
        ("has_data", "?"),
        ("out", "?"),  # sent by the actor
        ("hostile", "?"),
        ("size", "u4"),  # captured
        ("wire_size", "u4"),
        ("frame", "u4"),  # an index into FRAMES
    ]
)
Packets = NDArray[Any]  # of COLUMNS


class Frames:
    """The bytes of every frame loaded in this process. Copies of a packet share them."""

    def __init__(self) -> None:
        self.clear()

    def clear(self) -> None:
        """Every `Packets` loaded so far becomes unusable."""
        self.heads = np.zeros((1 << 16, HEAD), np.uint8)
        self.tails: list[bytes] = []

    def add(self, frames: Sequence[bytes]) -> slice:
        added = slice(len(self.tails), len(self.tails) + len(frames))
        if added.stop > len(self.heads):
            self.heads = np.resize(self.heads, (2 * added.stop, HEAD))
        heads = b"".join(frame[:HEAD].ljust(HEAD, b"\0") for frame in frames)
        self.heads[added] = np.frombuffer(heads, np.uint8).reshape(-1, HEAD)
        self.tails += [frame[HEAD:] for frame in frames]
        return added


FRAMES = Frames()


def _read(heads: NDArray[np.uint8], at: int, size: int) -> NDArray[np.uint64]:
    padded = np.zeros((len(heads), 8), np.uint8)
    padded[:, 8 - size :] = heads[:, at : at + size]
    return padded.view(">u8")[:, 0].astype(np.uint64)


def _write(heads: NDArray[np.uint8], where: NDArray[np.bool_], at: int, size: int, values: NDArray[Any]) -> None:
    if where.any():
        heads[where, at : at + size] = values[where].astype(">u8").view(np.uint8).reshape(-1, 8)[:, 8 - size :]


def from_frames(timed: Iterable[tuple[float, bytes, int]]) -> Packets:
    """From each Ethernet frame's time, bytes and size on the wire."""
    rows = list(timed)
    added = FRAMES.add([row[1] for row in rows])
    heads, packets = FRAMES.heads[added], np.zeros(len(rows), COLUMNS)
    packets["frame"] = np.arange(added.start, added.stop)
    packets["time"] = [row[0] for row in rows]
    packets["size"] = [len(row[1]) for row in rows]
    packets["wire_size"] = [row[2] for row in rows]
    packets["dst_mac"], packets["src_mac"] = _read(heads, 0, 6), _read(heads, 6, 6)
    is_ip, is_arp = _read(heads, 12, 3) == 0x080045, _read(heads, 12, 2) == 0x0806
    protocol = packets["protocol"] = np.where(is_ip, heads[:, 23], np.where(is_arp, np.uint16(ARP), np.uint16(OTHER)))
    packets["src"] = np.where(is_ip, _read(heads, 26, 4), _read(heads, 28, 4) * is_arp)
    packets["dst"] = np.where(is_ip, _read(heads, 30, 4), _read(heads, 38, 4) * is_arp)
    is_first = _read(heads, 20, 2) & np.uint64(0x1FFF) == 0
    has_ports = packets["has_ports"] = is_first & np.isin(protocol, (TCP, UDP))
    is_error = packets["is_error"] = is_first & (protocol == ICMP) & (heads[:, 34] == 3)
    packets["src_port"] = _read(heads, 34, 2) * has_ports + _read(heads, 64, 2) * is_error
    packets["dst_port"] = _read(heads, 36, 2) * has_ports + _read(heads, 62, 2) * is_error
    packets["flags"] = heads[:, 47] * (has_ports & (protocol == TCP))
    packets["has_data"] = (protocol != TCP) | (_read(heads, 16, 2) > 20 + (heads[:, 46] >> 4) * 4)
    return packets


def load(path: Path) -> Packets:
    """The Ethernet frames of a capture, with time counted from the first."""
    packet, timed = Packet(), []
    for frames in Capture(path, lambda _: None):
        while frames.next(packet):
            if packet.link_type == 1:
                timed.append((int(packet.time) / SECOND, packet.data[packet.start : packet.end], packet.wire_size))
    packets = from_frames(timed)
    packets["time"] -= packets["time"][:1].sum()
    return packets


def join(parts: Sequence[Packets]) -> Packets:
    """Copying whole records is many times faster than NumPy's way, field by field."""
    return np.concatenate([part.view(f"V{COLUMNS.itemsize}") for part in parts]).view(COLUMNS)


def merge(parts: Sequence[Packets]) -> Packets:
    packets = join(parts)
    return packets.take(np.argsort(packets["time"], kind="stable"))


def pcap(packets: Packets, start: float) -> bytes:
    heads = FRAMES.heads[packets["frame"]]
    is_arp, is_ip = packets["protocol"] == ARP, packets["protocol"] < ARP
    for column, places in {
        "dst_mac": [(is_arp | is_ip, 0, 6)],
        "src_mac": [(is_arp | is_ip, 6, 6), (is_arp, 22, 6)],
        "src": [(is_ip, 26, 4), (is_arp, 28, 4), (packets["is_error"] & ~packets["out"], 58, 4)],
        "dst": [(is_ip, 30, 4), (is_arp, 38, 4), (packets["is_error"] & ~packets["out"], 54, 4)],
        "src_port": [(packets["has_ports"], 34, 2), (packets["is_error"], 64, 2)],
        "dst_port": [(packets["has_ports"], 36, 2), (packets["is_error"], 62, 2)],
    }.items():
        for where, at, size in places:
            _write(heads, where, at, size, packets[column])
    seconds, micros = np.divmod(np.round((packets["time"] + start) * SECOND).astype(np.int64), SECOND)
    headers = np.stack([seconds, micros, packets["size"], packets["wire_size"]], axis=1).astype("<u4")
    records = np.hstack([headers.view(np.uint8), heads])
    header = struct.pack("<IHHiIII", 0xA1B2C3D4, 2, 4, 0, 0, 65535, 1)
    data, width, tails = records.tobytes(), 16 + HEAD, FRAMES.tails
    rows = zip(range(0, len(data), width), packets["size"].tolist(), packets["frame"].tolist(), strict=True)
    return header + b"".join(
        [
            data[at : at + 16 + size] if size <= HEAD else data[at : at + width] + tails[frame][: size - HEAD]
            for at, size, frame in rows
        ]
    )
