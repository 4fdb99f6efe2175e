import json
import re
import subprocess
from ipaddress import ip_address, ip_network
from pathlib import Path
from random import Random

from edgeids_trainer.lab import layout
from edgeids_trainer.lab.scenario import NAMES, acts, expand
from support import TRAINER, Replay, require, run
from support.traffic import Observed

LAB = ip_network(layout.NETWORK)


def test_no_scenario_can_name_a_target_outside_the_lab():
    names = {**NAMES, "server_mac": "", "ssh_options": ""}
    commands = [command for act in acts().values() for command in act.run]
    assert not [command for command in commands if re.search(r"\d+\.\d+\.\d+\.\d+|://(?!\{server\})", command)]
    words = " ".join(word for seed in range(20) for each in commands for word in expand(each, Random(seed), names)[1])
    addresses = set(re.findall(r"\d+\.\d+\.\d+\.\d+", words))
    assert len(addresses) > 5
    assert all(ip_address(address) in LAB for address in addresses)


def test_the_labs_scripts_refuse_to_run_elsewhere():
    done = run(Path(TRAINER).with_name("python"), "-m", "edgeids_trainer.lab.scripts", "1", "web.probe", "count=1")
    assert "only inside" in done.stderr


def test_a_fresh_plant_is_recorded_detected_and_removed(tmp_path):
    require("nmap", "hydra", "hping3", "medusa", "mosquitto", "nginx", "sshd", "smbd", "vsftpd", "dnsmasq", root=True)
    wanted = {"repeated-scan": "recon", "http-guessing": "bruteforce", "icmp-flood": "dos", "mqtt-one-shot": None}
    before = subprocess.check_output(["ip", "netns", "list"])
    done = run(TRAINER, "lab", tmp_path, "--plants", "1", "--seed", "77", "--acts", *wanted)
    assert done.returncode == 0, done.stderr
    assert subprocess.check_output(["ip", "netns", "list"]) == before
    recordings = json.loads((tmp_path / "plant-000/recordings.json").read_text())
    assert {recording["act"] for recording in recordings} == set(wanted)
    found = set()
    for recording in recordings:
        path = tmp_path / "plant-000" / recording["file"]
        assert all(ip_address(window.ip) in LAB for window in Observed(path).windows)
        for alert in Replay(path).alerts:
            assert alert["src_ip"] == recording["actor"]
            found.add((recording["act"], alert["alert"]["category"]))
    assert found == {(act, family) for act, family in wanted.items() if family}
