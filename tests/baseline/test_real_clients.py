"""Valid requests from real clients, recorded and replayed."""

import shutil
import sys
from pathlib import Path

import pytest

from support import Replay, edgeids, require, run

EXPECTED = [
    ("127.0.0.66", "127.0.0.10", "write", "New master"),
    ("127.0.0.3", "127.0.0.10", "write", "Operation that this host never used"),
    ("127.0.0.2", "127.0.0.11", "stop", "Operation that this host never used"),
    ("127.0.0.67", "127.0.0.12", "publish", "Second publisher on a known topic"),
]


@pytest.fixture(scope="module")
def plant(tmp_path_factory):
    require("unshare", "ip", "tcpdump", "mosquitto", "mosquitto_pub", root=True)
    folder = tmp_path_factory.mktemp("plant")
    done = run("unshare", "--net", sys.executable, Path(__file__).with_name("small_plant.py"), folder)
    assert done.returncode == 0, done.stderr
    assert not Replay(folder / "normal.pcap", "--learn-for", "1h", "--baseline", folder / "site.db").records
    return folder


def told(replay):
    return [
        (alert["src_ip"], alert["dest_ip"], alert["alert"]["context"]["operation"], alert["alert"]["signature"])
        for alert in replay.alerts
    ]


def test_the_routine_is_silent(plant):
    assert not Replay(plant / "normal.pcap", "--baseline", plant / "site.db").records


def test_each_gives_one_alert_that_names_the_host_and_the_operation(plant):
    replay = Replay(plant / "later.pcap", "--baseline", plant / "site.db")
    assert told(replay) == EXPECTED
    for alert, (host, _, operation, _) in zip(replay.alerts, EXPECTED, strict=True):
        assert host in alert["alert"]["context"]["explanation"]
        assert operation in alert["alert"]["context"]["explanation"]


def test_without_a_baseline_only_the_stop_alerts(plant):
    assert told(Replay(plant / "later.pcap")) == [("127.0.0.2", "127.0.0.11", "stop", "Controller stopped")]


@pytest.mark.parametrize("index", range(len(EXPECTED)))
def test_accept_silences_just_that_one(plant, tmp_path, index):
    site = ("--baseline", shutil.copy(plant / "site.db", tmp_path))
    incident = Replay(plant / "later.pcap", *site).alerts[index]["alert"]["context"]["incident_id"]
    assert EXPECTED[index][0] in edgeids("baseline", "accept", incident, *site).stdout
    assert told(Replay(plant / "later.pcap", *site)) == EXPECTED[:index] + EXPECTED[index + 1 :]
