"""`edgeids replay --report`, in a browser with no network."""

import csv
import io
import json
import os
import re
import struct

import pytest
from scapy.layers.dhcp import BOOTP, DHCP
from scapy.layers.inet import IP, UDP
from scapy.layers.l2 import Ether

from edgeids.models.bundle import SHIPPED
from support import Replay, corpus, edgeids
from support.browser import browsing
from support.control import polling
from support.network import Plant
from support.packets import START, Session, mac_of, port_scan, write

WESTERMO = "captures/attack/westermo__network-traffic-dataset/right.pcap"
LEMAY = "captures/attack/antoine-lemay__Modbus_dataset/send_a_fake_command_modbus_6RTU_with_operate.pcap"
HOSTILE = "=1+1;@A1,\"'><img src=x onerror=alert(1)></script>\x1b[2J\x9b\u202e{{7*7}}"


@pytest.fixture(scope="module")
def browser():
    with Plant() as plant, browsing(plant.sensor) as browser:
        yield browser


@pytest.fixture
def report(browser, tmp_path):
    def report(*arguments):
        replay = Replay(*arguments, "--report", tmp_path / "report.html")
        browser.get((tmp_path / "report.html").as_uri())
        return replay

    yield report
    assert browser.fits()
    assert browser.complaints() == []  # such as a file that it could not fetch


def test_from_the_verdict_and_the_chart_to_an_explanation(report, browser):
    replay = report(corpus(WESTERMO))
    incidents = {alert["alert"]["context"]["incident_id"]: alert for alert in replay.alerts[::-1]}
    assert browser.text("main > :first-child h1").startswith(f"{len(incidents)} incidents found")
    name, scan = next((name, alert) for name, alert in incidents.items() if alert["alert"]["category"] == "recon")
    assert not browser.text(f"#i-{name} .account")
    browser.click(f"#traffic [data-case='{name}'] circle")
    told = browser.text(f"#i-{name}")
    for words in (scan["alert"]["context"]["explanation"], "T1046 Network Service Discovery", "Find 198.18.134.99"):
        assert words in told
    assert browser.count(f"#i-{name} .drivers tr") == 1 + len(scan["alert"]["context"]["drivers"]) > 1
    assert "ATT&CK® v" in browser.text("footer")
    assert "SSH" in browser.text("#map .legend")
    browser.search("198.18.134.4")
    assert browser.count("#devices tbody tr") == 1  # and not .41 or .45
    browser.search("no such thing")
    assert (browser.count("details"), browser.text("#incidents .pager")[:4]) == (0, "None")


def test_a_rogue_command_and_who_talks_to_whom(report, browser):
    report(corpus(LEMAY), "--learn-for", 231)
    assert "192.168.1.101 → 192.168.1.102" in browser.text("#verdict")
    assert "T0848 Rogue Master" in browser.text("#incidents")
    assert (browser.count("#map .box.accused"), browser.count(".map > svg .line.incident")) == (1, 1)
    assert "Modbus (read, write) to 6 hosts" in browser.text("#devices")


def test_a_quiet_or_damaged_capture_says_so_first(report, browser, tmp_path):
    capture = write(tmp_path / "quiet.pcap", polling("10.0.0.1", "10.0.0.5", 0, 30))
    report(capture)
    assert (browser.text("#verdict.clear h1"), browser.count("details")) == ("No attack found", 0)
    capture.write_bytes(capture.read_bytes()[:30])
    report(capture)
    assert browser.text("#verdict h1") == "Nothing could be examined"
    assert "cut off" in browser.text("#verdict")


def test_recorded_telemetry(report, browser, tmp_path):
    rows = [f"{START + n},{900 if n > 500 else 20 + n * 7 % 11 / 10}" for n in range(600)]
    (recording := tmp_path / "values.csv").write_text("\n".join(["time,boiler", *rows]))
    assert report(recording).alerts
    assert "local gauge" in browser.text("#incidents")


def test_drivers_stand_against_the_device_s_usual_and_change_no_alert(tmp_path):
    capture = write(tmp_path / "a.pcap", polling("10.0.0.66", "10.0.0.5", 0, 200) + port_scan(time=120))
    for model in SHIPPED.iterdir():
        (alert,) = Replay(capture, "--model", model, "--report", tmp_path / "a.html").alerts
        drivers = alert["alert"]["context"].pop("drivers")
        assert [alert] == Replay(capture, "--model", model).alerts
        assert 0.4 < sum(driver["share"] for driver in drivers) <= 1.02
        assert all(driver["value"] > 20 * driver["usual"] for driver in drivers)
        assert any("port" in driver["feature"] or "service" in driver["feature"] for driver in drivers)


def _string(text):
    return struct.pack("!H", len(text.encode())) + text.encode()


def _publishing(client, time, topic):
    session = Session(client, "10.0.0.2", 1883, time)
    for kind, body in ((0x10, b"\0\4MQTT\4\2\0\x3c" + _string(HOSTILE)), (0x30, _string(topic) + b"1")):
        session.ask(bytes([kind, len(body)]) + body).answer(b"\x20\2\0\0" if kind == 0x10 else b"\xd0\0")
    return session.packets


def test_hostile_names_topics_and_urls_stay_text_in_every_output(report, browser, tmp_path):
    mac, topic = mac_of("10.0.0.66"), HOSTILE.replace("+", "-")
    lease = Ether(src=mac, dst="ff:ff:ff:ff:ff:ff") / IP(src="0.0.0.0", dst="255.255.255.255") / UDP(sport=68, dport=67)
    options = [("message-type", "request"), ("hostname", HOSTILE.encode()), ("requested_addr", "10.0.0.66"), "end"]
    lease /= BOOTP(chaddr=bytes.fromhex(mac.replace(":", ""))) / DHCP(options=options)
    lease.time = START + 99
    packets = [*polling("10.0.0.1", "10.0.0.5", 0, 130), lease, *port_scan(time=120)]
    packets += _publishing("10.0.0.3", 1, topic) + _publishing("10.0.0.66", 100, topic)
    packets += Session("10.0.0.66", "10.0.0.5", 80, 110).ask(f"GET /?a={HOSTILE} HTTP/1.1\r\n\r\n".encode()).packets
    capture = write(tmp_path / "<img src=x>\x1b.pcap", packets)
    (config := tmp_path / "config.yaml").write_text(json.dumps({"devices": {"10.0.0.5": "<img src=y>"}}))
    replay = report(capture, "--learn-for", 60, "--config", config)
    assert any("<img" in alert["alert"]["context"]["explanation"] for alert in replay.alerts)
    assert (browser.count("img"), len(browser.find_elements("tag name", "script"))) == (0, 1)
    for section in ("#incidents", "#devices"):
        assert "<img src=x onerror=alert(1)></script>\\x1b[2J" in browser.text(section)
    assert "<img src=y>" in browser.text("#map text")
    outputs = [(tmp_path / "report.html").read_text(), edgeids("export", "devices", capture).stdout]
    outputs += [edgeids("replay", capture, "--learn-for", 60, *more).stdout for more in ((), ("--json",))]
    for output in outputs:
        assert "onerror" in output
        assert not set(output) & set("\x1b\x9b\u202e")
    for separator in ",;":
        cells = [cell for row in csv.reader(io.StringIO(outputs[1]), delimiter=separator) for cell in row]
        assert not [cell for cell in cells if cell.lstrip().startswith(tuple("=+-@"))]


def test_a_plain_replay_loads_nothing_of_the_report_the_console_or_the_evidence(tmp_path):
    capture = write(tmp_path / "a.pcap", port_scan())
    loaded = edgeids("replay", "--json", capture, env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}).stderr
    assert "edgeids.pipeline" in loaded
    assert not re.findall(r"jinja2|edgeids\.(?:console|evidence|exports|models\.attribution)", loaded)


def test_a_report_never_replaces_a_capture_and_fails_before_the_work(tmp_path):
    first, second = (write(tmp_path / name, port_scan(ports=3)) for name in ("a.pcap", "b.pcap"))
    for target, cause in ((first, "named like a capture"), (tmp_path / "no/a.html", "cannot be written")):
        done = edgeids("replay", "--report", target, second)
        assert (done.returncode, done.stdout, cause in done.stderr) == (1, "", True)
    assert first.read_bytes() == second.read_bytes()
