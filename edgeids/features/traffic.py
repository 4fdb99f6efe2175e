"""The per-packet loop: frames in; windows and facts out."""

from typing import Final, NamedTuple, final

from mypy_extensions import i64

from edgeids import catalogue
from edgeids.decode.addresses import NO_MAC, STATION, is_group, is_group_mac, is_unspecified
from edgeids.decode.decoder import Decoder
from edgeids.decode.packet import ARP, FRAGMENT, ICMP, ICMP6, INVALID, IP, SECOND, UNSUPPORTED, Frames, Packet
from edgeids.features.arp import Arp
from edgeids.features.clock import Clock
from edgeids.features.contacts import Contacts
from edgeids.features.devices import Devices
from edgeids.features.flows import Flows
from edgeids.features.memory import Memory
from edgeids.features.tally import Tally
from edgeids.features.transport import Transport
from edgeids.features.watch import Watch
from edgeids.features.windows import Window, Windows
from edgeids.protocols import icmp

BATCH: Final = 256  # windows or facts that make `consume` pause


class Sizes(NamedTuple):
    flows: int = 65536
    devices: int = 8192
    contacts: int = 131072


@final
class Traffic:
    def __init__(self, sizes: Sizes, secret: i64) -> None:
        """`secret` keys every hash: up to 62 random bits."""
        packet, clock, decoder = Packet(), Clock(), Decoder()
        facts: list[object] = []
        devices = Devices(sizes.devices, secret, clock, facts)
        flows = Flows(sizes.flows, secret, devices.nobody)
        tally = Tally(packet, secret, devices, Memory(sizes.contacts // 2), Watch(devices, secret, sizes.contacts))
        contacts = Contacts(sizes.contacts, tally)
        self.packet = packet
        self.clock = clock
        self.decoder = decoder
        self.facts = facts
        self.devices = devices
        self.flows = flows
        self.tally = tally
        self.contacts = contacts
        self.transport = Transport(decoder, devices, flows, contacts, tally)
        self.arp = Arp(devices, contacts.outbound)
        self.windows = Windows(devices)
        self.second: i64 = SECOND  # when the row in the making began, by `clock`
        self.packets: i64 = 0
        self.bytes: i64 = 0
        self.group_packets: i64 = 0  # broadcasts and multicasts
        self.invalid: i64 = 0
        self.faults: i64 = 0
        self.last_fault = ""
        self.unsupported: dict[int, int] = {}  # packets, by link type

    def watch(self) -> None:
        """From now on, state what a baseline is made of."""
        self.tally.watching = self.tally.watch.enabled = True

    def want_topics(self, filters: list[str]) -> None:
        """State a `Publication` for each MQTT message that matches one of these filters."""
        self.tally.topic_filters = [text.encode() for text in filters]

    def consume(self, frames: Frames) -> bool:
        """Process frames until there are none, or a batch is ready to `take`. Return whether to call again."""
        packet, clock = self.packet, self.clock
        while frames.next(packet):
            clock.advance(packet.time)
            if clock.now - self.second >= SECOND:
                self._turn()
            self.packets += 1
            self.bytes += packet.wire_size
            try:
                self._observe(packet, clock.now)
            except Exception as error:  # a fault of ours: it costs one packet, and is counted and reported
                self.faults += 1
                self.last_fault = type(error).__name__
            if len(self.facts) >= BATCH or len(self.windows.ready) >= BATCH:
                return True
        return False

    def tick(self, time: i64) -> None:
        """Time has come this far with no packet."""
        if self.clock.started:
            self.clock.advance(time)
            if self.clock.now - self.second >= SECOND:
                self._turn()

    def flush(self) -> None:
        """There will be no more packets."""
        self._close(True)

    def take(self) -> tuple[list[Window], list[object]]:
        windows, facts = self.windows.ready, self.facts.copy()
        self.windows.ready = []
        self.facts.clear()
        return windows, facts

    def _close(self, is_last: bool) -> None:
        if self.tally.watching or self.tally.topic_filters:
            self.tally.watch.pulse(self.second, self.packets, self.group_packets)
        if self.tally.watching:
            self.tally.watch.close(self.second, is_last)
        self.windows.close(self.second)

    def _turn(self) -> None:
        self._close(False)
        self.second = self.clock.now - self.clock.now % SECOND

    def _observe(self, packet: Packet, now: i64) -> None:
        found = self.decoder.decode(packet)
        if found == UNSUPPORTED:
            self.unsupported[packet.link_type] = self.unsupported.get(packet.link_type, 0) + 1
            return
        if found == INVALID:
            self.invalid += 1
            return
        is_ip = found in (IP, FRAGMENT)
        to_group = is_group_mac(packet.dst_mac) or (is_ip and is_group(packet.dst_high, packet.dst_low))
        if to_group:
            self.group_packets += 1
            if found == IP and self.tally.watching:
                self.tally.watch.broadcast(packet)
        if not is_ip or (to_group and is_unspecified(packet.src_high, packet.src_low)):
            if found != ARP or not self.arp.observe(packet):
                self._station(packet, to_group, now)
                if not is_ip and self.tally.watching:
                    self.tally.watch.link_frame(packet)
        elif to_group or found == FRAGMENT or (packet.protocol in (ICMP, ICMP6) and icmp.role(packet) >= icmp.REFUSAL):
            self.transport.flowless(packet, to_group, now)
        else:
            self.transport.observe(packet, self.second, now)

    def _station(self, packet: Packet, to_group: bool, now: i64) -> None:
        """A frame whose sender is known only by its MAC address."""
        if packet.src_mac == NO_MAC:
            return
        device = self.devices.get(STATION, packet.src_mac, True)
        if not device.active:
            self.devices.wake(device)
        device.mac = packet.src_mac
        device.packet(0, float(packet.wire_size), now)
        if to_group:
            device.add(catalogue.BROADCASTS, 1.0)

    def counters(self) -> dict[str, int]:
        memories = self.contacts.outbound, self.contacts.inbound, self.tally.memory
        return {
            "invalid_packets": self.invalid,
            "unsupported_packets": sum(self.unsupported.values()),
            "duplicate_packets": self.transport.copies,
            "internal_faults": self.faults,
            "clock_steps_back": self.clock.steps_back,
            "flows": self.flows.started,
            "flows_evicted": self.flows.slots.evicted,
            "devices": self.devices.admitted,
            "devices_evicted": self.devices.slots.evicted,
            "contacts_evicted": sum(int(memory.slots.evicted) for memory in memories),
            "fragments_evicted": self.decoder.fragments.evicted,
            "messages_too_large": self.transport.budget.refused,
            "facts_dropped": self.tally.watch.dropped,
            "rows": self.windows.rows,
        }
