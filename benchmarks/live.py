"""Times the running service beside Suricata with no rules and no log, on the same link in the same run.

    sudo .venv/bin/python benchmarks/live.py [--rate 30000] [--seconds 10] [--profile NAME]

One host polls 200 addresses of another by Modbus, in network namespaces with no way out. Without Suricata on the PATH,
only edgeids is timed. CPU time is each process's own; the kernel's copy into the rings is charged to the sender.
"""

import argparse
import os
import shutil
import socket
import struct
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack
from itertools import count, islice
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from support.broker import wait_for
from support.network import MIRROR, MODBUS_PORT, Plant

DEVICES = [f"198.18.1.{number}" for number in range(1, 201)]
SURICATA = (
    "suricata -S /dev/null -k none --runmode single --set app-layer.protocols.modbus.enabled=yes "
    "--set outputs.1.eve-log.enabled=no --set stats.enabled=no"
)
SYN, ACK, PUSH = 0x02, 0x10, 0x18
IDLE_S = 5


def frame(source: tuple[str, int], to: tuple[str, int], sequence: int, ack: int, flags: int, data: bytes) -> bytes:
    ours, theirs = socket.inet_aton(source[0]), socket.inet_aton(to[0])
    ip = struct.pack("!BxHI2B2x", 0x45, 40 + len(data), 0, 64, socket.IPPROTO_TCP) + ours + theirs
    checksum = -int.from_bytes(ip, "big") % 0xFFFF  # a Linux bridge may check it
    ip = ip[:10] + checksum.to_bytes(2, "big") + ip[12:]
    tcp = struct.pack("!2H2I2BH4x", source[1], to[1], sequence, ack, 0x50, flags, 65535)
    return b"\2\0" + theirs + b"\2\0" + ours + b"\x08\0" + ip + tcp + data


def polling(master: str) -> Iterator[bytes]:
    sessions = [((master, 40000 + index), (ip, MODBUS_PORT)) for index, ip in enumerate(DEVICES)]
    for client, server in sessions:
        yield frame(client, server, 0, 0, SYN, b"")
        yield frame(server, client, 0, 1, SYN | ACK, b"")
        yield frame(client, server, 1, 1, ACK, b"")
    for turn in count():
        request = struct.pack("!3H2B2H", turn & 0xFFFF, 0, 6, 1, 3, 0, 10)
        reply = struct.pack("!3H3B20x", turn & 0xFFFF, 0, 23, 1, 3, 20)
        asked, answered = 1 + turn * len(request), 1 + turn * len(reply)
        for client, server in sessions:
            yield frame(client, server, asked, answered, PUSH, request)
            yield frame(server, client, answered, asked + len(request), PUSH, reply)


def cpu_seconds(pid: int) -> float:
    return sum(map(int, Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13])) / os.sysconf(
        "SC_CLK_TCK"
    )


def peak_megabytes(pid: int) -> float:
    return int(Path(f"/proc/{pid}/status").read_text().partition("VmHWM:")[2].split()[0]) * 1024 / 1e6


def send(plant: Plant, frames: list[bytes], rate: int) -> float:
    """Returns the rate reached."""
    with plant.client.call(socket.socket, socket.AF_PACKET, socket.SOCK_RAW) as wire:
        wire.bind(("eth0", 0))
        started = time.monotonic()
        for at in range(0, len(frames), 200):
            time.sleep(max(started + at / rate - time.monotonic(), 0))
            for one in frames[at : at + 200]:
                wire.send(one)
    return len(frames) / (time.monotonic() - started)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--rate", type=int, default=30_000, help="packets a second")
    parser.add_argument("--seconds", type=int, default=10)
    parser.add_argument("--profile", default="auto")
    options = parser.parse_args()
    if os.geteuid():
        sys.exit("making network namespaces needs root")
    with ExitStack() as stack:
        plant = stack.enter_context(Plant())
        plant.server.configure(*(f"address add {ip}/32 dev eth0" for ip in DEVICES))
        frames = list(islice(polling(plant.client.ip), options.rate * options.seconds))
        daemon = stack.enter_context(plant.daemon(profile=options.profile))
        pids = {"edgeids": daemon.process.pid}
        if shutil.which("suricata"):
            command = [*plant.sensor.inside, *SURICATA.split(), "-l", plant.folder, f"--af-packet={MIRROR}"]
            peer = stack.enter_context(subprocess.Popen(command, stdout=subprocess.DEVNULL))
            stack.callback(peer.terminate)
            log = plant.folder / "suricata.log"
            wait_for(lambda: log.exists() and "ngine started" in log.read_text(), 120)
            pids["Suricata"] = peer.pid
        readings = [list(map(cpu_seconds, pids.values()))]
        time.sleep(IDLE_S)
        readings.append(list(map(cpu_seconds, pids.values())))
        rate = send(plant, frames, options.rate)
        status = daemon.wait(lambda now: now["counters"]["packets"] + now["counters"]["packets_missed"] >= len(frames))
        readings.append(list(map(cpu_seconds, pids.values())))
        print(
            f"{len(frames):,} packets at {rate:,.0f} a second; edgeids missed {status['counters']['packets_missed']:,}"
        )
        print(
            "\n| | CPU when idle | CPU seconds under load | packets per CPU second | peak MB |\n" + "| --- " * 5 + "|"
        )
        costs = []
        for (name, pid), start, idle, end in zip(pids.items(), *readings, strict=True):
            costs.append(end - idle)
            cells = f"{(idle - start) / IDLE_S:.1%}", f"{end - idle:.2f}", f"{len(frames) / (end - idle):,.0f}"
            print(f"| {name} | {' | '.join(cells)} | {peak_megabytes(pid):.0f} |")
        if len(costs) == 2:
            print(f"\nCPU under load, edgeids / Suricata: {costs[0] / costs[1]:.2f}")


if __name__ == "__main__":
    main()
