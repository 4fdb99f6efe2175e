import json

import jsonschema

from support import corpus
from support.packets import Session, write
from support.telemetry import replay_telemetry


def publish(value):
    """With the retain flag, which from a publisher does not mean that the value is old."""
    body = b"\0\x0aplant/flow%d" % value
    return bytes([0x31, len(body)]) + body


def test_a_forged_publish_names_its_sender_in_a_valid_record(tmp_path):
    sensor = Session("10.0.0.7", "10.0.0.2", 1883)
    for second in range(200):
        sensor.ask(publish(40 + second * 7 % 5)).wait(1)
    forger = Session("10.0.0.66", "10.0.0.2", 1883, time=150.5).ask(publish(900))
    capture = write(tmp_path / "a.pcap", sensor.packets + forger.packets)
    alerts = replay_telemetry(capture, learn_for=100, topics=["plant/#"]).alerts
    (alert,) = [alert for alert in alerts if alert["alert"]["metadata"]["detector"] == ["telemetry"]]
    assert alert["src_ip"] == "10.0.0.66"
    assert alert["alert"]["context"]["explanation"] == "plant/flow is 900; it has kept between 40 and 44"
    jsonschema.validate(alert, json.loads(corpus("reference", "eve-schema.json").read_text()))


def test_a_sensor_is_missed_only_while_the_feed_is_up(tmp_path):
    def replayed(chatter):
        sensor, other = Session("10.0.0.7", "10.0.0.2", 1883), Session("10.0.0.8", "10.0.0.3", 4000)
        for second in range(200):
            sensor.ask(publish(40 + second * 7 % 5)).wait(1)
            other.ask(b"hello").wait(1)
        for _ in range(chatter):
            other.wait(300 / chatter).ask(b"hello")
        capture = write(tmp_path / "a.pcap", sensor.packets + other.packets)
        return [one["alert"]["signature_id"] for one in replay_telemetry(capture, learn_for=100, topics=["#"]).alerts]

    assert replayed(chatter=300) == [9_400_006]
    assert replayed(chatter=1) == []
