"""The flow table. A flow is both directions between two ports; VLAN tags and tunnels never split one."""

from typing import Final, NamedTuple, final

from mypy_extensions import i64, mypyc_attr

from edgeids.decode.addresses import ip_text
from edgeids.decode.octets import mix
from edgeids.decode.packet import SECOND, Packet
from edgeids.features.device import Device
from edgeids.features.slots import MISSING, Slots
from edgeids.protocols.base import Parser
from edgeids.protocols.stream import UNKNOWN, Connection

# How long an idle flow is kept. A full table gives up the flow that is nearest to its end.
WAITING: Final = 60 * SECOND  # not alive yet
DATAGRAMS: Final = 120 * SECOND
CONNECTED: Final = 3600 * SECOND
CLOSED: Final = 30 * SECOND

# How a flow began.
OPENED: Final = 0  # with a SYN, or a first datagram
STRAY: Final = 1  # with a TCP packet that neither opens nor carries anything
JOINED: Final = 2  # with TCP data
REPLY: Final = 3  # with what looks like an answer; the client has said nothing


class FlowTotals(NamedTuple):
    protocol: int
    client_ip: str | None
    client_port: int
    server_ip: str | None
    server_port: int
    client_packets: int
    client_bytes: int
    server_packets: int
    server_bytes: int


@final
@mypyc_attr(acyclic=True)
class End:
    """One end of a flow, and what it has sent."""

    def __init__(self, device: Device) -> None:
        self.device = device
        self.high: i64 = 0
        self.low: i64 = 0
        self.port: i64 = 0
        self.packets: i64 = 0
        self.bytes: i64 = 0
        self.first_sequence: i64 = UNKNOWN  # of its first byte, if its SYN was seen
        self.fingerprint: i64 = 0
        self.last_time: i64 = 0
        self.spoke = False  # it has sent a payload
        self.finished = False  # it has sent FIN or RST

    def reset(self, device: Device, high: i64, low: i64, port: i64) -> None:
        self.device = device
        self.high, self.low, self.port = high, low, port
        self.packets = self.bytes = self.fingerprint = 0
        self.first_sequence = UNKNOWN
        self.spoke = self.finished = False


@final
@mypyc_attr(acyclic=True)
class Flow:
    def __init__(self, nobody: Device) -> None:
        self.client = End(nobody)
        self.server = End(nobody)
        self.slot: i64 = 0
        self.protocol: i64 = 0
        self.began: i64 = OPENED
        self.lifetime: i64 = WAITING
        self.alive = False
        self.refused = False
        self.closed = False
        self.counted_login = False
        self.second: i64 = 0
        self.packets_this_second = 0.0  # from the client
        self.connection: Connection | None = None  # for TCP, from its first payload until both ends have closed
        self.recognised = False  # for UDP: a parser has been looked for
        self.parser: Parser | None = None

    def drop_connection(self) -> None:
        """Should more data come after all, a new connection goes on from where this one stopped."""
        connection = self.connection
        if connection is not None:
            connection.release()
            self.client.first_sequence, self.server.first_sequence = connection.client.next, connection.server.next
            self.connection = None

    def is_from_client(self, packet: Packet) -> bool:
        client = self.client
        return packet.src_port == client.port and packet.src_low == client.low and packet.src_high == client.high

    def totals(self) -> FlowTotals:
        client, server = self.client, self.server
        ends = ip_text(client.high, client.low), client.port, ip_text(server.high, server.low), server.port
        return FlowTotals(self.protocol, *ends, client.packets, client.bytes, server.packets, server.bytes)


@final
class Flows:
    def __init__(self, size: i64, secret: i64, nobody: Device) -> None:
        self.secret = secret
        self.nobody = nobody
        self.slots = Slots(size)
        self.entries: list[Flow | None] = [None] * self.slots.size
        self.made: list[Flow] = []  # the entries that exist, in the order of their first use
        self.started: i64 = 0
        self.ended: list[FlowTotals] | None = None  # set this to a list to collect the flows that are replaced

    def key(self, packet: Packet) -> i64:
        """The same for both directions."""
        secret = self.secret + packet.protocol
        source, destination = packet.src_low, packet.dst_low
        if packet.src_high or packet.dst_high:
            source, destination = (
                mix(mix(secret, packet.src_high), source),
                mix(mix(secret, packet.dst_high), destination),
            )
        source = mix(secret, (source & 0x7FFF_FFFF_FFFF) << 16 ^ source >> 47 ^ packet.src_port)
        destination = mix(secret, (destination & 0x7FFF_FFFF_FFFF) << 16 ^ destination >> 47 ^ packet.dst_port)
        return (source >> 1) + (destination >> 1) + 1

    def find(self, key: i64, now: i64) -> Flow | None:
        slot = self.slots.find(key)
        return None if slot == MISSING or self.slots.until[slot] < now else self.entries[slot]

    def start(self, key: i64, now: i64, packet: Packet, from_client: bool, began: i64) -> Flow:
        slot = self.slots.find(key)
        if slot == MISSING:
            slot = self.slots.claim(key, now)
        flow = self.entries[slot]
        if flow is None:
            flow = self.entries[slot] = Flow(self.nobody)
            flow.slot = slot
            self.made.append(flow)
        elif self.ended is not None:
            self.ended.append(flow.totals())
        flow.drop_connection()
        sender = flow.client if from_client else flow.server
        receiver = flow.server if from_client else flow.client
        sender.reset(self.nobody, packet.src_high, packet.src_low, packet.src_port)
        receiver.reset(self.nobody, packet.dst_high, packet.dst_low, packet.dst_port)
        flow.protocol, flow.began, flow.lifetime = packet.protocol, began, WAITING
        flow.alive = flow.refused = flow.closed = flow.counted_login = flow.recognised = False
        flow.second = 0
        flow.parser = None
        self.started += 1
        return flow

    def sample(self, most: int) -> list[Flow]:
        return self.made[:: len(self.made) // most + 1]

    def totals(self) -> list[FlowTotals]:
        """Every flow still in the table, after any that were collected."""
        return [*(self.ended or []), *[flow.totals() for flow in self.made]]
