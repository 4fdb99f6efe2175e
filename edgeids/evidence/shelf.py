"""The folder of evidence files, and its quota. Only the user who made them can read them."""

import errno
import re
import shutil
from pathlib import Path

from edgeids.output import replacing

FOLDER = "evidence"  # in the state folder
NAME = re.compile(r"(notice-)?[0-9a-f]{12}-\d{1,9}\.pcapng")
SMALLEST = 16 << 10  # what any file counts as, which limits their number too
RESERVE = 16 << 20  # of the disk, left for the journal


def file_name(event_type: str, alert_id: str) -> str:
    return f"{'notice-' * (event_type == 'notice')}{alert_id}.pcapng"


class Shelf:
    """Its methods raise OSError."""

    def __init__(self, folder: Path, quota: int, makes_room: bool) -> None:
        """If it `makes_room`, the oldest files give way, those of notices first. If not, it refuses more."""
        self.folder = folder
        self.quota = quota
        self.evicted = 0
        self._makes_room = makes_room
        self._sizes: dict[str, int] | None = None  # oldest first

    def open(self) -> dict[str, int]:
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        if self._sizes is None:
            self._sizes = {}
            if self._makes_room:
                for draft in self.folder.glob(".*.part"):  # left by a power cut
                    draft.unlink()
                found = [(path.stat(), path.name) for path in self.folder.iterdir() if NAME.fullmatch(path.name)]
                found.sort(key=lambda file: file[0].st_mtime)
                self._sizes = {name: max(stat.st_size, SMALLEST) for stat, name in found}
        return self._sizes

    def put(self, name: str, data: bytes) -> bool:
        """Whether the quota had room."""
        sizes, size = self.open(), max(len(data), SMALLEST)
        excess = sum(sizes.values()) - sizes.get(name, 0) + size - self.quota
        if excess > 0:
            spare = [other for other in sizes if other.startswith("notice")]
            spare += [] if name.startswith("notice") else [other for other in sizes if not other.startswith("notice")]
            spare = [other for other in spare if other != name and self._makes_room]
            if sum(sizes[other] for other in spare) < excess:
                return False
            for other in spare:
                if excess > 0:
                    (self.folder / other).unlink(missing_ok=True)
                    excess -= sizes.pop(other)
                    self.evicted += 1
        if shutil.disk_usage(self.folder).free < RESERVE + size:
            raise OSError(errno.ENOSPC, "the disk is nearly full")
        with replacing(self.folder / name, 0o600) as file:
            file.write(data)
        sizes[name] = size
        return True
