import pytest
from scapy.layers.dns import DNS, DNSQR, DNSRR
from scapy.layers.inet import UDP
from scapy.layers.l2 import ARP, Ether

from support import Replay, edgeids
from support.packets import START, Session, frame, mac_of, write

HMI, PLC, OTHER, RESOLVER = "10.0.0.1", "10.0.0.2", "10.0.0.66", "10.0.0.53"
ALL = "ff:ff:ff:ff:ff:ff"


def arp(operation, station, claimed, told, time, to=None):
    packet = Ether(src=mac_of(station), dst=to or mac_of(told))
    packet /= ARP(op=operation, hwsrc=mac_of(station), psrc=claimed, pdst=told)
    packet.time = START + time
    return packet


def polls(seconds, station=PLC):
    packets = []
    for second in seconds:
        answer = frame(PLC, HMI, UDP(sport=5001, dport=5000) / b"ok", second + 0.01)
        answer.src = mac_of(station)
        packets += [frame(HMI, PLC, UDP(sport=5000, dport=5001) / b"?", second), answer]
    return packets


HELLO = [arp(1, OTHER, OTHER, HMI, 1, ALL)]
SPOOFING = {
    "both ends": [arp(2, OTHER, a, b, time) for time in (5, 7, 9) for a, b in ((PLC, HMI), (HMI, PLC))],
    "one end": HELLO + [arp(2, OTHER, PLC, HMI, time) for time in (5, 7, 9)],
    "to everyone": HELLO + [arp(2, OTHER, PLC, PLC, time + 0.5, ALL) for time in range(5, 30, 2)],
}


@pytest.mark.parametrize("kind", SPOOFING)
def test_arp_spoofing_is_one_alert_that_names_the_station(tmp_path, kind):
    (alert,) = Replay(write(tmp_path / "a.pcap", polls(range(30)) + SPOOFING[kind])).alerts
    assert (alert["alert"]["signature"], alert["ether"]["src_mac"]) == ("ARP spoofing", mac_of(OTHER))
    assert "src_ip" not in alert


def test_failover_is_silent(tmp_path):
    announcements = [arp(operation, OTHER, PLC, PLC, 10 + n, ALL) for n in range(5) for operation in (1, 2)]
    packets = HELLO + polls(range(10)) + announcements + polls(range(11, 40), OTHER)
    assert Replay(write(tmp_path / "a.pcap", packets)).records == []


def test_proxy_arp_is_silent(tmp_path):
    packets = []
    for time in range(0, 100, 20):
        for asker, wanted in ((HMI, PLC), (PLC, HMI)):
            packets += [arp(1, asker, asker, wanted, time, ALL), arp(2, OTHER, wanted, asker, time + 0.001)]
    assert Replay(write(tmp_path / "a.pcap", packets)).alerts == []


def test_a_duplicate_address_is_a_notice(tmp_path):
    packets = list(HELLO)
    for time in range(2, 100, 20):
        packets += [arp(1, HMI, HMI, PLC, time, ALL), arp(2, PLC, PLC, HMI, time + 0.001)]
        packets.append(arp(2, OTHER, PLC, HMI, time + 0.002))
    replay = Replay(write(tmp_path / "a.pcap", packets))
    assert (replay.alerts, [notice["alert"]["signature"] for notice in replay.notices]) == ([], ["Duplicate address"])


def query(time, name="hmi.example"):
    return frame(HMI, RESOLVER, UDP(sport=40000, dport=53) / DNS(id=7, qd=DNSQR(qname=name)), time)


def answer(time, address, station=RESOLVER, name="hmi.example"):
    dns = DNS(id=7, qr=1, qd=DNSQR(qname=name), an=DNSRR(rrname=name, rdata=address))
    packet = frame(RESOLVER, HMI, UDP(sport=53, dport=40000) / dns, time)
    packet.src = mac_of(station)
    return packet


def test_two_answers_to_one_query_blame_the_station_not_asked(tmp_path):
    (alert,) = Replay(write(tmp_path / "a.pcap", [query(0), answer(0.01, OTHER, OTHER), answer(0.02, PLC)])).alerts
    assert (alert["alert"]["signature"], alert["ether"]["src_mac"], alert["dest_ip"]) == (
        "DNS spoofing",
        mac_of(OTHER),
        HMI,
    )


def test_a_query_sent_twice_may_have_two_answers(tmp_path):
    packets = [query(0), query(1), answer(1.1, OTHER), answer(1.2, PLC)]
    assert Replay(write(tmp_path / "a.pcap", packets)).records == []


def test_a_name_from_the_network_stays_text_in_the_terminal(tmp_path):
    name = "\x1b[2J[red]x.example"
    packets = [query(0, name), answer(0.01, OTHER, name=name), answer(0.02, PLC, name=name)]
    shown = edgeids("replay", write(tmp_path / "a.pcap", packets)).stdout
    assert "\x1b" not in shown
    assert r"\x1b[2J[red]x.example" in shown
    assert "cannot be told" in " ".join(shown.split())


@pytest.mark.parametrize(("times", "alerts"), [(1, 0), (3, 1)])
def test_malformed_modbus_alerts_when_it_is_repeated(tmp_path, times, alerts):
    session = Session(OTHER, PLC, 502)
    for _ in range(times):
        session.ask(bytes.fromhex("0001 0000 0009 01 10 0000 0064 02 0001"))
    replay = Replay(write(tmp_path / "a.pcap", session.packets))
    assert [(alert["alert"]["signature"], alert["src_ip"]) for alert in replay.alerts] == [
        ("Malformed Modbus", OTHER)
    ] * alerts
