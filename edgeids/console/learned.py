"""`edgeids baseline show`, as people see it."""

from collections.abc import Iterable
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from edgeids.baseline.wording import in_order, listed
from edgeids.config.section import Address
from edgeids.console.terminal import PIPED_WIDTH
from edgeids.errors import InputError
from edgeids.protocols.operations import HARMLESS, TITLES
from edgeids.text import counted, duration, printable

LATEST_CHANGES = 10


def _when(timestamp: str) -> str:
    return timestamp[:16].replace("T", " ")


def _table(console: Console, title: str, headings: Iterable[str], rows: list[list[str]]) -> None:
    if not rows:
        return
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for heading in headings:
        table.add_column(heading, overflow="fold")
    for row in rows:
        table.add_row(*(Text(printable(cell)) for cell in row))
    console.print(Text(f"\n{title}", "bold"))
    console.print(table)


def show(contents: dict[str, Any], host: str | None) -> None:
    console = Console(highlight=False, markup=False, emoji=False)
    if not console.is_terminal:
        console.width = PIPED_WIDTH
    if host is not None:
        _show_host(console, contents, host)
        return
    learning, devices = contents["learning"], contents["devices"]
    seen = duration(learning["learned_s"]) if learning["learned_s"] else "none"
    if learning["ended"]:
        console.print(f"Learned from {seen} of traffic, up to {_when(learning['ended'])} UTC.")
    else:
        console.print(f"Learning: {seen} of {duration(learning['period_s'])} of traffic so far.")
    rows = [
        [
            one["address"] + ("" if one["status"] == "known" else f" ({one['status']})"),
            listed(one["names"], 2),
            one["vendor"] or one["mac"] or "",
            ", ".join(one["roles"]),
            listed(sorted(one["protocols"], key=lambda name: "/" in name), 3),
            _when(one["last_seen"]),
        ]
        for one in devices
    ]
    headings = "Address", "Name", "Vendor or MAC", "Role", "Protocols", "Last seen (UTC)"
    _table(console, counted(len(devices), "device"), headings, rows)
    _table(
        console, "Masters, those that change things first", ("Host", "Protocol", "Operations", "On"), _masters(contents)
    )
    rows = [[", ".join(window["hosts"]), _when(window["end"])] for window in contents["maintenance"]]
    _table(console, "Maintenance windows", ("Hosts", "Until (UTC)"), rows)
    rows = [[_when(one["time"]), one["user"], one["words"]] for one in contents["changes"][-LATEST_CHANGES:]]
    _table(console, "Latest changes", ("When (UTC)", "Who", "What"), rows)


def _masters(contents: dict[str, Any]) -> list[list[str]]:
    pairs: dict[tuple[str, str, str], set[str]] = {}
    for habit in contents["habits"]:
        if habit["kind"] == "command":
            pairs.setdefault((habit["host"], habit["protocol"], habit["target"]), set()).add(habit["detail"])
    groups: dict[tuple[bool, str, str, str], list[str]] = {}
    for (host, protocol, target), used in pairs.items():
        groups.setdefault((used <= HARMLESS, host, TITLES[protocol], ", ".join(in_order(used))), []).append(target)
    return [[*key[1:], listed(targets, 6)] for key, targets in sorted(groups.items())]


def _show_host(console: Console, contents: dict[str, Any], host: str) -> None:
    try:
        address = Address(host.strip())
    except ValueError as error:
        raise InputError(str(error)) from None
    devices = [one for one in contents["devices"] if any(address.covers(ip, one["mac"]) for ip in one["ips"] or [None])]
    if not devices:
        raise InputError(f"{host} is not in the inventory")
    for device in devices:
        rows = [
            [name.replace("_", " "), ", ".join(value) if isinstance(value, list) else value]
            for name, value in device.items()
            if value and name != "address"
        ]
        _table(console, device["address"], ("Field", "Value"), rows)
        rows = [[one["words"]] for one in contents["habits"] if device["address"] in (one["host"], one["target"])]
        _table(console, "What is normal", ("Habit",), rows)
