"""The devices as a page shows them: what each is called, who made it, and whom it talks to."""

from collections import Counter, defaultdict
from functools import lru_cache
from ipaddress import ip_address
from typing import NamedTuple

from edgeids.alerts.findings import Party
from edgeids.alerts.site import device_name
from edgeids.baseline import overview
from edgeids.baseline.habits import Habit
from edgeids.baseline.inventory import Device
from edgeids.baseline.wording import in_order
from edgeids.config import Settings
from edgeids.config.section import MAC
from edgeids.console.casebook import Case
from edgeids.console.netmap import service
from edgeids.console.survey import Link, Survey
from edgeids.protocols.operations import TITLES

LISTED = 3  # peers, for each protocol
MAX_PROTOCOLS = 6


class Who(NamedTuple):
    address: str
    name: str  # the operator's, or else the one that it gives itself
    mac: str
    vendor: str
    roles: str

    @property
    def label(self) -> str:
        return f"{self.name} ({self.address})" if self.name else self.address


class Entry(NamedTuple):
    who: Who
    device: Device
    uses: list[str]
    serves: list[str]
    incidents: int
    status: str


@lru_cache(4096)
def _vendor(prefix: str) -> str:
    return overview.vendor(prefix) or ""


@lru_cache(16384)
def _order(address: str) -> tuple[int, int, str]:
    try:
        ip = ip_address(address)
    except ValueError:
        return 7, 0, address
    return ip.version, int(ip), ""


class Directory:
    def __init__(self, survey: Survey, settings: Settings, cases: list[Case]) -> None:
        self.links = list(survey.links.values())
        self._survey, self._settings = survey, settings
        devices = list(survey.baseline.inventory.devices.values())
        self._by_address = {address: one for one in devices for address in (one.mac, *one.ips) if address}
        self._involved = Counter(address for case in cases for address in {*case.attackers, *case.victims})
        self._known: dict[str, Who] = {}
        self._uses: dict[str, list[Link]] = defaultdict(list)
        self._serves: dict[str, list[Link]] = defaultdict(list)
        for link in self.links:
            self._uses[link.client].append(link)
            self._serves[link.server].append(link)
        accused = {address for case in cases for address in case.attackers}
        self.devices = sorted(
            devices, key=lambda one: (one.address not in accused, not self._incidents(one), _order(one.address))
        )

    def is_ours(self, address: str) -> bool:
        return address in self._by_address or self._survey.baseline.inventory.is_local(address)

    def who(self, address: str, mac: str | None = None) -> Who:
        """`mac` is the one that an alert gave, which outranks the inventory's."""
        if mac is None and address in self._known:
            return self._known[address]
        device, is_mac = self._by_address.get(address), MAC.fullmatch(address)
        station = address if is_mac else mac or (device.mac if device else None)
        name = device_name(Party(None if is_mac else address, station), self._settings)
        name = name or (device.names[0] if device and device.names else "")
        roles = ", ".join(sorted(device.roles)) if device else ""
        who = Who(address, name, station or "", _vendor(station[:8]) if station else "", roles)
        return who if mac else self._known.setdefault(address, who)

    def words(self, device: Device) -> str:
        """What a search looks through."""
        links = [link for ip in device.ips for link in self._uses.get(ip, []) + self._serves.get(ip, [])]
        return " ".join(
            [*self.who(device.address), *device.ips, *device.names, *set(map(service, links)), *_announced(device)]
        )

    def entry(self, device: Device) -> Entry:
        baseline = self._survey.baseline
        is_new = not baseline.is_learning and Habit("device", device.key) not in baseline.habits
        status = "new" if is_new else "silent" if device.silent else ""
        uses, serves = ([link for ip in device.ips for link in side.get(ip, [])] for side in (self._uses, self._serves))
        talks = _talks(uses, True) + _announced(device), _talks(serves, False)
        return Entry(self.who(device.address), device, *talks, self._incidents(device), status)

    def _incidents(self, device: Device) -> int:
        return sum(self._involved[address] for address in (device.mac, *device.ips) if address)


def _announced(device: Device) -> list[str]:
    """The protocols that it speaks to nobody in particular."""
    names = [name.upper() for name in sorted(device.protocols) if "/" not in name and name not in (*TITLES, "mqtt")]
    return [", ".join(names)] if names else []


def _talks(links: list[Link], is_client: bool) -> list[str]:
    by_service: dict[str, list[Link]] = defaultdict(list)
    for link in links:
        by_service[service(link)].append(link)
    told = []
    for name, some in sorted(by_service.items(), key=lambda item: (-len(item[1]), item[0]))[:MAX_PROTOCOLS]:
        peers = sorted({link.server if is_client else link.client for link in some}, key=lambda ip: (len(ip), ip))
        operations = {operation for link in some for operation in link.operations}
        doing = f" ({', '.join(sorted(operations) if name == 'MQTT' else in_order(operations))})" * bool(operations)
        whom = ", ".join(peers) if len(peers) <= LISTED else f"{len(peers):,} hosts"
        told.append(f"{name}{doing} {'to' if is_client else 'for'} {whom}")
    return told + [f"and {len(by_service) - MAX_PROTOCOLS:,} more"] * (len(by_service) > MAX_PROTOCOLS)
