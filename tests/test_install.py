"""The package as users get it: from a git URL into a wheel, and from that into an environment of its own."""

import json
import sys

from support import ROOT, lacking, require, run


def test_it_installs_from_git_as_a_compiled_wheel_and_runs_without_tensorflow(tmp_path):
    require("git")
    if not (ROOT / ".git").exists():
        lacking("needs a git checkout")
    python, outside = tmp_path / "env/bin/python", {"cwd": tmp_path}
    for command in (
        (sys.executable, "-m", "venv", tmp_path / "env"),
        (python, "-m", "pip", "wheel", "--no-deps", f"git+file://{ROOT}"),
        (
            python,
            "-m",
            "pip",
            "install",
            "--find-links",
            tmp_path,
            "--constraint",
            ROOT / "requirements-dev.txt",
            "WHEEL",
        ),
    ):
        command = [next(tmp_path.glob("edgeids-*.whl")) if word == "WHEEL" else word for word in command]
        done = run(*command, timeout=900, **outside)
        assert done.returncode == 0, done.stderr

    where = run(python, "-I", "-c", "import edgeids.features.traffic as m; print(m.__file__)", **outside).stdout
    assert where.startswith(str(tmp_path))
    assert where.rstrip().endswith(".so")
    replay = "replay", "--json", "--report", "report.html", ROOT / "examples/plant.pcap.gz"
    done = run(python, "-I", "-m", "edgeids", *replay, **outside)
    assert "Port scan" in (tmp_path / "report.html").read_text()
    assert json.loads(done.stdout.splitlines()[0])["alert"]["metadata"]["detector"] == ["model"]
    done = run(tmp_path / "env/bin/edgeids-train", "extract", "x", "--out", "y", **outside)
    assert "install edgeids with its `train` extra" in done.stderr
