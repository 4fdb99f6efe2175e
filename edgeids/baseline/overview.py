"""A baseline's file as plain data, for showing and exporting."""

import time
from collections.abc import Callable
from ipaddress import ip_address
from typing import Any

from edgeids.alerts.eve import timestamp
from edgeids.alerts.findings import Party
from edgeids.baseline.habits import Habit
from edgeids.baseline.inventory import Device
from edgeids.baseline.store import Learning, Store, Window
from edgeids.baseline.wording import describe


def vendor(mac: str | None) -> str | None:
    from netaddr import OUI, NotRegisteredError

    try:
        return str(OUI(mac[:8].replace(":", "-")).registration()["org"]) if mac else None
    except NotRegisteredError:
        return None


def _order(device: Device) -> tuple[int, int, str]:
    ip = ip_address(device.address) if device.ips else None
    return (ip.version, int(ip), "") if ip else (7, 0, device.address)


def overview(store: Store, name_of: Callable[[Party], str | None]) -> dict[str, Any]:
    """`name_of` gives the operator's own name for a device."""
    with store.transaction(writing=False):
        devices = {device.key: device for device in sorted(store.devices(), key=_order)}
        habits, changes = store.habits(), store.changes()
        learning, windows = store.get("learning", Learning), store.get("windows", list[Window])

    def address(key: str) -> str:
        return devices[key].address if key in devices else key

    return {
        "learning": {
            "period_s": learning.period,
            "learned_s": round(learning.seconds),
            "ended": None if learning.ended is None else timestamp(learning.ended),
        },
        "devices": [
            {
                "address": device.address,
                "ips": device.ips,
                "mac": device.mac,
                "vendor": vendor(device.mac),
                "names": [*filter(None, [name_of(Party(device.address, device.mac))]), *device.names],
                "roles": sorted(device.roles),
                "protocols": sorted(device.protocols),
                "peers": sorted(map(address, device.peers)),
                "first_seen": timestamp(device.first_seen),
                "last_seen": timestamp(device.last_seen),
                "status": "new" if Habit("device", key) not in habits else "silent" if device.silent else "known",
            }
            for key, device in devices.items()
        ],
        "habits": [
            {
                "kind": habit.kind,
                "host": address(habit.actor),
                "target": address(habit.target),
                "protocol": habit.protocol,
                "detail": habit.detail,
                **({"first": habit.first, "last": habit.last} if habit.first >= 0 else {}),
                **({"peak": value} if habit.kind == "rate" else {}),
                "words": describe(habit, value, devices),
            }
            for habit, value in habits.items()
            if habit.kind != "device"
        ],
        "maintenance": [
            {"hosts": window.hosts, "start": timestamp(window.start), "end": timestamp(window.end)}
            for window in windows
            if window.end > time.time()
        ],
        "changes": [
            {"time": timestamp(change.time), "user": change.user, "action": change.action, "words": change.words}
            for change in changes.values()
        ],
    }
