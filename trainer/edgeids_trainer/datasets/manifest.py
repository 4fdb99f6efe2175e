"""A manifest: a table with one row for each attack in a capture, or for each clean capture. See docs/training.md."""

import csv
import math
import re
from collections import defaultdict
from collections.abc import Iterator
from datetime import timezone
from ipaddress import ip_address
from pathlib import Path

from dateutil import parser as dates

from edgeids.errors import InputError
from edgeids.models.bundle import FLOODED, NORMAL, Source
from edgeids.sources.historian import SERIAL_DAYS
from edgeids_trainer.datasets.examples import TEST, TRAIN, VALIDATION, Attack, LabelledCapture
from edgeids_trainer.datasets.families import KNOWN, class_of

MAX_BYTES = 32 << 20
ALIASES = {
    **dict.fromkeys(("capture", "path", "filename", "file_name", "pcap"), "file"),
    **dict.fromkeys(("label", "class", "attack"), "family"),
    "attack_start": "start",
    "attack_end": "end",
    "license": "licence",
    "repo": "source",
    "split": "use",
}
Row = dict[str, str]


def _column(name: str) -> str:
    name = re.sub(r"\W+", "_", name.strip().lower())
    return ALIASES.get(name, name)


def _rows(path: Path) -> Iterator[tuple[str, Row]]:
    """Each row with its place. The header is the first line that names a file and a family, with any separator."""
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"{path} is over {MAX_BYTES >> 20} MiB, which is too large for a manifest")
        lines = path.read_text("utf-8-sig").splitlines(keepends=True)
        for number, line in enumerate(lines):
            for separator in "\t,;|":
                header = [_column(name) for name in next(csv.reader([line], delimiter=separator), [])]
                if {"file", "family"} <= set(header):
                    reader = csv.reader(lines[number + 1 :], delimiter=separator)
                    for cells in reader:
                        row = {key: cell.strip() for key, cell in zip(header, cells, strict=False)}
                        row = {key: cell for key, cell in row.items() if cell not in ("", "-")}
                        if row:
                            yield f"{path}, line {number + 1 + reader.line_num}", row
                    return
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}") from None
    except (UnicodeDecodeError, csv.Error):
        raise InputError(f"{path} is not a manifest: it must be a table in UTF-8 text") from None
    raise InputError(f"{path} is not a manifest: no line has the headings `file` and `family`")


def _time(place: str, text: str | None, missing: float) -> float:
    """Seconds since 1970, or a date and time; UTC unless it names an offset."""
    if text is None:
        return missing
    if re.fullmatch(r"\d+([.,]\d+)?", text):
        seconds = float(text.replace(",", "."))
        if SERIAL_DAYS[0] < seconds < SERIAL_DAYS[1]:
            raise InputError(
                f"{place}: {text!r} may be seconds, or a spreadsheet's day; write it as 2024-03-31 14:05:00"
            )
        return seconds
    try:
        if not re.search(r"\d{4}", text):
            raise ValueError
        year_first = text[:4].isdigit()
        readings = {dates.parse(text, dayfirst=day_first and not year_first) for day_first in (False, True)}
    except (ValueError, OverflowError):
        raise InputError(f"{place}: {text!r} is not a time; write it as 2024-03-31 14:05:00") from None
    if len(readings) > 1:
        raise InputError(f"{place}: {text!r} could have its day or its month first; write it as 2024-03-31 14:05:00")
    time = readings.pop()
    return time.replace(tzinfo=time.tzinfo or timezone.utc).timestamp()


def _addresses(place: str, text: str) -> list[str]:
    found = []
    for word in re.findall(r"[^\s,;]+", text.lower()):
        if re.fullmatch(r"([0-9a-f]{2}[:-]){5}[0-9a-f]{2}", word):
            found.append(word.replace("-", ":"))
        elif word != "many":
            try:
                found.append(str(ip_address(word)))
            except ValueError:
                raise InputError(f"{place}: {word!r} is neither an IP nor a MAC address") from None
    return found


def _attack(place: str, row: Row) -> Attack | None:
    family = row.get("family") or row.get("group", "")
    label = class_of(family)
    if label is None:
        raise InputError(f"{place}: the family {family!r} is not one of {KNOWN}")
    if label == NORMAL:
        return None
    if label == "dos" and row.get("attacker", "").lower() == "many":
        label = FLOODED
    start, end = _time(place, row.get("start"), -math.inf), _time(place, row.get("end"), math.inf)
    if end < start:
        raise InputError(f"{place}: the attack ends before it starts")
    attackers, victims = (_addresses(place, row.get(column, "")) for column in ("attacker", "victim"))
    return Attack(label, attackers, victims, start, end)


def read_manifest(path: Path) -> list[LabelledCapture]:
    """A capture that `labels/events.tsv` lists takes its families and times from there."""
    events = defaultdict(list)
    if (events_file := path.parent / "labels/events.tsv").is_file():
        for place, event in _rows(events_file):
            events[event.get("file")].append((place, event))
    captures: dict[Path, LabelledCapture] = {}
    for place, row in _rows(path):
        if row.get("scored", "").lower() == "no":
            continue
        file, split = path.parent / row.get("file", "").replace("\\", "/"), row.get("use", TRAIN).lower()
        if not file.is_file():
            raise InputError(f"{place}: there is no capture {file}")
        if split not in (TRAIN, VALIDATION, TEST):
            raise InputError(f"{place}: `use` must be {TRAIN}, {VALIDATION} or {TEST}, not {split!r}")
        source = Source(row.get("source", path.name), row.get("licence", "not stated"))
        capture = captures.setdefault(file.resolve(), LabelledCapture(file, [], source, split))
        if capture.split != split:
            raise InputError(f"{place}: {file.name} is marked both {capture.split} and {split}")
        # Events such as a misconfiguration are neither attacks nor errors.
        listed = [(at, row | event) for at, event in events[row["file"]] if class_of(event.get("family", ""))]
        capture.attacks.extend(filter(None, (_attack(*each) for each in listed or [(place, row)])))
    if not captures:
        raise InputError(f"{path} lists no capture")
    return list(captures.values())
