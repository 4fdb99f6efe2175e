"""What is news to a baseline and what is not, through `edgeids replay`."""

import json
import random
import struct

import jsonschema
import pytest
from scapy.layers.dhcp import BOOTP, DHCP
from scapy.layers.inet import IP, TCP, UDP
from scapy.layers.l2 import ARP, Ether

from support import Replay, corpus, edgeids
from support.control import connect, dnp3, exchange, modbus, mqtt, polling, publish, string
from support.packets import START, Session, frame, mac_of, port_scan, write

SCADA, HMI, PLC, OTHER_PLC, BROKER, STRANGER = (f"10.0.0.{number}" for number in (1, 2, 5, 6, 9, 66))
WRITE = modbus(6, 40, 1)
EVERYONE = "ff:ff:ff:ff:ff:ff"


def replay(tmp_path, packets, *options, end=200, learn_for=100):
    """A master polls two PLCs all along, and writes to the first while the site is learned."""
    routine = polling(SCADA, PLC, 0, end) + polling(SCADA, OTHER_PLC, 1, end) + exchange(SCADA, PLC, 502, 5, WRITE)
    return Replay(write(tmp_path / "a.pcap", routine + packets), "--learn-for", learn_for, *options)


def titles(records):
    return [record["alert"]["signature"] for record in records if record["alert"]["signature_id"] != 9_300_040]


def words(record):
    return record["alert"]["context"]["explanation"]


def inventory(path):
    exported = json.loads(edgeids("baseline", "export", "--baseline", path).stdout)
    return {device["address"]: device for device in exported["devices"]}


def at(time, packet):
    packet.time = START + time
    return packet


def sent_from(mac, ip, packets):
    for packet in packets:
        if packet[IP].src == ip:
            packet[Ether].src = mac
    return packets


def test_the_routine_gives_only_the_list_to_review(tmp_path):
    (notice,) = replay(tmp_path, polling(HMI, PLC, 2, 200) + exchange(SCADA, PLC, 502, 150, WRITE)).records
    assert (notice["alert"]["context"]["writers"], notice["alert"]["context"]["readers"]) == ([SCADA], [HMI])
    assert notice["timestamp"].startswith("2023-11-14T22:15:0")  # 100 s in


def test_records_pass_the_eve_schema(tmp_path):
    schema = json.loads(corpus("reference", "eve-schema.json").read_text())
    records = replay(tmp_path, exchange(STRANGER, PLC, 502, 150, WRITE)).records
    assert titles(records) == ["New device", "New master"]
    for record in records:
        jsonschema.validate(record, schema)


def test_a_stranger_that_only_reads_is_a_mild_alert_until_it_does_worse(tmp_path):
    packets = exchange(STRANGER, PLC, 502, 120, modbus(3, 0, 1)) + exchange(STRANGER, PLC, 502, 150, modbus(8, 4, 0))
    alerts = [record["alert"] for record in replay(tmp_path, packets).alerts]
    assert [(alert["severity"], alert["context"]["reason"]) for alert in alerts] == [(3, "opened"), (1, "worse")]


def test_a_write_inside_a_long_session_alerts_at_once(tmp_path):
    session = Session(HMI, PLC, 502)
    for second in range(0, 600, 5):
        session.time = second + 1
        session.ask(WRITE if second == 300 else modbus(3, 0, 1)).segment(1, "A")
    (alert,) = replay(tmp_path, session.packets).alerts
    assert (alert["src_ip"], alert["timestamp"][11:19]) == (HMI, "22:18:21")


@pytest.mark.parametrize(
    ("target", "register", "alerts"), [(PLC, 41, False), (OTHER_PLC, 40, False), ("10.0.0.7", 40, True)]
)
def test_a_known_writer_alerts_only_at_a_controller_that_it_never_commanded(tmp_path, target, register, alerts):
    result = replay(tmp_path, exchange(SCADA, target, 502, 150, modbus(6, register, 1)))
    assert [alert["dest_ip"] for alert in result.alerts] == [target] * alerts
    assert alerts or titles(result.notices) == ["New write range"]


def test_a_write_within_known_ranges_is_no_news(tmp_path):
    def registers(first, count):
        return struct.pack("!HHHBBHHB", 1, 0, 7 + 2 * count, 1, 16, first, count, 2 * count) + bytes(2 * count)

    packets = exchange(SCADA, PLC, 502, 20, registers(0, 10), registers(10, 5))
    assert not titles(replay(tmp_path, packets + exchange(SCADA, PLC, 502, 150, registers(8, 7))).records)


@pytest.mark.parametrize(("writes", "expected"), [(20, []), (60, ["Command rate far above the usual"])])
def test_rate(tmp_path, writes, expected):
    assert titles(replay(tmp_path, exchange(SCADA, PLC, 502, 155, *[WRITE] * writes)).alerts) == expected


def test_topics(tmp_path):
    everything = mqtt(0x82, b"\0\1" + string("#") + b"\0")
    packets = exchange(HMI, BROKER, 1883, 20, connect(), publish("hmi"))
    for n in range(3):
        packets += exchange(f"10.0.0.2{n}", BROKER, 1883, 10 + n, connect(), publish("log"), publish(f"t/{n}"))
    packets += exchange(HMI, BROKER, 1883, 150, connect("\x1b[2J"), publish("log"), everything, publish("t/1"))
    result = replay(tmp_path, packets)
    assert titles(result.notices) == ["New topic", "New wildcard subscriber"]
    (alert,) = result.alerts
    assert words(alert) == rf"{HMI} (client \x1b[2J) published to t/1, where only 10.0.0.21 ever did"


def test_a_new_service_is_a_notice_and_another_cloud_address_is_not(tmp_path):
    packets = exchange(SCADA, PLC, 80, 150, b"GET / HTTP/1.1\r\n\r\n")
    for number in range(1, 10):
        packets += exchange(SCADA, f"203.0.113.{number}", 443, number * 20, b"\x17\x03\x03\0\x01\0")
    records = replay(tmp_path, packets).records
    assert titles(records) == ["New service"]
    assert words(records[-1]) == f"{SCADA} used tcp/80 on {PLC} for the first time"


def lease(time, mac, ip):
    options = [("message-type", "request"), ("requested_addr", ip), ("hostname", b"panel-3"), "end"]
    request = BOOTP(chaddr=bytes.fromhex(mac.replace(":", ""))) / DHCP(options=options)
    header = Ether(src=mac, dst=EVERYONE) / IP(src="0.0.0.0", dst="255.255.255.255") / UDP(sport=68, dport=67)
    return [at(time, header / request)]


def test_a_master_keeps_its_habits_over_new_leases_and_its_old_address_does_not(tmp_path):
    mac, packets = mac_of(HMI), exchange(HMI, PLC, 502, 20, WRITE)
    for number in range(4):
        ip, time = f"10.0.0.10{number}", 120 + number * 10
        packets += lease(time, mac, ip) + sent_from(mac, ip, exchange(ip, PLC, 502, time + 1, WRITE))
    other = mac_of(STRANGER)
    packets += lease(170, other, HMI) + sent_from(other, HMI, exchange(HMI, PLC, 502, 171, WRITE))
    records = replay(tmp_path, packets).records[1:]
    assert titles(records) == ["New device", "New master"]
    assert {record["ether"]["src_mac"] for record in records} == {other}


def test_a_host_behind_the_same_router_inherits_nothing(tmp_path):
    router, remote, stranger = "02:00:00:00:00:fe", "10.9.0.1", "10.9.0.2"
    packets = sent_from(router, remote, exchange(remote, PLC, 502, 20, WRITE))
    packets += sent_from(router, stranger, exchange(stranger, PLC, 502, 150, WRITE))
    assert [alert["src_ip"] for alert in replay(tmp_path, packets).alerts] == [stranger]


def test_a_regular_device_is_missed_once_and_a_visitor_is_not(tmp_path):
    packets = polling(HMI, PLC, 2, 1500, 30) + polling(STRANGER, PLC, 3, 200, 30)
    records = replay(tmp_path, packets, end=3000, learn_for=1200).records
    assert titles(records) == ["Regular device has fallen silent"]
    assert records[-1]["dest_ip"] == HMI


@pytest.mark.parametrize("broadcasts", [False, True])
def test_while_the_feed_is_down_nothing_is_learned_or_missed(tmp_path, broadcasts):
    packets = []
    for start, end in ((0, 600), (5000, 6000), (9000, 9200)):
        packets += polling(SCADA, PLC, start, end, 30)
    if broadcasts:
        asking = Ether(src=mac_of(HMI), dst=EVERYONE) / ARP(hwsrc=mac_of(HMI), psrc=HMI, pdst=PLC)
        packets += [at(time, asking.copy()) for time in range(5, 9200, 100)]
    (notice,) = Replay(write(tmp_path / "a.pcap", packets), "--learn-for", "20m").records
    assert "23:46:40" < notice["timestamp"][11:19] < "23:48:20"  # 600 s and a poll or two after the feed came back


def test_a_host_in_an_incident_teaches_nothing(tmp_path):
    packets = exchange(STRANGER, PLC, 502, 40, WRITE) + port_scan(STRANGER, PLC, time=45)
    packets += exchange(STRANGER, PLC, 502, 70, WRITE) + exchange(STRANGER, PLC, 502, 150, WRITE)
    result = replay(tmp_path, packets)
    assert result.notices[0]["alert"]["context"]["writers"] == [SCADA]
    assert [alert["alert"]["metadata"]["detector"] for alert in result.alerts] == [["model"], ["baseline"]]


def test_a_restart_alerts_while_learning_and_is_not_learned(tmp_path):
    packets = [packet for time in (40, 150) for packet in exchange(HMI, PLC, 20000, time, dnp3(b"\xc0\x0d"))]
    assert titles(replay(tmp_path, packets).alerts) == ["Controller restarted", "New master"]


def test_forged_sources_stay_out_of_the_inventory(tmp_path):
    rng, packets = random.Random(1), []
    for number in range(1500):
        source = f"10.{rng.randrange(1, 256)}.{rng.randrange(256)}.{rng.randrange(256)}"
        segment = TCP(sport=40000, dport=502, flags="S" if number % 2 else "PA") / (b"" if number % 2 else WRITE)
        packets.append(frame(source, PLC, segment, 30 + number / 50))
    result = replay(tmp_path, packets, "--baseline", tmp_path / "site.db")
    assert set(inventory(tmp_path / "site.db")) == {SCADA, PLC, OTHER_PLC}
    assert result.notices[0]["alert"]["context"]["writers"] == [SCADA]


def test_limits_are_kept_and_counted(tmp_path):
    (tmp_path / "config.yaml").write_text("baseline: {max_devices: 16, max_habits: 256}")
    packets = exchange(HMI, BROKER, 1883, 10, connect())
    for number in range(60):
        packets += exchange(HMI, BROKER, 1883, 11 + number, publish(f"t/{number}"))
    for number in range(20):
        packets += exchange(f"10.0.1.{number}", PLC, 502, 20 + number * 3, modbus(3, 0, 1))
    result = replay(tmp_path, packets, "--config", tmp_path / "config.yaml")
    counters = result.counters["baseline"]
    assert counters["devices"] == 16
    assert counters["devices_refused"]
    assert counters["habits_refused"]
    assert len(result.notices[0]["alert"]["context"]["readers"]) == 20


def test_stations_without_ip_are_listed_by_name(tmp_path):
    frames = {
        "00:1b:1b:00:00:01": (0x88CC, b"\x02\x07\x04" + bytes(6) + b"\x0a\x08switch-1\0\0"),
        "00:1b:1b:00:00:02": (0x8892, b"\xfe\xff\x05\x01" + bytes(6) + b"\0\x0e\x02\x02\0\x09\0\0drive-2\0"),
        "00:1b:1b:00:00:03": (0x88B8, b"\0\1\0\x20" + bytes(4) + b"\x61\x81\x90\x80\x0eRelay3/LLN0$GO"),
    }
    packets = [
        at(time, Ether(src=mac, dst="01:80:c2:00:00:0e", type=kind) / data)
        for mac, (kind, data) in frames.items()
        for time in (10, 40)
    ]
    replay(tmp_path, packets + lease(3, mac_of(SCADA), SCADA), "--baseline", tmp_path / "site.db")
    devices = inventory(tmp_path / "site.db")
    assert [(devices[mac]["names"], devices[mac]["protocols"], devices[mac]["vendor"][:7]) for mac in frames] == [
        (["switch-1"], ["lldp"], "Siemens"),
        (["drive-2"], ["profinet"], "Siemens"),
        (["Relay3"], ["goose"], "Siemens"),
    ]
    master = devices[SCADA]
    assert (master["names"], master["roles"], master["peers"]) == (["panel-3"], ["master"], [PLC, OTHER_PLC])
    assert len(devices) == 6


def test_lemays_rogue_write_gives_exactly_one_alert():
    name = "attack/antoine-lemay__Modbus_dataset/send_a_fake_command_modbus_6RTU_with_operate.pcap"
    (alert,) = Replay(corpus("captures", name), "--learn-for", 231).alerts
    assert (alert["src_ip"], alert["alert"]["context"]["operation"]) == ("192.168.1.101", "write")
