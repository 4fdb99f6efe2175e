"""Scenes that need forged ARP or DNS messages, or look as if they had them. They are built in memory with Scapy."""

from collections.abc import Callable
from ipaddress import IPv4Address
from random import Random
from typing import Any

from edgeids.decode.addresses import mac_text
from edgeids.decode.packet import UDP
from edgeids_trainer.compose.packets import ARP, BROADCAST, FRAMES, Packets, from_frames, merge
from edgeids_trainer.compose.variation import Place


def _ends(packets: Packets) -> tuple[Place, Place]:
    first = packets[packets["out"] & (packets["protocol"] < ARP)][0]
    return Place(int(first["src"]), int(first["src_mac"])), Place(int(first["dst"]), int(first["dst_mac"]))


def _built(timed: list[tuple[float, Any]], hostile: bool) -> Packets:
    packets = from_frames((time, bytes(frame), len(frame)) for time, frame in timed)
    packets["hostile"] = hostile
    return packets


def _arp(operation: int, mac: int, address: int, told: Place) -> Any:
    from scapy.layers.l2 import ARP as Arp
    from scapy.layers.l2 import Ether

    claim = Arp(op=operation, hwsrc=mac_text(mac), psrc=str(IPv4Address(address)), pdst=str(IPv4Address(told.address)))
    return Ether(src=mac_text(mac), dst=mac_text(told.mac)) / claim


def arp_spoofing(packets: Packets, attacker: Place, rng: Random) -> Packets:
    client, server = _ends(packets)
    start, every = packets["time"][len(packets) // 3], rng.choice([0.5, 1, 2, 10])
    lies = [(server.address, client), (client.address, server)][: rng.choice([1, 2, 2])]
    timed = [(start, _arp(1, attacker.mac, attacker.address, Place(client.address, BROADCAST)))]
    timed += [(start + 0.1 + n * every, _arp(2, attacker.mac, *lie)) for n in range(rng.randint(4, 30)) for lie in lies]
    taken = (packets["time"] > start + 0.1) & (packets["protocol"] != ARP) & (packets["out"] | (len(lies) == 2))
    relayed = packets[taken]
    relayed["src_mac"] = attacker.mac
    relayed["time"] += 0.0002
    packets["dst_mac"][taken] = attacker.mac
    return merge([packets, relayed, _built(timed, True)])


def dns_spoofing(packets: Packets, attacker: Place, rng: Random) -> Packets:
    from scapy.layers.dns import DNS, DNSRR
    from scapy.layers.inet import IP
    from scapy.layers.inet import UDP as Udp
    from scapy.layers.l2 import Ether

    client, _ = _ends(packets)
    queries = packets[packets["out"] & (packets["protocol"] == UDP) & (packets["src"] == client.address)]
    timed = []
    for query in queries[len(queries) // 3 :][: rng.randint(1, 10)]:
        asked = Ether(FRAMES.heads[query["frame"]].tobytes() + FRAMES.tails[query["frame"]])[DNS]
        record = DNSRR(rrname=asked.qd[0].qname, rdata=str(IPv4Address(attacker.address)))
        frame = Ether(src=mac_text(attacker.mac), dst=mac_text(client.mac))
        frame /= IP(src=str(IPv4Address(int(query["dst"]))), dst=str(IPv4Address(client.address)))
        answer = Udp(sport=53, dport=int(query["src_port"])) / DNS(id=asked.id, qr=1, qd=asked.qd, an=[record])
        timed.append((query["time"] + 1e-6, frame / answer))
    return merge([packets, _built(timed, True)])


def failover(packets: Packets, standby: Place, rng: Random) -> Packets:
    """The server's address moves to a standby machine, which announces it to all."""
    _, server = _ends(packets)
    start, everyone = packets["time"][len(packets) // 2], Place(server.address, BROADCAST)
    timed = [(start - 1, _arp(1, standby.mac, standby.address, everyone))]
    timed += [
        (start + n * rng.choice([0.001, 1]), _arp(rng.choice([1, 2]), standby.mac, server.address, everyone))
        for n in range(5)
    ]
    for column in ("src_mac", "dst_mac"):
        packets[column][(packets["time"] > start) & (packets[column] == server.mac)] = standby.mac
    return merge([packets, _built(timed, False)])


# By name: the family, the innocent act that it is laid over, and how.
FORGERIES: dict[str, tuple[str, str, Callable[[Packets, Place, Random], Packets]]] = {
    "arp-spoofing": ("mitm", "modbus-polling", arp_spoofing),
    "dns-spoofing": ("mitm", "name-lookups", dns_spoofing),
    "address-failover": ("normal", "modbus-polling", failover),
}
