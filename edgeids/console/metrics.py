"""The service's status in Prometheus's format. docs/console.md lists the metrics."""

from collections import Counter
from collections.abc import Iterator

from prometheus_client import CollectorRegistry, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, InfoMetricFamily, Metric
from prometheus_client.registry import Collector

from edgeids.alerts.eve import Record
from edgeids.console.casebook import Casebook
from edgeids.text import printable

CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"
INFO = ("sensor", "version", "profile", "model", "model_hash", "config_hash")
SEVERITIES = ("1", "2", "3", "notice")
# Of the status's counters, those that can fall.
GAUGES = {
    "outbox",
    "novelty_signals_missing",
    *(f"baseline_{name}" for name in ("learning", "learned_s", "learn_for_s", "devices", "habits")),
    *(
        f"telemetry_{name}"
        for name in ("learning", "observed_s", "learn_for_s", "signals", "signals_judged", "relations")
    ),
}


def _flat(counters: Record, prefix: str = "") -> Iterator[tuple[str, float]]:
    for name, value in counters.items():
        yield from _flat(value, f"{prefix}{name}_") if isinstance(value, dict) else [(prefix + name, value)]


def _labelled(family: GaugeMetricFamily | CounterMetricFamily, values: dict[str, float]) -> Metric:
    for label, value in values.items():
        family.add_metric([printable(label)], value)
    return family


class _Status(Collector):
    def __init__(self, status: Record, casebook: Casebook) -> None:
        self._status, self._casebook = status, casebook

    def collect(self) -> Iterator[Metric]:
        status, feeds = self._status, self._status["interfaces"]
        yield InfoMetricFamily("edgeids", "What is running.", {key: printable(status[key]) for key in INFO})
        for name, words, value in (
            ("healthy", "1 if there is no health fault.", not status["faults"]),
            ("uptime_seconds", "Time since the start.", status["uptime_s"]),
            ("lag_seconds", "How far judging is behind the traffic.", status["lag_s"]),
            ("memory_bytes", "Resident memory.", status["memory_mb"] << 20),
            ("broker_connected", "1 if the broker is connected.", status["broker"] and status["broker"]["connected"]),
        ):
            if value is not None:
                yield GaugeMetricFamily(f"edgeids_{name}", words, float(value))
        fault = GaugeMetricFamily("edgeids_fault", "1 for each health fault.", labels=["fault"])
        yield _labelled(fault, dict.fromkeys(status["faults"], 1))
        found = Counter("notice" if case.notice else str(case.severity) for case in self._casebook.open_cases())
        incidents = GaugeMetricFamily("edgeids_open_incidents", "Incidents that are not over.", labels=["severity"])
        yield _labelled(incidents, {severity: found[severity] for severity in SEVERITIES})
        up = GaugeMetricFamily("edgeids_interface_up", "1 if the interface has a link.", labels=["interface"])
        yield _labelled(up, {name: feed["state"] == "up" for name, feed in feeds.items()})
        for key in ("packets", "dropped", "skipped"):
            family = CounterMetricFamily(f"edgeids_interface_{key}", f"The interface's {key}.", labels=["interface"])
            yield _labelled(family, {name: feed[key] for name, feed in feeds.items()})
        for key, value in _flat(status["counters"]):
            kind = GaugeMetricFamily if key in GAUGES else CounterMetricFamily
            name = key.removesuffix("_s") + "_seconds" * key.endswith("_s")
            yield kind(f"edgeids_{name}", f"The status's count of {key.replace('_', ' ')}.", value)


def exposition(status: Record, casebook: Casebook) -> bytes:
    registry = CollectorRegistry()
    registry.register(_Status(status, casebook))
    return generate_latest(registry)
