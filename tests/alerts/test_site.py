import pytest

from edgeids.alerts.findings import Finding, Party, Signature
from edgeids.alerts.site import review
from edgeids.config import load_settings

FINDING = Finding(
    time=1_700_000_000,  # late on 2023-11-14
    signature=Signature(9_100_001, "Port scan", "recon", 3, "T1046"),
    detector="model",
    explanation="",
    attacker=Party("10.0.9.3", "02:00:00:00:00:0a"),
    victim=Party("10.0.0.5"),
)


def reviewed(tmp_path, text):
    (tmp_path / "config.yaml").write_text(text)
    return review(FINDING, load_settings(tmp_path / "config.yaml"))


@pytest.mark.parametrize(
    ("conditions", "is_hidden"),
    [
        ("attacker: 10.0.9.0/28", True),
        ("attacker: 02-00-00-00-00-0A", True),
        ("attacker: [10.0.0.5, 'fd00::/8']", False),
        ("victim: 10.0.0.5, family: [dos, recon]", True),
        ("victim: 10.0.0.5, family: dos", False),
        ("signature: 9100001", True),
        ("signature: 9100002", False),
        ("family: recon, until: 2023-11-14", True),
        ("family: recon, until: 2023-11-13", False),
    ],
)
def test_a_suppression_hides_what_fits_all_of_it_until_its_last_day(tmp_path, conditions, is_hidden):
    assert (reviewed(tmp_path, f"suppress: [{{reason: expected, {conditions}}}]") is None) == is_hidden


def test_the_most_exact_name_is_used(tmp_path):
    devices = "devices: {10.0.0.0/8: Site, 10.0.0.0/24: Boiler room, '02:00:00:00:00:0a': Laptop}"
    assert reviewed(tmp_path, devices).context == {"attacker_name": "Laptop", "victim_name": "Boiler room"}
