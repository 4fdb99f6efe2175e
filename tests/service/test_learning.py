"""The daemon learns the site, keeps that over a restart, and takes an operator's corrections while it runs."""

import random
import time

import pytest
from paho.mqtt.client import CallbackAPIVersion, Client

from support.broker import wait_for
from support.network import GOOD_WRITE, exchange, repeating

NEW_MASTER, CHANGED, OUT_OF_RANGE = 9_300_001, 9_300_042, 9_400_001
TOPIC = "plant/level"


def journalled(daemon, signature):
    return [record for record in daemon.journal() if record["alert"]["signature_id"] == signature]


def accept(daemon, record):
    before = len(journalled(daemon, CHANGED))
    assert daemon.command("baseline accept", record["alert"]["context"]["incident_id"]).returncode == 0
    wait_for(lambda: len(journalled(daemon, CHANGED)) > before)


def test_a_stranger_alerts_after_a_restart_until_it_is_accepted(plant):
    def write(host):
        with host.connect(plant.server.ip) as connection:
            exchange(connection, GOOD_WRITE)

    stranger = plant.add_host("stranger", "198.18.0.77")
    with plant.daemon(baseline={"learn_for": 3}) as daemon:
        with plant.client.connect(plant.server.ip) as session, repeating(lambda: exchange(session, GOOD_WRITE)):
            daemon.wait(lambda status: not status["counters"]["baseline"]["learning"])
        assert "judging" in daemon.command("status").stdout
        daemon.stop()
        daemon.start()
        write(plant.client)
        write(stranger)
        (alert,) = wait_for(lambda: journalled(daemon, NEW_MASTER))
        assert alert["src_ip"] == stranger.ip
        accept(daemon, alert)
        seen = daemon.status()["counters"]["packets"]
        write(stranger)
        daemon.wait(lambda status: status["counters"]["packets"] > seen + 5)
    assert [record for record in daemon.journal() if record["event_type"] == "alert"] == [alert]


def test_a_damaged_baseline_is_set_aside_and_reported(plant):
    daemon = plant.daemon()
    (daemon.state / "baseline.db").write_bytes(b"not a database" * 100)
    with daemon:
        assert "baseline-1.corrupt" in daemon.wait_for_faults("corrupt-state")["corrupt-state"]
    assert (daemon.state / "baseline-1.corrupt").read_bytes() == b"not a database" * 100


@pytest.fixture
def sensor(plant, broker):
    client = Client(CallbackAPIVersion.VERSION2)

    def publish(*values):
        plant.sensor.call(client.connect, broker.host, broker.port)
        for value in values:
            client.publish(TOPIC, value)
            time.sleep(0.01)
        client.disconnect()

    return publish


def test_telemetry_alone_across_restarts_of_the_broker_and_the_daemon(plant, broker, sensor):
    def subscribed():
        before = daemon.status()["counters"]["telemetry"]["messages"]
        daemon.wait(lambda status: sensor(5) or status["counters"]["telemetry"]["messages"] > before)

    noise, alerts = random.Random(1), broker.listen("edgeids/gate/alerts")
    settings = {"capture": {"interfaces": []}, "baseline": {"learn_for": 2}, "telemetry": {"topics": ["#"]}}
    with plant.daemon("--mqtt", broker.url, **settings) as daemon:
        subscribed()
        sensor(*(round(noise.gauss(5, 0.1), 3) for _ in range(350)))
        daemon.wait(lambda status: status["counters"]["telemetry"]["signals_judged"])
        daemon.stop()
        daemon.start()
        broker.stop()
        assert "no telemetry" in daemon.wait(lambda status: "telemetry" in status["faults"])["faults"]["telemetry"]
        broker.start()
        subscribed()
        sensor(900)
        alert = wait_for(lambda: alerts)[0].json
        assert alert["alert"]["signature_id"] == OUT_OF_RANGE
        assert alert["alert"]["context"]["explanation"].startswith(f"{TOPIC} is 900")
        accept(daemon, alert)
        assert not daemon.status()["counters"]["telemetry"]["signals_judged"]
        assert daemon.command("baseline undo").returncode == 0
        daemon.wait(lambda status: status["counters"]["telemetry"]["signals_judged"])
        with repeating(lambda: sensor(5)):
            checked = daemon.command("check", "--mqtt", broker.url, "--seconds", 1, capture=False)
        assert checked.returncode == 0, checked.stdout
        assert "with 1 signal" in checked.stdout
