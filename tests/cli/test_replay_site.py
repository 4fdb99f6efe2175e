"""A replay with a site's settings: its broker, names, suppressions and profile."""

import pytest

from support import Replay, edgeids
from support.broker import Mosquitto, wait_for
from support.control import exchange, modbus, polling
from support.packets import port_scan, write


@pytest.fixture(scope="module")
def capture(tmp_path_factory):
    packets = polling("10.0.0.1", "10.0.0.5", 0, 200) + port_scan(time=120)
    packets += exchange("10.0.0.7", "10.0.0.5", 502, 150, modbus(8, 4, 0))
    return write(tmp_path_factory.mktemp("capture") / "a.pcap", packets)


def test_the_broker_receives_what_json_prints_and_only_when_asked(capture, tmp_path):
    with Mosquitto(tmp_path) as broker:
        received = broker.listen()
        (config := tmp_path / "config.yaml").write_text(f"sensor: gate\nmqtt: {{url: '{broker.url}'}}")
        assert Replay(capture, "--config", config).alerts
        replay = Replay(capture, "--config", config, "--learn-for", 60, "--mqtt", broker.url)
        broker.publish("end", "end")
        wait_for(lambda: received and received[-1].topic == "end")
    assert len(replay.alerts) == 2
    assert replay.notices
    assert [(one.topic, one.json, one.retained) for one in received[:-1]] == [
        (f"edgeids/gate/{record['event_type']}s", record, False) for record in replay.records
    ]


def test_names_and_suppressions(capture, tmp_path):
    (config := tmp_path / "config.yaml").write_text(
        "devices: {10.0.0.5: Boiler PLC}\nsuppress: [{family: [recon], attacker: [10.0.0.66], reason: the audit}]"
    )
    replay = Replay(capture, "--config", config)
    assert [(one["src_ip"], one["alert"]["context"]["victim_name"]) for one in replay.alerts] == [
        ("10.0.0.7", "Boiler PLC")
    ]
    assert replay.counters["findings_suppressed"]


def test_profile(capture):
    assert len(Replay(capture, "--profile", "pi-zero-2w").alerts) == 2
    done = edgeids("replay", capture, "--profile", "pi4")
    assert done.returncode == 1
    assert "pi-4" in done.stderr
