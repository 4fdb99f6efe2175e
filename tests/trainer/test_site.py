"""A site's own windows, from `edgeids export windows` to the `novelty` detector's notices."""

import io
import json
import math
import shutil

import numpy as np
import pytest
from scapy.layers.inet import UDP

from edgeids.catalogue import ROWS
from edgeids.exports import saved
from support import ROOT, Replay, edgeids
from support.network import Plant
from support.packets import Session, frame, port_scan, write
from support.telemetry import FLOW, PRESSURE, plant, record
from support.training import refusal, train

POLL = bytes.fromhex("0001 0000 0006 01 03 0064 000a")
SMALL = "--set", "network.epochs=12", "--set", "network.batch=32"


def polling(seconds=1200):
    packets = []
    for master in range(1, 7):
        session = Session(f"10.0.0.{master}", "10.0.0.9", 502)
        for _ in range(seconds // 6):
            session.ask(POLL).answer(POLL[:5] + b"\x05\x01\x03\x02\0\0").wait(6)
        packets += session.packets
    return packets


def upload(sender, packets):
    return [frame(sender, "10.0.0.9", UDP(sport=7000, dport=7000) / bytes(900), 60 + n / 10) for n in range(packets)]


def novel(replay):
    return [notice for notice in replay.notices if notice["alert"]["metadata"]["detector"] == ["novelty"]]


def export(*arguments):
    done = edgeids("export", "windows", *arguments)
    assert done.returncode == 0, done.stderr
    return done


@pytest.fixture(scope="module")
def traffic(tmp_path_factory):
    folder = tmp_path_factory.mktemp("traffic")
    write(folder / "normal.pcap", polling() + port_scan(time=100))
    assert "around attacks" in export(folder / "normal.pcap", "--out", folder / "windows").stderr
    train("fit", folder / "windows", "--out", folder / "model", *SMALL)
    return folder


@pytest.fixture(scope="module")
def telemetry(tmp_path_factory):
    folder = tmp_path_factory.mktemp("telemetry")
    done = export(record(folder / "normal.jsonl", plant(1500)), "--out", folder / "windows")
    assert "4 signals, a row every 1 s" in done.stdout and "plant/state:uptime" in done.stderr
    train("fit", folder / "windows", "--out", folder / "model", *SMALL)
    return folder


def test_usual_traffic_is_silent_and_a_change_that_is_no_attack_is_a_notice(traffic, tmp_path):
    write(tmp_path / "usual.pcap", polling(1500))
    usual = Replay(tmp_path / "usual.pcap", "--model", traffic / "model")
    assert (usual.records, usual.counters["novelty"]["windows_judged"] > 100) == ([], True)

    write(tmp_path / "upload.pcap", polling(120) + upload("10.0.0.2", 300))
    changed = Replay(tmp_path / "upload.pcap", "--model", traffic / "model")
    assert (changed.alerts, {notice["src_ip"] for notice in novel(changed)}) == ([], {"10.0.0.2", "10.0.0.9"})
    assert all(": high" in notice["alert"]["context"]["explanation"] for notice in novel(changed))


def test_it_runs_beside_the_classifier_and_many_odd_devices_share_a_notice(traffic, tmp_path):
    write(tmp_path / "scans.pcap", port_scan() + [each for n in range(12) for each in upload(f"10.0.1.{n}", 120)])
    (tmp_path / "config.yaml").write_text(f"novelty: {traffic / 'model'}")
    replay = Replay(tmp_path / "scans.pcap", "--config", tmp_path / "config.yaml")
    assert ([alert["src_ip"] for alert in replay.alerts], len(novel(replay))) == (["10.0.0.66"], 4)


def test_telemetry_that_stays_in_range_but_changes_its_ways_is_a_notice(telemetry, tmp_path):
    def unhinge(second, values):
        if second > 300:
            values[PRESSURE] = round(2.5 + math.sin(second * 2), 3)

    usual = Replay(record(tmp_path / "usual.jsonl", plant(600, seed=2)), "--model", telemetry / "model")
    assert (novel(usual), usual.counters["novelty"]["windows_judged"]) == ([], 600 - ROWS)
    (notice,) = novel(Replay(record(tmp_path / "odd.jsonl", plant(600, unhinge, 2)), "--model", telemetry / "model"))
    assert notice["alert"]["context"]["features"][0] == PRESSURE


def test_a_model_with_nothing_to_judge_says_so(telemetry, tmp_path):
    lacking = record(tmp_path / "a.jsonl", plant(100, lambda _, values: values.pop(FLOW)))
    assert f"not been heard: {FLOW}" in Replay(lacking, "--model", telemetry / "model").warnings
    assert "takes telemetry" in Replay(ROOT / "examples/plant.pcap.gz", "--model", telemetry / "model").warnings


def test_the_daemon_takes_a_model_at_a_reload(traffic):
    with Plant() as site:
        site.serve()
        with site.daemon() as daemon:
            daemon.reload(novelty=[str(shutil.copytree(traffic / "model", site.folder / "model"))])
            site.misbehave()
            assert daemon.wait(lambda status: status["counters"]["novelty"]["windows_judged"])


def test_what_does_not_fit_is_refused_with_the_cause(traffic, tmp_path):
    assert "has no labels" in refusal("fit", traffic / "windows", "--recipe", "network", "--out", tmp_path)
    write(tmp_path / "short.pcap", polling(20))
    before = (traffic / "windows/windows.bin").read_bytes()
    assert (
        "record for longer" in edgeids("export", "windows", tmp_path / "short.pcap", "-o", traffic / "windows").stderr
    )
    assert (traffic / "windows/windows.bin").read_bytes() == before
    for key, folder, cause in ("model", traffic, "beside a classifier"), ("novelty", ROOT, "no model"):
        (tmp_path / "config.yaml").write_text(json.dumps({key: str(folder / "model")}))
        assert cause in edgeids("replay", tmp_path / "short.pcap", "--config", tmp_path / "config.yaml").stderr


def test_a_long_export_is_thinned_evenly_and_keeps_what_is_rare(monkeypatch):
    monkeypatch.setattr(saved, "MOST", 400)
    file = io.BytesIO()
    sample = saved.Sample(file, saved.Index("telemetry", ["time"], 1))
    for times in np.split(np.arange(20_000), 200):
        sample.add(np.repeat(times, ROWS).reshape(-1, ROWS, 1), times == 123)
    kept = np.frombuffer(file.getvalue())[::ROWS]
    assert 300 <= len(kept) == len(sample) <= 400
    assert 123 in kept and (np.diff(kept) > 0).all() and 9000 < kept.mean() < 11_000
