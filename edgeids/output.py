"""Output files that appear whole or not at all."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from edgeids.errors import InputError

CAPTURE_SUFFIXES = {".pcap", ".pcapng", ".cap", ".gz", ".zst"}


@contextmanager
def replacing(path: Path, mode: int = 0o666) -> Iterator[IO[bytes]]:
    """The file takes its name, and any older one's place, only if all goes well. Raises OSError."""
    draft = path.with_name(f".{os.urandom(4).hex()}.part")
    try:
        with os.fdopen(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode), "wb") as file:
            yield file
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def writing(path: Path, inputs: Iterable[Path]) -> Iterator[IO[bytes]]:
    """A file that the user has named. A slip such as `--report *.pcap` must not cost a capture."""
    try:
        is_input = path.exists() and any(one.exists() and path.samefile(one) for one in inputs)
        if is_input or path.suffix.lower() in CAPTURE_SUFFIXES:
            raise InputError(f"{path} is an input, or is named like a capture; name another file to write")
        with path.open("wb") if path.exists() and not path.is_file() else replacing(path.resolve()) as file:
            yield file
    except BrokenPipeError:
        raise
    except OSError as error:
        raise InputError(f"{path} cannot be written: {error.strerror}") from None
