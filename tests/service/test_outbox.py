"""No alert is lost: not to a dead broker, a killed daemon, a full disk or a damaged file."""

import json
import os
import random
import socket
import sqlite3
import time
from contextlib import closing, suppress

from support import run
from support.broker import wait_for
from support.network import BAD_WRITE, MALFORMED_MODBUS, MODBUS_PORT, NOBODY

LOOPBACK = {"interfaces": ["lo"], "filter": f"tcp port {MODBUS_PORT}"}


def raise_alerts(plant, first, count):
    """Each pair of the sensor's own loopback addresses has a faulty Modbus session, and so an incident."""

    def sessions():
        with socket.create_server(("0.0.0.0", MODBUS_PORT)) as server:
            for number in range(first, first + count):
                client, device = (f"127.{side}.{number // 250}.{number % 250 + 1}" for side in (1, 2))
                with socket.create_connection((device, MODBUS_PORT), 10, (client, 0)) as session:
                    session.sendall(BAD_WRITE * 3)
                    with server.accept()[0] as accepted:
                        accepted.recv(100)

    plant.sensor.call(sessions)


def by_id(records):
    wanted = [record for record in records if record["alert"]["signature_id"] == MALFORMED_MODBUS]
    return {record["alert"]["context"]["alert_id"]: record for record in wanted}


def heard(messages):
    return by_id(message.json for message in messages[:])


def test_5000_alerts_outlast_a_dead_broker_and_kills_at_random_moments(plant, broker):
    chance, messages = random.Random(4), broker.listen("edgeids/gate/alerts")
    broker.stop()
    with plant.daemon("--mqtt", broker.url, capture=LOOPBACK) as daemon:
        raise_alerts(plant, 0, 5000)
        wait_for(lambda: time.sleep(0.3) or len(by_id(daemon.journal())) == 5000, 60, daemon.status)
        assert "cannot be reached" in daemon.wait(lambda status: "broker" in status["faults"])["faults"]["broker"]
        for round_ in range(6):
            raise_alerts(plant, 5000 + 200 * round_, 200)
            time.sleep(chance.uniform(0, 0.2))
            daemon.kill()
            if round_ == 2:
                broker.start()
            daemon.start()
        daemon.wait(lambda status: status["counters"]["outbox"] == 0, 60)
    journalled = by_id(daemon.journal())
    wait_for(lambda: time.sleep(0.3) or heard(messages).keys() >= journalled.keys())
    assert len(journalled) >= 5000
    assert heard(messages) == journalled


def test_publishing_resumes_when_the_broker_restarts_and_nothing_is_sent_twice_after_a_clean_stop(plant, broker):
    messages = broker.listen("edgeids/gate/alerts")
    with plant.daemon("--mqtt", broker.url, capture=LOOPBACK) as daemon:
        daemon.wait(lambda status: status["broker"]["connected"])
        broker.stop()
        raise_alerts(plant, 0, 3)
        daemon.wait(lambda status: status["counters"]["outbox"] >= 3)
        broker.start()
        wait_for(lambda: len(heard(messages)) == 3)
        daemon.stop()
        daemon.start()
        raise_alerts(plant, 3, 1)
        wait_for(lambda: len(heard(messages)) == 4)
    assert len({message.payload for message in messages}) == len(messages)


def test_reconnecting_leaves_no_socket_open(plant, broker):
    def open_files():
        daemon.wait(lambda status: status["broker"]["connected"])
        return len(os.listdir(f"/proc/{daemon.process.pid}/fd"))  # noqa: PTH208

    with plant.daemon("--mqtt", broker.url) as daemon:
        before = open_files()
        for _ in range(6):
            daemon.reload()
            open_files()
        wait_for(lambda: open_files() <= before, 10)


def test_an_alert_that_the_broker_refuses_stays_in_the_outbox(plant):
    with plant.broker(acl="topic edgeids/gate/status\ntopic allowed/#") as broker:
        messages = broker.listen("allowed/alerts")
        with plant.daemon("--mqtt", broker.url, capture=LOOPBACK) as daemon:
            raise_alerts(plant, 0, 2)
            daemon.wait(lambda status: "refuses messages on edgeids/gate/alerts" in str(status["faults"]))
            daemon.wait(lambda status: status["broker"]["connected"] and status["counters"]["outbox"] >= 2)
            daemon.reload(mqtt={"topics": {"alerts": "allowed/alerts"}})
            wait_for(lambda: len(heard(messages)) == 2)
            daemon.wait_for_faults()


def test_a_full_disk_is_reported_and_stops_neither_detection_nor_publishing(plant, broker):
    messages, daemon = broker.listen("edgeids/gate/alerts"), plant.daemon("--mqtt", broker.url, capture=LOOPBACK)
    run("mount", "-t", "tmpfs", "-o", f"size=2m,uid={NOBODY}", "none", daemon.state, check=True)
    plant.callback(run, "umount", "--lazy", daemon.state)

    def fill():
        with suppress(OSError):
            (daemon.state / "ballast").write_bytes(bytes(3 << 20))

    fill()
    with daemon:
        for batch in 1, 2:  # full from the start, then filled while it runs
            raise_alerts(plant, 50 * batch, 50)
            wait_for(lambda batch=batch: len(heard(messages)) == 50 * batch)
            daemon.wait_for_faults("journal", "eve-file", "evidence", "baseline")
            (daemon.state / "ballast").unlink()
            daemon.wait(lambda status: "journal" not in status["faults"])
            assert by_id(daemon.journal()) == heard(messages)
            fill()
    assert len({message.payload for message in messages}) == len(messages)
    assert all(map(json.loads, (daemon.state / "eve.json").read_text().splitlines()))


def test_a_damaged_journal_is_set_aside_reported_and_read_as_far_as_it_goes(plant, broker):
    messages = broker.listen("edgeids/gate/alerts")
    broker.stop()
    with plant.daemon("--mqtt", broker.url, capture=LOOPBACK) as daemon:
        raise_alerts(plant, 0, 100)
        daemon.wait(lambda status: status["counters"]["outbox"] >= 100)
        daemon.stop()
        file = daemon.state / "journal.db"
        damaged = file.read_bytes()[:-4096] + b"\xff" * 4096
        file.write_bytes(damaged)
        broker.start()
        daemon.start()
        assert "journal-1.corrupt" in daemon.wait_for_faults("corrupt-state")["corrupt-state"]
        assert (daemon.state / "journal-1.corrupt").read_bytes() == damaged
        wait_for(lambda: len(heard(messages)) >= 90)
        daemon.stop()
        file.write_bytes(b"not a database at all" * 100)
        daemon.start()
        assert "journal-2.corrupt" in daemon.wait_for_faults("corrupt-state")["corrupt-state"]
        for aside in daemon.state.glob("*.corrupt"):
            aside.unlink()
        daemon.wait_for_faults()


def test_a_journal_from_a_newer_version_is_left_alone(plant):
    daemon = plant.daemon()
    with closing(sqlite3.connect(daemon.state / "journal.db")) as database:
        database.execute("PRAGMA user_version = 99")
    for done in daemon.command("run"), daemon.command("check", "state"):
        assert (done.returncode, "written by a newer edgeids" in done.stderr + done.stdout) == (1, True)


def test_a_full_outbox_drops_the_oldest_and_says_so(plant, broker):
    broker.stop()
    with plant.daemon("--mqtt", broker.url, capture=LOOPBACK, journal={"records": 100}) as daemon:
        raise_alerts(plant, 0, 150)
        daemon.wait_for_faults("broker", "alerts-lost")
        daemon.wait(lambda status: status["counters"]["records_lost"] >= 50)
        assert len(daemon.journal()) == 100
        assert "127.1.0.1" not in [record["src_ip"] for record in by_id(daemon.journal()).values()]


def test_with_no_broker_the_eve_file_can_be_rotated_from_outside_and_rotates_itself(plant):
    def logged(file, count):
        return wait_for(lambda: file.exists() and len(by_id(map(json.loads, file.read_text().splitlines()))) == count)

    with plant.daemon(capture=LOOPBACK, journal={"eve_mb": 1}) as daemon:
        file = daemon.state / "eve.json"
        raise_alerts(plant, 0, 2)
        logged(file, 2)
        file.rename(daemon.state / "yesterday.json")
        raise_alerts(plant, 2, 1)
        logged(file, 1)
        with file.open("r+b") as grown:
            grown.truncate(1 << 20)
        raise_alerts(plant, 3, 3)
        wait_for((daemon.state / "eve.json.1").exists)
        logged(file, 3)
        assert daemon.status()["counters"]["outbox"] == 0
