"""An attacker cannot hide in noise, or in the way that a message is cut up."""

import struct
from random import Random

import pytest
from scapy.layers.inet import fragment

from support import Replay, confined
from support.control import exchange, modbus, polling
from support.packets import Session, port_scan
from support.traffic import pcap_bytes, pcap_of, timed

MASTER, PLC, BROKER, SCANNER, WRITER = "10.0.0.1", "10.0.0.5", "10.0.0.2", "10.0.0.66", "10.0.0.67"
WRITE = modbus(6, 40, 1)
INJECTION = b"GET /item?id=1%27%20UNION%20SELECT%20password%20FROM%20users-- HTTP/1.1\r\nHost: hmi\r\n\r\n"


def told(replay):
    return [(alert.get("src_ip"), alert["dest_ip"], alert["alert"]["category"]) for alert in replay.alerts]


@pytest.mark.parametrize("profile", ["generic-x86", "pi-zero-2w"])
def test_a_million_forged_sources_hide_neither_a_scan_nor_a_write(tmp_path, profile):
    syn = bytes(Session("1.1.1.1", BROKER, 1883, handshake=False).segment(0, "S").packets[0])
    sources = Random(1).sample(range(0x0B00_0000, 0x7F00_0000), 1_000_000)
    flood = [(110_000_000 + n * 20, syn[:26] + struct.pack("!I", ip) + syn[30:]) for n, ip in enumerate(sources)]
    real = polling(MASTER, PLC, 0, 140) + port_scan(time=118) + exchange(WRITER, PLC, 502, 125, WRITE)
    (tmp_path / "a.pcap").write_bytes(pcap_of(flood + timed(real)))
    replay = confined(tmp_path / "a.pcap", "--learn-for", 100, "--profile", profile)
    assert told(replay) == [(None, BROKER, "dos"), (SCANNER, PLC, "recon"), (WRITER, PLC, "ics-abuse")]
    assert replay.counters["flows_evicted"] > 900_000
    assert replay.counters["devices"] < 2048


def in_fragments(packets):
    pieces = [(piece, packet.time) for packet in packets for piece in reversed(fragment(packet, 8))]
    for piece, time in pieces:
        piece.time = time
    return [piece for piece, _ in pieces]


def shuffled(packets):
    return Random(1).sample(packets, len(packets))


DISGUISES = {
    "one byte a segment": (1, lambda packets: packets),
    "last byte first": (1, lambda packets: packets[::-1]),
    "first byte last": (1, lambda packets: packets[1:] + packets[:1]),
    "each byte three times, in any order": (1, lambda packets: shuffled(packets * 3)),
    "fragments, last first": (1000, in_fragments),
    "fragments of segments in any order": (5, lambda packets: in_fragments(shuffled(packets))),
}


@pytest.mark.parametrize("disguise", DISGUISES)
def test_no_way_of_cutting_hides_a_write_or_an_injection(tmp_path, disguise):
    size, rearrange = DISGUISES[disguise]
    packets = polling(MASTER, PLC, 0, 105)
    for attacker, port, message, time in ((WRITER, 502, WRITE, 110), (SCANNER, 80, INJECTION, 120)):
        session = Session(attacker, PLC, port, time)
        for at in range(0, len(message), size):
            session.ask(message[at : at + size])
        packets += session.packets[:3] + rearrange(session.packets[3:])
    (tmp_path / "a.pcap").write_bytes(pcap_bytes(packets))
    replay = Replay(tmp_path / "a.pcap", "--learn-for", 100)
    assert sorted(told(replay)) == [(SCANNER, PLC, "injection"), (WRITER, PLC, "ics-abuse")]


@pytest.mark.parametrize("flags", ["R", "FA"])
def test_a_forged_end_of_the_connection_hides_no_write(tmp_path, flags):
    session = Session(WRITER, PLC, 502, 110).ask(WRITE[:5])
    sequence = list(session.sequence)
    session.segment(0, flags).sequence = sequence
    (tmp_path / "a.pcap").write_bytes(pcap_bytes(polling(MASTER, PLC, 0, 105) + session.ask(WRITE[5:]).packets))
    assert told(Replay(tmp_path / "a.pcap", "--learn-for", 100)) == [(WRITER, PLC, "ics-abuse")]
