"""The captures that the benchmarks time. Each is made when first asked for."""

import gzip
import shutil
import struct
import subprocess
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

import costs  # noqa: F401

from edgeids.decode.packet import SECOND, Packet
from edgeids.sources.captures import Capture
from support import corpus
from support.traffic import PCAP_HEADER

GENERATED = {
    "plant": "--packets 3000000",
    "churn": "--packets 1000000 --mix churn",
    "20 devices": "--packets 3000000 --devices 20",
    "2,000 devices": "--packets 3000000 --devices 2000",
    "a sparse week": "--packets 604800 --devices 50 --rate 1",
    "tiny": "--packets 1000",
    "plant, ten times": "--packets 30000000",
}
IPV6_PREFIX = bytes.fromhex("2001 0002 0000 0000 0000 0000")  # reserved for benchmarks

Frame = tuple[int, bytes, int]  # microseconds, bytes captured, size sent


def read(path: Path) -> Iterator[Frame]:
    packet = Packet()
    for frames in Capture(path, lambda _: None):
        while frames.next(packet):
            if packet.link_type == 1:
                yield packet.time, packet.data[packet.start : packet.end], packet.wire_size


def write(path: Path, frames: Iterable[Frame]) -> None:
    with path.open("wb") as file:
        file.write(PCAP_HEADER)
        file.writelines(
            struct.pack("<4I", *divmod(time, SECOND), len(data), size) + data for time, data, size in frames
        )


def joined(paths: Iterable[Path]) -> Iterator[Frame]:
    """Each capture begins a second after the one before it ends."""
    now = 1_700_000_000 * SECOND
    for path in paths:
        previous, now = None, now + SECOND
        for time, data, size in read(path):
            now += min(max(time - (previous or time), 0), 3600 * SECOND)
            previous = time
            yield now, data, size


def over_ipv6(frames: Iterable[Frame]) -> Iterator[Frame]:
    for time, data, size in frames:
        header = struct.pack("!HIHBB", 0x86DD, 6 << 28, size - 34, data[23], 64)
        yield time, data[:12] + header + IPV6_PREFIX + data[26:30] + IPV6_PREFIX + data[30:], size + 20


class Loads:
    def __init__(self, folder: Path, seed: int) -> None:
        self.folder = folder
        self.seed = seed

    def __getitem__(self, name: str) -> Path:
        path = self.folder / f"{''.join(filter(str.isalnum, name))}-{self.seed}.pcap"
        if not path.exists():
            self._make(name, path.with_suffix(".part"))
            path.with_suffix(".part").rename(path)
        return path

    def _make(self, name: str, path: Path) -> None:
        if name in GENERATED:
            maker = corpus("tools/make_load_capture.py")
            subprocess.run([sys.executable, maker, path, *GENERATED[name].split(), f"--seed={self.seed}"], check=True)
        elif name == "real captures joined":
            write(path, joined(sorted(path for path in corpus("captures").glob("[ab]*/*/*"))))
        elif name == "IPv6":
            write(path, over_ipv6(read(self["plant"])))
        elif name == "pcapng":
            subprocess.run(["editcap", "-F", "pcapng", self["plant"], path], check=True)
        elif name == "gzip":
            with self["plant"].open("rb") as plain, gzip.open(path, "wb", compresslevel=6) as packed:
                shutil.copyfileobj(plain, packed)
        else:
            raise KeyError(name)
