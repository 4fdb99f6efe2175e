"""`edgeids baseline`, and the file that it shares with a replay or a running pipeline."""

import csv
import json
import shutil
import sqlite3
import time
from contextlib import closing

import pytest

from edgeids.alerts.findings import Finding, Signature
from edgeids.baseline.memory import Baseline
from edgeids.baseline.store import Store
from edgeids.config import Settings
from edgeids.config.baseline import BaselineSettings
from edgeids.models import bundle
from edgeids.pipeline import Pipeline
from edgeids.sources.captures import Capture
from support import Replay, edgeids
from support.control import connect, exchange, modbus, polling, publish
from support.packets import START, write

SCADA, PLC, SENSOR, BROKER, LAPTOP = (f"10.0.0.{number}" for number in (1, 5, 7, 9, 66))
WRITE, STOP = modbus(6, 40, 1), modbus(8, 4, 0)
NAME = "=cmd|[red]\x1b[2J"


@pytest.fixture(scope="module")
def learned(tmp_path_factory):
    folder = tmp_path_factory.mktemp("learned")
    packets = polling(SCADA, PLC, 0, 120) + exchange(SCADA, PLC, 502, 5, WRITE)
    packets += exchange(SENSOR, BROKER, 1883, 8, connect(NAME), publish("tank/level"))
    Replay(write(folder / "normal.pcap", packets), "--learn-for", 100, "--baseline", folder / "site.db")
    return folder


@pytest.fixture
def site(learned, tmp_path):
    shutil.copy(learned / "site.db", tmp_path)
    return tmp_path / "site.db"


def command(site, *arguments):
    done = edgeids("baseline", *arguments, "--baseline", site)
    assert done.returncode == 0, done.stderr
    return done.stdout


def refusal(*arguments):
    done = edgeids(*arguments)
    assert done.returncode == 1
    return done.stderr


class Running:
    """A pipeline that keeps the baseline open, as the daemon does."""

    def __init__(self, site, learn_for="7d"):
        self.folder, self.records, self.time = site.parent, [], 0.0
        store = Store(site, create=True, patience_s=0.01)
        self.baseline = Baseline(store, BaselineSettings(learn_for=learn_for), Settings().watches)
        self.pipeline = Pipeline(Settings(), bundle.load("network"), self.records.append, self.baseline)

    def sees(self, host, request, after=2):
        """The titles of the alerts and notices that this gives."""
        self.pipeline.sync_baseline()
        self.records.clear()
        self.time = max(self.time, time.time() - START) + after
        for frames in Capture(write(self.folder / "a.pcap", exchange(host, PLC, 502, self.time, request)), print):
            self.pipeline.feed(frames)
        self.pipeline.tick(START + self.time + 1.5)
        return [record["alert"]["signature"] for record in self.records]

    @property
    def incident(self):
        return self.records[-1]["alert"]["context"]["incident_id"]


def test_show(site):
    shown = command(site, "show")
    assert "Learned from 100 s of traffic" in shown
    assert [SCADA, "Modbus", "read,", "write", PLC] in [line.split() for line in shown.splitlines()]
    assert r"=cmd|[red]\x1b[2J" in shown
    assert f"{SCADA} writes unit 1 registers 40 of {PLC}" in command(site, "show", PLC)


def test_export(site):
    rows = {row["address"]: row for row in csv.DictReader(command(site, "export", "--format", "csv").splitlines())}
    roles = {address: row["roles"] for address, row in rows.items()}
    assert roles == {SCADA: "master", PLC: "PLC", SENSOR: "sensor", BROKER: "broker"}
    assert rows[SENSOR]["names"].startswith("'=")
    habits = json.loads(command(site, "export"))["habits"]
    assert f"{SENSOR} publishes tank/level at {BROKER}" in [habit["words"] for habit in habits]


def test_accept_and_undo_while_it_runs(site):
    running = Running(site)
    assert running.sees(LAPTOP, WRITE) == ["New device", "New master"]
    command(site, "accept", running.incident)
    (change,) = running.pipeline.sync_baseline()
    assert running.records[-1]["alert"]["context"]["action"] == change.action == "accept"
    assert running.sees(LAPTOP, WRITE) == []
    assert running.sees(LAPTOP, STOP) == ["Operation that this host never used"]
    running.baseline.save()
    assert command(site, "undo").startswith("Undid: accepted incident")
    assert "New master" in running.sees(LAPTOP, WRITE)
    assert "no change left" in refusal("baseline", "undo", "--baseline", site)
    assert [change["action"] for change in json.loads(command(site, "export"))["changes"]] == ["accept", "undo"]


def test_forget(site):
    running = Running(site)
    assert running.sees(SCADA, WRITE) == []
    command(site, "forget", SCADA)
    assert "New master" in running.sees(SCADA, WRITE)


def test_relearn_and_its_undoing(site):
    before, running = json.loads(command(site, "export"))["habits"], Running(site)
    command(site, "relearn", "--for", "1m")
    assert running.sees(LAPTOP, WRITE) == []
    assert "New master" in running.sees("10.0.0.67", WRITE, after=70)
    assert running.records[0]["alert"]["context"]["writers"] == [LAPTOP]
    command(site, "undo")  # before what it has learned is saved
    running.baseline.save()
    assert json.loads(command(site, "export"))["habits"] == before
    assert running.sees(SCADA, WRITE) == []


def test_a_maintenance_window_records_everything_learns_nothing_and_expires(site):
    running = Running(site)
    command(site, "maintenance", LAPTOP, "--for", "3m")
    assert LAPTOP in command(site, "show").partition("Maintenance windows")[2]
    assert set(running.sees(LAPTOP, WRITE)) == {"Activity in a maintenance window"}
    assert running.sees(LAPTOP, STOP) == ["Activity in a maintenance window"]
    assert "New master" in running.sees("10.0.0.67", WRITE)
    assert "New master" in running.sees(LAPTOP, WRITE, after=200)


def test_nothing_is_learned_in_a_window_while_learning_until_it_is_ended(tmp_path):
    running = Running(site := tmp_path / "new.db")
    command(site, "maintenance", "10.0.0.64/26")
    running.sees(LAPTOP, WRITE)
    assert not running.baseline.habits.masters()
    command(site, "maintenance", "--end")
    running.sees(LAPTOP, WRITE)
    assert running.baseline.habits.masters() == {LAPTOP: {"write"}}


def test_a_stop_accepted_while_learning_is_allowed_from_then_on(tmp_path):
    running = Running(site := tmp_path / "new.db")
    assert running.sees(SCADA, STOP) == ["Controller stopped"]
    command(site, "accept", running.incident)
    assert running.sees(SCADA, STOP) == running.sees(SCADA, WRITE) == []
    assert running.baseline.habits.masters() == {SCADA: {"stop", "write"}}


def test_learning_goes_on_after_a_restart_and_changes_made_meanwhile_are_announced_once(tmp_path):
    first = Running(site := tmp_path / "new.db", learn_for=100)
    first.sees(SCADA, WRITE)
    first.sees(SCADA, WRITE, after=70)
    first.baseline.save()
    command(site, "maintenance", "10.9.9.9")
    second = Running(site, learn_for=100)
    assert [change.action for change in second.pipeline.sync_baseline()] == ["maintenance"]
    assert second.sees(SCADA, WRITE) == []
    assert second.sees(SCADA, WRITE, after=40) == ["Learning has ended: review the masters"]
    assert Running(site).pipeline.sync_baseline() == []


def test_a_locked_file_stops_nothing_and_loses_nothing(site):
    running = Running(site)
    with closing(sqlite3.connect(site)) as other:
        other.execute("BEGIN EXCLUSIVE")
        assert "New master" in running.sees(LAPTOP, WRITE)
        assert "locked" in running.baseline.problem
    running.pipeline.sync_baseline()
    assert running.baseline.problem is None
    assert LAPTOP in command(site, "accept", running.incident)


def test_telemetry_is_stored_accepted_and_relearned_with_the_rest(site):
    running = Running(site)
    running.baseline.save_telemetry(3, b"\0learned")
    running.baseline.save()
    assert [Running(site).baseline.load_telemetry(version) for version in (3, 4)] == [b"\0learned", None]
    frozen = Signature(9_400_001, "Frozen", "telemetry", 2, "T0856")
    finding = Finding(time=START, signature=frozen, detector="telemetry", explanation="", subject="level")
    running.pipeline.report([finding])
    command(site, "accept", running.incident)
    command(site, "relearn")
    accepted, relearned = running.pipeline.sync_baseline()
    assert (accepted.telemetry_subjects, relearned.replaces_telemetry) == (["level"], True)
    assert running.baseline.load_telemetry(3) is None
    command(site, "undo")
    assert running.baseline.load_telemetry(3) == b"\0learned"


def test_a_replay_leaves_the_daemons_baseline_alone(site, tmp_path):
    own = site.rename(tmp_path / "baseline.db")
    (config := tmp_path / "config.yaml").write_text(f"state_dir: {tmp_path}")
    capture, before = write(tmp_path / "a.pcap", exchange(LAPTOP, PLC, 502, 0, WRITE)), own.read_bytes()
    assert len(Replay(capture, "--config", config, "--baseline", own).alerts) == 1
    assert "daemon's" in refusal("replay", capture, "--config", config, "--baseline", own, "--learn-for", "1m")
    assert own.read_bytes() == before
    assert SCADA in edgeids("baseline", "show", "--config", config).stdout


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("accept", "0123456789ab"), "no incident '0123456789ab'"),
        (("forget", "10.1.1.1"), "nothing about 10.1.1.1"),
        (("show", "plc"), "not an IP address"),
        (("maintenance",), "takes 1 to 100 hosts"),
        (("maintenance", LAPTOP, "--for", "30d"), "14 days at most"),
        (("relearn", "--for", "soon"), "not a duration"),
    ],
)
def test_a_wrong_request_names_its_cause_and_changes_nothing(site, arguments, cause):
    before = site.read_bytes()
    assert cause in refusal("baseline", *arguments, "--baseline", site)
    assert site.read_bytes() == before


def test_a_wrong_file_names_its_cause_and_is_not_overwritten(learned, site, tmp_path):
    replay = "replay", shutil.copy(learned / "normal.pcap", tmp_path), "--baseline"
    assert "replay --learn-for" in refusal(*replay, tmp_path / "missing.db")
    assert "has finished learning" in refusal(*replay, site, "--learn-for", "1m")
    assert "not a database" in refusal(*replay, replay[1], "--learn-for", "1m")
    assert (tmp_path / "normal.pcap").read_bytes() == (learned / "normal.pcap").read_bytes()
    with closing(sqlite3.connect(site)) as database:
        database.execute("PRAGMA user_version = 99")
    assert "format 99" in refusal(*replay, site)
