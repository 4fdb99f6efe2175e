"""Replays thirty days of an innocent plant, and reports its false alerts and what the process holds each day.

    EDGEIDS_CORPUS=... python benchmarks/month.py LAB [--days 30] [--pause SECONDS] [--seed N] [-- REPLAY OPTIONS]

LAB is what `edgeids-train lab` wrote. Each innocent act of its held-out plants gets hosts of its own, and recurs at
random times, on new connections and at a pace that varies. A sensor publishes simulated values. The first week is
learned. Nothing is sent: the packets go down a pipe.
"""

import argparse
import json
import random
import runpy
import subprocess
import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from random import Random

from costs import megabytes, open_files

from edgeids.models.bundle import NORMAL
from edgeids_trainer.compose.packets import Packets, from_frames, load, merge, pcap
from edgeids_trainer.compose.variation import new_place, other_ports, vary
from edgeids_trainer.lab.plant import INDEX, read_index
from edgeids_trainer.lab.scenario import acts, log_uniform
from edgeids_trainer.recipe import WindowsRecipe, load_recipe
from support import EDGEIDS, corpus
from support.control import connect, publish
from support.telemetry import START, plant

DAY = 86400
PART = DAY // 8  # composed at a time
RATE = 0.3  # packets a second from each role, on average
MACHINE_PAUSE = 600  # the least mean pause of an act that the lab repeats
SLOWER = 30  # the simulated sensor's seconds


def roles(lab: Path, rng: Random) -> Iterator[tuple[str, Packets]]:
    plants = sorted(index.parent for index in lab.glob(f"*/{INDEX}"))
    for folder in plants[-load_recipe("windows", WindowsRecipe).lab.held_out_plants :]:
        recordings = read_index(folder)
        for act in (act for act in acts().values() if act.family == NORMAL):
            recording = rng.choice([each for each in recordings if each.act == act.name])
            clip = load(folder / recording.file)
            clip["out"] = clip["src"] == int.from_bytes(bytes(map(int, recording.actor.split("."))), "big")
            if len(clip) >= 4:
                yield act.name, vary(clip, act, new_place(rng), rng, None).packets


def recurring(routine: Packets, shortest_pause: float, rng: Random) -> Iterator[Packets]:
    pause = min(max(len(routine) / RATE, shortest_pause), DAY / 2)
    now = rng.uniform(0, pause)
    while True:
        again = routine.copy()
        again["time"] = now + again["time"] * log_uniform(rng, (0.8, 1.25))
        other_ports(again, rng)
        yield again
        now = again["time"][-1] + 1 + rng.expovariate(1 / pause)


def sensor(days: int, rng: Random) -> Iterator[Packets]:
    tool = runpy.run_path(str(corpus("tools/make_load_capture.py")))
    session = tool["Connection"](rng, new_place(rng).address, new_place(rng).address, 1883)
    frames = [(0.0, frame) for frame in session.open() + session.ask(connect("sensor"), b"\x20\2\0\0")]
    for message in plant((days + 1) * DAY // SLOWER, seed=rng.getrandbits(32)):
        sent = session.send(0, 0x18, publish(message.topic, message.payload)), session.send(1, 0x10)
        frames += [((message.time - START) * SLOWER, frame) for frame in sent]
        if len(frames) > 1000:
            yield from_frames((time, frame, len(frame)) for time, frame in frames)
            frames = []


def in_parts(streams: list[Iterator[Packets]], days: int) -> Iterator[Packets]:
    """The streams merged, PART seconds at a time."""
    waiting = [[next(stream)] for stream in streams]
    for end in range(PART, days * DAY + 1, PART):
        due = []
        for stream, pieces in zip(streams, waiting, strict=True):
            while pieces[-1]["time"][-1] < end:
                pieces.append(next(stream))
            last = pieces.pop()
            due += [*pieces, last[last["time"] < end]]
            pieces[:] = [last[last["time"] >= end]]
        yield merge(due)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("lab", type=Path)
    parser.add_argument("replay", nargs="*", help="more options for `edgeids replay`")
    parser.add_argument("--days", type=int, default=30)
    parser.add_argument(
        "--pause",
        type=float,
        default=4 * 3600,
        help="the least mean pause, in seconds, of a one-off act such as a mistyped password (default: 4 hours)",
    )
    parser.add_argument("--seed", type=int, default=random.randrange(10**6), help="default: a fresh one")
    options = parser.parse_intermixed_args()
    rng = Random(options.seed)
    cast = list(roles(options.lab, rng))
    act_of = {".".join(map(str, int(ip).to_bytes(4, "big"))): name for name, each in cast for ip in set(each["src"])}
    streams = [recurring(each, MACHINE_PAUSE if acts()[name].seconds else options.pause, rng) for name, each in cast]
    streams.append(sensor(options.days, rng))
    print(f"seed {options.seed}; {len(cast)} roles, {len(act_of):,} addresses\n")
    print("| day | MB | open files |\n| --- | --- | --- |")
    with tempfile.TemporaryDirectory() as name, Path(name, "eve.json").open("w+") as eve:
        config, baseline = Path(name, "config.yaml"), Path(name, "baseline.db")
        config.write_text("telemetry: {topics: [plant/flow, plant/pressure, plant/temperature, plant/state]}")
        command = [EDGEIDS, "replay", "-", "--json", "--config", config, "--learn-for", "7d", "--baseline", baseline]
        with subprocess.Popen([*command, *options.replay], stdin=subprocess.PIPE, stdout=eve) as replay:
            for number, packets in enumerate(in_parts(streams, options.days), 1):
                replay.stdin.write(pcap(packets, START))
                if number * PART % (5 * DAY) == 0 or number * PART == DAY:
                    held = f"{megabytes(replay.pid):.0f} | {open_files(replay.pid)}"
                    print(f"| {number * PART // DAY} | {held} |", flush=True)
        eve.seek(0)
        *records, last = map(json.loads, eve)
        stored = baseline.stat().st_size
    alerts = [record for record in records if record["event_type"] == "alert"]
    notices = Counter(record["alert"]["signature"] for record in records if record["event_type"] == "notice")
    print(f"\n{last['stats']['decoder']['pkts']:,} packets; a baseline of {stored / 1e6:.1f} MB")
    print(f"notices: {dict(notices)}\n{len(alerts)} false alerts")
    for alert in alerts[:40]:
        role, context = act_of.get(alert.get("src_ip") or alert.get("dest_ip")), alert["alert"]["context"]
        print(alert["timestamp"][:16], role, context["confidence"], alert["alert"]["signature"], context["explanation"])


if __name__ == "__main__":
    main()
