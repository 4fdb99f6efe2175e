"""The table of devices, and of the stations (MAC addresses) that they sit behind.

Any address that sends gets a device at once, up to a steady rate. Past that rate, and for addresses that only
receive, it takes a few packets. So a flood from a million forged sources makes few devices, and those never push
out one that has held a conversation. No address range is special: renumbering a network changes no feature.
"""

from typing import Final, final

from librt.vecs import vec
from mypy_extensions import i64, mypyc_attr

from edgeids.decode.addresses import NO_MAC, STATION, ip_text, is_ipv4, mac_text
from edgeids.decode.octets import mix
from edgeids.decode.packet import SECOND
from edgeids.features.clock import Clock
from edgeids.features.device import Device
from edgeids.features.slots import MISSING, Slots
from edgeids.protocols.facts import Move

BURST: Final = 512  # senders admitted on sight, and then one every ADMIT_EVERY
ADMIT_EVERY: Final = SECOND // 16
SIGHTINGS: Final = 3
WAITING_ROOM: Final = 1 << 15
KEPT: Final = 600 * SECOND
ESTABLISHED_KEPT: Final = 86400 * SECOND
ROUTER_ADDRESSES: Final = 3.0
MOVES_A_SECOND: Final = 2


@final
@mypyc_attr(acyclic=True)
class Station:
    def __init__(self, first: Device) -> None:
        self.high = first.high
        self.low = first.low
        self.other_high: i64 = 0
        self.other_low: i64 = 0
        self.addresses = 0.0


@final
class Devices:
    def __init__(self, size: i64, secret: i64, clock: Clock, facts: list[object]) -> None:
        self.secret = secret
        self.clock = clock
        self.facts = facts
        self.slots = Slots(size)
        self.entries: list[Device | None] = [None] * self.slots.size
        self.station_slots = Slots(size)
        self.stations: list[Station | None] = [None] * self.station_slots.size
        self.waiting = vec[i64]([0] * WAITING_ROOM)  # a key, with its sightings in the lowest two bits
        self.next_admission: i64 = -BURST * ADMIT_EVERY
        self.nobody = Device(0, 0, 0)  # takes the counts of addresses that have no device
        self.nobody.active = True
        self.active: list[Device] = []
        self.admitted: i64 = 0

    def find(self, high: i64, low: i64) -> Device | None:
        slot = self.slots.find(mix(mix(self.secret, high), low))
        return None if slot == MISSING else self.entries[slot]

    def get(self, high: i64, low: i64, is_sender: bool) -> Device:
        """The address's device, or `nobody`."""
        key = mix(mix(self.secret, high), low)
        slot = self.slots.find(key)
        known = None if slot == MISSING else self.entries[slot]
        if known is not None:
            return known
        if not self._admits(key, is_sender):
            return self.nobody
        now = self.clock.now
        slot = self.slots.claim(key, now)
        evicted = self.entries[slot]
        if evicted is not None:
            evicted.slot = -1
        device = self.entries[slot] = Device(key, high, low)
        device.slot = slot
        self.slots.until[slot] = now + KEPT
        self.admitted += 1
        return device

    def _admits(self, key: i64, is_sender: bool) -> bool:
        now = self.clock.now
        if is_sender and self.next_admission <= now:
            self.next_admission = max(self.next_admission, now - BURST * ADMIT_EVERY) + ADMIT_EVERY
            return True
        seat = (key >> 20) & (WAITING_ROOM - 1)
        sightings = (self.waiting[seat] & 3) + 1 if self.waiting[seat] >> 2 == key >> 2 else i64(1)
        self.waiting[seat] = i64(0) if sightings >= SIGHTINGS else (key & ~3) | sightings
        return sightings >= SIGHTINGS

    def wake(self, device: Device) -> None:
        """The device's first packet of this second."""
        device.active = True
        device.moves = 0
        self.active.append(device)
        if device.slot >= 0:
            self.slots.until[device.slot] = self.clock.now + (ESTABLISHED_KEPT if device.established else KEPT)

    def seat(self, device: Device, mac: i64, peer_high: i64, peer_low: i64) -> None:
        """The device has sent from another MAC address than before."""
        if device.slot < 0 or mac == NO_MAC:
            return
        previous, device.mac = device.mac, mac
        if device.high == STATION:
            return
        if previous != NO_MAC and device.moves < MOVES_A_SECOND:
            device.moves += 1
            ip, time = ip_text(device.high, device.low) or "", self.clock.seconds(self.clock.now)
            peer = ip_text(peer_high, peer_low)
            self.facts.append(Move(time, ip, mac_text(mac) or "", mac_text(previous) or "", peer))
        key = mix(self.secret, mac)
        slot = self.station_slots.find(key)
        station = None if slot == MISSING else self.stations[slot]
        if station is None:
            slot = self.station_slots.claim(key, self.clock.now)
            station = self.stations[slot] = Station(device)
        self.station_slots.until[slot] = self.clock.now + (ESTABLISHED_KEPT if station.addresses else KEPT)
        is_four = is_ipv4(device.high, device.low)
        if is_four and not is_ipv4(station.high, station.low):
            station.high, station.low = device.high, device.low
        elif is_four and device.low != station.low and not station.other_low:
            station.other_high, station.other_low = device.high, device.low
        if previous == NO_MAC:
            station.addresses += 1.0 if is_four else 0.25  # one host has several IPv6 addresses

    def _station(self, mac: i64) -> Station | None:
        slot = self.station_slots.find(mix(self.secret, mac))
        return None if slot == MISSING else self.stations[slot]

    def is_router(self, mac: i64) -> bool:
        station = self._station(mac)
        return station is not None and station.addresses >= ROUTER_ADDRESSES

    def own_mac(self, device: Device | None) -> str | None:
        """The device's MAC address, unless that is a router's."""
        return None if device is None or self.is_router(device.mac) else mac_text(device.mac)

    def other_address(self, mac: i64, low: i64) -> str | None:
        """An IPv4 address that the station has used, other than this one."""
        station = self._station(mac)
        if station is None or not is_ipv4(station.high, station.low):
            return None
        return ip_text(0, station.low) if station.low != low else ip_text(station.other_high, station.other_low)
