"""`edgeids export`, and the faults that CICFlowMeter's users have reported."""

import csv
import io
import statistics
from collections import Counter

import pytest
from pyarrow import parquet
from scapy.layers.inet import ICMP, TCP, UDP

from support import corpus, edgeids
from support.packets import Session, frame, write

CLIENT, SERVER = "10.0.0.9", "10.0.0.5"
LEMAY = "captures/attack/antoine-lemay__Modbus_dataset/moving_two_files_modbus_6RTU.pcap"


def rows_of(*arguments):
    done = edgeids("export", *arguments)
    assert done.returncode == 0, done.stderr
    return list(csv.DictReader(io.StringIO(done.stdout)))


@pytest.fixture
def flows(tmp_path):
    return lambda packets: rows_of("flows", write(tmp_path / "in.pcap", packets))


def numbers(row, *names):
    return [float(row[name]) for name in names]


def test_a_connection_is_one_flow_whoever_closes_first_and_reused_ports_are_another(flows):
    client_first = Session(CLIENT, SERVER, 80).ask(b"a").close()
    server_first = Session(CLIENT, SERVER, 81, 1).ask(b"a").segment(1, "FA").segment(0, "FA").segment(1, "A")
    reset = Session(CLIENT, SERVER, 82, 2).segment(1, "R").segment(1, "R")
    again = Session(CLIENT, SERVER, 80, 3, handshake=False)
    again.sequence[0] = 77
    rows = flows(client_first.packets + server_first.packets + reset.packets + again.segment(0, "S").packets)
    found = [numbers(row, "Dst Port", "Total Fwd Packet", "Total Bwd packets") for row in rows]
    assert found == [[80, 5, 2], [81, 4, 3], [82, 2, 3], [80, 1, 0]]
    assert (rows[0]["Flow ID"], rows[0]["Timestamp"]) == (f"{CLIENT}-{SERVER}-40000-80-6", "2023-11-14 22:13:20.000000")
    assert numbers(rows[3], "Flow Bytes/s", "Flow Packets/s") == [0, 0]


def test_push_flags_are_counted_in_each_direction(flows):
    (row,) = flows(Session(CLIENT, SERVER, 80).ask(b"a").answer(b"b").ask(b"c").answer(b"d").ask(b"e").packets)
    assert numbers(row, "Fwd PSH Flags", "Bwd PSH Flags", "PSH Flag Count") == [3, 2, 5]


def test_only_a_gap_of_over_a_second_splits_a_subflow(flows):
    (row,) = flows([frame(CLIENT, SERVER, UDP(sport=9, dport=9) / b"12345", time) for time in (0, 0.1, 0.2, 2.2)])
    assert numbers(row, "Subflow Fwd Packets", "Subflow Fwd Bytes", "Idle Max") == [2, 10, 0]


def test_the_initial_windows_are_the_first_ones(flows):
    packets = Session(CLIENT, SERVER, 80).ask(b"a").answer(b"b").packets
    for packet, window in zip(packets, (1024, 8192, 5, 6, 100), strict=True):
        packet[TCP].window = window
    assert numbers(flows(packets)[0], "FWD Init Win Bytes", "Bwd Init Win Bytes") == [1024, 8192]


def test_every_statistic_of_a_flow_worked_out_by_hand(flows):
    session = Session(CLIENT, SERVER, 80)
    for size in (10, 20, 30, 40, 50):
        session.ask(bytes(size))
    session.wait(6).answer(bytes(7)).segment(1, "AUC", bytes(9))
    (row,) = flows(session.packets)
    assert len(row) == 84
    forward, backward, gaps = [0, 0, 10, 20, 30, 40, 50], [0, 7, 9], [1000] * 7 + [6_001_000, 1000]
    series = {"Fwd Packet Length": forward, "Bwd Packet Length": backward, "Packet Length": forward + backward}
    series |= {"Flow IAT": gaps, "Fwd IAT": [2000] + [1000] * 5, "Bwd IAT": [6_007_000, 1000], "Active": [7000, 1000]}
    for name, values in series.items():
        expected = [statistics.mean(values), statistics.stdev(values), max(values), min(values)]
        found = numbers(row, *(f"{name} {part}" for part in ("Mean", "Std", "Max", "Min")))
        assert found == pytest.approx(expected, rel=0.003), name
    expected = {
        "Flow Duration": 6_009_000,
        "Flow Bytes/s": 166 / 6.009,
        "Bwd Packets/s": 3 / 6.009,
        "Idle Min": 6_001_000,
        "Total Length of Fwd Packet": 150,
        "Fwd Header Length": 140,
        "Down/Up Ratio": 3 / 7,
        "Bwd URG Flags": 1,
        "Fwd Bytes/Bulk Avg": 150,
        "Fwd Packet/Bulk Avg": 5,
        "Fwd Bulk Rate Avg": 37_500,
        "Bwd Bytes/Bulk Avg": 0,
        "CWR Flag Count": 1,
        "ECE Flag Count": 0,
        "SYN Flag Count": 2,
        "Fwd Act Data Pkts": 5,
        "Fwd Seg Size Min": 20,
        "Average Packet Size": 16.6,
        "Bwd IAT Total": 6_008_000,
        "Subflow Bwd Bytes": 8,
    }
    assert {name: float(row[name]) for name in expected} == pytest.approx(expected, rel=0.003)


def test_a_long_session_is_cut_every_two_minutes_and_keeps_its_direction(flows):
    session = Session(CLIENT, SERVER, 502).ask(b"a").wait(121).answer(b"b").ask(b"c")
    rows = flows([*session.packets, frame(CLIENT, SERVER, ICMP(), 130)])
    assert [(row["Src IP"], row["Protocol"], row["Total Bwd packets"]) for row in rows] == [
        (CLIENT, "6", "1"),
        (CLIENT, "6", "1"),
        (CLIENT, "1", "0"),
    ]


def test_a_full_table_loses_no_packet_and_says_so(tmp_path):
    syns = [frame(f"10.1.{n >> 8}.{n & 255}", SERVER, TCP(dport=80), n / 1000) for n in range(600)]
    done = edgeids("export", "flows", "--max-flows", 256, write(tmp_path / "in.pcap", syns))
    assert len(done.stdout.splitlines()) == 601
    assert "344 were ended early" in done.stderr


def test_totals_agree_with_nfstream_and_parquet_holds_what_csv_does(tmp_path):
    from nfstream import NFStreamer

    ours, theirs = Counter(), Counter()
    rows = rows_of("flows", corpus(LEMAY))
    for row in rows:
        for sender, receiver, side, name in (("Src", "Dst", "Fwd", "Packet"), ("Dst", "Src", "Bwd", "packets")):
            key = row[f"{sender} IP"], int(row[f"{sender} Port"]), int(row[f"{receiver} Port"])
            ours[(*key, "packets")] += int(row[f"Total {side} {name}"])
            ours[(*key, "bytes")] += int(row[f"Total Length of {side} Packet"])
    for flow in NFStreamer(str(corpus(LEMAY)), n_dissections=0, n_meters=1, accounting_mode=3):
        for unit in ("packets", "bytes"):
            theirs[flow.src_ip, flow.src_port, flow.dst_port, unit] += getattr(flow, f"src2dst_{unit}")
            theirs[flow.dst_ip, flow.dst_port, flow.src_port, unit] += getattr(flow, f"dst2src_{unit}")
    assert +ours == +theirs
    assert edgeids("export", "flows", corpus(LEMAY), "--out", tmp_path / "f.parquet").returncode == 0
    stored = parquet.read_table(tmp_path / "f.parquet").to_pylist()
    assert stored == [{name: type(stored[0][name])(text) for name, text in row.items()} for row in rows]


def test_a_mistake_costs_no_file(tmp_path):
    capture, table = write(tmp_path / "capture", Session(CLIENT, SERVER, 80).packets), tmp_path / "flows.csv"
    before = capture.read_bytes()
    table.write_text("kept")
    for arguments, cause in (
        ((capture, "-o", capture), "is an input"),
        ((table, "-o", tmp_path / "new.csv"), "is not a capture"),
        (("-", "-o", table), "is empty"),
        ((capture, "-o", tmp_path / "no/flows.csv"), "cannot be written"),
    ):
        done = edgeids("export", "flows", *arguments, input="", text=True)
        assert (done.returncode, cause in done.stderr) == (1, True), done.stderr
    assert (capture.read_bytes(), table.read_text(), len(list(tmp_path.iterdir()))) == (before, "kept", 2)


def test_devices_of_a_capture_and_of_a_baseline_are_the_same(tmp_path):
    devices = {row["address"]: row for row in rows_of("devices", corpus(LEMAY))}
    assert (devices["192.168.1.100"]["roles"], devices["192.168.1.102"]["roles"]) == ("master", "PLC")
    assert "modbus" in devices["192.168.1.102"]["protocols"]
    edgeids("replay", corpus(LEMAY), "--learn-for", "1d", "--baseline", tmp_path / "site.db")
    assert [row["address"] for row in rows_of("devices", "--baseline", tmp_path / "site.db")] == list(devices)
