import json

import jsonschema

from edgeids.detectors.base import Observations
from edgeids.detectors.telemetry import TelemetryDetector
from edgeids.features.traffic import Sizes, Traffic
from edgeids.sources.captures import Capture
from edgeids.telemetry.settings import TelemetrySettings
from support import corpus
from support.packets import Session, write
from support.telemetry import records_of


def publish(value):
    """With the retain flag, which from a publisher does not mean that the value is old."""
    body = b"\0\x0aplant/flow%d" % value
    return bytes([0x31, len(body)]) + body


def test_a_forged_publish_names_its_sender_in_a_valid_record(tmp_path):
    sensor = Session("10.0.0.7", "10.0.0.2", 1883)
    for second in range(200):
        sensor.ask(publish(40 + second * 7 % 5)).wait(1)
    forger = Session("10.0.0.66", "10.0.0.2", 1883, time=150.5).ask(publish(900))
    traffic, detector = Traffic(Sizes(), 1), TelemetryDetector(TelemetrySettings(("plant/#",)), 100)
    traffic.want_topics(["plant/#"])
    findings = []
    for frames in Capture(write(tmp_path / "a.pcap", sensor.packets + forger.packets), print):
        more = True
        while more:
            more = traffic.consume(frames)
            findings += detector.judge(Observations(0, *traffic.take()))
    (alert,) = records_of(findings)
    assert alert["src_ip"] == "10.0.0.66"
    assert alert["alert"]["context"]["explanation"] == "plant/flow is 900; it has kept between 40 and 44"
    jsonschema.validate(alert, json.loads(corpus("reference", "eve-schema.json").read_text()))
