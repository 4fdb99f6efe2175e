"""`edgeids check`: tries each thing that the service needs, and says how to mend what fails. It changes nothing."""

import os
import shutil
import sqlite3
import time
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Iterator
from contextlib import closing

from edgeids.alerts import evefile, journal
from edgeids.alerts.site import has_expired
from edgeids.config import Settings
from edgeids.config.yamlfile import suggestion
from edgeids.errors import InputError
from edgeids.service.options import OPTIONS, add_options, config_file, settings_from
from edgeids.text import counted, printable

OK, WARNING, FAILED = "ok", "warning", "FAILED"
ROOM_MB = 100

Results = Iterator[tuple[str, str]]


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"only these: {', '.join(PARTS)}")
    add_options(parser, *OPTIONS)
    parser.add_argument("--seconds", type=float, default=5, help="how long to listen to the traffic; by default 5")


def run(options: Namespace) -> int:
    for part in options.parts:
        if part not in PARTS:
            raise InputError(f"there is no part {part!r} to check; {suggestion(part, PARTS)}")
    if not 0 < options.seconds <= 3600:
        raise InputError("--seconds must be above 0, and 3600 at most")
    try:
        settings = settings_from(options)
    except InputError as error:
        _report("settings", FAILED, str(error))
        return 1
    verdicts = []
    for part in options.parts or PARTS:
        try:
            verdicts += [_report(part, *result) for result in PARTS[part](settings, options)]
        except InputError as error:
            verdicts.append(_report(part, FAILED, str(error)))
    return int(FAILED in verdicts)


def _report(part: str, verdict: str, text: str) -> str:
    print(f"{verdict:8}{part:10}{printable(text)}", flush=True)
    return verdict


def _settings(settings: Settings, options: Namespace) -> Results:
    from edgeids.console.access import Access
    from edgeids.sources.bpf import compile_filter

    compile_filter(settings.capture.filter)
    if settings.console.enabled:
        Access(settings.console)
    yield OK, f"{config_file(options) or 'the defaults'}; sensor {settings.sensor}, profile {settings.profile}"
    for rule in settings.suppress:
        if has_expired(rule, time.time()):
            yield WARNING, f"the suppression {rule.reason!r} ended on {rule.until}; remove it, or move its date"


def _rights(settings: Settings, _options: Namespace) -> Results:
    from edgeids.sources.ring import packet_socket

    if settings.capture.interfaces or not settings.subscribes:
        packet_socket().close()
        yield OK, "this user may capture"


def _model(settings: Settings, _options: Namespace) -> Results:
    from edgeids.catalogue import FEATURES, ROWS
    from edgeids.models import bundle

    model = bundle.load(settings.model)
    model.judge(bundle.as_levels([bytes(ROWS * len(FEATURES))]))
    yield OK, f"{model.manifest.name} ({model.digest[:12]}) loads and runs"
    for folder in settings.novelty:
        yield OK, f"{folder} loads, and judges {bundle.load_novelty(str(folder)).manifest.inputs} for novelty"


def _state(settings: Settings, _options: Namespace) -> Results:
    folder = settings.state_dir
    for place in dict.fromkeys((folder, evefile.eve_path(settings).parent)):
        nearest = next(one for one in (place, *place.parents) if os.access(one, os.F_OK))
        if place != folder and nearest != place:
            raise InputError(f"{place} does not exist; make it, or change journal.eve_file")
        if not nearest.is_dir() or not os.access(nearest, os.W_OK | os.X_OK):
            raise InputError(f"this user cannot write to {place}; use sudo, or choose another folder")
        free = shutil.disk_usage(nearest).free >> 20
        yield (
            (OK, f"{place} has {free:,} MB free") if free >= ROOM_MB else (WARNING, f"{place} has only {free} MB free")
        )
    for damaged in journal.set_aside_files(folder):
        yield WARNING, f"damaged state was set aside as {damaged}; remove that file once it is not needed"
    if (path := folder / journal.FILE).exists():
        try:  # `immutable` leaves no side files, which would belong to the wrong user
            with closing(sqlite3.connect(f"{path.as_uri()}?immutable=1", uri=True)) as database:
                journal.check_version(database, path)
        except sqlite3.Error as error:
            yield WARNING, f"{path} cannot be read ({error}); if it is damaged, the service will set it aside"


def _broker(settings: Settings, _options: Namespace) -> Results:
    from edgeids.broker import Broker

    mqtt = settings.mqtt
    if mqtt.url is None:
        yield WARNING, f"none is set, so alerts go only to {evefile.eve_path(settings)} and the log; set mqtt.url"
        return
    broker = Broker(mqtt, "check")
    with closing(broker.connect()) as connection:
        yield OK, f"{mqtt.url} accepts {broker.username or 'an anonymous client'} over MQTT {connection.version}"
    if mqtt.url.tls and not mqtt.tls.verify:
        yield WARNING, "its certificate is not verified; set mqtt.tls.ca_file, and remove mqtt.tls.verify"
    if broker.password and not mqtt.url.tls:
        yield WARNING, "the password crosses the network unencrypted; use mqtts://"


def _traffic(settings: Settings, options: Namespace) -> Results:
    from edgeids.decode.packet import Frames
    from edgeids.features.traffic import Sizes, Traffic
    from edgeids.service.health import Sight
    from edgeids.sources.live import Live, check_sources

    check_sources(settings)
    if not settings.capture.interfaces:
        return
    traffic = Traffic(Sizes(8192, 2048, 8192), int.from_bytes(os.urandom(7), "big"))

    def consume(frames: Frames) -> None:
        while traffic.consume(frames):
            traffic.take()

    with closing(Live(settings.capture, lambda _: None)) as live:
        sight = Sight(live, traffic)
        sight.faults(options.seconds)
        deadline = time.monotonic() + options.seconds
        while time.monotonic() < deadline and any(feed.state == "up" for feed in live.feeds.values()):
            live.read(consume)
        live.inspect()
        faults = sight.faults(options.seconds)
    for name, feed in live.feeds.items():
        if not any(fault.partition(":")[2] == name for fault in faults):
            yield OK, f"{name} carried {counted(feed.packets, 'packet')} in {options.seconds:g} s"
    for name, text in faults.items():
        yield WARNING if name == "clock" else FAILED, text
    if not faults:
        yield OK, f"{counted(int(traffic.devices.admitted), 'device')} in sight"


def _telemetry(settings: Settings, options: Namespace) -> Results:
    if not settings.subscribes:
        return
    from edgeids.detectors.keeper import Telemetry
    from edgeids.sources.subscription import Subscription

    detector = Telemetry(settings, None).detector
    with closing(Subscription(settings.mqtt, settings.telemetry.topics)) as subscription:
        deadline = time.monotonic() + options.seconds
        while time.monotonic() < deadline:
            time.sleep(0.05)
            for message in subscription.take():
                detector.message(*message)
        if subscription.problem:
            raise InputError(subscription.problem)
    counters = detector.counters()
    came = f"{counted(counters['messages'], 'message')} came in {options.seconds:g} s"
    if counters["signals"]:
        yield OK, f"{came}, with {counted(counters['signals'], 'signal')}"
    else:
        yield WARNING, f"{came}, with no fresh number; check telemetry.topics, or listen for more --seconds"


PARTS: dict[str, Callable[[Settings, Namespace], Results]] = {
    "settings": _settings,
    "rights": _rights,
    "model": _model,
    "state": _state,
    "broker": _broker,
    "traffic": _traffic,
    "telemetry": _telemetry,
}
