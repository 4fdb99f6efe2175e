"""ARP (RFC 826): counts what each device asks for, and states the claims that could redirect traffic."""

from typing import Final, final

from mypy_extensions import i64

from edgeids import catalogue
from edgeids.decode.addresses import MAPPED, NO_MAC, STATION, ip_text, is_group_mac, mac_text
from edgeids.decode.octets import be16, be32, be48, mix
from edgeids.decode.packet import SECOND, Packet
from edgeids.features.device import Device
from edgeids.features.devices import Devices
from edgeids.features.memory import NEW, Memory
from edgeids.features.slots import MISSING, Slots
from edgeids.protocols.facts import ArpClaim

SIZE: Final = 28
IPV4_OVER_ETHERNET: Final = 0x0800_0604  # protocol type, and the two address lengths
REQUEST: Final = 1
REPLY: Final = 2
ANSWER_WITHIN: Final = 5 * SECOND
IN_USE: Final = 600 * SECOND  # an address silent for longer has no owner to take it from
OPEN_REQUESTS: Final = 4096


@final
class Arp:
    def __init__(self, devices: Devices, memory: Memory) -> None:
        self.devices = devices
        self.memory = memory
        self.requests = Slots(OPEN_REQUESTS)

    def observe(self, packet: Packet) -> bool:
        """Whether the packet is ARP for IPv4."""
        data, at, devices = packet.data, packet.start, self.devices
        if packet.end - at < SIZE or be32(data, at + 2) != IPV4_OVER_ETHERNET:
            return False
        operation, mac = be16(data, at + 6), be48(data, at + 8)
        sender, target = MAPPED | be32(data, at + 14), MAPPED | be32(data, at + 24)
        now = devices.clock.now
        device = devices.get(STATION, mac, True) if sender == MAPPED else devices.get(0, sender, True)
        if not device.active:
            devices.wake(device)
        device.packet(0, float(SIZE), now)
        unasked = False
        if operation == REQUEST:
            self._request(device, mac, sender, target)
        elif operation == REPLY:
            unasked = not self._reply(sender, target)
        previous = device.mac if device.mac != mac and now - device.last_sent < IN_USE else NO_MAC
        if (unasked or previous != NO_MAC) and sender != MAPPED and mac != NO_MAC:
            told = None if is_group_mac(packet.dst_mac) or target == sender else ip_text(0, target)
            claim = ip_text(0, sender) or "", mac_text(mac) or "", told, unasked, mac_text(previous)
            devices.facts.append(ArpClaim(packet.time / SECOND, *claim, devices.other_address(mac, sender)))
        if device.mac != mac:
            devices.seat(device, mac, 0, 0)
        device.last_sent = now
        return True

    def _key(self, asker: i64, wanted: i64) -> i64:
        return mix(mix(self.devices.secret + catalogue.ARP_TARGETS, asker), wanted)

    def _request(self, device: Device, mac: i64, sender: i64, target: i64) -> None:
        now, key = self.devices.clock.now, self._key(sender, target)
        slot = self.requests.find(key)
        if slot == MISSING:
            slot = self.requests.claim(key, now)
        self.requests.until[slot] = now + ANSWER_WITHIN
        device.add(catalogue.ARP_REQUESTS, 1.0)
        # A router asks on behalf of whoever sends through it.
        if target == sender or self.devices.is_router(mac) or self.memory.recall(key, now) != NEW:
            return
        device.add(catalogue.ARP_TARGETS, 1.0)
        known = self.devices.find(0, target)
        if known is not None and known.mac != NO_MAC:  # a mirror port often misses the answer
            self.memory.prove(key, now)
        else:
            device.add(catalogue.ARP_DEAD, 1.0)

    def _reply(self, sender: i64, target: i64) -> bool:
        """Whether it was asked for."""
        now, key = self.devices.clock.now, self._key(target, sender)
        slot = self.requests.find(key)
        asker = self.devices.find(0, target)
        if asker is not None and asker.active and self.memory.prove(key, now):
            asker.add(catalogue.ARP_DEAD, -1.0)
        return slot != MISSING and self.requests.until[slot] >= now
