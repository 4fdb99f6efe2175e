"""What a process costs, and the peers' commands."""

import os
import subprocess
import sys
import time
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

sys.path.append(str(Path(__file__).parents[1] / "tests"))  # the benchmarks share the tests' `support`

SURICATA = [
    *("suricata", "-S", "/dev/null", "-k", "none", "--runmode", "single"),
    *("--set", "app-layer.protocols.modbus.enabled=yes", "--set", "outputs.1.eve-log.enabled=no"),
    *("--set", "stats.enabled=no"),
]
NFSTREAM = [
    sys.executable,
    "-c",
    "import sys, nfstream\n"
    "nfstream.NFStreamer(sys.argv[1], statistical_analysis=True, n_dissections=0, n_meters=1).to_csv(sys.argv[2])",
]


class Cost(NamedTuple):
    cpu_seconds: float  # with its children's
    wall_seconds: float
    megabytes: float  # the peak of its largest process


def measure(command: Sequence[object]) -> Cost:
    """GNU time starts the command, since a child of ours would begin with our own peak of memory."""
    started = time.monotonic()
    timed = ["time", "--format=%U %S %M", *map(str, command)]
    done = subprocess.run(timed, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)
    if done.returncode:
        sys.exit(f"{command[0]} failed:\n{done.stderr[-2000:]}")
    user, system, kibibytes = map(float, done.stderr.splitlines()[-1].split())
    return Cost(user + system, time.monotonic() - started, kibibytes * 1024 / 1e6)


def cpu_seconds(pid: int) -> float:
    return sum(int(task.read_text().split()[0]) for task in Path(f"/proc/{pid}/task").glob("*/schedstat")) / 1e9


def megabytes(pid: int, field: str = "VmRSS") -> float:
    return int(Path(f"/proc/{pid}/status").read_text().partition(f"{field}:")[2].split()[0]) * 1024 / 1e6


def open_files(pid: int) -> int:
    return len(os.listdir(f"/proc/{pid}/fd"))  # noqa: PTH208
