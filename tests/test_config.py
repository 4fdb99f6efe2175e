"""Settings files as people save and mistype them, and the firmware profiles."""

import re
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from edgeids import config
from edgeids.config import Settings, load_settings, profile_names
from edgeids.config.section import Address
from edgeids.errors import InputError
from support import ROOT, edgeids

CLEAN = "sensor: café\ncapture:\n  interfaces: [eth1]\n  promiscuous: false\n"


@pytest.fixture
def load(tmp_path):
    def load(text, profile=None):
        (tmp_path / "config.yaml").write_bytes(text if isinstance(text, bytes) else text.encode())
        return load_settings(tmp_path / "config.yaml", profile)

    return load


def test_the_shipped_file_holds_the_defaults_and_each_example_in_it_works(load):
    shipped = (ROOT / "config.yaml").read_text()
    assert load(shipped) == load("capture: {interfaces: eth0}")
    everything = load(re.sub(r"(?m)^( *)# (?=[ -]*[\w.]+:)", r"\1", shipped))
    assert (everything.sensor, everything.profile, everything.mqtt.url.port) == ("pump-house", "pi-4", 8883)
    assert everything.suppress[0].family == ("recon",)
    assert everything.telemetry.topics == ("plant/#",)


@pytest.mark.parametrize(
    "saved",
    [
        b"\xef\xbb\xbf" + CLEAN.replace("\n", "\r\n").encode(),
        CLEAN.encode("utf-16"),
        "---\n" + CLEAN.replace("[eth1]", "eth1").replace("false", "No") + "mqtt:\n  # url: later\ndevices:\n",
    ],
)
def test_a_file_as_people_save_it(load, saved):
    assert load(saved) == load(CLEAN)


def test_text_stays_text(load):
    loaded = load("sensor: 007\ndevices:\n  12:34:56:12:34:56: no\n  00-1A-2B-3C-4D-5E: 1.10\nmqtt: {version: 5}")
    assert (loaded.sensor, loaded.mqtt.version) == ("007", "5")
    assert loaded.devices == {Address("1234.5612.3456"): "no", Address("00:1a:2b:3c:4d:5e"): "1.10"}


def test_paths_are_taken_from_the_file_s_folder(load, tmp_path):
    loaded = load("state_dir: state\nmodel: ./site")
    assert (loaded.state_dir, loaded.model) == (tmp_path / "state", str(tmp_path / "site"))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            "capture:\n  interface: eth0",
            "line 2: capture.interface: there is no such setting; did you mean interfaces?",
        ),
        ("interfaces: eth0", "did you mean capture.interfaces?"),
        ("capture:\n  interfaces: eth0, eth1", "write several as [eth0, eth1]"),
        ("capture:\n  ring_mb: 32MB", "line 2: capture.ring_mb: expected a whole number"),
        ("capture:\n  promiscuous: maybe", "expected true or false"),
        ("capture:\n\tring_mb: 4", "line 2: a tab cannot indent YAML"),
        ("sensor:north", "with a space after the colon"),
        ("sensor: a\nsensor: b", "line 2: sensor: it is given twice"),
        ("sensor: hall/2", "cannot hold /"),
        ("tables: {flows: 1}", "tables.flows: expected a whole number >= 256"),
        ("profile: pi4", "line 1: profile: there is no profile 'pi4'; did you mean pi-4?"),
        ("networks: [10.0.0.0/33]", "networks[0]: '10.0.0.0/33' is not an IP address or a range"),
        ("mqtt: {url: 'http://broker'}", "mqtt.url: a broker is written mqtt://HOST"),
        ("mqtt: {topics: {alerts: 'a/#'}}", "mqtt.topics.alerts: a topic to publish to cannot"),
        ("suppress:\n- reason: x\n  family: recn", "line 3: suppress[0].family[0]: 'recn' is not a choice; did you"),
        ("suppress:\n- family: recon", "line 2: suppress[0]: it needs `reason`"),
        ("suppress:\n- reason: x", "it would hide every alert"),
        ("suppress:\n- reason: x\n  attacker:\n  family: dos", "suppress[0].attacker: it has no value"),
        ("suppress:\n- {reason: x, family: dos, until: 31/12/2030}", "expected a date such as 2030-12-31"),
        ("baseline: {learn_for: soon}", "'soon' is not a duration"),
        ("sensor: café".encode("latin-1"), "save it as UTF-8"),
        pytest.param("[" * 5000, "nested too deeply", id="deep"),
        pytest.param("#" * (2 << 20), "over 1 MiB", id="large"),
    ],
)
def test_a_mistake_is_named(load, text, message):
    with pytest.raises(InputError, match=re.escape(message)):
        load(text)


WORDS = [*Settings.__struct_fields__, "url", "tls", "interfaces", "reason", "until", "", "~x", "[", "1e999", '"\\0"']
TREES = st.recursive(
    st.sampled_from(WORDS) | st.text(max_size=6),
    lambda inner: (
        st.lists(inner, max_size=2).map(lambda items: f"[{', '.join(items)}]")
        | st.tuples(st.sampled_from(WORDS), inner).map(lambda pair: "{{{}: {}}}".format(*pair))
    ),
)


@settings(derandomize=True, deadline=None, max_examples=300)
@given(key=st.sampled_from(WORDS), value=TREES)
def test_any_file_gives_settings_or_a_message(tmp_path_factory, key, value):
    file = tmp_path_factory.getbasetemp() / "any.yaml"
    file.write_text(f"{key}: {value}")
    with suppress(InputError):
        assert len(load_settings(file).digest()) == 12


@pytest.mark.parametrize(
    ("compatible", "profile"),
    [
        ("raspberrypi,model-zero-2-w brcm,bcm2837", "pi-zero-2w"),
        ("raspberrypi,4-model-b brcm,bcm2711", "pi-4"),
        ("raspberrypi,5-model-b brcm,bcm2712", "pi-5"),
        ("nvidia,p3768-0000+p3767-0005 nvidia,p3767-0005 nvidia,tegra234", "jetson-orin"),
        ("some,other-board", "generic-x86"),
    ],
)
def test_the_device_tree_picks_the_profile(tmp_path, monkeypatch, compatible, profile):
    monkeypatch.setattr(config, "DEVICE_TREE", tmp_path / "compatible")
    config.DEVICE_TREE.write_text(compatible.replace(" ", "\0") + "\0")
    assert load_settings(None).profile == profile
    assert profile in profile_names()


def test_the_file_is_laid_over_the_profile_and_the_option_picks_another(load):
    text = "profile: pi-zero-2w\ntables: {flows: 1000}"
    assert (load(text).tables.flows, load(text).tables.devices) == (1000, 2048)
    assert (load(text, "pi-5").tables.flows, load(text, "pi-5").tables.devices) == (1000, 16384)
    assert "profile pi-5" in edgeids("check", "settings", "--config", ROOT / "config.yaml", "--profile", "pi-5").stdout


def test_the_watched_networks_are_the_local_ones_unless_set(load):
    addresses = ["192.168.1.9", "fe80::1", "203.0.113.7", None]
    assert [load("").watches(ip) for ip in addresses] == [True, True, False, False]
    assert [load("networks: 203.0.113.0/24").watches(ip) for ip in addresses] == [False, False, True, False]
