"""The scenario files: what the lab's hosts do, and how each recording may be varied afterwards."""

import math
import re
import shlex
from functools import cache
from pathlib import Path
from random import Random

import msgspec
import yaml
from msgspec import Struct

from edgeids.models.bundle import NORMAL
from edgeids_trainer.lab import layout

Range = tuple[float, float]

NAMES = {
    "server": layout.SERVER,
    "closed": layout.CLOSED,
    "filtered": layout.FILTERED,
    "near": layout.NEAR,
    "far": layout.FAR,
    "user": layout.USER,
    "password": layout.PASSWORD,
}


class Act(Struct, frozen=True, forbid_unknown_fields=True):
    """One behaviour. Each of its commands is recorded once in every plant."""

    name: str
    run: list[str]  # `{a|b}` is a choice, `{1..9}` a number, `{server}` one of NAMES, and `5x ` runs it five times
    family: str = NORMAL
    weight: float = 1.0  # how often the composer uses it
    packets: int = 4000  # where the recording stops
    snap: int = 0  # bytes kept of each packet; 0 for all
    offload: bool = False  # recorded as on the sending host itself, where segments are up to 64 KiB
    cut_end: bool = False  # drop the closes at the end: a real one would go on holding its connections

    # For the composer. Ranges are drawn on a logarithmic scale.
    rate: Range | None = None  # packets a second from the actor; without it, about as recorded
    seconds: Range | None = None  # repeat it, on new connections, to last this long
    pause: Range | None = None  # seconds between the repeats
    fan_out: Range = (1, 1)  # servers that it is done to at once
    fan_in: Range = (1, 1)  # clients that do it at once
    roam: bool = False  # each repeat goes to other hosts
    routed: float = 0.25  # the chance that its targets are behind a router, so that there is no ARP
    forged: Range | None = None  # sources that its packets are given
    reflected: bool = False  # they come from a service's port
    to_group: bool = False  # it is broadcast or multicast


def log_uniform(rng: Random, bounds: Range) -> float:
    return math.exp(rng.uniform(math.log(bounds[0]), math.log(bounds[1])))


def expand(command: str, rng: Random, names: dict[str, str]) -> tuple[int, list[str]]:
    """How many times to run a command, and its words."""

    def fill(match: re.Match[str]) -> str:
        if ".." in match[1]:
            low, high = map(int, match[1].split(".."))
            return str(min(int(log_uniform(rng, (low, high + 1))), high))
        return rng.choice(match[1].split("|")) if "|" in match[1] else names[match[1]]

    while "{" in command:
        command = re.sub(r"\{([^{}]*)\}", fill, command)
    words = shlex.split(command)
    return (int(words[0][:-1]), words[1:]) if re.fullmatch(r"\d+x", words[0]) else (1, words)


def tool_of(command: str) -> str:
    return next(word for word in command.split() if not re.fullmatch(r"\S*[\d}]x", word))


@cache
def acts() -> dict[str, Act]:
    files = sorted((Path(__file__).parent / "scenarios").glob("*.yaml"))
    return {act.name: act for file in files for act in msgspec.convert(yaml.safe_load(file.read_bytes()), list[Act])}
