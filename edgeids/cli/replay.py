"""`edgeids replay`: runs captures through the pipeline. It never touches the service's stored state."""

import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from contextlib import ExitStack, closing
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from edgeids.alerts.eve import Record
from edgeids.baseline.settings import FILE_NAME, seconds
from edgeids.config import Settings, load_settings
from edgeids.errors import InputError
from edgeids.features.traffic import Traffic
from edgeids.models import bundle
from edgeids.pipeline import Pipeline
from edgeids.sources.captures import Capture, find_captures
from edgeids.text import counted, duration, printable

if TYPE_CHECKING:
    from edgeids.baseline.memory import Baseline


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("captures", nargs="+", type=Path, metavar="CAPTURE", help="a file, a folder, or - for a pipe")
    parser.add_argument("--json", action="store_true", help="print one EVE record a line, and nothing else")
    parser.add_argument("--model", metavar="NAME|DIR", help="network (the default), forest, or a bundle's folder")
    parser.add_argument("--config", type=Path, metavar="FILE", help="settings, as in config.yaml")
    parser.add_argument("--profile", metavar="NAME", help="the settings for a kind of gateway, such as pi-4")
    parser.add_argument("--mqtt", metavar="URL", help="publish the alerts and notices to this broker too")
    parser.add_argument(
        "--learn-for", metavar="SECONDS|10m|2d", help="learn what is normal from this much traffic first"
    )
    parser.add_argument(
        "--baseline", type=Path, metavar="FILE", help="with --learn-for, save to it; without, judge by it"
    )


def warn(message: str) -> None:
    print(f"edgeids: warning: {printable(message)}", file=sys.stderr)


def print_json(record: Record) -> None:
    sys.stdout.buffer.write(msgspec.json.encode(record) + b"\n")
    sys.stdout.buffer.flush()


def run(options: Namespace) -> int:
    settings = load_settings(options.config, options.profile)
    captures = find_captures(options.captures, warn)
    model = bundle.load(options.model or settings.model)
    with ExitStack() as stack:
        baseline = _baseline(options, settings, stack)
        sinks: list[Callable[[Record], None]] = [print_json]
        finish, advance = print_json, None
        if not options.json:
            from edgeids.console.terminal import Terminal

            terminal = Terminal()
            sinks, finish = [terminal.add], terminal.finish
            sizes = [capture.size() for capture in captures]
            advance = stack.enter_context(terminal.progress(None if None in sizes else sum(filter(None, sizes))))
        if options.mqtt is not None:
            from edgeids.alerts.mqtt import publishing

            sinks.append(stack.enter_context(publishing(settings, options.mqtt)))

        def emit(record: Record) -> None:
            for sink in sinks:
                sink(record)

        pipeline = Pipeline(settings, model, emit, baseline)
        _play(captures, pipeline, advance)
        if baseline:
            _save(baseline)
    _warn_of_blind_spots(pipeline.traffic)
    finish(pipeline.stats())
    return 0


def _baseline(options: Namespace, settings: Settings, stack: ExitStack) -> "Baseline | None":
    path, learns = options.baseline, options.learn_for is not None
    if not path and not learns:
        return None
    from edgeids.baseline.memory import Baseline
    from edgeids.baseline.store import Store

    period = seconds(options.learn_for) if learns else None
    is_the_daemons = path is not None and path.resolve() == (settings.state_dir / FILE_NAME).resolve()
    if is_the_daemons and learns:
        raise InputError(f"{path} is the daemon's, which a replay never changes; learn into another file")
    store = stack.enter_context(closing(Store(path, create=learns)))
    if is_the_daemons:
        store.detach()
    baseline = Baseline(store, settings.baseline, settings.watches, frozen=not learns)
    if period is None:
        if not baseline.habits:
            raise InputError(f"{path} has learned nothing yet; add --learn-for")
    elif baseline.is_learning:
        baseline.learning.period = period
    else:
        raise InputError(f"{path} has finished learning; leave out --learn-for to judge by it, or name another file")
    return baseline


def _save(baseline: "Baseline") -> None:
    baseline.save()
    learning = baseline.learning
    if baseline.problem:
        warn(f"these incidents cannot be accepted later: {baseline.problem}")
    if learning.ended is None:
        progress = (
            f"{duration(learning.seconds)} of the {duration(learning.period)} of traffic that it was to learn from"
        )
        warn(f"the baseline has seen only {progress}" + ("" if baseline.frozen else ", so it has judged nothing"))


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
