"""Writes the two pages that come from the code: `python docs/generate.py`. A test checks that they are current."""

import pkgutil
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path

from edgeids import catalogue, detectors
from edgeids.alerts import techniques
from edgeids.alerts.findings import Signature

NOTE = "<!-- Written by docs/generate.py. -->"


def features() -> str:
    rows = [(counter.feature, "yes" if counter.trend else "") for counter in catalogue.COUNTERS]
    rows += [(feature, "") for feature in catalogue.SHAPES]
    table = "".join(f"| `{each.name}` | {each.unit} | {trend} | {each.meaning} |\n" for each, trend in rows)
    return f"""# Features

{NOTE}

A row describes one device during one second, and a model sees the device's last {catalogue.ROWS} rows. A row has
{len(catalogue.FEATURES)} features: those below and, where the table says so, two trends named `NAME_1m` and
`NAME_10m`. A trend is a sum that fades by a factor of e every minute, or every ten minutes.

A value is stored as a level from 0 to 255: {catalogue.LEVELS_PER_E:.0f} ln(1 + value / step), where the step is 1 for a
count. A flow comes *alive* when its handshake completes or, without one, when it is answered. *New* means not tried
in the last 15 minutes, and not alive in the last week. A released name never changes meaning.

| name | unit | trends | meaning |
| --- | --- | --- | --- |
{table}"""


def _signatures_in(value: object) -> Iterator[Signature]:
    if isinstance(value, Signature):
        yield value
    elif isinstance(value, (dict, list, tuple)):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _signatures_in(item)


def all_signatures() -> list[Signature]:
    modules = [import_module(each.name) for each in pkgutil.walk_packages(detectors.__path__, "edgeids.detectors.")]
    modules.append(import_module("edgeids.baseline.news"))
    constants = [value for module in modules for name, value in vars(module).items() if name.isupper()]
    return sorted(set(_signatures_in(constants)))


def signatures() -> str:
    table = "".join(
        f"| {one.id} | {one.title} | {one.family} | {'notice' if one.notice else one.severity} | "
        f"{one.technique} {techniques.NAMES[one.technique]} |\n"
        for one in all_signatures()
    )
    return f"""# Signatures

{NOTE}

Every kind of alert and notice. An id keeps its meaning, and its first two digits name the detector: 91 `model`,
92 `protocol`, 93 `baseline`, 94 `telemetry`, 95 `novelty`.

Techniques are those of MITRE ATT&CK® {techniques.VERSION}, for ICS and for Enterprise. That version renumbered T0855
to T1692.001, T0856 to T1692.002 and T1562 to T1685, so a tool with older data will not know those three.

| id | title | family | severity | ATT&CK |
| --- | --- | --- | --- | --- |
{table}"""


PAGES = {"features.md": features, "signatures.md": signatures}

if __name__ == "__main__":
    for name, page in PAGES.items():
        Path(__file__).with_name(name).write_text(page())
