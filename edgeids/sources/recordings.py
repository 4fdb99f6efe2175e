"""Recorded telemetry: what `mosquitto_sub -F %j` writes, and a historian's table."""

import json
import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple, Protocol

from edgeids.errors import InputError
from edgeids.sources.spelling import moment
from edgeids.telemetry.payloads import valid_text
from edgeids.text import counted

MAX_LINE = 2 << 20
HEAD = 8192
SUFFIXES = {".csv", ".tsv", ".jsonl", ".ndjson"}
CAPTURE = re.compile(rb"\0\0|^\x1f\x8b|^\x28\xb5\x2f\xfd")  # every capture's header has zeros in a row; gzip; zstd
RECORD = re.compile(rb'"topic"\s*:|\d[-/.:]\d\d?[-/.:]\d[^\n]*[,;\t|]')


class Message(NamedTuple):
    time: float
    topic: str
    payload: bytes
    retained: bool


class Row(NamedTuple):
    time: float
    readings: list[tuple[str, float]]


class Recording(Protocol):
    """Making one checks the file, or raises InputError."""

    path: Path
    first: float  # seconds since 1970
    last: float
    warnings: list[str]  # complete once it has been read

    def __iter__(self) -> Iterator[Message | Row]: ...


def is_recording(path: Path) -> bool:
    """Whether this is a regular file of telemetry rather than a capture. It reads 8 KiB at most."""
    try:
        if not path.is_file():
            return False
        with path.open("rb") as file:
            head = file.read(HEAD)
    except OSError:
        return False
    return not CAPTURE.search(head[:32]) and (path.suffix.lower() in SUFFIXES or bool(RECORD.search(head)))


def open_recording(path: Path, day_first: bool | None = None) -> Recording:
    from edgeids.sources.historian import Table

    first = next((line for line in lines(path) if line.strip()), None)
    if first is None:
        raise InputError(f"{path} is empty")
    if "\0" in first:
        raise InputError(f"{path} is not UTF-8 text; save it again as UTF-8")
    is_log = first.lstrip().startswith("{") or path.suffix.lower() in (".jsonl", ".ndjson")
    return MessageLog(path) if is_log else Table(path, day_first)


def lines(path: Path) -> Iterator[str]:
    try:
        with path.open(encoding="utf-8-sig", errors="surrogateescape", newline="") as file:
            for number, line in enumerate(iter(partial(file.readline, MAX_LINE), ""), 1):
                if len(line) == MAX_LINE:
                    raise InputError(f"{path}, line {number}: longer than {MAX_LINE >> 20} MiB")
                yield line
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}") from None


class MessageLog:
    """One JSON object a line, with `tst`, `topic`, and `payload` or `hex`."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.warnings: list[str] = []
        times = (message.time for message in self)
        if (first := next(times, None)) is None:
            raise InputError(f"{path} holds no message; record one JSON object a line, as `mosquitto_sub -F %j` does")
        self.first, self.last = first, max(times, default=first)

    def __iter__(self) -> Iterator[Message]:
        skipped = cut = first_skipped = 0
        for number, line in enumerate(lines(self.path), 1):
            try:
                record = json.loads(line, strict=False)
                payload = bytes.fromhex(record["hex"]) if "hex" in record else _payload(record["payload"])
                time, topic = moment(str(record["tst"])), record["topic"]
                if time is None or not isinstance(topic, str):
                    raise ValueError
                is_cut = isinstance(record.get("payload"), str) and len(payload) < int(record.get("payloadlen", 0))
            except (ValueError, KeyError, TypeError, RecursionError):
                if line.strip():
                    skipped, first_skipped = skipped + 1, first_skipped or number
                continue
            cut += is_cut
            if not is_cut:
                yield Message(time, valid_text(topic), payload, record.get("retain") in (1, "1", "true"))
        self.warnings = []
        if skipped:
            what = f"{counted(skipped, 'line')} without a time, topic and payload"
            self.warnings.append(f"{self.path}: {what} skipped, the first at line {first_skipped}")
        if cut:
            what = f"{counted(cut, 'binary payload')} cut short by `-F %j`"
            self.warnings.append(f"{self.path}: {what} skipped; docs/telemetry.md says how to record them")


def _payload(payload: object) -> bytes:
    """`%j` gives the payload as a string, and `%J` as the JSON that it holds."""
    return (payload if isinstance(payload, str) else json.dumps(payload)).encode(errors="surrogateescape")
