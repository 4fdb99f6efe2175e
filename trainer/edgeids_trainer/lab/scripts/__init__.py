"""The lab's own clients, for what no standard tool does. A scenario runs one as `script MODULE.NAME key=value`.

Each takes a seeded generator and whole-number settings, talks only to lab hosts, and does a bounded number of steps.
They run fast; the composer sets their pace afterwards.
"""

import os
import random
import socket
import string

from edgeids_trainer.lab import layout

HOSTS = (layout.SERVER, layout.CLOSED, layout.FILTERED, layout.DARK)


def require_lab() -> None:
    if "EDGEIDS_LAB" not in os.environ:
        raise SystemExit("this runs only inside `edgeids-train lab`")


def connect(port: int, timeout: float = 1.0) -> socket.socket:
    connection = socket.create_connection((layout.SERVER, port), timeout)
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return connection


def ask(connection: socket.socket, request: bytes) -> bytes:
    """The first bytes of the reply; nothing if there is none in time, or the server has hung up."""
    try:
        connection.sendall(request)
        return connection.recv(65536)
    except OSError:
        return b""


def word(rng: random.Random, shortest: int = 4, longest: int = 10, letters: str = string.ascii_lowercase) -> str:
    return "".join(rng.choices(letters, k=rng.randint(shortest, longest)))
