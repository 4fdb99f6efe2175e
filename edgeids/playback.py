"""Plays recordings through the detector, for `edgeids replay`."""

from collections.abc import Callable, Iterator, Sequence

from edgeids.alerts.findings import Finding
from edgeids.baseline.replayed import finished
from edgeids.detectors.telemetry import TelemetryDetector
from edgeids.errors import InputError
from edgeids.pipeline import Pipeline
from edgeids.sources.recordings import Message, Recording
from edgeids.telemetry.profile import FEWEST
from edgeids.text import duration

LEARNED_SHARE = 1 / 3


def default_learning(recordings: Sequence[Recording], warn: Callable[[str], None]) -> float:
    """Seconds to learn for, when neither a period nor a baseline was given."""
    seconds = LEARNED_SHARE * sum(recording.last - recording.first for recording in recordings)
    warn(
        f"learning from the first third of the recording ({duration(seconds)}); --learn-for or --baseline changes that"
    )
    return seconds


def replay_recordings(recordings: Sequence[Recording], pipeline: Pipeline, warn: Callable[[str], None]) -> None:
    baseline = pipeline.site.baseline if pipeline.site else None
    detector = pipeline.add_telemetry(False, None if baseline else default_learning(recordings, warn)).detector
    if baseline and baseline.frozen and not detector.counters()["signals"]:
        raise InputError(f"{baseline.store.path} has learned no telemetry yet; add --learn-for")
    if baseline and not baseline.frozen and not detector.learning:
        raise finished(baseline.store.path)
    for finding in play(recordings, detector, warn):
        pipeline.report([finding])
    pipeline.tick(max(recording.last for recording in recordings))
    pipeline.finish()


def play(
    recordings: Sequence[Recording], detector: TelemetryDetector, warn: Callable[[str], None]
) -> Iterator[Finding]:
    for recording in sorted(recordings, key=lambda recording: recording.first):
        for item in recording:
            yield from detector.message(*item) if isinstance(item, Message) else detector.row(*item)
        for warning in recording.warnings:
            warn(warning)
    counters = detector.counters()
    if not counters["readings"]:
        warn("no telemetry was judged: no message on the watched topics held a number")
    elif detector.learning:
        warn(f"no telemetry was judged: it ended after {duration(counters['observed_s'])}, while still learning")
    elif not counters["signals_judged"]:
        warn(f"no telemetry was judged: a signal needs {FEWEST} readings to be learned")
