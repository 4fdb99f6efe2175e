"""The inventory as a table."""

from collections.abc import Iterable
from typing import Any

from edgeids.exports.tables import Table

NAMES = ("address", "ips", "mac", "vendor", "names", "roles", "protocols", "peers", "first_seen", "last_seen", "status")


def device_table(devices: Iterable[dict[str, Any]]) -> Table:
    """From the devices of a baseline's `overview`."""
    rows = [
        [" ".join(value) if isinstance(value := device[name], list) else value or "" for name in NAMES]
        for device in devices
    ]
    return Table(dict.fromkeys(NAMES, str), [rows])
