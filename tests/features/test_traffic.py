import subprocess
import sys
from collections import Counter

import pytest
from scapy.layers.inet import UDP

from edgeids.catalogue import FEATURES, ROWS
from edgeids.features.traffic import Sizes
from support import Replay, corpus
from support.packets import Session, frame, port_scan, write
from support.traffic import Observed, pcap_bytes

NFSTREAM = """
import sys, nfstream
for path in sys.argv[1:]:
    for f in nfstream.NFStreamer(path, n_dissections=0, accounting_mode=1, n_meters=1, decode_tunnels=False):
        print(path, f.protocol, f.src_ip, f.src_port, f.dst_ip, f.dst_port, f.src2dst_packets, f.src2dst_bytes,
              f.dst2src_packets, f.dst2src_bytes)
"""


def by_direction(flows):
    totals = Counter()
    for protocol, client, client_port, server, server_port, *counts in flows:
        ends = (client, int(client_port)), (server, int(server_port))
        for (sender, receiver), (packets, size) in zip((ends, ends[::-1]), (counts[:2], counts[2:]), strict=True):
            if int(protocol) == 6:
                totals[sender, receiver, "packets"] += int(packets)
                totals[sender, receiver, "bytes"] += int(size)
    return +totals


def test_flow_totals_agree_with_nfstream():
    names = ["benign/ITI__ICS-Security-Tools/mb2.pcap", "attack/markofu__pcaps/TCP_CONNECT_SCAN.pcap"]
    paths = [corpus("captures", name) for name in [*names, "formats/zeek__zeek/wikipedia.pcap"]]
    lines = subprocess.run([sys.executable, "-c", NFSTREAM, *paths], capture_output=True, text=True).stdout.splitlines()
    for path in paths:
        theirs = by_direction(line.split()[1:] for line in lines if line.startswith(f"{path} "))
        assert by_direction(Observed(path, Sizes()).traffic.flows.totals()) == theirs != {}


@pytest.mark.parametrize("closer", [0, 1])
def test_a_connection_is_one_flow_whoever_closes_it(closer):
    session = Session("10.0.0.1", "10.0.0.2", 80).ask(b"x").segment(closer, "FA").segment(1 - closer, "FA")
    (flow,) = Observed(session.segment(closer, "A").packets).traffic.flows.totals()
    assert (flow.client_ip, flow.client_packets + flow.server_packets) == ("10.0.0.1", 7)


def levels(packets, **options):
    return [window.levels for window in Observed(packets, **options).windows]


def test_a_mirror_ports_copies_change_no_feature():
    scan = port_scan(ports=50)
    assert levels([copy for packet in scan for copy in (packet, packet)]) == levels(scan)


def test_addresses_date_and_hash_key_change_no_feature():
    elsewhere = port_scan("203.0.113.9", "8.1.1.1", 500, time=400 * 86400 + 0.625)
    assert levels(elsewhere, secret=987654321) == levels(port_scan(ports=500))


@pytest.mark.parametrize("jump", [-5 * 365 * 86400, -30, 3600, 20 * 365 * 86400])
def test_a_scan_after_a_step_in_time_is_found_and_dated_by_its_packets(tmp_path, jump):
    before = Session("10.0.0.1", "10.0.0.2", 80).close().packets
    (tmp_path / "step.pcap").write_bytes(pcap_bytes(before + port_scan(time=jump)))
    (alert,) = Replay(tmp_path / "step.pcap").alerts
    (alone,) = Replay(write(tmp_path / "alone.pcap", port_scan(time=jump))).alerts
    assert alert["timestamp"][:18] == alone["timestamp"][:18]


def test_a_window_is_padded_and_stale_rows_expire():
    packets = [frame("10.0.0.1", "10.0.0.2", UDP(sport=4000, dport=4001), time) for time in (0, 20, 610, 2000)]
    windows = [window.levels for window in Observed(packets).windows if window.ip == "10.0.0.1"]
    width = len(FEATURES)
    assert [sum(any(each[row * width :][:width]) for row in range(ROWS)) for each in windows] == [1, 2, 3, 1]
