"""A user's own captures, from labels to a bundle that the gateway runs."""

import json

import pytest
from scapy.layers.inet import UDP

from edgeids.errors import InputError
from edgeids_trainer.datasets.manifest import read_manifest
from support import ROOT, TRAINER, Replay, run
from support.packets import START, Session, frame, port_scan, write
from support.training import train

POLL = bytes.fromhex("0001 0000 0006 01 03 0064 000a")


def polling(master="10.0.0.1", seconds=120):
    session = Session(master, "10.0.0.2", 502)
    for _ in range(seconds // 2):
        session.ask(POLL).answer(POLL[:5] + b"\x05\x01\x03\x02\0\0").wait(2)
    return session.packets


def scans(attacker):
    return [packet for n in range(6) for packet in port_scan(attacker, f"10.0.1.{n + 1}", 40 + 20 * n, 30 + 11 * n)]


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    write(folder / "quiet.pcap", [p for n in range(1, 9) for p in polling(f"10.0.2.{n}")])
    write(folder / "scan.pcap", polling() + scans("10.0.0.66") + scans("10.0.0.67"))
    write(folder / "held.pcap", polling() + port_scan("10.0.0.99", time=50))
    (folder / "labels.csv").write_text(
        "file,family,attacker,start,end,use\nquiet.pcap,normal\n"
        f"scan.pcap,recon,10.0.0.66 10.0.0.67,{START + 30},{START + 100}\n"
        f"held.pcap,recon,10.0.0.99,{START + 50},,test\n"
    )
    output = train("extract", folder / "labels.csv", "--out", folder / "windows", "--jobs", "1")
    assert "scan.pcap: taught 10.0.0.66 as recon, 10.0.0.67 as recon\n" in output
    assert "held.pcap" not in output + (folder / "windows/windows.json").read_text()
    return folder


def test_fine_tuning_gives_a_bundle_and_a_card(site, tmp_path):
    train("fit", site / "windows", "--from", "network", "--out", tmp_path / "tuned")
    manifest = json.loads((tmp_path / "tuned/manifest.json").read_text())
    assert "bruteforce" in manifest["classes"]
    assert {"edgeids lab", "labels.csv"} <= {source["name"] for source in manifest["sources"]}
    assert [alert["src_ip"] for alert in Replay(site / "held.pcap", "--model", tmp_path / "tuned").alerts] == [
        "10.0.0.99"
    ]
    demo = ROOT / "examples/plant.pcap.gz"
    assert len(Replay(demo, "--model", tmp_path / "tuned").alerts) == len(Replay(demo).alerts)  # nothing is forgotten

    train("evaluate", site / "labels.csv", "--model", tmp_path / "tuned", "--out", tmp_path / "card", "--jobs", "1")
    scores = json.loads((tmp_path / "card/scores.json").read_text())["families"]["recon"]
    assert (scores["attacks"], scores["found"], scores["named"]) == (1, 1, 1)
    assert 0 < scores["median_seconds_to_alert"] <= 2
    assert "| labels.csv | not stated |" in (tmp_path / "card/card.md").read_text()
    assert (tmp_path / "card/confusion.png").read_bytes().startswith(b"\x89PNG")


def test_a_forest_is_selected_fitted_and_run(site, tmp_path):
    recipe = (ROOT / "trainer/recipes/forest.yaml").read_text().replace("features: 20", "features: 130")
    (tmp_path / "wide.yaml").write_text(recipe)
    train("fit", site / "windows", "--recipe", tmp_path / "wide.yaml", "--out", tmp_path / "forest")
    assert len(json.loads((tmp_path / "forest/manifest.json").read_text())["features"]) == 130
    assert Replay(site / "quiet.pcap", "--model", tmp_path / "forest").alerts == []
    assert len(Replay(site / "scan.pcap", "--model", tmp_path / "forest").alerts) == 2


def test_in_edge_iiotsets_layout_the_background_does_not_get_the_label(tmp_path):
    (tmp_path / "Attack traffic").mkdir()
    (tmp_path / "Normal traffic/Modbus").mkdir(parents=True)
    write(tmp_path / "Normal traffic/Modbus/Modbus.pcap", polling())
    write(tmp_path / "Attack traffic/Port Scanning attack.pcap", polling() + scans("10.0.0.66"))
    beats = [frame("10.0.0.77", "10.0.0.8", UDP(sport=5000 + n, dport=7000) / b"hello", n) for n in range(60)]
    write(tmp_path / "Attack traffic/Backdoor_attack.pcap", polling() + beats)
    output = train("extract", tmp_path, "--out", tmp_path / "windows", "--jobs", "1")
    assert "Port Scanning attack.pcap: taught 10.0.0.66 as recon\n" in output
    assert "Backdoor_attack.pcap: taught 10.0.0.77 as malware\n" in output


def test_a_folder_that_names_no_class_is_refused(tmp_path):
    (tmp_path / "tuesday").mkdir()
    write(tmp_path / "tuesday/a.pcap", polling())
    done = run(TRAINER, "extract", tmp_path, "--out", tmp_path / "windows")
    assert (done.returncode, "has no class" in done.stderr) == (1, True)


@pytest.mark.parametrize(
    "text",
    [
        "file\tfamily\tattacker\tattack_start\na.pcap\trecon\t10.0.0.66\t1711893900\n",
        "\ufeffLabels\r\n\r\nFile;Family;Attacker;Start\r\n;;;\r\na.pcap; Port scan ;10.0.0.66;31.03.2024 14:05\r\n",
        'Attacker,FILE,Label,Attack start\n10.0.0.66,"a.pcap",RECON,2024-03-31T16:05:00+02:00\n\n',
    ],
)
def test_a_manifest_is_read_as_people_save_it(tmp_path, text):
    (tmp_path / "a.pcap").touch()
    (tmp_path / "labels").write_text(text)
    ((attack,),) = [capture.attacks for capture in read_manifest(tmp_path / "labels")]
    assert (attack.label, attack.attackers, attack.start) == ("recon", ["10.0.0.66"], 1711893900)


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("a.pcap,recon,10.0.0.66,03/04/2024 10:00", "day or its month first"),
        ("a.pcap,recon,10.0.0.666", "neither an IP nor a MAC"),
        ("a.pcap,recon,10.0.0.66,45377.5868", "spreadsheet"),
        ("a.pcap,sabotage", "is not one of"),
        ("b.pcap,recon", "no capture"),
    ],
)
def test_a_doubtful_row_is_named(tmp_path, row, cause):
    (tmp_path / "a.pcap").touch()
    (tmp_path / "labels").write_text(f"file,family,attacker,start\n\n{row}\n")
    with pytest.raises(InputError, match=f"line 3: .*{cause}"):
        read_manifest(tmp_path / "labels")
