"""`edgeids export windows`: saves what is normal at a site, from captures or from recorded telemetry."""

import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from math import inf
from pathlib import Path
from statistics import median
from tempfile import mkdtemp

import msgspec
import numpy as np

from edgeids.alerts.findings import Finding
from edgeids.alerts.incidents import QUIET_S
from edgeids.bounded import Recent
from edgeids.catalogue import FEATURES, ROWS
from edgeids.config import Settings
from edgeids.detectors.base import Observations
from edgeids.detectors.model import ModelDetector
from edgeids.detectors.telemetry import TelemetryDetector
from edgeids.errors import InputError
from edgeids.exports.saved import FEWEST, INDEX, WINDOWS, Index, Sample
from edgeids.models import bundle
from edgeids.pipeline import Pipeline
from edgeids.sources.captures import Capture, Warn, find_captures
from edgeids.sources.recordings import Message, Recording, is_recording, open_recording
from edgeids.telemetry import profile
from edgeids.telemetry.sampler import Sampler
from edgeids.telemetry.site import Site
from edgeids.text import counted, duration, printable

MAX_SIGNALS = 256
MAX_SUSPECTS = 10_000
SHORTEST_PERIOD_S = 1.0
MOST_DRIFT = 0.1  # of its range; a signal that wandered further has not shown where it may go


class _Collector:
    """Stands in for the detectors. Whoever the classifier sees at either end of an attack is left out for a while."""

    def __init__(self, model: ModelDetector, sample: Sample) -> None:
        self.left_out = 0
        self.first: Finding | None = None
        self._model, self._sample = model, sample
        self._suspects: Recent[str | None, tuple[float, float]] = Recent(MAX_SUSPECTS)  # from when, and until when
        self._highest = np.zeros((1, len(FEATURES)), np.uint16)

    def judge(self, seen: Observations) -> list[Finding]:
        for finding in self._model.judge(seen):
            self.first = self.first or finding
            for address in filter(None, (finding.attacker.address, finding.victim.address)):
                start, end = self._suspects.get(address) or (inf, -inf)
                self._suspects.put(
                    address, (start if finding.time <= end else finding.time - ROWS, finding.time + QUIET_S)
                )
        spans = ((window, self._suspects.get(window.ip or window.mac)) for window in seen.windows)
        levels = bundle.as_levels(
            [each.levels for each, span in spans if not (span and span[0] <= each.time <= span[1])]
        )
        self.left_out += len(seen.windows) - len(levels)
        # A nightly backup must survive the thinning: it is the busiest window so far, by some feature.
        highest = np.maximum.accumulate(np.concatenate([self._highest, levels.sum(axis=1, dtype=np.uint16) // ROWS]))
        self._sample.add(levels, (highest[1:] > highest[:-1]).any(axis=1))
        self._highest = highest[-1:]
        return []


@contextmanager
def _saving(out: Path, index: Index) -> Iterator[Sample]:
    """Windows that were saved there before stay until the new ones are complete."""
    try:
        out.mkdir(parents=True, exist_ok=True)
        draft = Path(mkdtemp(prefix=".draft", dir=out))
        try:
            with (draft / WINDOWS).open("w+b") as file:
                yield (sample := Sample(file, index))
            if len(sample) < FEWEST:
                raise InputError(
                    f"that gave {counted(len(sample), 'window')}, and {FEWEST} are needed; record for longer"
                )
            (out / INDEX).unlink(missing_ok=True)
            (draft / WINDOWS).replace(out / WINDOWS)
            (out / INDEX).write_bytes(msgspec.json.encode(index))
        finally:
            shutil.rmtree(draft)
    except OSError as error:
        raise InputError(f"{out} cannot be written: {error.strerror}") from None


def _traffic(captures: list[Capture], settings: Settings, out: Path, warn: Warn) -> tuple[Sample, str]:
    pipeline = Pipeline(settings, bundle.load(settings.model), lambda _: None)
    with _saving(out, Index("traffic", [feature.name for feature in FEATURES])) as sample:
        collector = _Collector(pipeline.model, sample)
        pipeline.detectors = [collector]
        for capture in captures:
            for frames in capture:
                pipeline.feed(frames)
        pipeline.finish()
        if collector.first:
            warn(f"left out {counted(collector.left_out, 'window')} around attacks: {collector.first.explanation}")
    return sample, "traffic"


def _play(recordings: Sequence[Recording], settings: Settings, look: Callable[[Site], object]) -> Site:
    def onlooker(site: Site) -> list[Finding]:
        look(site)
        return []

    detector = TelemetryDetector(settings.telemetry, learn_for=inf)
    detector.onlookers = [onlooker]
    for recording in sorted(recordings, key=lambda recording: recording.first):
        for item in recording:
            detector.message(*item) if isinstance(item, Message) else detector.row(*item)
    return detector.site


def _telemetry(recordings: Sequence[Recording], settings: Settings, out: Path, warn: Warn) -> tuple[Sample, str]:
    """The first reading finds the signals that have a range to learn, and their pace."""
    site = _play(recordings, settings, lambda _: None)
    for warning in (warning for recording in recordings for warning in recording.warnings):
        warn(warning)
    site.end_learning()
    profiles = {name: signal.profile for name, signal in site.signals.items()}
    names = sorted(name for name, each in profiles.items() if each.limits and each.is_steady(MOST_DRIFT))
    if not names:
        raise InputError(
            f"no signal can be learned: one needs {profile.FEWEST} readings, and must not only rise or drift"
        )
    if len(names) > MAX_SIGNALS:
        cure = "narrow telemetry.topics or telemetry.ignore, and train one model for each part of the plant"
        raise InputError(f"there are {len(names):,} signals, and a model takes {MAX_SIGNALS}; {cure}")
    if others := sorted(profiles.keys() - set(names)):
        listed = printable(", ".join(others), 200)
        warn(f"left out {counted(len(others), 'signal')} with few readings, a late start, or a drift: {listed}")
    period = max(median(profiles[name].gap for name in names), SHORTEST_PERIOD_S)
    sampler = Sampler(names, period, ROWS)
    with _saving(out, Index("telemetry", names, period)) as sample:

        def save(site: Site) -> None:
            if (window := sampler.window(site)) is not None:
                sample.add(window)

        _play(recordings, settings, save)
    return sample, f"{counted(len(names), 'signal')}, a row every {duration(period)}"


def export_windows(paths: Sequence[Path], settings: Settings, out: Path, warn: Warn) -> str:
    """Says what it saved."""
    recorded = list(filter(is_recording, paths))
    if 0 < len(recorded) < len(paths):
        raise InputError(f"{recorded[0]} is telemetry, and the rest are captures; each kind has a model of its own")
    if recorded:
        recordings = [open_recording(path, settings.telemetry.day_first) for path in recorded]
        sample, what = _telemetry(recordings, settings, out, warn)
    else:
        sample, what = _traffic(find_captures(paths, warn), settings, out, warn)
    share = f" (a sample of {sample.offered:,})" if len(sample) < sample.offered else ""
    return f"Saved {counted(len(sample), 'window')}{share} of {what}"
