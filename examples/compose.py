"""Makes `plant.pcap.gz` from a lab plant that no shipped model was trained on: `python compose.py work/lab/plant-011`.

Three minutes of a small plant. A master polls four PLCs, three sensors publish, and a PLC that is off is retried.
A laptop scans one PLC and guesses the broker's password, and a visitor tries SQL injection on the web server.
"""

import gzip
import sys
from ipaddress import IPv4Address
from pathlib import Path
from random import Random

from msgspec.structs import replace

from edgeids_trainer.compose.packets import Packets, load, merge, pcap
from edgeids_trainer.compose.variation import Place, pace, peers, place, repeat
from edgeids_trainer.lab.plant import read_index
from edgeids_trainer.lab.scenario import acts

START = 1_767_254_400  # 2026-01-01, 08:00 UTC
SECONDS = 180

# The act, words in its command, the last bytes of the actor's and the server's address, the start, packets a second.
CAST = [
    *(("modbus-polling", "mbpoll", 10, plc, 0, 2) for plc in range(21, 25)),
    *(("mqtt-telemetry", "mosquitto_pub", sensor, 5, 0, 0.5) for sensor in range(31, 34)),
    ("retries", "host=1", 10, 25, 0, 0.2),
    ("repeated-scan", "nmap", 66, 21, 40, 600),
    ("mqtt-guessing", "ncrack", 66, 5, 80, 30),
    ("sql-injection", "sqlmap", 77, 8, 130, 20),
]


def perform(plant: Path, name: str, words: str, actor: int, server: int, start: float, rate: float) -> Packets:
    recording = next(each for each in read_index(plant) if each.act == name and words in each.command)
    packets, rng = load(plant / recording.file), Random(f"{actor} {server}")
    packets["out"] = packets["src"] == int(IPv4Address(recording.actor))
    packets, period = pace(packets, replace(acts()[name], rate=(rate, rate)), rng)
    if not start:
        packets = repeat(packets, period, SECONDS, False, rng, 10_000)
    packets["time"] += start + rng.random()
    address = int(IPv4Address(f"10.0.0.{actor}"))
    offset = (server - int(peers(packets)[-1])) % (1 << 24)
    return place(packets[packets["time"] < SECONDS], Place(address, 0x0200 << 32 | address), offset, False)


if __name__ == "__main__":
    capture = pcap(merge([perform(Path(sys.argv[1]), *role) for role in CAST]), START)
    Path(__file__).with_name("plant.pcap.gz").write_bytes(gzip.compress(capture, mtime=0))
