"""The state folder: one service at a time holds it, and answers `edgeids status` on a socket in it."""

import fcntl
import logging
import os
import socket
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import msgspec

from edgeids.errors import InputError

SOCKET = "status.sock"
TIMEOUT_S = 5.0

log = logging.getLogger(__name__)


class NotRunningError(InputError):
    pass


def _address(folder: int) -> str:
    """A socket's path is limited to 107 bytes, which a folder's own path may exceed."""
    return f"/proc/self/fd/{folder}/{SOCKET}"


@contextmanager
def holding(folder: Path) -> Iterator[Callable[[Callable[[], Any]], None]]:
    """Gives a function that, without waiting, answers whoever is asking for the status."""
    try:
        folder.mkdir(mode=0o750, parents=True, exist_ok=True)
        handle = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    except OSError as error:
        raise InputError(f"the state folder {folder} cannot be used ({error.strerror}); give --state-dir DIR") from None
    with socket.socket(socket.AF_UNIX) as server:
        try:
            _lock(handle, folder)
            server.setblocking(False)
            try:
                Path(_address(handle)).unlink(missing_ok=True)
                server.bind(_address(handle))
                server.listen()
            except OSError as error:
                log.warning("`edgeids status` will not work: %s: %s", folder / SOCKET, error.strerror)

            def answer(status: Callable[[], Any]) -> None:
                with suppress(OSError), server.accept()[0] as asker:
                    asker.settimeout(0.1)
                    asker.sendall(msgspec.json.encode(status()))

            yield answer
        finally:
            os.close(handle)


def _lock(handle: int, folder: Path) -> None:
    try:
        fcntl.flock(handle, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        raise InputError(f"another edgeids is running with the state folder {folder}") from None
    if os.fstat(handle).st_uid != os.geteuid():
        raise InputError(
            f"the state folder {folder} belongs to another user, who could not use files written now; "
            "start the service instead, or give --state-dir DIR"
        )


def ask(folder: Path) -> dict[str, Any]:
    """The status of the service that holds this folder."""
    try:
        handle = os.open(folder, os.O_PATH)
        with socket.socket(socket.AF_UNIX) as client:
            client.settimeout(TIMEOUT_S)
            try:
                client.connect(_address(handle))
            finally:
                os.close(handle)
            with client.makefile("rb") as reply:
                return msgspec.json.decode(reply.read(), type=dict[str, Any])
    except PermissionError:
        raise InputError(f"{folder} is closed to this user; use sudo") from None
    except (FileNotFoundError, ConnectionRefusedError):
        raise NotRunningError(f"no service is running on {folder}; see `systemctl status edgeids`") from None
    except (OSError, msgspec.DecodeError):
        raise InputError(f"the service on {folder} does not answer; see `journalctl -u edgeids`") from None
