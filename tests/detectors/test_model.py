import json
import sys
from ipaddress import IPv4Address

import pytest
from scapy.layers.dhcp import BOOTP
from scapy.layers.inet import UDP

from support import EDGEIDS, ROOT, Replay, corpus, edgeids, run
from support.packets import Session, frame, port_scan, write

MODELS = pytest.mark.parametrize("model", ["network", "forest"])


@MODELS
def test_a_real_scan_is_one_explained_alert(model):
    (alert,) = Replay(corpus("captures/attack/chrissanders__packets/synscan.pcapng"), "--model", model).alerts
    assert (alert["src_ip"], alert["dest_ip"]) == ("172.16.0.8", "64.13.134.52")
    assert alert["alert"]["metadata"] == {"family": ["recon"], "detector": ["model"], "mitre_technique_id": ["T1046"]}
    assert "ports tried on 64.13.134.52" in alert["alert"]["context"]["explanation"]


@MODELS
def test_a_real_plant_is_silent(model):
    plant = corpus("captures/benign/ControlThings-io__ct-samples/Plant1_ModbusTCP.pcap")
    assert Replay(plant, "--model", model).alerts == []
    assert "No attack found in 15,387 packets" in edgeids("replay", plant).stdout


def test_the_explanation_has_the_true_counts(tmp_path):
    (alert,) = Replay(write(tmp_path / "scan.pcap", port_scan(ports=300))).alerts
    assert alert["alert"]["context"]["explanation"] == "300 ports tried on 10.0.0.5 in 1 s; 100% refused"


def test_a_scan_every_minute_is_one_incident_with_a_rising_count(tmp_path):
    replay = Replay(write(tmp_path / "a.pcap", [p for n in range(65) for p in port_scan(ports=100, time=n * 60)]))
    opened, reminder = (alert["alert"]["context"] for alert in replay.alerts)
    assert (opened["incident_id"], reminder["reason"]) == (reminder["incident_id"], "ongoing")
    assert reminder["count"] > opened["count"] + 5


def test_single_syns_from_many_sources_are_one_flood_that_blames_no_source(tmp_path):
    sources = [str(IPv4Address(0x0B00_0000 + n * 7919)) for n in range(10_000)]
    syns = [Session(ip, "10.0.0.2", 80, n / 2000, handshake=False).segment(0, "S") for n, ip in enumerate(sources)]
    (alert,) = Replay(write(tmp_path / "flood.pcap", [session.packets[0] for session in syns])).alerts
    assert (alert["alert"]["category"], alert["dest_ip"], alert.get("src_ip")) == ("dos", "10.0.0.2", None)
    assert "forged" in alert["alert"]["context"]["explanation"]


def test_dhcp_and_broadcast_discovery_are_silent(tmp_path):
    packets = []
    for n in range(200):
        dhcp = frame("0.0.0.0", "255.255.255.255", UDP(sport=68, dport=67) / BOOTP(xid=n), n / 50)
        dhcp.src = f"02:00:00:00:01:{n:02x}"
        search = frame("10.0.0.9", "10.0.0.255", UDP(sport=40000 + n, dport=1000 + n) / b"who is there?", n / 50)
        dhcp.dst = search.dst = "ff:ff:ff:ff:ff:ff"
        packets += [dhcp, search]
    assert Replay(write(tmp_path / "a.pcap", packets)).records == []


def test_a_router_is_not_blamed_for_what_it_forwards(tmp_path):
    packets = [p for n in range(5) for p in Session(f"192.0.2.{n + 1}", "10.0.0.5", 443).close().packets]
    packets += port_scan("192.0.2.66", time=2)
    for packet in packets:
        if packet.payload.src.startswith("192."):
            packet.src = "02:00:00:00:00:fe"
    (alert,) = Replay(write(tmp_path / "a.pcap", packets)).alerts
    assert (alert["src_ip"], alert.get("ether")) == ("192.0.2.66", None)


def test_the_demo_shows_what_the_readme_says():
    shown = edgeids("replay", ROOT / "examples/plant.pcap.gz").stdout
    readme = (ROOT / "README.md").read_text()
    lines = [line.rstrip().split(" Read in")[0] for line in shown.splitlines()]
    assert len(lines) > 6
    assert [line for line in lines if line not in readme] == []


def test_the_score_on_unseen_captures_holds():
    scorer = corpus("tools/score_captures.py"), corpus("captures/manifest.tsv")
    done = run(sys.executable, *scorer, "--use", "test", "--command", f"{EDGEIDS} replay --json", timeout=600)
    score = json.loads(done.stdout.splitlines()[-1])
    assert score["errors"] == 0
    assert score["found"] >= 49
    assert score["named"] >= 44
    assert score["silent"] >= 20
    assert score["most_alerts_per_attack"] <= 20
