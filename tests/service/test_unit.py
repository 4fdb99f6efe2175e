from support import EDGEIDS, ROOT, require, run

UNIT = ROOT / "systemd" / "edgeids.service"


def test_systemd_finds_nothing_wrong_with_the_unit(tmp_path):
    require("systemd-analyze")
    (tmp_path / UNIT.name).write_text(UNIT.read_text().replace("/opt/edgeids/current/bin/edgeids", EDGEIDS))
    done = run("systemd-analyze", "verify", tmp_path / UNIT.name)
    assert (done.returncode, done.stdout + done.stderr) == (0, "")


def test_the_unit_is_exposed_by_2_of_10_at_most():
    require("systemd-analyze")
    done = run("systemd-analyze", "security", "--offline=true", "--threshold=20", UNIT)
    assert done.returncode == 0, done.stdout


def test_the_scripts_pass_shellcheck():
    require("shellcheck")
    done = run("shellcheck", *UNIT.parent.glob("*.sh"))
    assert done.returncode == 0, done.stdout
