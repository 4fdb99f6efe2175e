"""DNS clients, which ask only the lab's own server."""

import socket
import string
import struct
from random import Random

from edgeids_trainer.lab import layout
from edgeids_trainer.lab.scripts import ask, word

A, NULL, MX, TXT, AAAA, SRV = 1, 10, 15, 16, 28, 33
BASE32 = string.ascii_lowercase + "234567"


def _look_up(rng: Random, questions: list[tuple[str, int]]) -> None:
    each = rng.choice([1, 1, 1, 2, len(questions)])  # queries from one port
    for first in range(0, len(questions), each):
        with socket.socket(type=socket.SOCK_DGRAM) as resolver:
            resolver.settimeout(0.2)
            resolver.connect((layout.SERVER, 53))
            for name, kind in questions[first : first + each]:
                labels = b"".join(bytes([len(label)]) + label.encode() for label in name.split("."))
                ask(
                    resolver,
                    struct.pack("!6H", rng.getrandbits(16), 256, 1, 0, 0, 0) + labels + struct.pack("!xHH", kind, 1),
                )


def resolve(rng: Random, count: int, names: int, domains: int, missing: int = 5, long: int = 3, text: int = 0) -> None:
    """`missing`, `long` and `text` are percentages: of dead names, of cloud-style names and of TXT queries."""
    parents = [f"{word(rng)}.{'invalid' if rng.randrange(100) < missing else 'test'}" for _ in range(domains)]
    hosts = [word(rng, 40, 55, BASE32) if rng.randrange(100) < long else word(rng) for _ in range(names)]
    known = [
        (f"{host}.{rng.choice(parents)}", TXT if rng.randrange(100) < text else rng.choice([A, A, AAAA, SRV]))
        for host in hosts
    ]
    _look_up(rng, rng.choices(known, k=count))


def tunnel(rng: Random, count: int, labels: int) -> None:
    """Random names of the size that a tunnel's would be; with no `labels`, short numbered polls for TXT records."""
    parent = f"{word(rng)}.{rng.choice(['test', 'invalid'])}"
    kind = rng.choice([A, TXT, NULL, MX]) if labels else TXT
    numbered = labels or rng.random() < 0.7
    prefixes = [[word(rng, 42, 60, BASE32) for _ in range(labels)] + [str(n if numbered else 0)] for n in range(count)]
    _look_up(rng, [(".".join([*prefix, parent]), kind) for prefix in prefixes])
