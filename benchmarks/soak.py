"""Runs the service for half an hour of broker restarts, link flaps, reloads and alerts, and reports what it holds.

    sudo .venv/bin/python benchmarks/soak.py [--minutes 30]

The hosts are network namespaces with no way out. A master polls all along, on a new connection each time.
"""

import argparse
import os
import sys
import time
from contextlib import suppress
from itertools import cycle

from costs import megabytes, open_files

from support.network import GOOD_WRITE, MIRROR, Plant, exchange, repeating

STEP_S = 5
REPORTS = 6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--minutes", type=float, default=30)
    steps = round(parser.parse_args().minutes * 60 / STEP_S)
    if os.geteuid():
        sys.exit("making network namespaces needs root")
    with Plant() as plant, plant.broker() as broker:
        plant.serve()
        strangers = cycle([plant.add_host(f"stranger{n}", f"198.18.0.{100 + n}") for n in range(3)])

        def poll() -> None:
            with suppress(OSError), plant.client.connect(plant.server.ip) as connection:
                exchange(connection, GOOD_WRITE)
            time.sleep(0.09)

        def flap() -> None:
            plant.sensor.configure(f"link set {MIRROR} down")
            time.sleep(2)
            plant.sensor.configure(f"link set {MIRROR} up")

        def restart_broker() -> None:
            broker.stop()
            time.sleep(2)
            broker.start()

        settings = {"baseline": {"learn_for": "60"}, "telemetry": {"topics": ["plant/#"]}}
        with plant.daemon("--mqtt", broker.url, **settings) as daemon, repeating(poll):
            upsets = cycle([restart_broker, daemon.reload, flap, lambda: plant.misbehave(next(strangers))])
            pid, started = daemon.process.pid, time.monotonic()
            print("| minute | MB | open files | threads | stored kB |\n" + "| --- " * 5 + "|")
            for step in range(1, steps + 1):
                next(upsets)()
                time.sleep(max(started + step * STEP_S - time.monotonic(), 0))
                if step % max(steps // REPORTS, 1) == 0:
                    stored = sum(path.stat().st_size for path in daemon.state.rglob("*") if path.is_file()) / 1e3
                    threads = len(os.listdir(f"/proc/{pid}/task"))  # noqa: PTH208
                    held = f"{megabytes(pid):.1f} | {open_files(pid)} | {threads} | {stored:,.0f}"
                    print(f"| {step * STEP_S / 60:.0f} | {held} |", flush=True)
            # Nobody publishes on the topics that it subscribes to, and it rightly says so.
            daemon.wait(lambda now: now["faults"].keys() <= {"telemetry"} and not now["counters"]["outbox"], 120)
            counters = daemon.status()["counters"]
            print(f"\n{steps // 4} of each upset;", {name: value for name, value in counters.items() if value})


if __name__ == "__main__":
    main()
