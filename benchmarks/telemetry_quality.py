"""Scores the `telemetry` detector on SKAB, BATADAL and healthy noise, with the product's reader and defaults.

EDGEIDS_CORPUS=... python benchmarks/telemetry_quality.py
"""

import lzma
import math
import os
import random
from collections import Counter
from collections.abc import Callable
from itertools import groupby
from pathlib import Path
from tempfile import TemporaryDirectory

from edgeids.alerts.findings import Finding
from edgeids.alerts.incidents import Incidents
from edgeids.config.telemetry import TelemetrySettings
from edgeids.detectors.telemetry import TelemetryDetector
from edgeids.sources.recordings import Row, open_recording

LABELS = ("anomaly", "changepoint", "ATT_FLAG")
SKAB_LEARNED_ROWS = 400


def read(path: Path) -> list[tuple[Row, bool]]:
    """Each row without its labels, and whether it is labelled as abnormal."""
    with TemporaryDirectory() as folder:
        plain = Path(folder, path.stem)
        plain.write_bytes(lzma.decompress(path.read_bytes()))
        rows = [(row.time, dict(row.readings)) for row in open_recording(plain) if isinstance(row, Row)]
    return [
        (
            Row(time, [(name, value) for name, value in values.items() if name not in LABELS]),
            bool(values.get("anomaly") or values.get("ATT_FLAG")),
        )
        for time, values in rows
    ]


def learned(rows: list[tuple[Row, bool]]) -> TelemetryDetector:
    detector = TelemetryDetector(TelemetrySettings(), learn_for=float("inf"))
    for row, _ in rows:
        detector.row(*row)
    detector.end_learning()
    return detector


def judge(detector: TelemetryDetector, rows: list[tuple[Row, bool]]) -> tuple[list[bool], list[tuple[int, Finding]]]:
    """Whether each row was held abnormal when it came, and the rows at which incidents opened."""
    incidents = Incidents("benchmark")
    flags, opened = [], []
    for at, (row, _) in enumerate(rows):
        alerts = [incidents.add(finding) for finding in detector.row(*row)]
        opened += [(at, alert.finding) for alert in alerts if alert and alert.reason == "opened"]
        flags.append(bool(detector.abnormal))
    return flags, opened


def skab(folder: Path) -> None:
    counts: Counter[tuple[bool, bool]] = Counter()
    files = [path for path in sorted(folder.glob("*/*.csv.xz")) if path.parent.name != "anomaly-free"]
    found = incidents = outside = 0
    for path in files:
        rows = read(path)
        rest = rows[SKAB_LEARNED_ROWS:]
        flags, opened = judge(learned(rows[:SKAB_LEARNED_ROWS]), rest)
        pairs = [(flag, label) for flag, (_, label) in zip(flags, rest, strict=True)]
        counts.update(pairs)
        found += (True, True) in pairs
        incidents += len(opened)
        outside += sum(not rest[at][1] for at, _ in opened)
    hits, false, missed, quiet = counts[True, True], counts[True, False], counts[False, True], counts[False, False]
    print(f"SKAB, {len(files)} files, {counts.total():,} rows judged")
    print(f"  F1 {2 * hits / (2 * hits + false + missed):.3f}, false alarms {false / (false + quiet):.1%}, ", end="")
    print(f"missed {missed / (missed + hits):.1%}")
    print(f"  fault flagged in {found} files; {incidents} incidents, {outside} of them opened outside the fault")
    rows = read(folder / "anomaly-free" / "anomaly-free.csv.xz")
    for size in SKAB_LEARNED_ROWS, len(rows) // 3:
        flags, opened = judge(learned(rows[:size]), rows[size:])
        print(f"  no fault, {size:,} rows learned: {sum(flags):,} of {len(flags):,} flagged, {len(opened)} incidents")


def batadal(folder: Path) -> None:
    saved = learned(read(folder / "BATADAL_dataset03.csv.xz")).save()
    rows = read(folder / "BATADAL_dataset04.csv.xz")
    _, opened = judge(TelemetryDetector(TelemetrySettings(), 0, saved), rows)
    attacks = [set(run) for label, run in groupby(range(len(rows)), key=lambda at: rows[at][1]) if label]
    found = sum(any(at in attack for at, _ in opened) for attack in attacks)
    false = sum(not rows[at][1] for at, _ in opened)
    print(f"BATADAL: an incident opened during {found} of {len(attacks)} attacks; {false} false of {len(opened)}")
    for at, finding in opened:
        label = next((f"attack {number}" for number, attack in enumerate(attacks, 1) if at in attack), "false")
        print(f"  hour {at:4}  {label:8}  {finding.explanation}")


def healthy() -> None:
    """Simulated signals, read every five minutes: a week learned, four judged."""
    noise, week, each = random.Random(0), 2016, 25
    kinds: dict[str, Callable[[int, float], float]] = {  # the next value, from the reading's number and the last value
        "normal noise": lambda at, last: noise.gauss(0, 1),
        "long-tailed noise": lambda at, last: noise.lognormvariate(0, 1),
        "quick wander": lambda at, last: 0.95 * last + noise.gauss(0, 1),
        "slow wander": lambda at, last: 0.998 * last + noise.gauss(0, 1),
        "random walk": lambda at, last: last + noise.gauss(0, 1),
        "daily cycle": lambda at, last: 0.99 * last + math.sin(at * math.tau / 288) + noise.gauss(0, 1),
    }
    print(f"Healthy signals, {each} of each kind: those with a false incident in four weeks")
    for kind, following in kinds.items():
        alerted = 0
        for _ in range(each):
            rows, value = [], 0.0
            for at in range(5 * week):
                value = following(at, value)
                rows.append((Row(at * 300, [(kind, value)]), False))
            alerted += bool(judge(learned(rows[:week]), rows[week:])[1])
        print(f"  {kind}: {alerted}")


if __name__ == "__main__":
    tables = Path(os.environ["EDGEIDS_CORPUS"], "tables")
    skab(tables / "skab")
    batadal(tables / "batadal")
    healthy()
