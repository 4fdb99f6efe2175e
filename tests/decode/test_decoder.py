from ipaddress import ip_address
from random import Random

import pytest
from scapy.contrib.mpls import MPLS
from scapy.layers.inet import GRE, IP, TCP, UDP, fragment
from scapy.layers.l2 import LLC, SNAP, CookedLinux, CookedLinuxV2, Dot1AD, Dot1Q, Dot3, Ether, Loopback
from scapy.layers.ppp import PPP, PPPoE
from scapy.layers.vxlan import VXLAN

from edgeids.decode import packet as found
from edgeids.decode.addresses import ip_text
from edgeids.decode.decoder import Decoder
from edgeids.sources.captures import Capture
from support import Replay, corpus
from support.packets import Session, port_scan, write
from support.traffic import Observed, tshark

MACS = {"src": "02:00:00:00:00:01", "dst": "02:00:00:00:00:02"}
OUTER = Ether(**MACS) / IP(src="192.0.2.1", dst="192.0.2.2")
FIELDS = (
    "frame.encap_type",
    "frame.protocols",
    "ip.src",
    "ip.dst",
    "ipv6.src",
    "ipv6.dst",
    "tcp.port",
    "udp.port",
    "_ws.malformed",
)
OTHER_LINKS = {"netlink", "nflog", "radiotap"}


def decoded(path):
    decoder, packet = Decoder(), found.Packet()
    for frames in Capture(path, lambda _: None):
        while frames.next(packet):
            result = decoder.decode(packet)
            addresses = ip_text(packet.src_high, packet.src_low), ip_text(packet.dst_high, packet.dst_low)
            yield result, addresses, (packet.src_port, packet.dst_port)


def innermost(layers, values):
    """tshark lists every layer's values, and goes on into what an ICMP error quotes."""
    layers = layers[: min([n for n, layer in enumerate(layers) if layer.startswith("icmp")], default=len(layers))]
    version = next((layer for layer in reversed(layers) if layer in ("ip", "ipv6")), None)
    if version is None or "eth" in layers[len(layers) - layers[::-1].index(version) :]:  # a tunnelled frame with no IP
        return None, None
    pair = [values[f"{version}.{side}"][layers.count(version) - 1] for side in ("src", "dst")]
    addresses = tuple(None if ip_address(address).is_unspecified else str(ip_address(address)) for address in pair)
    above = layers[len(layers) - layers[::-1].index(version) :]
    transport = next((layer for layer in above if layer in ("tcp", "udp")), None)
    ports = values[f"{transport}.port"][2 * layers.count(transport) - 2 :][:2] if transport else (0, 0)
    return addresses, tuple(map(int, ports))


def test_addresses_and_ports_agree_with_tshark():
    compared, differences = 0, {}
    for path in [*corpus("captures/formats").glob("*/*"), *corpus("captures/protocols").glob("*.pcap")]:
        theirs = [dict(zip(FIELDS, row, strict=True)) for row in tshark(path, *FIELDS)]
        theirs = [row for row in theirs if row["frame.encap_type"]]  # it also lists blocks that hold no packet
        for number, (row, (result, addresses, ports)) in enumerate(zip(theirs, decoded(path), strict=False), 1):
            layers = row["frame.protocols"][0].split(":")
            if OTHER_LINKS & set(layers) or row["_ws.malformed"]:
                continue
            ours = (addresses, ports) if result in (found.IP, found.FRAGMENT) else (None, None)
            if ours != innermost(layers, row):
                differences.setdefault(path.name, (number, ours, innermost(layers, row), layers))
            compared += 1
    assert not differences, str(differences)
    assert compared > 5000


WRAPPINGS = {
    "vlan": lambda ip: Ether(**MACS) / Dot1AD(vlan=7) / Dot1Q(vlan=8) / ip,
    "vlan one way": lambda ip: Ether(**MACS) / Dot1Q(vlan=8) / ip if ip[TCP].flags.S else Ether(**MACS) / ip,
    "snap": lambda ip: Dot3(**MACS) / LLC() / SNAP() / ip,
    "mpls": lambda ip: Ether(**MACS) / MPLS(label=20, s=0) / MPLS(label=30, s=1) / ip,
    "pppoe": lambda ip: Ether(**MACS) / PPPoE() / PPP() / ip,
    "sll": lambda ip: CookedLinux(proto=0x800) / ip,
    "sll2": lambda ip: CookedLinuxV2(proto=0x800) / ip,
    "raw": lambda ip: ip,
    "loopback": lambda ip: Loopback() / ip,
    "ip in ip": lambda ip: OUTER / ip,
    "erspan": lambda ip: OUTER / GRE(proto=0x88BE, seqnum_present=1) / (b"\x10" + bytes(7)) / Ether(**MACS) / ip,
    "vxlan": lambda ip: OUTER / UDP(sport=50000, dport=4789) / VXLAN(flags=8) / Ether(**MACS) / ip,
}


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    scan = port_scan(ports=100)
    (alert,) = Replay(write(tmp_path_factory.mktemp("plain") / "scan.pcap", scan)).alerts
    return scan, alert


@pytest.mark.parametrize("wrapping", WRAPPINGS)
def test_the_same_traffic_in_any_wrapping_gives_the_same_alert(plain, tmp_path, wrapping):
    scan, expected = plain
    wrapped = [WRAPPINGS[wrapping](packet[IP]) for packet in scan]
    for packet, original in zip(wrapped, scan, strict=True):
        packet.time = original.time
    (alert,) = Replay(write(tmp_path / "scan.pcap", wrapped)).alerts
    for key in ("timestamp", "src_ip", "dest_ip"):
        assert alert[key] == expected[key]
    for key in ("explanation", "confidence"):
        assert alert["alert"]["context"][key] == expected["alert"]["context"][key]


def test_fragments_in_any_order_hide_no_message():
    session = Session("10.0.0.1", "10.0.0.2", 502).ask(bytes.fromhex("0001 0000 0006 01 06 0010 0001"))
    pieces = fragment(session.packets[-1], 8)
    Random(1).shuffle(pieces)
    (message,) = Observed([*session.packets[:-1], *pieces]).messages
    assert message.fields == {"transaction": 1, "unit": 1, "function": 6, "address": 16}


def test_tunnels_in_tunnels_are_given_up():
    inner = IP() / TCP()
    for _ in range(100):
        inner = IP(bytes(IP(proto=4) / bytes(inner)))
    assert Observed([Ether(**MACS) / inner]).traffic.invalid == 1
