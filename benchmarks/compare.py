"""Runs edgeids and its peers in turn, on the same input, and prints the ratios of their costs.

    EDGEIDS_CORPUS=... python benchmarks/compare.py [--runs 3] [--seed N] [--keep DIR] [WORD ...]

A word chooses the cases that have it in their name. Each figure is for the whole process, and is the median of the
runs. It needs suricata, editcap and GNU time; live capture needs root and tcpreplay too.
"""

import argparse
import os
import random
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from statistics import median
from typing import NamedTuple

from costs import NFSTREAM, SURICATA, measure
from loads import GENERATED, Loads

from support import EDGEIDS, TRAINER

HERE = Path(__file__).parent


class Case(NamedTuple):
    name: str
    load: str
    ours: list[str]  # LOAD stands for the capture, and OUT for an empty folder
    peer: str = "Suricata"


def cases() -> Iterator[Case]:
    replay = [EDGEIDS, "replay", "--json", "LOAD"]
    for load in (*GENERATED, "real captures joined", "IPv6", "pcapng"):
        yield Case(f"replay: {load}", load, replay)
    yield Case("replay: gzip", "gzip", replay, "zcat and Suricata")
    for load in ("plant", "churn"):
        yield Case(f"replay --profile pi-zero-2w: {load}", load, [*replay, "--profile", "pi-zero-2w"])
    yield Case("replay --model forest: plant", "plant", [*replay, "--model", "forest"])
    for load in ("plant", "churn", "real captures joined"):
        yield Case(f"replay --learn-for 30: {load}", load, [*replay, "--learn-for", "30"])
    for load in ("plant", "tiny"):
        yield Case(f"replay as a table: {load}", load, [EDGEIDS, "replay", "LOAD"])
    for load in ("plant", "real captures joined"):
        yield Case(f"replay --report: {load}", load, [*replay, "--report", "OUT/report.html"])
    yield Case("export flows: plant", "plant", [EDGEIDS, "export", "flows", "LOAD", "--out", "OUT/a.csv"], "NFStream")
    yield Case("extract: plant", "plant", [TRAINER, "extract", "OUT/in", "--out", "OUT/windows"], "NFStream")


def commands(case: Case, load: Path, out: Path) -> tuple[list[str], list[object]]:
    (out / "in/normal").mkdir(parents=True)
    (out / "in/normal/load.pcap").symlink_to(load)
    ours = [str(load) if word == "LOAD" else word.replace("OUT/", f"{out}/") for word in case.ours]
    suricata = [*SURICATA, "-l", out, "-r"]
    return ours, {
        "Suricata": [*suricata, load],
        "zcat and Suricata": ["sh", "-ec", 'zcat < "$0" > "$0.plain"; "$@" "$0.plain"; rm "$0.plain"', load, *suricata],
        "NFStream": [*NFSTREAM, load, out / "flows.csv"],
    }[case.peer]


def row(case: Case, loads: Loads, runs: int) -> str:
    costs = []
    for _ in range(runs):
        with tempfile.TemporaryDirectory() as out:
            costs.append([measure(command) for command in commands(case, loads[case.load], Path(out))])
    ours, theirs = ([median(column) for column in zip(*side, strict=True)] for side in zip(*costs, strict=True))
    cells = (f"{a:.3g} / {b:.3g} = **{a / b:.2f}**" for a, b in zip(ours, theirs, strict=True))
    return f"| {case.name} | {case.peer} | {' | '.join(cells)} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("words", nargs="*", metavar="WORD", help="such as churn, report, live or telemetry")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--seed", type=int, default=random.randrange(10**6), help="default: a fresh one")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="keep the loads (5 GB) here, for the same seed again")
    options = parser.parse_args()
    if not all(map(shutil.which, ("suricata", "editcap", "time"))) or "EDGEIDS_CORPUS" not in os.environ:
        sys.exit("this needs suricata, editcap and time on the PATH, and EDGEIDS_CORPUS")

    def is_chosen(name: str) -> bool:
        return not options.words or any(word in name for word in options.words)

    print(f"seed {options.seed}; edgeids / peer = ratio\n")
    print("| case | peer | CPU seconds | wall seconds | peak MB |\n" + "| --- " * 5 + "|", flush=True)
    with tempfile.TemporaryDirectory() as folder:
        loads = Loads((options.keep or Path(folder)).resolve(), options.seed)
        loads.folder.mkdir(parents=True, exist_ok=True)
        for case in cases():
            if is_chosen(case.name):
                print(row(case, loads, options.runs), flush=True)
        if is_chosen("live"):
            subprocess.run([sys.executable, HERE / "live.py", loads["plant"]])
    if is_chosen("telemetry"):
        subprocess.run([sys.executable, HERE / "telemetry_speed.py", "--broker"])


if __name__ == "__main__":
    main()
