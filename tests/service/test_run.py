"""The daemon from end to end: an alert's way out, what it tells systemd and the broker, and reloading."""

import json
import shutil
import socket
from hashlib import sha256
from pathlib import Path

import pytest

from edgeids.models.bundle import locate
from support import EDGEIDS, run
from support.broker import wait_for
from support.network import BAD_WRITE, GOOD_WRITE, MALFORMED_MODBUS, NOBODY, exchange, repeating


def malformed(records):
    return [record for record in records if record["alert"]["signature_id"] == MALFORMED_MODBUS]


def test_an_alert_reaches_the_journal_the_file_the_log_the_broker_and_the_status(plant, broker):
    alerts = broker.listen("edgeids/gate/alerts")
    with plant.daemon("--mqtt", broker.url, devices={plant.server.ip: "Boiler PLC"}) as daemon:
        process = Path(f"/proc/{daemon.process.pid}/status").read_text()
        assert f"Uid:\t{NOBODY}" in process
        assert "CapEff:\t0000000000002000" in process
        with plant.client.connect(plant.server.ip) as session:  # it stays open, and then the link is silent
            exchange(session, *[GOOD_WRITE] * 5, *[BAD_WRITE] * 3)
            (record,) = wait_for(lambda: malformed(message.json for message in alerts))
        assert (record["src_ip"], record["dest_ip"]) == (plant.client.ip, plant.server.ip)
        assert (alerts[0].qos, alerts[0].retained) == (1, False)
        assert record in daemon.journal()
        daemon.wait(lambda status: status["counters"]["published"] and not status["counters"]["outbox"])
        shown = daemon.command("status")
        assert shown.returncode == 0
        assert "gate is healthy" in shown.stdout
        assert "Malformed Modbus" in shown.stdout
        assert json.loads(daemon.command("status", "--json").stdout)["broker"] == {"url": broker.url, "connected": True}
    assert record in map(json.loads, (daemon.state / "eve.json").read_text().splitlines())
    assert f"Malformed Modbus from {plant.client.ip} to Boiler PLC ({plant.server.ip})" in daemon.log
    stopped = daemon.command("status")
    assert stopped.returncode == 1
    assert "no service is running" in stopped.stderr


def test_the_status_is_retained_and_tells_a_stop_from_a_death(plant, broker):
    def retained(state):
        wait_for(lambda: live and live[-1].json["state"] == state, what=lambda: live)
        first = wait_for(broker.listen("edgeids/gate/status").copy)[0]
        assert first.retained
        return first.json

    live = broker.listen("edgeids/gate/status")
    with plant.daemon("--mqtt", broker.url) as daemon:
        status = retained("healthy")
        assert status["version"] in run(EDGEIDS, "--version").stdout
        assert len(status["model_hash"]) == len(status["config_hash"]) == 12
        daemon.kill()
        assert retained("lost") == {"sensor": "gate", "state": "lost"}
        daemon.start()
        retained("healthy")
    assert retained("stopped")["state"] == "stopped"


def test_systemd_hears_of_readiness_life_reloads_and_the_end(plant):
    def hear(word):
        while word not in (message := daemon.systemd.recv(4096).decode()):
            pass
        return message

    with plant.daemon() as daemon:
        daemon.systemd.settimeout(20)
        hear("READY=1")
        assert "STATUS=healthy" in hear("WATCHDOG=1")
        daemon.reload()
        hear("RELOADING=1")
        hear("READY=1")
        hear("WATCHDOG=1")
    hear("STOPPING=1")


def test_a_reload_loses_no_packet_and_no_incident(plant):
    sender, sent = plant.client.call(socket.socket, socket.AF_INET, socket.SOCK_DGRAM), []
    other = Path(shutil.copytree(locate("network"), plant.folder / "other"))
    manifest = json.loads((other / "manifest.json").read_text())
    (other / "model.tflite").write_bytes(model := (other / "model.tflite").read_bytes() + bytes(4))
    manifest |= {"name": "other", "checksums": {"model.tflite": sha256(model).hexdigest()}}
    (other / "manifest.json").write_text(json.dumps(manifest))
    with sender, plant.daemon(capture={"filter": "tcp or udp"}) as daemon:
        plant.misbehave()
        before = daemon.wait(lambda status: status["incidents"] and status["lag_s"] < 1)
        daemon.reload(capture={"filter": "udp"})
        base = daemon.status()["counters"]["packets"]
        with repeating(lambda: sent.append(sender.sendto(b"reading", (plant.server.ip, 9999)))):
            for _ in range(3):
                after = daemon.reload(model=str(other), sensor="renamed", capture={"filter": "udp port 9999"})
        daemon.wait(lambda status: status["counters"]["packets"] == base + len(sent))
        assert sent
        assert (after["sensor"], after["model"]) == ("renamed", "other")
        assert after["config_hash"] != before["config_hash"]
        assert after["model_hash"] != before["model_hash"]
        assert before["incidents"][0]["incident_id"] in [incident["incident_id"] for incident in after["incidents"]]


def test_a_bad_file_or_bundle_is_refused_and_the_old_one_runs_on(plant):
    damaged = Path(shutil.copytree(locate("network"), plant.folder / "damaged"))
    (damaged / "model.tflite").write_bytes(b"half a download")
    with plant.daemon() as daemon:
        before = daemon.status()
        for settings, cause in [
            ({"model": str(damaged)}, "checksum"),
            ({"model": "network", "capture": {"filter": "tcp prot 502"}}, "capture.filter"),
            ({"modle": "forest"}, "did you mean model?"),
        ]:
            after = daemon.reload(**settings)
            assert cause in after["faults"]["reload"]
            assert (after["config_hash"], after["model_hash"]) == (before["config_hash"], before["model_hash"])
        shown = daemon.command("status", "--state-dir", daemon.state)
        assert (shown.returncode, "did you mean model?" in " ".join(shown.stdout.split())) == (3, True)
        plant.misbehave()
        wait_for(lambda: malformed(daemon.journal()))
        del daemon.settings["modle"]
        faults = daemon.reload(capture={"filter": "", "ring_mb": 4})["faults"]
        assert faults == {"restart": "a restart is needed to apply capture.ring_mb"}


def test_a_suppression_takes_effect_on_reload_and_hides_nobody_else(plant):
    other = plant.add_host("other", "198.18.0.77")
    with plant.daemon() as daemon:
        daemon.reload(suppress=[{"reason": "an old driver", "attacker": plant.client.ip, "family": "ics-abuse"}])
        plant.misbehave()
        plant.misbehave(other)
        assert [record["src_ip"] for record in wait_for(lambda: malformed(daemon.journal()))] == [other.ip]


def test_two_daemons_cannot_share_a_state_folder(plant):
    with plant.daemon() as daemon:
        second = daemon.command("run")
        assert (second.returncode, "another edgeids is running" in second.stderr) == (1, True)
        assert daemon.status()


@pytest.mark.parametrize(
    ("capture", "settings", "advice"),
    [
        (False, {}, "CAP_NET_RAW capability: start the service"),
        (True, {"capture": {"interfaces": []}}, "there are lo, mirror0"),
        (True, {"state_dir": "/proc/edgeids"}, "give --state-dir"),
    ],
)
def test_what_waiting_cannot_mend_ends_the_start_with_advice(plant, capture, settings, advice):
    done = plant.daemon(**settings).command("run", capture=capture)
    assert done.returncode == 1
    assert advice in done.stderr
