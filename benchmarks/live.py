"""Times the running service, and then Suricata with no rules and no log, on a veth that carries the `plant` load.

    sudo .venv/bin/python benchmarks/live.py PLANT.pcap [--rate 200000] [--profile NAME]

The load's addresses are given to a network namespace with no way out, and no other capture is accepted. CPU time is
each process's own; the kernel's copy into the rings is charged to the sender. Without Suricata on the PATH, only
edgeids is timed.
"""

import argparse
import os
import re
import shutil
import subprocess
import sys
import time
from collections.abc import Callable
from ipaddress import IPv4Address, IPv4Network
from pathlib import Path

from costs import SURICATA, cpu_seconds, megabytes
from loads import read

from support.broker import wait_for
from support.network import Plant

NETWORK = IPv4Network("198.18.0.0/24")
WIRE, TAP = "wire0", "tap0"
IDLE_S = 20


def addresses(load: Path) -> list[IPv4Address]:
    pairs = {data[12:14] + data[26:34] for _, data, _ in read(load)}
    found = {IPv4Address(pair[at : at + 4]) for pair in pairs for at in (2, 6)}
    if any(pair[:2] != b"\x08\0" for pair in pairs) or any(address not in NETWORK for address in found):
        sys.exit(f"only a load that stays within {NETWORK} is ever sent")
    return sorted(found)


def idle_share(pid: int) -> float:
    before = cpu_seconds(pid)
    time.sleep(IDLE_S)
    return (cpu_seconds(pid) - before) / IDLE_S


def loaded(pid: int, send: Callable[[], str]) -> tuple[str, float]:
    """A table row's cells, and the CPU seconds in them."""
    time.sleep(2)
    idle, before, report = idle_share(pid), cpu_seconds(pid), send()
    time.sleep(2)
    cost = cpu_seconds(pid) - before
    packets, rate = (float(re.findall(pattern, report)[0]) for pattern in (r"Actual: (\d+) packets", r"([\d.]+) pps"))
    return f"{packets:,.0f} at {rate:,.0f}/s | {cost:.2f} | {idle:.2%} | {megabytes(pid, 'VmHWM'):.0f}", cost


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("load", type=Path, help="from make_load_capture.py, with its 200 devices")
    parser.add_argument("--rate", type=int, default=200_000, help="packets a second")
    parser.add_argument("--profile", default="auto")
    options = parser.parse_args()
    if os.geteuid() or not shutil.which("tcpreplay"):
        sys.exit("timing live capture needs root and tcpreplay")
    with Plant() as plant:
        plant.client.configure(
            f"link add {WIRE} type veth peer name {TAP} netns {plant.sensor.name}",
            f"link set {WIRE} up",
            *(f"address add {address}/32 dev {WIRE}" for address in addresses(options.load)),
        )
        plant.sensor.configure(f"link set {TAP} up")

        def send() -> str:
            pace = "--timer=nano", f"--pps={options.rate}", "--pps-multi=200", "--no-flow-stats", "--preload-pcap"
            return str(plant.client.run("tcpreplay", "-i", WIRE, *pace, options.load, timeout=600, check=True).stdout)

        print("\n| live | packets | CPU seconds | CPU when idle | peak MB | missed |\n" + "| --- " * 6 + "|")
        with plant.daemon(profile=options.profile, capture={"interfaces": [TAP]}) as daemon:
            cells, ours = loaded(daemon.process.pid, send)
            print(f"| edgeids | {cells} | {daemon.status()['counters']['packets_missed']:,} |", flush=True)
        if not shutil.which("suricata"):
            return
        log = plant.folder / "suricata.log"
        command = [*plant.sensor.inside, *SURICATA, "-l", plant.folder, f"--af-packet={TAP}"]
        with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as peer:
            try:
                wait_for(lambda: log.exists() and "ngine started" in log.read_text(), 120)
                cells, theirs = loaded(peer.pid, send)
            finally:
                peer.terminate()
        missed = int(re.findall(r"drops?: (\d+)", log.read_text())[-1])
        print(f"| Suricata | {cells} | {missed:,} |\n\nCPU under load, edgeids / Suricata: {ours / theirs:.2f}\n")


if __name__ == "__main__":
    main()
