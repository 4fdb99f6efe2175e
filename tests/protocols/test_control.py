"""The control protocols' one vocabulary, however the bytes arrive."""

import random
import struct

import pytest
from scapy.layers.inet import UDP

from edgeids.protocols.facts import Command, Place, Publication, TopicUse
from support import Replay
from support.control import cip, connect, cotp, dnp3, enip, exchange, iec104, modbus, mqtt, publish, s7, string
from support.facts import facts_of
from support.packets import Session, frame, write

MASTER, PLC = "10.0.0.1", "10.0.0.5"
IDENTITY = b"\x20\x01\x24\x01"
S7_STOP = b"\x29\0\0\0\0\0\x09P_PROGRAM"
TAG_WRITE = cip(0x4D, b"\x91\x05Speed\0", b"\xc3\0\x01\0\x07\0")
RESET = cip(0x05, IDENTITY)
CROB = b"\xc0\x05\x0c\x01\x28\x01\x00\x09\x00\x03\x01" + bytes(9)


def invoke(name):
    return s7(b"\x28\0\0\0\0\0\0\xfd\0\0" + bytes([len(name)]) + name)


def routed(request):
    return cip(0x52, b"\x20\x06\x24\x01", struct.pack("<HH", 0, len(request)) + request + b"\x01\0\x01\0")


def pccc(message):
    return enip(cip(0x4B, b"\x20\x67\x24\x01", b"\x07" + bytes(6) + b"\x0f\0\x01\0" + message))


REQUESTS = [
    (502, modbus(3, 0, 8), "read", None),
    (502, modbus(6, 40, 1), "write", Place("unit 1 registers", 40, 40)),
    (502, b"\0\1\0\0\0\x09\x02\x0f\0\x05\0\x0a\x02\xff\x03", "write", Place("unit 2 coils", 5, 14)),
    (502, modbus(8, 4, 0), "stop", None),
    (502, modbus(8, 1, 0), "restart", None),
    (502, modbus(17), "identify", None),
    (502, modbus(100, 1), "vendor function", None),
    (102, s7(S7_STOP), "stop", None),
    (102, invoke(b"P_PROGRAM"), "start", None),
    (102, invoke(b"_DELE"), "program download", None),
    (102, s7(b"\x1d" + bytes(17)), "program upload", None),
    (102, s7(b"\x05\x01\x12\x0a\x10\x04\0\x03\0\x07\x84\0\0\x50"), "write", Place("DB7 bytes", 10, 15)),
    (102, s7(b"\0\x01\x12\x04\x11\x47\x02\0", kind=7), "set time", None),
    (102, s7(b"\0\x01\x12\x04\x11\x44\x01\0", kind=7), "identify", None),
    (20000, dnp3(b"\xc0\x01\x3c\x02\x06"), "read", None),
    (20000, dnp3(CROB), "write", Place("outstation 4 group 12 points", 9, 9)),
    (20000, dnp3(b"\xc0\x0d"), "restart", None),
    (20000, dnp3(b"\xc0\x12"), "stop", None),
    (20000, dnp3(b"\xc0\x02\x50\x01\0\x07\x07\0"), "set-up", None),
    (2404, iec104(100, value=b"\x14"), "read", None),
    (2404, iec104(45, address=70000), "write", Place("station 7 objects", 70000, 70000)),
    (2404, iec104(103, value=bytes(7)), "set time", None),
    (2404, iec104(105), "restart", None),
    (44818, enip(cip(0x01, IDENTITY)), "identify", None),
    (44818, enip(TAG_WRITE), "write", Place("tag Speed", -1, -1)),
    (44818, enip(routed(RESET)), "restart", None),
    (44818, enip(routed(cip(0x0A, b"\x20\x02\x24\x01", b"\x01\0\x04\0" + cip(0x07, IDENTITY)))), "stop", None),
    (44818, pccc(b"\xaa\x02\x07\x89\x03\0\x01\0"), "write", Place("data file 7 elements", 3, 3)),
    (44818, pccc(b"\x80\x01"), "stop", None),
]


def commands(tmp_path, packets):
    found = facts_of(write(tmp_path / "a.pcap", packets), Command)
    assert all((one.talk.actor.ip, one.talk.target.ip) == (MASTER, PLC) for one in found)
    return [(one.operation, one.place) for one in found]


@pytest.mark.parametrize(("port", "message", "operation", "place"), REQUESTS)
def test_whole_byte_by_byte_and_three_in_a_segment(tmp_path, port, message, operation, place):
    single_bytes = [message[at : at + 1] for at in range(len(message))]
    session = Session(MASTER, PLC, port)
    for segment in (*single_bytes, message, message * 3):
        session.ask(segment)
    assert commands(tmp_path, session.packets) == [(operation, place)] * 5


@pytest.mark.parametrize(
    ("port", "parts"),
    [
        (102, [cotp(s7(S7_STOP)[7:12], last=False), cotp(b"", last=False), cotp(s7(S7_STOP)[12:])]),
        (20000, [dnp3(b"\xc0", transport=0x40), dnp3(b"\x12", transport=0x81)]),
        (5020, [s7(S7_STOP)]),
        (5020, [dnp3(b"\xc0\x12")]),
        (5020, [struct.pack("<HH20xI", 0x65, 4, 1), enip(cip(0x07, IDENTITY))]),
    ],
)
def test_a_stop_in_the_protocols_own_fragments_or_on_another_port(tmp_path, port, parts):
    assert commands(tmp_path, exchange(MASTER, PLC, port, 0, *parts)) == [("stop", None)]


def test_a_master_that_the_outstation_dialled(tmp_path):
    session = Session(PLC, MASTER, 20000).answer(dnp3(b"\xc0\x0d")).ask(dnp3(b"\xc0\x81\0\0"))
    assert commands(tmp_path, session.packets) == [("restart", None)]


def test_every_frame_of_a_datagram(tmp_path):
    datagram = frame(MASTER, PLC, UDP(sport=40000, dport=20000) / (dnp3(b"\xc0\x01\x3c\x02\x06") + dnp3(b"\xc0\x0d")))
    assert commands(tmp_path, [datagram]) == [("read", None), ("restart", None)]


def test_damaged_messages_cause_no_fault(tmp_path):
    rng, packets = random.Random(5), []
    mqtt_session = connect(version=5) + publish("a/b", properties=b"\x23\0\1") + publish("", properties=b"\x23\0\1")
    for number, (port, message, *_) in enumerate([*REQUESTS, *[(1883, mqtt_session)] * 4] * 30):
        damaged = bytearray(message)
        for _ in range(rng.randint(1, 3)):
            damaged[rng.randrange(len(damaged))] = rng.choice((0, 1, 2, 255, rng.randrange(256)))
        session = Session(MASTER, PLC, port, number / 100, 1025 + number, handshake=False)
        packets += session.ask(bytes(damaged) + rng.randbytes(rng.choice((0, 0, 300)))).packets
    assert len(facts_of(write(tmp_path / "a.pcap", packets), Command, topics=["#"])) > 200


def test_only_stops_and_restarts_alert_without_a_baseline(tmp_path):
    packets = []
    for number, (port, message, *_) in enumerate(REQUESTS):
        packets += exchange(f"10.0.1.{number}", f"10.0.2.{number}", port, number * 20, message)
    alerts = Replay(write(tmp_path / "a.pcap", packets)).alerts
    assert [(alert["src_ip"], alert["alert"]["context"]["operation"]) for alert in alerts] == [
        (f"10.0.1.{number}", row[2]) for number, row in enumerate(REQUESTS) if row[2] in ("stop", "restart")
    ]


def test_a_stop_from_a_tool_that_has_been_online_is_a_notice(tmp_path):
    session = Session(MASTER, PLC, 102)
    for _ in range(60):
        session.ask(s7(b"\x04\x01" + bytes(12))).segment(1, "A").wait(0.5)
    (record,) = Replay(write(tmp_path / "a.pcap", session.ask(s7(S7_STOP)).packets)).records
    assert (record["event_type"], record["alert"]["context"]["operation"]) == ("notice", "stop")


def test_a_repeated_request_is_stated_once_a_minute(tmp_path):
    session = Session(MASTER, PLC, 502)
    for _ in range(150):
        session.ask(modbus(6, 1, 1)).ask(modbus(3, 1, 1)).wait(1)
    assert len(facts_of(write(tmp_path / "a.pcap", session.packets), Command, every=False)) == 6


def publications(tmp_path, topics, *segments, handshake=True):
    session = Session(MASTER, PLC, 1883, handshake=handshake)
    for segment in segments:
        session.ask(segment)
    found = facts_of(write(tmp_path / "a.pcap", session.packets), Publication, topics, watch=False)
    return [(one.topic, one.payload) for one in found]


@pytest.mark.parametrize(
    "pattern", ["#", "a/#", "a/+", "+/b", "+", "a/+/c", "a/b", "a/b/#", "+/+", "$SYS/#", "a/", "+/#"]
)
def test_filters_match_as_pahos_do(tmp_path, pattern):
    from paho.mqtt.client import topic_matches_sub

    topics = ["a", "a/", "a/b", "a/b/c", "a//c", "ab", "a/bc", "/b", "$SYS/b"]
    found = publications(tmp_path, [pattern], connect(), *map(publish, topics))
    assert [topic for topic, _ in found] == [topic for topic in topics if topic_matches_sub(pattern, topic)]


def test_no_payload_is_stated_unless_asked_for(tmp_path):
    assert publications(tmp_path, [], connect(), publish("a/b")) == []


def test_a_payload_over_several_segments_and_at_qos_1(tmp_path):
    message = mqtt(0x32, string("a/b") + b"\0\1" + b"7" * 3000)
    assert publications(tmp_path, ["a/b"], connect(), message[:1400], message[1400:]) == [("a/b", b"7" * 3000)]


@pytest.mark.parametrize("joined", [False, True])
def test_version_5_properties_and_aliases(tmp_path, joined):
    alias, extras = b"\x23\0\x09", b"\x01\x01\x26" + string("k") + string("v")
    messages = [
        publish("a/b", b"1", extras + alias),
        publish("", b"2", alias),
        publish("other", b"3", alias),
        publish("", b"4", alias),
        publish("a/b", b"5", b""),
    ]
    found = publications(tmp_path, ["a/+"], *[connect(version=5)] * (not joined), *messages, handshake=not joined)
    assert found == [("a/b", b"1"), ("a/b", b"2"), ("a/b", b"5")]


def test_a_version_3_session_joined_under_way(tmp_path):
    payloads = [b"21.5", b'{"c": 1' + b" " * 200 + b"}", b"\x08\xd0\x8e\xf4\xa2\xbc\x31\x12\x05abcde"]
    found = publications(tmp_path, ["#"], *(publish("a/b", payload) for payload in payloads), handshake=False)
    assert [payload for _, payload in found] == payloads


def test_only_a_wildcard_subscription_is_stated(tmp_path):
    subscribe = mqtt(0x82, b"\0\1" + string("a/b") + b"\0" + string("a/#") + b"\0")
    found = facts_of(write(tmp_path / "a.pcap", exchange(MASTER, PLC, 1883, 0, connect("spy"), subscribe)), TopicUse)
    assert [(one.topic, one.publishes, one.client_id) for one in found] == [("a/#", False, "spy")]
