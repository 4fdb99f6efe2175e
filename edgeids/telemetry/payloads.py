"""Payloads to named numbers: plain numbers, switch words and nested JSON. Anything else gives none."""

import json
from collections.abc import Iterable

import msgspec

Readings = list[tuple[str, float]]

MAX_PAYLOAD = 256 << 10
MAX_NAME = 512
MAX_DEPTH = 8
MAX_ARRAY = 64  # a longer list of numbers is a waveform or a batch, and its places are not signals
LARGEST = 1e30  # beyond it lie only the marks that devices send for "no value"
SWITCH = {"true": 1.0, "on": 1.0, "open": 1.0, "false": 0.0, "off": 0.0, "closed": 0.0}
LABELS = ("name", "id", "tag", "n")  # what tells apart the objects of a list, whose order may change

_decode = msgspec.json.Decoder().decode


def number(text: str) -> float | None:
    try:
        return float(text)
    except ValueError:
        return SWITCH.get(text.strip().lower())


def readings(topic: str, payload: bytes) -> Readings:
    """A bare value is named by its topic, and one inside JSON as `topic:path.to.it`."""
    found: Readings = []
    try:
        _walk(topic, ":", _decode(payload), 0, found)
    except (ValueError, RecursionError):
        _walk(topic, ":", _loosely(payload), 0, found)
        return [(valid_text(name), value) for name, value in found]
    return found


def valid_text(text: str) -> str:
    """Without lone surrogates, which cannot be stored or sent."""
    return text.encode(errors="replace").decode()


def _loosely(payload: bytes) -> object:
    text = payload.decode("utf-8-sig", "replace").rstrip("\0")
    try:
        return json.loads(text)  # takes the NaN and Infinity that strict JSON lacks
    except (ValueError, RecursionError):
        return text


def _walk(name: str, joint: str, value: object, depth: int, found: Readings) -> None:
    if isinstance(value, str):
        value = number(value)
    if isinstance(value, (float, int)):
        if -LARGEST < value < LARGEST:
            found.append((name, float(value)))
    elif isinstance(value, (dict, list)) and depth < MAX_DEPTH and len(name) < MAX_NAME:
        for key, part in value.items() if isinstance(value, dict) else _items(value):
            _walk(f"{name}{joint}{key}", ".", part, depth + 1, found)


def _items(values: list[object]) -> Iterable[tuple[object, object]]:
    for label in LABELS:
        named = {item[label]: item for item in values if isinstance(item, dict) and isinstance(item.get(label), str)}
        if len(named) == len(values):
            return named.items()
    return enumerate(values if len(values) <= MAX_ARRAY else ())
