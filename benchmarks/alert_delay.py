"""Times the service from the start of a port scan to its alert's arrival at an MQTT subscriber.

    sudo .venv/bin/python benchmarks/alert_delay.py [--runs 5]

The scanner and its target are network namespaces with no way out. The time includes nmap's own start.
"""

import argparse
import os
import random
import sys
import time
from pathlib import Path
from statistics import median

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from support.broker import wait_for
from support.network import Plant


def delay() -> float:
    with Plant() as plant, plant.broker() as broker:
        alerts = broker.listen("edgeids/gate/alerts")
        with plant.daemon("--mqtt", broker.url):
            plant.serve()
            plant.client.connect(plant.server.ip).close()  # starts the sensor's seconds
            time.sleep(1 + random.random())
            started = time.time()
            plant.client.run("nmap", "-n", "-Pn", "-sS", "--top-ports", "1000", plant.server.ip)
            return float(wait_for(lambda: alerts)[0].time - started)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--runs", type=int, default=5)
    runs = parser.parse_args().runs
    if os.geteuid():
        sys.exit("making network namespaces needs root")
    delays = [delay() for _ in range(runs)]
    print(f"scan to alert over {runs} runs: median {median(delays):.2f} s, longest {max(delays):.2f} s")


if __name__ == "__main__":
    main()
