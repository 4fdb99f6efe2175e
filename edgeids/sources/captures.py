"""Capture files, compressed or not, read in chunks so that memory does not follow their size."""

import gzip
import io
import re
import sys
import zlib
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import ExitStack, closing
from pathlib import Path
from typing import IO, cast

from edgeids.decode.packet import Frames, Packet
from edgeids.errors import InputError
from edgeids.sources.frames import pcap, pcapng
from edgeids.sources.frames.records import Records
from edgeids.text import counted

CHUNK = 256 << 10
STANDARD_INPUT = Path("-")
GZIP = b"\x1f\x8b"
ZSTD = b"\x28\xb5\x2f\xfd"
ZSTD_SKIPPABLE = b"\x2a\x4d\x18"  # after a first byte that varies; pzstd begins with such a frame
MAX_ZSTD_WINDOW = 128 << 20
MAX_RATIO = 900  # of a file's bytes, unpacked to packed, once it has given:
ANY_RATIO = 256 << 20

Warn = Callable[[str], None]


class NoCaptureError(InputError):
    pass


class _Counted(io.RawIOBase):
    """Gives back the bytes that were read to tell the format, which a pipe cannot seek to, and counts progress."""

    def __init__(self, file: io.BufferedReader) -> None:
        self.file = file
        self.magic = self.unread = file.read(4)
        self.position = 0

    def readable(self) -> bool:
        return True

    def read(self, size: int = CHUNK) -> bytes:
        chunk, self.unread = self.unread[:size] or self.file.read1(size), self.unread[size:]
        self.position += len(chunk)
        return chunk


class Capture:
    """One file. Iterating gives the same `Frames` again after each chunk; drain it each time."""

    def __init__(self, path: Path, warn: Warn) -> None:
        self.path = path
        self.name = "standard input" if path == STANDARD_INPUT else str(path)
        self.warn = warn
        self.position = 0  # in the file as stored

    def __iter__(self) -> Iterator[Frames]:
        records: Records | None = None
        head = b""
        with closing(self._chunks()) as chunks:
            try:
                for chunk in chunks:
                    if records is None:
                        head += chunk
                        if len(head) < 4:
                            continue
                        records, chunk = self._records(head), head
                    records.feed(chunk)
                    yield records
                    if records.damage:
                        raise _DamageError(records.damage)
            except _DamageError as damage:
                if records is None:
                    raise NoCaptureError(f"{self.name} cannot be unpacked: {damage}") from None
                self.warn(f"{self.name} is damaged ({damage}); the packets before that were read")
                return
        if records is None:
            raise NoCaptureError(f"{self.name} is {'not a capture' if head else 'empty'}")
        if records.left():
            self.warn(f"{self.name} is cut off in the middle of a packet; the packets before that were read")

    def _records(self, head: bytes) -> Records:
        if head.startswith(pcap.MAGICS):
            return pcap.Pcap()
        if head.startswith(pcapng.MAGIC):
            return pcapng.Pcapng()
        raise NoCaptureError(f"{self.name} is not a capture: edgeids reads pcap and pcapng, plain, gzip or zstd")

    def _chunks(self) -> Generator[bytes, None, None]:
        damage: tuple[type[Exception], ...] = (EOFError, gzip.BadGzipFile, zlib.error)
        with ExitStack() as stack:
            try:
                file = sys.stdin.buffer if self.path == STANDARD_INPUT else stack.enter_context(self.path.open("rb"))
                stored = _Counted(cast(io.BufferedReader, file))
                read: Callable[[int], bytes] = stored.read
                if stored.magic.startswith(GZIP):
                    read = gzip.GzipFile(fileobj=stored).read1
                elif stored.magic == ZSTD or stored.magic[1:] == ZSTD_SKIPPABLE:
                    import zstandard

                    damage = (zstandard.ZstdError,)
                    unpacker = zstandard.ZstdDecompressor(max_window_size=MAX_ZSTD_WINDOW)
                    read = unpacker.stream_reader(cast(IO[bytes], stored), read_across_frames=True).read1
                unpacked = 0
                while chunk := read(CHUNK):
                    self.position, unpacked = stored.position, unpacked + len(chunk)
                    if unpacked > max(ANY_RATIO, MAX_RATIO * self.position):
                        raise _DamageError(f"it unpacks to over {MAX_RATIO} times its size, as a compression bomb does")
                    yield chunk
            except damage as error:
                raise _DamageError(error) from None
            except OSError as error:
                raise InputError(f"{self.name} cannot be read: {error.strerror}") from None

    def size(self) -> int | None:
        return self.path.stat().st_size if self.path != STANDARD_INPUT and self.path.is_file() else None


class _DamageError(Exception):
    pass


def warn_of_link_types(unsupported: dict[int, int], warn: Warn) -> None:
    for link_type, packets in unsupported.items():
        warn(f"{counted(packets, 'packet')} of link type {link_type} could not be examined: it is not supported")


def _first_time(path: Path) -> int:
    packet = Packet()
    return next((packet.time for frames in Capture(path, lambda _: None) if frames.next(packet)), 0)


def _natural(path: Path) -> list[tuple[int, str]]:
    return [(len(part), part) if part.isdigit() else (0, part) for part in re.split(r"(\d+)", path.name)]


def find_captures(paths: Sequence[Path], warn: Warn) -> list[Capture]:
    """The captures named, folders opened up, in the order of their first packets.

    Rotated files are often numbered in a ring, and a shell sorts `cap10` before `cap2`, so names give no order.
    Pipes can be read only once; they come last. Every file is checked before any is replayed.
    """
    files: list[tuple[int, Path]] = []
    pipes: list[Path] = []
    for path in paths:
        if path != STANDARD_INPUT and path.is_dir():
            files += _folder(path, warn)
        elif path == STANDARD_INPUT or (path.exists() and not path.is_file()):
            pipes.append(path)
        else:
            files.append((_first_time(path), path))
    files.sort(key=lambda file: file[0])
    return [Capture(path, warn) for path in [*(path for _, path in files), *pipes]]


def _folder(folder: Path, warn: Warn) -> list[tuple[int, Path]]:
    found = []
    try:
        entries = sorted(folder.iterdir(), key=_natural)
    except OSError as error:
        raise InputError(f"{folder} cannot be read: {error.strerror}") from None
    for path in entries:
        if path.is_dir():
            warn(f"{path} is a folder inside a folder; skipped")
        elif path.is_file() and not path.name.startswith("."):
            try:
                found.append((_first_time(path), path))
            except NoCaptureError as error:
                warn(f"{error}; skipped")
    if not found:
        raise InputError(f"{folder} holds no capture")
    return found
