"""A small simulated plant, and the alerts that its telemetry leads to."""

import json
import math
import random
import struct

from edgeids.alerts.eve import alert_record
from edgeids.alerts.incidents import Incidents
from edgeids.sources.recordings import Message
from support import Replay

START = 1_800_000_000
LEARN = 1200
FLOW, PRESSURE, TEMPERATURE, STATE = "plant/flow", "plant/pressure", "plant/temperature", "plant/state"


def plant(seconds=2400, change=None, seed=1, start=START):
    """Messages, once a second for each topic. `change(second, values)` may alter or remove values."""
    noise = random.Random(seed)
    for second in range(seconds):
        load = 50 + 20 * math.sin(second / 19) + 5 * math.sin(second / 7.3)
        values = {
            FLOW: round(load + noise.gauss(0, 0.2), 2),
            PRESSURE: round(load / 20 + noise.gauss(0, 0.01), 3),
            TEMPERATURE: round(noise.gauss(60, 0.5), 2),
            STATE: {"uptime": second, "motor": {"running": True, "mode": "auto"}},
        }
        if change:
            change(second, values)
        for at, (topic, value) in enumerate(values.items()):
            yield Message(start + second + at / 100, topic, json.dumps(value).encode(), False)


def record(path, messages):
    """Write messages as `mosquitto_sub` does."""
    with path.open("w") as file:
        for time, topic, payload, retained in sorted(messages):
            body = {"payload": payload.decode()} if payload.isascii() else {"hex": payload.hex()}
            print(json.dumps({"tst": time, "topic": topic, "retain": int(retained), **body}), file=file)
    return path


def records_of(findings):
    incidents = Incidents("test")
    return [alert_record(alert, "test") for finding in findings if (alert := incidents.add(finding))]


def replay_telemetry(path, *arguments, learn_for=None, **settings):
    config = path.with_name("config.yaml")
    config.write_text(json.dumps({"telemetry": settings}))
    return Replay(path, "--config", config, *arguments, *(["--learn-for", learn_for] if learn_for else []))


def _varint(number):
    return bytes([number & 127 | 128]) + _varint(number >> 7) if number > 127 else bytes([number])


def metric(value=None, name=None, alias=None, datatype=None, historical=False):
    """A Sparkplug metric, encoded by hand so that it checks the product's schema."""
    parts = [
        name and b"\x0a" + _varint(len(name)) + name.encode(),
        alias is not None and b"\x10" + _varint(alias),
        b"\x18" + _varint(START * 1000),
        datatype and b"\x20" + _varint(datatype),
        historical and b"\x28\x01",
        isinstance(value, float) and b"\x69" + struct.pack("<d", value),
        isinstance(value, int) and (b"\x58" if datatype in (4, 8) else b"\x50") + _varint(value % 2**32),
    ]
    body = b"".join(filter(None, parts))
    return b"\x12" + _varint(len(body)) + body


def sparkplug(seq, *metrics):
    return b"\x08" + _varint(START * 1000) + b"".join(metrics) + (b"" if seq is None else b"\x18" + _varint(seq % 256))
