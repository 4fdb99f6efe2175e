"""`edgeids replay`: runs captures through the pipeline. It never touches the service's stored state."""

import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

import msgspec

from edgeids.alerts.eve import Record
from edgeids.config import load_settings
from edgeids.features.traffic import Traffic
from edgeids.models import bundle
from edgeids.pipeline import Pipeline
from edgeids.sources.captures import Capture, find_captures
from edgeids.text import counted, printable


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("captures", nargs="+", type=Path, metavar="CAPTURE", help="a file, a folder, or - for a pipe")
    parser.add_argument("--json", action="store_true", help="print one EVE record a line, and nothing else")
    parser.add_argument("--model", metavar="NAME|DIR", help="network (the default), forest, or a bundle's folder")
    parser.add_argument("--config", type=Path, metavar="FILE", help="settings, as in config.yaml")


def warn(message: str) -> None:
    print(f"edgeids: warning: {printable(message)}", file=sys.stderr)


def print_json(record: Record) -> None:
    sys.stdout.buffer.write(msgspec.json.encode(record) + b"\n")
    sys.stdout.buffer.flush()


def run(options: Namespace) -> int:
    settings = load_settings(options.config)
    captures = find_captures(options.captures, warn)
    model = bundle.load(options.model or settings.model)
    with ExitStack() as stack:
        sinks: list[Callable[[Record], None]] = [print_json]
        finish, advance = print_json, None
        if not options.json:
            from edgeids.console.terminal import Terminal

            terminal = Terminal()
            sinks, finish = [terminal.add], terminal.finish
            sizes = [capture.size() for capture in captures]
            advance = stack.enter_context(terminal.progress(None if None in sizes else sum(filter(None, sizes))))

        def emit(record: Record) -> None:
            for sink in sinks:
                sink(record)

        pipeline = Pipeline(settings, model, emit)
        _play(captures, pipeline, advance)
    _warn_of_blind_spots(pipeline.traffic)
    finish(pipeline.stats())
    return 0


def _play(captures: list[Capture], pipeline: Pipeline, advance: Callable[[int], None] | None) -> None:
    done = 0
    for capture in captures:
        for frames in capture:
            pipeline.feed(frames)
            if advance:
                advance(done + capture.position)
        done += capture.position
    pipeline.finish()


def _warn_of_blind_spots(traffic: Traffic) -> None:
    for link_type, packets in traffic.unsupported.items():
        warn(f"{counted(packets, 'packet')} of link type {link_type} could not be examined: it is not supported")
    if traffic.faults:
        warn(
            f"{counted(int(traffic.faults), 'packet')} hit a fault in edgeids ({traffic.last_fault}); please report it"
        )
