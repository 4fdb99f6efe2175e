"""CICFlowMeter's table: its 84 columns, under its own names."""

import os
from collections.abc import Iterable, Iterator
from functools import lru_cache

from edgeids.alerts.eve import timestamp
from edgeids.decode.addresses import MAPPED, ip_text
from edgeids.decode.packet import SECOND
from edgeids.exports.meter import BATCH, Flow, Meter
from edgeids.exports.tables import Row, Table
from edgeids.sources.captures import Capture, Warn, warn_of_link_types

MAX_FLOWS = 250_000  # begun within two minutes
LABEL = "NeedManualLabel"
SIDES = ("Fwd", "Bwd")


def _series(name: str, order: str = "Mean Std Max Min") -> dict[str, type]:
    return {f"{name} {part}": int if part in ("Max", "Min", "Total") else float for part in order.split()}


def _all(kind: type, *names: str) -> dict[str, type]:
    return dict.fromkeys(names, kind)


COLUMNS: dict[str, type] = {
    "Flow ID": str,
    "Src IP": str,
    "Src Port": int,
    "Dst IP": str,
    "Dst Port": int,
    "Protocol": int,
    "Timestamp": str,
    **_all(int, "Flow Duration", "Total Fwd Packet", "Total Bwd packets"),
    **_all(int, "Total Length of Fwd Packet", "Total Length of Bwd Packet"),
    **_series("Fwd Packet Length", "Max Min Mean Std"),
    **_series("Bwd Packet Length", "Max Min Mean Std"),
    **_all(float, "Flow Bytes/s", "Flow Packets/s"),
    **_series("Flow IAT"),
    **_series("Fwd IAT", "Total Mean Std Max Min"),
    **_series("Bwd IAT", "Total Mean Std Max Min"),
    **{f"{side} {name}": int for name in ("PSH Flags", "URG Flags", "Header Length") for side in SIDES},
    **_all(float, "Fwd Packets/s", "Bwd Packets/s"),
    **_series("Packet Length", "Min Max Mean Std Variance"),
    **{f"{flag} Flag Count": int for flag in ("FIN", "SYN", "RST", "PSH", "ACK", "URG", "CWR", "ECE")},
    **_all(float, "Down/Up Ratio", "Average Packet Size", "Fwd Segment Size Avg", "Bwd Segment Size Avg"),
    **{f"{side} {name} Avg": float for side in SIDES for name in ("Bytes/Bulk", "Packet/Bulk", "Bulk Rate")},
    **{f"Subflow {side} {name}": float for side in SIDES for name in ("Packets", "Bytes")},
    **_all(int, "FWD Init Win Bytes", "Bwd Init Win Bytes", "Fwd Act Data Pkts", "Fwd Seg Size Min"),
    **_series("Active"),
    **_series("Idle"),
    "Label": str,
}


@lru_cache(4096)
def _address(high: int, low: int) -> str:
    return ip_text(high, low) or ("0.0.0.0" if low == MAPPED else "::")


@lru_cache(256)
def _second(second: int) -> str:
    return timestamp(second)[:19].replace("T", " ")


def _row(flow: Flow) -> Row:
    source, destination = _address(flow.src_high, flow.src_low), _address(flow.dst_high, flow.dst_low)
    name = f"{source}-{destination}-{flow.src_port}-{flow.dst_port}-{flow.protocol}"
    when = f"{_second(flow.time // SECOND)}.{flow.time % SECOND:06}"
    return [name, source, flow.src_port, destination, flow.dst_port, flow.protocol, when, *flow.measures(), LABEL]


def _ended(meter: Meter) -> Iterator[list[Row]]:
    flows, meter.ended = meter.ended, []
    for start in range(0, len(flows), BATCH):
        yield [_row(flow) for flow in flows[start : start + BATCH]]


def _batches(captures: Iterable[Capture], warn: Warn, most: int) -> Iterator[list[Row]]:
    meter = Meter(most, int.from_bytes(os.urandom(7), "big"))
    for capture in captures:
        for frames in capture:
            while meter.consume(frames):
                yield from _ended(meter)
    meter.flush()
    yield from _ended(meter)
    warn_of_link_types(meter.unsupported, warn)
    if meter.evicted:
        warn(
            f"over {most:,} flows began within two minutes, so {meter.evicted:,} were ended early, and any of those "
            "that went on has a second row; raise --max-flows to avoid that"
        )


def flow_table(captures: Iterable[Capture], warn: Warn, most: int = MAX_FLOWS) -> Table:
    return Table(COLUMNS, _batches(captures, warn, most), has_free_text=False)
