"""Times `edgeids replay` beside Suricata with no rules and no log, on the same captures in the same run.

    EDGEIDS_CORPUS=... python benchmarks/replay.py [--runs 3] [--seed N] [LOAD ...]

Each figure is for the whole process, and is the median of the runs. The two programs take turns.
"""

import argparse
import os
import random
import shutil
import subprocess
import sys
import sysconfig
import tempfile
import time
from pathlib import Path
from statistics import median
from typing import NamedTuple

LOADS = {
    "plant": ["--packets", "3000000"],
    "churn": ["--packets", "1000000", "--mix", "churn"],
    "devices": ["--packets", "1000000", "--devices", "2000"],
    "tiny": ["--packets", "1000"],
}
SURICATA = (
    "suricata -S /dev/null -k none --runmode single --set app-layer.protocols.modbus.enabled=yes "
    "--set outputs.1.eve-log.enabled=no --set stats.enabled=no"
)


class Cost(NamedTuple):
    cpu_seconds: float
    wall_seconds: float
    megabytes: float


def measure(command: list[str]) -> Cost:
    started = time.monotonic()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{command[0]} failed")
    return Cost(usage.ru_utime + usage.ru_stime, time.monotonic() - started, usage.ru_maxrss * 1024 / 1e6)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument(
        "loads", nargs="*", metavar="LOAD", help=f"{', '.join(LOADS)}, or a capture (default: all four)"
    )
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--seed", type=int, default=random.randrange(10**6), help="default: a fresh one")
    options = parser.parse_args()
    if not shutil.which("suricata") or "EDGEIDS_CORPUS" not in os.environ:
        sys.exit("this needs suricata on the PATH, and EDGEIDS_CORPUS for tools/make_load_capture.py")
    maker = Path(os.environ["EDGEIDS_CORPUS"], "tools/make_load_capture.py")
    edgeids = str(Path(sysconfig.get_path("scripts"), "edgeids"))
    print(f"seed {options.seed}; edgeids / Suricata = ratio\n")
    print("| load | CPU seconds | wall seconds | peak MB |\n| --- | --- | --- | --- |")
    for load in options.loads or LOADS:
        with tempfile.TemporaryDirectory() as folder:
            capture = f"{folder}/load.pcap" if load in LOADS else load
            if load in LOADS:
                subprocess.run([sys.executable, maker, capture, *LOADS[load], f"--seed={options.seed}"], check=True)
            commands = [edgeids, "replay", "--json", capture], [*SURICATA.split(), "-l", folder, "-r", capture]
            runs = [[measure(command) for command in commands] for _ in range(options.runs)]
        ours, theirs = ([median(column) for column in zip(*costs, strict=True)] for costs in zip(*runs, strict=True))
        cells = (f"{a:.3g} / {b:.3g} = {a / b:.2f}" for a, b in zip(ours, theirs, strict=True))
        print(f"| {Path(load).name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
