"""Input made to hurt is refused or capped, by a process that may use little memory and CPU time."""

import gzip
import json
import struct
import sys

import pytest
import zstandard
from scapy.layers.inet import IP, UDP
from scapy.layers.l2 import Ether

from edgeids.decode.packet import Packet
from edgeids.features.device import Device
from edgeids.features.flows import Flows
from support import EDGEIDS, ROOT, confined, corpus, run
from support.control import connect, mqtt, string
from support.packets import START, Session, frame, port_scan
from support.traffic import PCAP_HEADER, pcap_of, timed

CLIENT, SERVER = "10.0.0.1", "10.0.0.2"
LATER_SCAN = timed(port_scan(time=100))


def survives(tmp_path, frames, *options):
    """The scan that follows is still found."""
    (tmp_path / "a.pcap").write_bytes(pcap_of([*frames, *LATER_SCAN]))
    replay = confined(tmp_path / "a.pcap", *options)
    assert "10.0.0.66" in [alert.get("src_ip") for alert in replay.alerts]
    return replay


def on_many_connections(session, connections):
    """Each from a port of its own."""
    frames = [bytes(packet) for packet in session.packets if packet[IP].src == CLIENT]
    return [
        (n * 100, data[:34] + struct.pack("!H", 2000 + n) + data[36:]) for n in range(connections) for data in frames
    ]


def test_a_record_that_claims_four_gigabytes(tmp_path):
    (tmp_path / "a.pcap").write_bytes(pcap_of(LATER_SCAN) + struct.pack("<4I", START, 0, 2**32 - 1, 2**32 - 1))
    replay = confined(tmp_path / "a.pcap")
    assert len(replay.alerts) == 1
    assert "claims to hold 4,294,967,295 bytes" in replay.warnings


@pytest.mark.parametrize("pack", [gzip.compress, zstandard.compress])
def test_a_compression_bomb_of_64_gigabytes(tmp_path, pack):
    (tmp_path / "bomb").write_bytes(pack(pcap_of(LATER_SCAN)) + pack(bytes(32 << 20)) * 2048)
    replay = confined(tmp_path / "bomb")
    assert len(replay.alerts) == 1
    assert "compression bomb" in replay.warnings


def test_a_zstd_frame_that_asks_for_a_huge_window(tmp_path):
    (tmp_path / "a.zst").write_bytes(
        b"\x28\xb5\x2f\xfd\x00\xa0" + (len(PCAP_HEADER) << 3).to_bytes(3, "little") + PCAP_HEADER
    )
    done = run(EDGEIDS, "replay", tmp_path / "a.zst")
    assert (done.returncode, "too much memory" in done.stderr) == (1, True)


def test_tunnels_in_tunnels(tmp_path):
    header = bytes(IP(src=CLIENT, dst=SERVER, proto=4, len=0))
    nest = bytes(Ether(src="02:00:00:00:00:01", dst="02:00:00:00:00:02", type=0x800)) + header * 3000
    assert survives(tmp_path, [(n, nest) for n in range(500)]).counters["invalid_packets"] == 500


def test_dns_pointer_loops(tmp_path):
    loop = struct.pack("!6H", 7, 0, 1, 0, 0, 0) + b"\xc0\x0c\0\1\0\1"
    answer = struct.pack("!6H", 7, 0x8180, 1, 65535, 0, 0) + loop[12:] + b"\xc0\x12\0\5\0\1\0\0\0\1\0\2\xc0\x12" * 90
    pair = (
        frame(CLIENT, SERVER, UDP(sport=5000, dport=53) / loop),
        frame(SERVER, CLIENT, UDP(sport=53, dport=5000) / answer),
    )
    pair = [bytes(packet) for packet in pair]
    survives(tmp_path, [(n * 3000, pair[n % 2]) for n in range(20_000)])


HOARDS = {
    "MQTT messages that claim 256 MB": (1883, connect(), b"\x82\xff\xff\xff\x7f" + bytes(9000)),
    "unfinished MQTT messages": (1883, connect(), b"\x82\xff\xff\x01" + bytes(9000)),
    "MQTT aliases": (1883, connect(version=5), mqtt(0x30, string("a" * 9000) + b"\3\x23\0\1")),
    "unfinished HTTP lines": (80, b"GET / HTTP/1.1\r\n", b"X: " + b"a" * 9000),
    "unfinished HTTP bodies": (80, b"POST / HTTP/1.1\r\nContent-Length: 9000\r\n\r\n", b"a" * 8000),
}


@pytest.mark.parametrize("hoard", HOARDS)
def test_what_connections_make_us_keep_is_capped_over_all_of_them(tmp_path, hoard):
    port, opening, rest = HOARDS[hoard]
    frames = on_many_connections(Session(CLIENT, SERVER, port).ask(opening).ask(rest), 25_000)
    counters = survives(tmp_path, frames, "--learn-for", "1").counters
    assert counters["messages_too_large"] > 20_000 or "256 MB" in hoard


def test_fragments_that_never_come_whole(tmp_path):
    piece = bytes(frame(CLIENT, SERVER, b"a" * 8000))
    pieces = [(n * 100, piece[:18] + struct.pack("!HH", n, 0x2001) + piece[22:]) for n in range(30_000)]
    assert survives(tmp_path, pieces).counters["fragments_evicted"] > 29_000


def test_deep_json(tmp_path):
    payloads = ["[" * 100_000, '{"a":' * 40_000 + "1" + "}" * 40_000, '{"a": 1}']
    lines = [json.dumps({"tst": START + n, "topic": "plant/a", "payload": payloads[n % 3]}) for n in range(90)]
    (tmp_path / "a.jsonl").write_text("\n".join([*lines, "[" * 100_000]))
    assert confined(tmp_path / "a.jsonl").counters["telemetry"]["readings"] == 30


def test_flows_chosen_to_collide_under_one_key_do_not_under_the_processs_own(tmp_path):
    table, packet, syn = Flows(65536, 0, Device(0, 0, 0)), Packet(), bytes(Session(CLIENT, SERVER, 80).packets[0])
    packet.protocol, packet.dst_low, packet.dst_port, packet.src_port = 6, 0xFFFF_0A00_0002, 80, 40000
    colliding = []
    for source in range(0x0B00_0000, 0x0B08_0000):
        packet.src_low = 0xFFFF_0000_0000 | source
        if table.key(packet) & table.slots.mask == 0:
            colliding.append((len(colliding) * 1000, syn[:26] + source.to_bytes(4, "big") + syn[30:]))
    assert len(colliding) > 40
    assert survives(tmp_path, colliding).counters["flows_evicted"] == 0


def test_mutated_input_breaks_no_reader_or_parser(tmp_path):
    corpus()
    done = run(sys.executable, ROOT / "benchmarks/fuzz.py", "--inputs=200000", "--seed=1", cwd=tmp_path, timeout=300)
    assert done.returncode == 0, done.stderr
    assert "| bundles | 100 |" in done.stdout
