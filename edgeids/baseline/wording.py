"""A baseline's contents in words."""

from collections.abc import Collection, Iterable, Mapping

from edgeids.baseline.habits import OUTSIDE, Habit
from edgeids.baseline.inventory import Device
from edgeids.protocols.operations import NAMES, TITLES, place_text
from edgeids.text import printable


def listed(items: Collection[str], most: int = 10, separator: str = ", ") -> str:
    return separator.join(list(items)[:most]) + (f" and {len(items) - most:,} more" if len(items) > most else "")


def in_order(operations: Iterable[str]) -> list[str]:
    return sorted(operations, key=NAMES.index)


def host_text(key: str, devices: Mapping[str, Device]) -> str:
    return devices[key].address if key in devices else "an outside host" if key == OUTSIDE else key


def describe(habit: Habit, value: int, devices: Mapping[str, Device]) -> str:
    actor, target = host_text(habit.actor, devices), host_text(habit.target, devices)
    detail, over = printable(habit.detail, 120), f"over {TITLES.get(habit.protocol)}"
    return {
        "device": f"{actor} belongs here",
        "service": f"{actor} uses {habit.protocol}/{detail} on {target}",
        "command": f"{actor} sends {target} {detail} commands {over}",
        "place": f"{actor} writes {place_text(habit.place)} of {target}",
        "rate": f"{actor} sends {target} up to {value:,} {detail} commands in 10 s",
        "publish": f"{actor} publishes {detail} at {target}",
        "wildcard": f"{actor} subscribes to {detail} at {target}",
        "telemetry": f"the telemetry of {detail} is learned afresh",
    }[habit.kind]
