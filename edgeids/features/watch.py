"""States who does what to whom, sparingly: when it has not been said for a minute, and as a sum every ten seconds.

While it is not `enabled`, it states only stops and restarts.
"""

from typing import Final, final

from librt.vecs import vec
from mypy_extensions import i64, mypyc_attr

from edgeids import catalogue
from edgeids.decode.addresses import NO_MAC, STATION, ip_text, mac_text
from edgeids.decode.octets import digest, mix
from edgeids.decode.packet import SECOND, TCP, UDP, Packet
from edgeids.features import flows
from edgeids.features.device import Device
from edgeids.features.devices import Devices
from edgeids.features.flows import End, Flow
from edgeids.features.slots import MISSING, Slots
from edgeids.protocols import announcements, ports
from edgeids.protocols.facts import Announcement, Command, Contact, Host, Pulse, Rate, Sighting, Talk

REPEAT: Final = 60 * SECOND
RATE_PERIOD_S: Final = 10
FACTS_A_SECOND: Final = 4096  # about one device; the rest are counted, and stated when they next happen
DYNAMIC_PORTS: Final = 32768


@final
@mypyc_attr(acyclic=True)
class Meter:
    """Counts one master's commands of one kind to one controller."""

    def __init__(self) -> None:
        self.count: i64 = 0
        self.command: Command | None = None


@final
@mypyc_attr(acyclic=True)
class Presence:
    def __init__(self, device: Device) -> None:
        self.device = device
        self.seconds: i64 = 0  # in which it has sent
        self.on_link = False
        self.due: i64 = 0
        self.second: i64 = 0
        self.facts: i64 = 0  # in that second


@final
class Watch:
    def __init__(self, devices: Devices, secret: i64, size: i64) -> None:
        self.enabled = False
        self.repeat: i64 = REPEAT
        self.devices = devices
        self.secret = secret
        self.said = Slots(size)
        self.meter_slots = Slots(size // 8)
        self.meters: list[Meter | None] = [None] * self.meter_slots.size
        self.running: list[Meter] = []
        self.meter = Meter()  # of the command in hand
        self.period_ends: i64 = 0
        self.presences: list[Presence | None] = [None] * devices.slots.size
        self.packets: i64 = 0  # up to the last second
        self.group_packets: i64 = 0
        self.dropped: i64 = 0

    def forget(self) -> None:
        """State everything again when it next happens."""
        self.said.until = vec[i64]([0] * self.said.size)

    def _presence(self, device: Device) -> Presence:
        presence = self.presences[device.slot]
        if presence is None or presence.device is not device:
            presence = self.presences[device.slot] = Presence(device)
        return presence

    def _is_real(self, end: End) -> bool:
        """Whether it has sent twice, which an address forged at random never does."""
        return end.packets >= 2 or (end.device.slot >= 0 and self._presence(end.device).seconds >= 2)

    def _is_due(self, key: i64, device: Device) -> bool:
        now, said = self.devices.clock.now, self.said
        slot = said.find(key)
        if slot != MISSING and said.until[slot] > now:
            return False
        if device.slot >= 0:
            presence = self._presence(device)
            if presence.second != now // SECOND:
                presence.second, presence.facts = now // SECOND, 0
            presence.facts += 1
            if presence.facts > FACTS_A_SECOND:
                self.dropped += 1
                return False
        if slot == MISSING:
            slot = said.claim(key, now)
        said.until[slot] = now + self.repeat
        return True

    def _pair(self, actor: End, target: End, what: i64) -> i64:
        return mix(mix(actor.device.key + what, target.low), target.high)

    def is_fresh(self, actor: End, target: End, key: i64) -> bool:
        if actor.device.slot < 0:
            return False
        return self._is_due(mix(self._pair(actor, target, i64(self._is_real(actor))), key), actor.device)

    def count(self, actor: End, target: End, kind: i64, key: i64) -> bool:
        """Count a command, and say whether to state it."""
        if actor.device.slot < 0:
            return False
        pair, now, slots = self._pair(actor, target, kind << 1), self.devices.clock.now, self.meter_slots
        slot = slots.find(pair)
        meter = None if slot == MISSING else self.meters[slot]
        if meter is None:
            slot = slots.claim(pair, now)
            meter = self.meters[slot] = Meter()
        slots.until[slot] = now + REPEAT
        if not meter.count and self.enabled:
            self.running.append(meter)
        meter.count += 1
        if self._is_due(mix(pair + i64(self._is_real(actor)), key), actor.device) or meter.command is None:
            self.meter = meter
            return True
        return False

    def _host(self, device: Device, high: i64, low: i64) -> Host:
        on_link = device.slot >= 0 and self._presence(device).on_link
        return Host(ip_text(high, low), mac_text(device.mac), not on_link and self.devices.is_router(device.mac))

    def talk(self, protocol: i64, actor: End, target: End) -> Talk:
        hosts = self._host(actor.device, actor.high, actor.low), self._host(target.device, target.high, target.low)
        return Talk(hosts[0], hosts[1], protocol, actor.port, target.port, self._is_real(actor), actor.packets)

    def contact(self, flow: Flow, time: i64) -> None:
        """A flow is alive. It is a service's if both ends speak, and it is clear which of them serves."""
        client, server = flow.client, flow.server
        if flow.protocol not in (TCP, UDP) or not client.packets or not server.packets or not self._is_real(client):
            return
        is_known = ports.kind(server.port) != 0
        if not is_known and flow.began != flows.OPENED:
            return
        port = server.port if is_known or server.port < DYNAMIC_PORTS else i64(0)
        if self.is_fresh(client, server, flow.protocol << 16 | port):
            self.devices.facts.append(Contact(time / SECOND, self.talk(flow.protocol, client, server), port))

    def link_frame(self, packet: Packet) -> None:
        """A frame that is neither IP nor ARP."""
        kind, data, at, end = packet.ether_type, packet.data, packet.start, packet.end
        device = self.devices.find(STATION, packet.src_mac)
        if device is None:
            return
        key = mix(device.key, kind << 1 | i64(announcements.is_dcp(kind, data, at, end)))
        if self._is_due(key, device) and kind in announcements.LINK_PROTOCOLS:
            name = announcements.link_name(kind, data, at, end)
            self._announce(packet, announcements.LINK_PROTOCOLS[kind], name, None)

    def broadcast(self, packet: Packet) -> None:
        if packet.protocol != UDP or packet.dst_port != announcements.DHCP_SERVER_PORT or packet.src_mac == NO_MAC:
            return
        request = announcements.dhcp_request(packet.src_mac, packet.data, packet.start, packet.end)
        if request is not None and self._is_due(
            digest(self.secret, packet.data, packet.start, packet.end), self.devices.nobody
        ):
            self._announce(packet, "dhcp", request[0], request[1])

    def _announce(self, packet: Packet, protocol: str, name: str, ip: str | None) -> None:
        self.devices.facts.append(
            Announcement(packet.time / SECOND, mac_text(packet.src_mac) or "", protocol, name, ip)
        )

    def _end_of(self, second: i64) -> float:
        return self.devices.clock.seconds(min(second + SECOND, self.devices.clock.now))

    def pulse(self, second: i64, packets: i64, group_packets: i64) -> None:
        """Say that the second had traffic, if it had. The packets are counted from the start."""
        if packets > self.packets:
            new = packets - self.packets
            self.devices.facts.append(Pulse(self._end_of(second), new > group_packets - self.group_packets, new))
        self.packets, self.group_packets = packets, group_packets

    def close(self, second: i64, is_last: bool) -> None:
        """End the second that began at this moment."""
        clock, facts, time = self.devices.clock, self.devices.facts, self._end_of(second)
        for device in self.devices.active:
            if device.slot >= 0 and device.sent.packets > 0.0:
                self._sight(device, second, time)
        if clock.now >= self.period_ends or is_last:
            self.period_ends = clock.now - clock.now % SECOND + RATE_PERIOD_S * SECOND
            for meter in self.running:
                if meter.command is not None:
                    facts.append(Rate(time, meter.command, meter.count))
                meter.count = 0
            self.running.clear()

    def _sight(self, device: Device, second: i64, time: float) -> None:
        presence = self._presence(device)
        presence.seconds += 1
        if not presence.on_link and device.counts[catalogue.ARP_REQUESTS] + device.counts[catalogue.BROADCASTS] > 0.0:
            presence.on_link, presence.due = True, 0
        if presence.seconds < 2 or second < presence.due:
            return
        # Forged addresses may come again by chance, but they share a station and hold no conversation.
        if presence.on_link or device.established or not self.devices.is_router(device.mac):
            presence.due = second + REPEAT
            self.devices.facts.append(Sighting(time, self._host(device, device.high, device.low), presence.on_link))
