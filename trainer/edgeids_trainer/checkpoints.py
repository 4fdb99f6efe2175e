"""Keeps what a long run has finished, so that the same command goes on from there after an interruption."""

import json
import shutil
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from hashlib import sha256
from pathlib import Path
from typing import TypeVar

from edgeids.errors import InputError

T = TypeVar("T")


@contextmanager
def checkpoints(out: Path, *identity: object) -> Iterator[Path]:
    """A folder inside `out` for the run with this identity. It is removed when the run succeeds."""
    folder = out / f".resume-{sha256(repr(identity).encode()).hexdigest()[:16]}"
    if folder.is_dir():
        print("Going on from an interrupted run", file=sys.stderr)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        yield folder
    except OSError as error:
        raise InputError(f"{error.filename or out} cannot be written: {error.strerror}") from None
    except InputError:
        shutil.rmtree(folder)  # the same command would only fail again
        raise
    shutil.rmtree(folder)


def remembered(path: Path, work: Callable[[], T]) -> T:
    """The result of `work`, which must be fit for JSON, from now or from an earlier run."""
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        draft = path.with_suffix(".draft")
        draft.write_text(json.dumps(work()))
        draft.replace(path)
    result: T = json.loads(path.read_text())
    return result
