"""edgeids from Python. docs/api.md is its manual; nothing else in the package is a public interface.

Each function takes captures or folders of them, and reads them as the result is iterated. Input that cannot be used
raises `InputError`, and input that is only partly usable gives a `CaptureWarning`.
"""

import os
import warnings
from collections.abc import Iterator
from contextlib import nullcontext
from pathlib import Path
from typing import Any, NamedTuple

from edgeids import catalogue
from edgeids.alerts.eve import Record
from edgeids.baseline.replayed import replay_baseline
from edgeids.config import Settings, load_settings
from edgeids.errors import InputError
from edgeids.exports.flows import flow_table
from edgeids.models import bundle
from edgeids.pipeline import Pipeline, load_models, new_traffic
from edgeids.sources.captures import Capture, find_captures

__all__ = ["FEATURES", "CaptureWarning", "InputError", "Window", "alerts", "flows", "windows"]

File = str | os.PathLike[str]
FEATURES = tuple(feature.name for feature in catalogue.FEATURES)


class CaptureWarning(UserWarning):
    pass


class Window(NamedTuple):
    time: float  # of the device's last packet, in seconds since 1970
    ip: str | None
    mac: str | None
    levels: bundle.Levels  # rows by FEATURES, the newest row last: just what a model is given


def _warn(message: str) -> None:
    warnings.warn(message, CaptureWarning, stacklevel=2)


def _captures(paths: tuple[File, ...]) -> list[Capture]:
    if not paths:
        raise InputError("no capture was given")
    return find_captures([Path(path) for path in paths], _warn)


def _settings(config: File | None, profile: str | None) -> Settings:
    return load_settings(None if config is None else Path(config), profile)


def alerts(
    *captures: File,
    model: File | None = None,
    config: File | None = None,
    profile: str | None = None,
    learn_for: str | float | None = None,
    baseline: File | None = None,
) -> Iterator[Record]:
    """The alerts and notices that `edgeids replay --json` prints with the same options."""
    settings, found = _settings(config, profile), _captures(captures)
    classifier, novelty = load_models([os.fspath(model)] if model else [], settings)
    records: list[Record] = []
    path, period = None if baseline is None else Path(baseline), None if learn_for is None else str(learn_for)
    with replay_baseline(path, period, settings, True, _warn) if path or period else nullcontext() as learned:
        pipeline = Pipeline(settings, classifier, records.append, learned)
        pipeline.use_novelty(novelty)
        if settings.telemetry.topics:
            pipeline.add_telemetry(captured=True)
        for capture in found:
            for frames in capture:
                pipeline.feed(frames)
                yield from records
                records.clear()
        pipeline.finish()
    yield from records


def windows(*captures: File, config: File | None = None, profile: str | None = None) -> Iterator[Window]:
    """The windows that a replay gives to its model."""
    traffic = new_traffic(_settings(config, profile))

    def ready() -> list[Window]:
        return [Window(one.time, one.ip, one.mac, bundle.as_levels([one.levels])[0]) for one in traffic.take()[0]]

    for capture in _captures(captures):
        for frames in capture:
            while traffic.consume(frames):
                yield from ready()
    traffic.flush()
    yield from ready()


def flows(*captures: File) -> Iterator[dict[str, Any]]:
    """The rows that `edgeids export flows` writes."""
    table = flow_table(_captures(captures), _warn)
    for rows in table.batches:
        for row in rows:
            yield dict(zip(table.columns, row, strict=True))
