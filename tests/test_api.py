import csv
import io
import re

import pytest

from edgeids import api
from edgeids.models import bundle
from support import ROOT, Replay, edgeids

DEMO = ROOT / "examples/plant.pcap.gz"


def test_it_yields_what_the_commands_do():
    replay = Replay(DEMO)
    assert list(api.alerts(DEMO)) == replay.records
    assert list(api.alerts(str(DEMO), learn_for=60)) == Replay(DEMO, "--learn-for", 60).records
    windows = list(api.windows(DEMO))
    assert (len(windows), windows[0].levels.shape) == (replay.counters["windows_judged"], (10, len(api.FEATURES)))
    model = bundle.load("network")
    assert replay.alerts[0]["src_ip"] in {one.ip for one in windows if model.judge(one.levels[None])[0][0]}
    rows = list(csv.DictReader(io.StringIO(edgeids("export", "flows", DEMO).stdout)))
    assert [flow["Flow ID"] for flow in api.flows(DEMO)] == [row["Flow ID"] for row in rows]


def test_bad_input_is_an_error_or_a_warning(tmp_path):
    with pytest.raises(api.InputError, match="cannot be read"):
        list(api.alerts(tmp_path / "missing.pcap"))
    (tmp_path / "cut.gz").write_bytes(DEMO.read_bytes()[:9000])
    with pytest.warns(api.CaptureWarning, match="damaged"):
        assert list(api.windows(tmp_path / "cut.gz"))


def test_the_manual_s_example_runs(monkeypatch, capsys):
    monkeypatch.chdir(ROOT)
    exec(re.search(r"```python\n(.*?)```", (ROOT / "docs/api.md").read_text(), re.DOTALL)[1], {})
    assert "Port scan" in capsys.readouterr().out
