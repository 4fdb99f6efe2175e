"""`edgeids replay`: runs captures through the pipeline. It never touches the service's stored state."""

import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from edgeids.alerts.eve import Record
from edgeids.cli import warn as print_warning
from edgeids.config import Settings, load_settings
from edgeids.decode.packet import Frames
from edgeids.errors import InputError
from edgeids.features.traffic import Traffic
from edgeids.pipeline import Pipeline, load_models
from edgeids.sources.captures import Capture, Warn, find_captures, warn_of_link_types
from edgeids.sources.recordings import is_recording, open_recording
from edgeids.text import counted, printable

if TYPE_CHECKING:
    from edgeids.baseline.memory import Baseline


def configure(parser: ArgumentParser) -> None:
    parser.add_argument(
        "captures",
        nargs="+",
        type=Path,
        metavar="CAPTURE",
        help="a capture, a folder of them, - for a pipe, or recorded telemetry",
    )
    parser.add_argument("--json", action="store_true", help="print one EVE record a line, and nothing else")
    parser.add_argument(
        "--model",
        action="append",
        default=[],
        metavar="NAME|DIR",
        help="network (the default), forest, or a bundle's folder; a site-trained one runs beside the classifier",
    )
    parser.add_argument("--config", type=Path, metavar="FILE", help="settings, as in config.yaml")
    parser.add_argument("--profile", metavar="NAME", help="the settings for a kind of gateway, such as pi-4")
    parser.add_argument("--mqtt", metavar="URL", help="publish the alerts and notices to this broker too")
    parser.add_argument(
        "--learn-for", metavar="SECONDS|10m|2d", help="learn what is normal from this much traffic first"
    )
    parser.add_argument(
        "--baseline", type=Path, metavar="FILE", help="with --learn-for, save to it; without, judge by it"
    )
    parser.add_argument("--report", type=Path, metavar="FILE.html", help="also write one page that explains it all")
    parser.add_argument("--evidence", type=Path, metavar="DIR", help="also write a small capture for each incident")


def print_json(record: Record) -> None:
    sys.stdout.buffer.write(msgspec.json.encode(record) + b"\n")
    sys.stdout.buffer.flush()


def run(options: Namespace) -> int:
    warnings: list[str] = []

    def warn(message: str) -> None:
        warnings.append(message)
        print_warning(message)

    settings = load_settings(options.config, options.profile)
    recorded = list(filter(is_recording, options.captures))
    recordings = [open_recording(path, settings.telemetry.day_first) for path in recorded]
    captures = find_captures([path for path in options.captures if path not in recorded], warn)
    if captures and recordings:
        raise InputError(f"{recorded[0]} is telemetry and {captures[0].name} is a capture; replay them one at a time")
    if recordings and options.evidence:
        raise InputError(f"--evidence is cut from packets, and {recorded[0]} is telemetry")
    model, novelty = load_models(options.model, settings)
    with ExitStack() as outputs, ExitStack() as stack:
        if options.report:
            from edgeids.output import writing

            inputs = [*options.captures, *(one.path for one in captures), options.config, options.baseline]
            page = outputs.enter_context(writing(options.report, filter(None, inputs)))
        baseline = _baseline(options, settings, bool(captures), stack, warn)
        sinks: list[Callable[[Record], None]] = [print_json]
        finish, advance = print_json, None
        if not options.json:
            from edgeids.console.terminal import Terminal

            terminal = Terminal()
            sinks, finish = [terminal.add], terminal.finish
            sizes = [capture.size() for capture in captures]
            advance = stack.enter_context(
                terminal.progress(None if None in sizes else sum(filter(None, sizes)) or None)
            )
        if options.mqtt is not None:
            from edgeids.alerts.mqtt import publishing

            sinks.append(stack.enter_context(publishing(settings, options.mqtt)))

        def emit(record: Record) -> None:
            for sink in sinks:
                sink(record)

        pipeline = Pipeline(settings, model, emit, baseline)
        pipeline.use_novelty(novelty)
        if options.report:
            from edgeids.console.report import Report

            report = Report(pipeline)
        if recordings:
            from edgeids.playback import replay_recordings

            replay_recordings(recordings, pipeline, warn)
        elif options.evidence:
            from edgeids.evidence.replayed import ReplayEvidence

            evidence = ReplayEvidence(options.evidence, settings, pipeline)
            _play(captures, pipeline, evidence.feed, advance)
            evidence.finish(warn)
        else:
            _play(captures, pipeline, pipeline.feed, advance)
        stack.close()  # the report tells of its warnings too
        _warn_of_blind_spots(pipeline.traffic, warn)
        if pipeline.novelty and (problem := pipeline.novelty.idleness()):
            warn(problem)
        if options.report:
            names = [Path(capture.name).name for capture in captures] + [path.name for path in recorded]
            page.write(report.html(names, warnings, options.baseline, options.evidence))
    finish(pipeline.stats())
    if options.report and not options.json:
        print(f"Open {printable(str(options.report))} in a browser for the report.")
    return 0


def _baseline(
    options: Namespace, settings: Settings, has_packets: bool, stack: ExitStack, warn: Warn
) -> "Baseline | None":
    if not options.baseline and options.learn_for is None:
        return None
    from edgeids.baseline.replayed import replay_baseline

    return stack.enter_context(replay_baseline(options.baseline, options.learn_for, settings, has_packets, warn))


def _play(
    captures: list[Capture], pipeline: Pipeline, feed: Callable[[Frames], None], advance: Callable[[int], None] | None
) -> None:
    if pipeline.settings.telemetry.topics:
        pipeline.add_telemetry(captured=True)
    done = 0
    for capture in captures:
        for frames in capture:
            feed(frames)
            if advance:
                advance(done + capture.position)
        done += capture.position
    pipeline.finish()


def _warn_of_blind_spots(traffic: Traffic, warn: Warn) -> None:
    warn_of_link_types(traffic.unsupported, warn)
    if traffic.faults:
        warn(
            f"{counted(int(traffic.faults), 'packet')} hit a fault in edgeids ({traffic.last_fault}); please report it"
        )
