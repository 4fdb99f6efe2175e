"""Builds captures with Scapy. Nothing here is ever sent."""

from scapy.layers.inet import IP, TCP
from scapy.layers.l2 import Ether
from scapy.utils import wrpcap

START = 1_700_000_000


def mac_of(ip):
    return "02:00:" + ":".join(f"{int(part):02x}" for part in ip.split("."))


def frame(source, destination, payload, time=0.0):
    packet = Ether(src=mac_of(source), dst=mac_of(destination)) / IP(src=source, dst=destination) / payload
    packet.time = START + time
    return packet


def write(path, packets, **options):
    wrpcap(str(path), sorted(packets, key=lambda packet: packet.time), **options)
    return path


class Session:
    """A TCP connection. Each call adds to `packets`, a millisecond after the last."""

    def __init__(self, client, server, port, time=0.0, client_port=40000, handshake=True):
        self.hosts, self.ports, self.time = (client, server), (client_port, port), time
        self.sequence = [1000 + client_port, 900_000]
        self.packets = []
        if handshake:
            self.segment(0, "S").segment(1, "SA").segment(0, "A")

    def segment(self, side, flags, data=b""):
        acknowledged = self.sequence[1 - side] if "A" in flags else 0
        header = TCP(
            sport=self.ports[side], dport=self.ports[1 - side], seq=self.sequence[side], ack=acknowledged, flags=flags
        )
        self.packets.append(frame(self.hosts[side], self.hosts[1 - side], header / data, self.time))
        self.sequence[side] += len(data) + ("S" in flags or "F" in flags)
        self.time += 0.001
        return self

    def ask(self, data):
        return self.segment(0, "PA", data)

    def answer(self, data):
        return self.segment(1, "PA", data)

    def wait(self, seconds):
        self.time += seconds
        return self

    def close(self):
        return self.segment(0, "FA").segment(1, "FA").segment(0, "A")


def port_scan(attacker="10.0.0.66", victim="10.0.0.5", ports=300, time=0.0):
    packets = []
    for port in range(1, ports + 1):
        session = Session(attacker, victim, port, time + port * 0.003, handshake=False)
        packets += session.segment(0, "S").segment(1, "RA").packets
    return packets
