"""Telemetry messages per CPU second over 1,000 signals, beside a loop that only parses the same JSON.

python benchmarks/telemetry_speed.py [--broker]

With --broker, the messages also go through a Mosquitto on loopback and the daemon's subscription.
"""

import json
import random
import subprocess
import sys
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory
from time import monotonic, process_time, sleep

from edgeids.config.alerts import Mqtt
from edgeids.config.telemetry import TelemetrySettings
from edgeids.detectors.telemetry import TelemetryDetector
from edgeids.sources.subscription import Subscription

SIGNALS = 1000
ROUNDS = 200  # to learn, and as many to judge
RATE = 20_000
TOPICS = [f"plant/line{at // 10}/sensor{at % 10}" for at in range(SIGNALS)]


def plant(first_round: int) -> Iterator[tuple[float, str, bytes]]:
    """A hundred lines of ten sensors, each of which follows its line's load."""
    noise = random.Random(first_round)
    for second in range(first_round, first_round + ROUNDS):
        loads = [noise.uniform(20, 80) for _ in range(SIGNALS // 10)]
        for at, topic in enumerate(TOPICS):
            value = loads[at // 10] * (1 + at % 10) + noise.gauss(0, 1)
            yield second + at / SIGNALS, topic, b'{"value": %.3f, "unit": "kPa"}' % value


def report(what: str, messages: int, began: float, peer: float) -> None:
    rate = messages / (process_time() - began)
    print(f"{what:28} {rate:9,.0f} messages per CPU second, {rate / peer:.2f} of json.loads alone")


def in_process() -> tuple[bytes, float]:
    learning, judging = list(plant(0)), list(plant(ROUNDS))
    began = process_time()
    for _, _, payload in judging:
        json.loads(payload)
    peer = len(judging) / (process_time() - began)
    detector = TelemetryDetector(TelemetrySettings(), float("inf"))
    began = process_time()
    for message in learning:
        detector.message(*message)
    report("learning", len(learning), began, peer)
    unfinished, began = len(detector.save()), process_time()
    detector.end_learning()
    print(f"ending the learning took {process_time() - began:.2f} s; {detector.counters()['relations']} relations")
    began = process_time()
    findings = sum(len(detector.message(*message)) for message in judging)
    report("judging", len(judging), began, peer)
    print(f"{findings} findings; stored: {unfinished:,} bytes while learning, {len(detector.save()):,} after")
    return detector.save(), peer


def through_broker(saved: bytes, peer: float) -> None:
    sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
    from support.broker import Mosquitto, wait_for

    with (
        TemporaryDirectory() as folder,
        Mosquitto(folder) as broker,
        closing(Subscription(Mqtt().at(broker.url), ["plant/#"])) as subscription,
    ):
        wait_for(lambda: subscription.listening)
        detector = TelemetryDetector(TelemetrySettings(), 0, saved)
        with subprocess.Popen([sys.executable, __file__, "--publish", str(broker.port)]):
            began, deadline, judged = process_time(), monotonic() + 120, 0
            while judged + subscription.dropped < SIGNALS * ROUNDS and monotonic() < deadline:
                sleep(0.05)
                for message in subscription.take():
                    detector.message(*message)
                    judged += 1
        report("subscribing and judging", judged, began, peer)
        print(f"{judged:,} of {SIGNALS * ROUNDS:,} judged, sent at up to {RATE:,} a second")


def publish(port: int) -> None:
    from paho.mqtt.client import Client
    from paho.mqtt.enums import CallbackAPIVersion

    client = Client(CallbackAPIVersion.VERSION2)
    client.connect("127.0.0.1", port)
    client.loop()
    began = monotonic()
    for sent, (_, topic, payload) in enumerate(plant(ROUNDS)):
        client.publish(topic, payload)
        if sent % 200 == 0:
            sleep(max(0.0, began + sent / RATE - monotonic()))
    while client.want_write():
        client.loop()
    client.disconnect()


if __name__ == "__main__":
    if "--publish" in sys.argv:
        publish(int(sys.argv[-1]))
    else:
        result = in_process()
        if "--broker" in sys.argv:
            through_broker(*result)
