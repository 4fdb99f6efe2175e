"""The EVE file, for log shippers. It is opened anew for each write, so it can be renamed or removed at any time."""

import os
from collections.abc import Iterable
from pathlib import Path

from edgeids.config import Settings


def eve_path(settings: Settings) -> Path:
    return settings.journal.eve_file or settings.state_dir / "eve.json"


def append(path: Path, records: Iterable[bytes], limit: int) -> None:
    """Past `limit` bytes, unless that is 0, the file becomes NAME.1. An OSError leaves no half line behind."""
    if limit and path.is_file() and path.stat().st_size >= limit:
        path.replace(f"{path}.1")
    with path.open("a+b", buffering=0) as file:
        size = file.seek(0, os.SEEK_END)
        is_torn = size and os.pread(file.fileno(), 1, size - 1) != b"\n"  # by a power cut
        text = memoryview(b"\n" * is_torn + b"".join(record + b"\n" for record in records))
        try:
            while text:
                text = text[file.write(text) :]
        except OSError:
            file.truncate(size)
            raise
