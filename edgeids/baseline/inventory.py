"""The list of devices, and which addresses are whose.

A device is known by its IP address. It keeps its identity under another one only by asking DHCP for it, or by
adding an IPv6 address: a router's MAC address fronts many hosts, and none may inherit what another is allowed.
"""

from collections.abc import Callable, Iterable

from msgspec import Struct

from edgeids.baseline.habits import OUTSIDE
from edgeids.bounded import Recent
from edgeids.protocols.facts import Announcement, Host

MAX_ADDRESSES = 8
MAX_NOTES = 64  # names, protocols and peers of one device, each
MAX_ANNOUNCERS = 4096


class Device(Struct):
    key: str  # the address by which it was first known; it never changes
    first_seen: float
    last_seen: float
    mac: str | None = None
    ips: list[str] = []
    names: list[str] = []
    roles: list[str] = []
    protocols: list[str] = []
    peers: list[str] = []
    # In seconds of observed traffic.
    first_heard: float | None = None
    heard: float = 0.0
    longest_gap: float = 0.0
    silent: bool = False

    @property
    def address(self) -> str:
        return min(self.ips, key=lambda ip: ":" in ip, default=self.mac or self.key)


class Inventory:
    def __init__(self, limit: int, is_local: Callable[[str], bool], devices: Iterable[Device] = ()) -> None:
        self.limit = limit
        self.is_local = is_local
        self.devices = {device.key: device for device in devices}
        self.changed: set[str] = set()  # keys, since the last save
        self.evicted = 0
        self.refused = 0
        self._by_ip = {ip: device for device in self.devices.values() for ip in device.ips}
        self._by_mac = {device.mac: device for device in self.devices.values() if device.mac}
        self._leases: Recent[str, str] = Recent(MAX_ANNOUNCERS)  # who last asked for each address
        self._announced: Recent[str, dict[str, str]] = Recent(MAX_ANNOUNCERS)  # by stations not listed yet

    def find(self, host: Host, on_link: bool = False) -> Device | None:
        twin = self._by_mac.get(host.station or "")
        if host.ip is None:
            return twin
        device = self._by_ip.get(host.ip)
        is_leased = host.station is not None and self._leases.get(host.ip) == host.station
        if is_leased and device and device.mac not in (None, host.station):
            self._release(device, host.ip)
            device = None
        if device or twin is None:
            return device
        fours = [ip for ip in twin.ips if ":" not in ip]
        is_own = not host.routed and (on_link or self.is_local(host.ip)) and (":" in host.ip or not fours)
        if not is_leased and not is_own:
            return None
        for ip in fours if is_leased else [ip for ip in twin.ips if ":" in ip][: 1 - MAX_ADDRESSES]:
            self._release(twin, ip)
        self._give(twin, host.ip)
        return twin

    def key(self, host: Host, exact: bool = False) -> str:
        """What habits call the host. Unless `exact`, outside hosts are all one."""
        if device := self.find(host):
            return device.key
        return self._new_key(host) if exact or self.is_local(host.ip or "") else OUTSIDE

    def address(self, key: str) -> str:
        return self.devices[key].address if key in self.devices else key

    def add(self, host: Host, time: float, is_kept: Callable[[str], bool]) -> Device | None:
        """A full list gives up the tenth of it that was seen longest ago, among those not to be kept."""
        if len(self.devices) >= self.limit and not self.refused % 100:
            spare = sorted((one.last_seen, key) for key, one in self.devices.items() if not is_kept(key))
            for _, key in spare[: self.limit // 10]:
                self._remove(self.devices[key])
        if len(self.devices) >= self.limit:
            self.refused += 1
            return None
        key = self._new_key(host)
        device = self.devices[key] = Device(key, time, time)
        if host.ip:
            self._give(device, host.ip)
        self.seat(device, host, on_link=False)
        return device

    def seat(self, device: Device, host: Host, on_link: bool) -> None:
        """Note the station that the device sends from."""
        self.changed.add(device.key)
        if device.mac != host.mac and (on_link or device.mac in (None, host.station)):
            self._unseat(device)
            device.mac = host.mac
        if device.mac and (on_link or device.mac not in self._by_mac):
            self._by_mac[device.mac] = device
            for protocol, name in (self._announced.get(device.mac) or {}).items():
                self.note(device, protocols=protocol, names=name)

    def announce(self, fact: Announcement) -> None:
        if fact.ip:
            self._leases.put(fact.ip, fact.mac)
        known = self._announced.put(fact.mac, self._announced.get(fact.mac) or {})
        known[fact.protocol] = fact.name or known.get(fact.protocol, "")
        if device := self._by_mac.get(fact.mac):
            self.note(device, protocols=fact.protocol, names=fact.name)

    def note(self, device: Device | None, **notes: str) -> None:
        for field, value in notes.items():
            if device and value and value not in (values := getattr(device, field)) and len(values) < MAX_NOTES:
                values.append(value)
                self.changed.add(device.key)

    def _new_key(self, host: Host) -> str:
        key = host.ip or host.station or ""
        while key in self.devices:  # its first owner has moved on
            key += f"@{host.station}"
        return key

    def _give(self, device: Device, ip: str) -> None:
        device.ips.append(ip)
        self._by_ip[ip] = device
        self.changed.add(device.key)

    def _release(self, device: Device, ip: str) -> None:
        device.ips.remove(ip)
        del self._by_ip[ip]
        self.changed.add(device.key)

    def _unseat(self, device: Device) -> None:
        if device.mac and self._by_mac.get(device.mac) is device:
            del self._by_mac[device.mac]

    def _remove(self, device: Device) -> None:
        for ip in device.ips.copy():
            self._release(device, ip)
        self._unseat(device)
        del self.devices[device.key]
        self.changed.add(device.key)
        self.evicted += 1
