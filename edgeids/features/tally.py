"""The observer that turns what parsers say into counts on the client's device, and into facts."""

from typing import Final, final

from librt.vecs import vec
from mypy_extensions import i64

from edgeids import catalogue
from edgeids.decode.addresses import ip_text
from edgeids.decode.octets import digest, mix
from edgeids.decode.packet import SECOND, Packet
from edgeids.features.devices import Devices
from edgeids.features.flows import Flow
from edgeids.features.memory import NEW, Memory
from edgeids.features.watch import Watch
from edgeids.protocols import operations
from edgeids.protocols.base import Observer
from edgeids.protocols.facts import Command, Ends, Malformed, Message, Place, TopicUse

LEAD_OF: Final = vec[i64]([counter.lead for counter in catalogue.COUNTERS])
FAULTS_A_SECOND: Final = 5.0  # stated as facts, for one device; all are counted
MAX_TOPIC: Final = 512  # bytes that tell topics apart in facts


@final
class Tally(Observer):
    def __init__(self, packet: Packet, secret: i64, devices: Devices, memory: Memory, watch: Watch) -> None:
        super().__init__(packet, secret)
        self.devices = devices
        self.memory = memory
        self.watch = watch
        self.flow = Flow(devices.nobody)  # the flow in hand

    def count(self, counter: i64, amount: float = 1.0) -> None:
        self.flow.client.device.counts[counter] += amount
        if LEAD_OF[counter] != catalogue.NO_LEAD and amount > 0.0:
            self.aim(LEAD_OF[counter])

    def aim(self, lead: i64) -> None:
        client, server = self.flow.client, self.flow.server
        client.device.lead(lead).vote(server.high, server.low, self.flow.protocol, client.port, server.port)

    def is_new(self, counter: i64, key: i64) -> bool:
        return self.memory.recall(mix(self.flow.client.device.key + counter, key), self.devices.clock.now) == NEW

    def is_new_here(self, counter: i64, key: i64) -> bool:
        return self.is_new(counter, mix(mix(self.secret, self.flow.server.low), key))

    def follows(self, key: i64) -> bool:
        device = self.flow.client.device
        previous, device.last_domain = device.last_domain, key
        return previous == key

    def ends(self) -> Ends:
        client, server = self.flow.client, self.flow.server
        return Ends(
            self.flow.protocol,
            ip_text(client.high, client.low),
            self.devices.own_mac(client.device),
            client.port,
            ip_text(server.high, server.low),
            self.devices.own_mac(server.device),
            server.port,
        )

    def state(self, fact: object) -> None:
        self.devices.facts.append(fact)

    def malformed(self, counter: i64, protocol: str, fault: str) -> None:
        self.count(counter)
        if self.flow.client.device.counts[counter] <= FAULTS_A_SECOND:
            self.state(Malformed(self.packet.time / SECOND, self.ends(), protocol, fault))

    def message(self, protocol: str, from_client: bool, fields: dict[str, int | str]) -> None:
        self.state(Message(self.ends(), protocol, from_client, fields))

    def is_news(self, protocol: str, operation: i64, from_client: bool, key: i64) -> bool:
        if operation < (operations.READ if self.watching else operations.STOP):
            return False
        client, server = self.flow.client, self.flow.server
        kind = i64(ord(protocol[0])) << 8 | operation  # no two control protocols share an initial
        return self.watch.count(client if from_client else server, server if from_client else client, kind, key)

    def command(self, protocol: str, operation: i64, from_client: bool, function: str, place: Place | None) -> None:
        client, server = self.flow.client, self.flow.server
        talk = self.watch.talk(self.flow.protocol, client if from_client else server, server if from_client else client)
        command = Command(self.packet.time / SECOND, talk, protocol, operations.NAMES[operation], function, place)
        self.watch.meter.command = command
        self.state(command)

    def topic(self, data: bytes, start: i64, end: i64, publishes: bool, client_id: bytes) -> None:
        flow, end = self.flow, min(end, start + MAX_TOPIC)
        if self.watch.is_fresh(flow.client, flow.server, digest(self.secret, data, start, end)):
            talk, topic = (
                self.watch.talk(flow.protocol, flow.client, flow.server),
                data[start:end].decode(errors="replace"),
            )
            self.state(TopicUse(self.packet.time / SECOND, talk, topic, publishes, client_id.decode(errors="replace")))
